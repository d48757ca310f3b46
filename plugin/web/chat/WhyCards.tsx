// Shows the answer to `/why` as cards.
import type { ReactNode } from 'react'
import type { Card } from '../../core.generated.js'
import { VerdictCard } from '../card/VerdictCard.js'
import { Time } from '../controls/Time.js'
import { useSubagentName } from '../dsh.js'
import type { SessionProps } from '../dsh.js'
import { useLanguage } from '../services/language.js'
import { useReply } from '../services/requests.js'

interface Props extends SessionProps {
  node: { time: number; outcome: { text?: string } | null }
}

function Answer({ children }: { children: ReactNode }): ReactNode {
  return (
    <div className="medic medic-stack">
      <code className="medic-dim">/why</code>
      {children}
    </div>
  )
}

/** Shows the answer as the plain text that dsh logged. */
export function WhyText({ node }: Props): ReactNode {
  return (
    <Answer>
      <p className="medic-lines">{node.outcome?.text}</p>
    </Answer>
  )
}

function WhyCard({ card, ...props }: SessionProps & { card: Card }): ReactNode {
  const { t } = useLanguage()
  const name = useSubagentName(props, card.place)
  const where = (
    <>
      {name && ` · ${name}`} · {t('turn', { turn: card.place.turn })} · <Time ms={card.place.atMs} />
    </>
  )
  return <VerdictCard card={card} where={where} />
}

export function WhyCards(props: Props): ReactNode {
  const { t } = useLanguage()
  const reply = useReply({ kind: 'why', session: props.sessionId, atMs: props.node.time, inherited: [] })
  if (!reply) return null
  // If history no longer has the failures that the logged text lists, show that text.
  const listedFailures = props.node.outcome?.text?.startsWith('medic:') ?? false
  if (reply.kind !== 'cards' || (reply.cards.length === 0 && listedFailures)) return <WhyText {...props} />
  return (
    <Answer>
      {reply.cards.map((card, index) => (
        <WhyCard key={index} {...props} card={card} />
      ))}
      {reply.cards.length === 0 && <p>{t('noFailures')}</p>}
      {reply.leftOut > 0 && <p className="medic-hint">{t('leftOut', { count: reply.leftOut })}</p>}
    </Answer>
  )
}
