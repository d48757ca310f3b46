// The card under a turn that failed or was stopped.
import type { ReactNode } from 'react'
import { VerdictCard } from '../card/VerdictCard.js'
import { useLatestTurn } from '../dsh.js'
import type { SessionProps } from '../dsh.js'
import { useReply } from '../services/requests.js'
import { ContinueButtons } from './ContinueButtons.js'
import type { FailedTurn } from './events.js'

export function TurnCard(props: SessionProps & { node: { data: FailedTurn } }): ReactNode {
  const { sessionId, node } = props
  const reply = useReply({ kind: 'card', end: { ...node.data, session: sessionId, conversation: sessionId } })
  const isLatest = (useLatestTurn(props) ?? node.data.turn) === node.data.turn
  const takesInput = props.useSession((session) => !session.running && !session.subagent)
  const card = reply?.kind === 'cards' ? reply.cards[0] : undefined
  if (!card) return null
  return (
    <VerdictCard card={card}>
      {isLatest && takesInput && <ContinueButtons {...props} offer={card.keepTrying} />}
    </VerdictCard>
  )
}
