import { useState } from 'react'
import type { ReactNode } from 'react'
import type { Card, Overview, Rule } from '../../core.generated.js'
import { Button, Outcome, Time, problemsIn } from '../controls.js'
import { useAction, useWords } from '../services.js'
import { VerdictBody, VerdictHeading } from '../VerdictCard.js'
import { RuleFields } from './lists.js'

function NewRule({ card, overview }: { card: Card; overview: Overview }): ReactNode {
  const { t } = useWords()
  const { run, outcome } = useAction()
  const [rule, setRule] = useState<Rule>({ match: card.ruleText, provider: card.place.provider, cause: card.verdict.cause })
  return (
    <form
      className="medic-editor"
      aria-label={t('makeRule')}
      onSubmit={(event) => {
        event.preventDefault()
        void run({ kind: 'addRule', rule })
      }}
    >
      <RuleFields rule={rule} overview={overview} problem={(key) => problemsIn(outcome)(`rules[0].${key}`)} onChange={setRule} />
      <div className="medic-row">
        <Button small type="submit" look="primary">
          {t('rules.add')}
        </Button>
        <Outcome of={outcome} />
      </div>
    </form>
  )
}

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
