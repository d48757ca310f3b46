// The fallback routes of a provider or a model: inherited, or a list of its own.
import type { ReactNode } from 'react'
import type { ProviderView, Route, Text } from '../../../core.generated.js'
import { SelectField } from '../../controls/fields.js'
import { useWords } from '../../services/language.js'
import { FallbackFields } from '../forms/FallbackFields.js'
import { ListEditor } from '../forms/ListEditor.js'

interface Props {
  own: Route[] | null
  inherited: Route[]
  providers: ProviderView[]
  problem: (key: string) => Text | undefined
  onChange: (own: Route[] | null) => void
}

export function OwnFallback({ own, inherited, providers, problem, onChange }: Props): ReactNode {
  const { t } = useWords()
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
          bare
          kind="fallback"
          items={own}
          blank={{ provider: providers[0]?.id ?? '', model: '' }}
          onChange={onChange}
        >
          {(target, index, onTarget) => (
            <FallbackFields
              target={target}
              providers={providers}
              problem={(key) => problem(`fallback[${index}].${key}`)}
              onChange={onTarget}
            />
          )}
        </ListEditor>
      )}
    </div>
  )
}
