// Previews show what a form would do, before it is saved.

/** Long enough that a number isn't judged half typed. */
export const PREVIEW_DELAY_MS = 200
