// The unsaved input of one form, and how it is saved.
import { useEffect } from 'react'
import type { Action, Overview, PageReply } from '../../../core.generated.js'
import { useAction } from '../../services/requests.js'
import { withFieldNames } from './field-names.js'
import { useUnsaved } from './unsaved.js'
import type { FormPath } from './unsaved.js'

interface Draft<Form, Seen> {
  /** Absent until the user types. */
  edits: Partial<Form> | undefined
  /** The settings when the user began to type. Rust uses them to notice an edit that was made elsewhere. */
  seen: Seen
  busy: boolean
  outcome: PageReply | undefined
  edit: (edits: Partial<Form>) => void
  discard: () => void
  submit: (change: Action) => Promise<void>
}

/**
 * Until the user types, the form shows the current settings. Then their input stays until they save or discard it.
 * `seenIn` picks the settings that the form edits.
 */
export function useDraft<Form extends object, Seen>(
  path: FormPath,
  overview: Overview,
  seenIn: (overview: Overview) => Seen,
): Draft<Form, Seen> {
  const action = useAction()
  const [draft, setDraft] = useUnsaved<{ edits: Partial<Form>; seen: Seen; conflictWasShown?: boolean }>(path)
  const seen = draft && !draft.conflictWasShown ? draft.seen : seenIn(overview)
  // After a conflict, take the current settings as seen.
  useEffect(() => {
    if (draft?.conflictWasShown) setDraft(() => ({ edits: draft.edits, seen }))
  })

  function edit(edits: Partial<Form>): void {
    action.clear()
    setDraft((before) => ({ seen, edits: { ...before?.edits, ...edits } }))
  }

  function discard(): void {
    action.clear()
    setDraft(() => undefined)
  }

  async function submit(change: Action): Promise<void> {
    const reply = await action.run(change)
    if (reply?.kind === 'done') setDraft(() => undefined)
    // The user now knows about the other edit, so their next save may overwrite it.
    if (reply?.kind === 'conflict') setDraft((before) => before && { ...before, conflictWasShown: true })
  }

  return {
    edits: draft?.edits,
    seen,
    busy: action.busy,
    outcome: withFieldNames(action.outcome),
    edit,
    discard,
    submit,
  }
}
