import type { ReactNode } from 'react'
import { Button } from '../controls.js'
import { useLatestTurn } from '../dsh.js'
import type { SessionProps } from '../dsh.js'
import { useReply, useWords } from '../services.js'
import { VerdictCard } from '../VerdictCard.js'
import type { FailedTurn } from './events.js'

/** dsh can only go on through a message, and the only way to send one is the composer. */
function Continue({ useInput, inputActions }: SessionProps): ReactNode {
  const { t } = useWords()
  const hasDraft = useInput((input) => input.draft.trim() !== '')
  function send(): void {
    inputActions.setDraft(t('continue'))
    inputActions.submit()
  }
  return (
    <>
      <Button small disabled={hasDraft} onClick={send}>
        {t('continue')}
      </Button>
      {hasDraft && <span className="medic-hint">{t('draftFirst')}</span>}
    </>
  )
}

export function TurnCard(props: SessionProps & { node: { data: FailedTurn } }): ReactNode {
  const { sessionId, node } = props
  const reply = useReply({ kind: 'card', end: { ...node.data, session: sessionId, conversation: sessionId } })
  const isLatest = (useLatestTurn(props) ?? node.data.turn) === node.data.turn
  const takesInput = props.useSession((session) => !session.running && !session.subagent)
  const card = reply?.kind === 'cards' && reply.cards[0]
  return card ? <VerdictCard card={card}>{isLatest && takesInput && <Continue {...props} />}</VerdictCard> : null
}
