// Verdicts from history, each marked with how its turn ended.
import type { ReactNode } from 'react'
import type { Card, Overview, PastVerdict } from '../../../core.generated.js'
import { PastVerdictCard } from './PastVerdictCard.js'

/** What all the attempts on one card have in common. Without the time in it, a new retry doesn't close an open card. */
function stableKey({ place, verdict }: Card): string {
  // Only the verdict's text tells two tools apart.
  const tool = verdict.cause === 'tool-timeout' ? verdict : null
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
        <li key={stableKey(card)} data-fate={fate}>
          <PastVerdictCard card={card} overview={overview} />
        </li>
      ))}
    </ul>
  )
}
