// One verdict from history. It opens on a click, and can be made into a rule.
import { useState } from 'react'
import type { ReactNode } from 'react'
import type { Card, Overview } from '../../../core.generated.js'
import { VerdictBody, VerdictHeading } from '../../card/VerdictCard.js'
import { Button } from '../../controls/Button.js'
import { Time } from '../../controls/Time.js'
import { useLanguage } from '../../services/language.js'
import { UnsavedTag } from '../forms/unsaved.js'
import { NewRule, ruleFormPath } from './NewRule.js'

export function PastVerdictCard({ card, overview }: { card: Card; overview: Overview }): ReactNode {
  const { t } = useLanguage()
  const [makingRule, setMakingRule] = useState(false)
  return (
    <details className="medic-card medic-verdict">
      <summary className="medic-row">
        <VerdictHeading card={card}>
          {' · '}
          <Time ms={card.place.atMs} />
        </VerdictHeading>
        <UnsavedTag within={ruleFormPath(card)} />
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
