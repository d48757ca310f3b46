// The fallback routes of a provider or a model: inherited, or a list of its own.
import type { ReactNode } from 'react'
import type { ProviderView, Route } from '../../../core.generated.js'
import { SelectField } from '../../controls/fields.js'
import { useLanguage } from '../../services/language.js'
import { FallbackFields } from '../forms/FallbackFields.js'
import { ListEditor } from '../forms/ListEditor.js'
import type { ProblemOf } from '../forms/problems.js'

interface Props {
  own: Route[] | null
  inherited: Route[]
  providers: ProviderView[]
  problem: ProblemOf
  onChange: (own: Route[] | null) => void
}

export function OwnFallback({ own, inherited, providers, problem, onChange }: Props): ReactNode {
  const { t } = useLanguage()
  const names = inherited.map(({ provider, model }) => `${provider}/${model}`).join(', ')
  return (
    <div className="medic-stack">
      <SelectField
        name="fallback"
        label={t('fallback')}
        value={own ? 'own' : ''}
        hint={t(own?.length === 0 ? 'fallback.empty' : 'fallback.hint')}
        problem={problem('fallback')}
        options={[
          ['', t('inherited', { value: names || t('none') })],
          ['own', t('fallback.own')],
        ]}
        onChange={(picked) => onChange(picked ? inherited : null)}
      />
      {own && (
        <ListEditor<Route>
          hideHeading
          kind="fallback"
          items={own}
          newItem={{ provider: providers[0]?.id ?? '', model: '' }}
          onChange={onChange}
        >
          {(route, index, onRouteChange) => (
            <FallbackFields
              route={route}
              providers={providers}
              problem={(key) => problem(`fallback[${index}].${key}`)}
              onChange={onRouteChange}
            />
          )}
        </ListEditor>
      )}
    </div>
  )
}
