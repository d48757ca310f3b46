// Warnings, and the message that says whether an action worked.
import type { ReactNode } from 'react'
import type { PageReply, Text } from '../../core.generated.js'
import { useWords } from '../services/language.js'

export function Warnings({ of }: { of: (Text | null)[] }): ReactNode {
  const { say } = useWords()
  return of.map(
    (warning) =>
      warning && (
        <p key={warning.en} className="medic-warning">
          {say(warning)}
        </p>
      ),
  )
}

const reveal = (element: HTMLElement | null): void => void element?.scrollIntoView({ block: 'nearest' })

/** What came of an action. A form can be longer than the dialog, so this brings itself into view. */
export function Outcome({ of }: { of: PageReply | undefined }): ReactNode {
  const { t, say } = useWords()
  if (of?.kind === 'done') {
    return (
      <p ref={reveal} role="status" className="medic-success">
        {say(of.message)}
      </p>
    )
  }
  if (of?.kind !== 'invalid' && of?.kind !== 'conflict' && of?.kind !== 'refused') return null
  return (
    <p ref={reveal} role="alert" className="medic-error">
      {of.kind === 'invalid'
        ? t('notSaved', { problem: of.problems.map(({ message }) => say(message)).join(' ') })
        : say(of.message)}
    </p>
  )
}
