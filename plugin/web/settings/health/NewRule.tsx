// The form that makes a rule from a verdict.
import { useState } from 'react'
import type { ReactNode } from 'react'
import type { Card, Overview, Rule } from '../../../core.generated.js'
import { Button } from '../../controls/Button.js'
import { Outcome, Warnings } from '../../controls/messages.js'
import { useLanguage } from '../../services/language.js'
import { useReply } from '../../services/requests.js'
import { useDraft } from '../forms/draft.js'
import { textOrNull } from '../forms/field-text.js'
import { PREVIEW_DELAY_MS } from '../forms/preview.js'
import { problemsIn } from '../forms/problems.js'
import { RuleFields } from '../forms/RuleFields.js'
import type { FormPath } from '../forms/unsaved.js'

/** All verdicts of one error share a form, so the user still finds their input when a newer verdict arrives. */
export const ruleFormPath = ({ place, ruleText }: Card): FormPath => ['health', place.provider, ruleText]

export function NewRule({ card, overview }: { card: Card; overview: Overview }): ReactNode {
  const { t, say } = useLanguage()
  const { edits, busy, outcome, edit, discard, submit } = useDraft<{ rule: Rule }, null>(
    ruleFormPath(card),
    overview,
    () => null,
  )
  const [submitted, setSubmitted] = useState<Rule>()
  const rule = edits?.rule ??
    submitted ?? { match: card.ruleText, provider: card.place.provider, cause: card.verdict.cause }
  const typed = { ...rule, match: textOrNull(rule.match) }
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
