import type { ReactNode } from 'react'
import type { SessionProps } from '../dsh.js'
import { useReply } from '../services.js'
import { VerdictCard } from '../VerdictCard.js'

interface Props extends SessionProps {
  node: { time: number; outcome: { text?: string } | null }
}

/** The command's own answer, for when history has no cards to give. */
export function WhyText({ node }: Props): ReactNode {
  return (
    <div className="medic medic-stack">
      <code className="medic-dim">/why</code>
      <p className="medic-lines">{node.outcome?.text}</p>
    </div>
  )
}

export function WhyCards(props: Props): ReactNode {
  const reply = useReply({ kind: 'why', session: props.sessionId, atMs: props.node.time })
  if (!reply) return null
  if (reply.kind !== 'cards' || reply.cards.length === 0) return <WhyText {...props} />
  return (
    <div className="medic medic-stack">
      <code className="medic-dim">/why</code>
      {reply.cards.map((card, index) => (
        <VerdictCard key={index} card={card} showTurn />
      ))}
    </div>
  )
}
