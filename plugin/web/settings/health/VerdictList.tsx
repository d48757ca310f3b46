// Verdicts from history, marked by what became of their turns.
import type { ReactNode } from 'react'
import type { Card, Overview, PastVerdict } from '../../../core.generated.js'
import { RecentVerdict } from './RecentVerdict.js'

/** What the attempts folded into one card share. It leaves out the time, so that one more retry doesn't close an open card. */
function identity({ place, verdict }: Card): string {
  const tool = verdict.cause === 'tool-timeout' && verdict
  return JSON.stringify([
    place.session,
    place.turn,
    place.provider,
    verdict.cause,
    verdict.also,
    verdict.remedy && [verdict.remedy.en, place.model],
    tool,
  ])
}

export function VerdictList({ verdicts, overview }: { verdicts: PastVerdict[]; overview: Overview }): ReactNode {
  return (
    <ul className="medic-stack">
      {verdicts.map(({ card, fate }) => (
        <li key={identity(card)} data-fate={fate}>
          <RecentVerdict card={card} overview={overview} />
        </li>
      ))}
    </ul>
  )
}
