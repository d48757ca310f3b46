import { useState } from 'react'
import type { ReactNode } from 'react'
import type { Card, Overview, Rule } from '../../core.generated.js'
import { Button, Outcome, Time, Warnings, problemsIn } from '../controls.js'
import { useReply, useWords } from '../services.js'
import { VerdictBody, VerdictHeading } from '../VerdictCard.js'
import { useDraft } from './draft.js'
import { RuleFields } from './lists.js'
import { PREVIEW_DELAY_MS, orUnset } from './PolicyFields.js'
import { UnsavedTag } from './unsaved.js'
import type { FormPath } from './unsaved.js'

/** Every repeat of an error shares one form, so that input stays within reach as newer verdicts arrive. */
const formOf = ({ place, ruleText }: Card): FormPath => ['health', place.provider, ruleText]

function NewRule({ card, overview }: { card: Card; overview: Overview }): ReactNode {
  const { t, say } = useWords()
  const { edits, busy, outcome, edit, discard, submit } = useDraft<{ rule: Rule }, null>(
    formOf(card),
    overview,
    () => null,
  )
  const [submitted, setSubmitted] = useState<Rule>()
  const rule = edits?.rule ??
    submitted ?? { match: card.ruleText, provider: card.place.provider, cause: card.verdict.cause }
  const typed = { ...rule, match: orUnset(rule.match) }
  const preview = useReply({ kind: 'rulePreview', rule: typed }, { delayMs: PREVIEW_DELAY_MS })
  return (
    <form
      className="medic-editor"
      aria-label={t('makeRule')}
      onSubmit={(event) => {
        event.preventDefault()
        setSubmitted(rule)
        void submit({ kind: 'addRule', rule: typed })
      }}
    >
      <RuleFields
        rule={rule}
        overview={overview}
        problem={problemsIn(outcome)}
        onChange={(changed) => edit({ rule: changed })}
      />
      <div className="medic-stack" aria-live="polite">
        {preview?.kind === 'rulePreview' && (
          <>
            <p className="medic-hint">{say(preview.summary)}</p>
            <Warnings of={preview.changes} />
          </>
        )}
      </div>
      <div className="medic-row">
        <Button small type="submit" look="primary" disabled={busy}>
          {t('rules.add')}
        </Button>
        <Button small disabled={!edits} onClick={discard}>
          {t('discard')}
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
