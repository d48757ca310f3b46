import { useState } from 'react'
import type { ReactNode } from 'react'
import type { Card, Overview } from '../../../core.generated.js'
import { VerdictBody, VerdictHeading } from '../../card/VerdictCard.js'
import { Button } from '../../controls/Button.js'
import { Time } from '../../controls/Time.js'
import { useWords } from '../../services/language.js'
import { UnsavedTag } from '../forms/unsaved.js'
import { NewRule, formOf } from './NewRule.js'

export function RecentVerdict({ card, overview }: { card: Card; overview: Overview }): ReactNode {
  const { t } = useWords()
  const [makingRule, setMakingRule] = useState(false)
  return (
    <details className="medic-card medic-verdict">
      <summary className="medic-row">
        <VerdictHeading card={card}>
          {' · '}
          <Time ms={card.place.atMs} />
        </VerdictHeading>
        <UnsavedTag within={formOf(card)} />
      </summary>
      <div className="medic-stack">
        <VerdictBody card={card}>
          {card.ruleText && (
            <Button small aria-expanded={makingRule} onClick={() => setMakingRule(!makingRule)}>
              {t('makeRule')}
            </Button>
          )}
        </VerdictBody>
        {makingRule && <NewRule card={card} overview={overview} />}
      </div>
    </details>
  )
}
