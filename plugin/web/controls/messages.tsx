// Warnings, and the message that says whether an action worked.
import type { ReactNode } from 'react'
import type { PageReply, Text } from '../../core.generated.js'
import { useLanguage } from '../services/language.js'

export function Warnings({ of }: { of: (Text | null)[] }): ReactNode {
  const { say } = useLanguage()
  return of.map(
    (warning) =>
      warning && (
        <p key={warning.en} className="medic-warning">
          {say(warning)}
        </p>
      ),
  )
}

const scrollIntoView = (element: HTMLElement | null): void => void element?.scrollIntoView({ block: 'nearest' })

/** Says whether an action worked. It scrolls into view, because a form can be longer than the dialog. */
export function Outcome({ of }: { of: PageReply | undefined }): ReactNode {
  const { t, say } = useLanguage()
  if (of?.kind === 'done') {
    return (
      <p ref={scrollIntoView} role="status" className="medic-success">
        {say(of.message)}
      </p>
    )
  }
  let error: string
  if (of?.kind === 'invalid') {
    error = t('notSaved', { problem: of.problems.map(({ message }) => say(message)).join(' ') })
  } else if (of?.kind === 'conflict' || of?.kind === 'refused') error = say(of.message)
  else return null
  return (
    <p ref={scrollIntoView} role="alert" className="medic-error">
      {error}
    </p>
  )
}
