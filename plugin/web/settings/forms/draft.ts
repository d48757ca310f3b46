import { useEffect } from 'react'
import type { Action, Overview, PageReply } from '../../../core.generated.js'
import { useAction } from '../../services/requests.js'
import { withFieldNames } from './field-names.js'
import { useUnsaved } from './unsaved.js'
import type { FormPath } from './unsaved.js'

interface Draft<Form, Seen> {
  /** Absent until the user types. */
  edits: Partial<Form> | undefined
  seen: Seen
  busy: boolean
  outcome: PageReply | undefined
  edit: (edits: Partial<Form>) => void
  discard: () => void
  submit: (change: Action) => Promise<void>
}

/**
 * What the user has typed over a form, and what the form was filled from when they began.
 * Until they type, the form follows the settings. Their input goes only once it is saved or discarded.
 */
export function useDraft<Form extends object, Seen>(
  path: FormPath,
  overview: Overview,
  seenIn: (overview: Overview) => Seen,
): Draft<Form, Seen> {
  const action = useAction()
  const [draft, setDraft] = useUnsaved<{ edits: Partial<Form>; seen: Seen; wasTold?: boolean }>(path)
  const seen = draft && !draft.wasTold ? draft.seen : seenIn(overview)
  useEffect(() => {
    if (draft?.wasTold) setDraft(() => ({ edits: draft.edits, seen }))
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
    // The user has now been told of the other edit, so their next try may overwrite it.
    if (reply?.kind === 'conflict') setDraft((before) => before && { ...before, wasTold: true })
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
