// Previews show what a form would do, before it is saved.

/** We wait this long after a key press, so that a half-typed number doesn't show an error. */
export const PREVIEW_DELAY_MS = 200
