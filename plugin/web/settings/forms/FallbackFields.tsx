// The fields of one fallback route.
import { useId } from 'react'
import type { ReactNode } from 'react'
import type { ProviderView, Route } from '../../../core.generated.js'
import { SelectField, TextField } from '../../controls/fields.js'
import { useLanguage } from '../../services/language.js'
import type { ProblemOf } from './problems.js'

export function FallbackFields({
  route,
  providers,
  problem,
  onChange,
}: {
  route: Route
  providers: ProviderView[]
  problem: ProblemOf
  onChange: (route: Route) => void
}): ReactNode {
  const { t } = useLanguage()
  const list = useId()
  const models = providers.find(({ id }) => id === route.provider)?.models ?? []
  return (
    <div className="medic-columns">
      <SelectField
        label={t('provider')}
        value={route.provider}
        problem={problem('provider')}
        options={providers.map(({ id }) => [id, id])}
        onChange={(provider) => onChange({ ...route, provider })}
      />
      <TextField
        label={t('model')}
        value={route.model}
        list={list}
        problem={problem('model')}
        onChange={(model) => onChange({ ...route, model })}
      />
      <datalist id={list}>
        {models.map((model) => (
          <option key={model} value={model} />
        ))}
      </datalist>
    </div>
  )
}
