// The fields of one of the user's rules.
import type { ReactNode } from 'react'
import type { Overview, Rule } from '../../../core.generated.js'
import { SelectField, TextField } from '../../controls/fields.js'
import { useLanguage } from '../../services/language.js'
import type { ProblemOf } from './problems.js'

export function RuleFields({
  rule,
  overview,
  problem,
  onChange,
}: {
  rule: Rule
  overview: Overview
  problem: ProblemOf
  onChange: (rule: Rule) => void
}): ReactNode {
  const { t, say } = useLanguage()
  const { match, cause } = rule
  const handling = overview.causes.find((it) => it.cause === cause)?.handling
  return (
    <div className="medic-columns">
      <TextField
        label={t('match')}
        value={match}
        problem={problem('match')}
        onChange={(text) => onChange({ ...rule, match: text })}
      />
      <SelectField
        label={t('provider')}
        value={rule.provider ?? ''}
        options={[['', t('anyProvider')], ...overview.providers.map(({ id }): [string, string] => [id, id])]}
        onChange={(provider) => onChange({ match, cause, ...(provider && { provider }) })}
      />
      <SelectField
        label={t('cause')}
        value={cause}
        hint={handling ? t('cause.hint', { handling: say(handling) }) : ''}
        options={overview.causes.map((it) => [it.cause, `${say(it.title)} · ${say(it.handling)}`])}
        onChange={(picked) => onChange({ ...rule, cause: picked })}
      />
    </div>
  )
}
