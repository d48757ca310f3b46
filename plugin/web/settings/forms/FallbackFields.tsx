// The fields of one fallback route.
import { useId } from 'react'
import type { ReactNode } from 'react'
import type { ProviderView, Route } from '../../../core.generated.js'
import { SelectField, TextField } from '../../controls/fields.js'
import { useWords } from '../../services/language.js'
import type { ProblemOf } from './problems.js'

export function FallbackFields({
  target,
  providers,
  problem,
  onChange,
}: {
  target: Route
  providers: ProviderView[]
  problem: ProblemOf
  onChange: (target: Route) => void
}): ReactNode {
  const { t } = useWords()
  const list = useId()
  const models = providers.find(({ id }) => id === target.provider)?.models ?? []
  return (
    <div className="medic-columns">
      <SelectField
        label={t('provider')}
        value={target.provider}
        problem={problem('provider')}
        options={providers.map(({ id }) => [id, id])}
        onChange={(provider) => onChange({ ...target, provider })}
      />
      <TextField
        label={t('model')}
        value={target.model}
        list={list}
        problem={problem('model')}
        onChange={(model) => onChange({ ...target, model })}
      />
      <datalist id={list}>
        {models.map((model) => (
          <option key={model} value={model} />
        ))}
      </datalist>
    </div>
  )
}
