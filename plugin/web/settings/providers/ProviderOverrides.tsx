// The recovery settings of a provider and of each of its models, in sections that open on a click.
import { useState } from 'react'
import type { FormEvent, ReactNode } from 'react'
import type { Overview, ProviderView } from '../../../core.generated.js'
import { Button } from '../../controls/Button.js'
import { TextField } from '../../controls/fields.js'
import { Tag } from '../../controls/Tag.js'
import { useLanguage } from '../../services/language.js'
import { UnsavedTag, useUnsavedForms } from '../forms/unsaved.js'
import type { FormPath } from '../forms/unsaved.js'
import { countSet, overridesFor, overridesForm, sameId } from './overrides.js'
import { OverridesEditor } from './OverridesEditor.js'

/** Renders its content when it is first opened and then keeps it, so that closing it loses no input. */
function Collapsible({
  title,
  path,
  count,
  open,
  children,
}: {
  title: string
  path: FormPath
  count: number
  open?: boolean
  children: ReactNode
}): ReactNode {
  const { t } = useLanguage()
  const [wasOpened, setWasOpened] = useState(false)
  return (
    <details className="medic-fold" open={open} onToggle={() => setWasOpened(true)}>
      <summary>
        {title}
        {count > 0 && <Tag>{t('overrides.count', { count })}</Tag>}
        <UnsavedTag within={path} />
      </summary>
      {wasOpened && children}
    </details>
  )
}

/** Lets the user type a model's id. dsh's settings don't list the models that come from a catalog. */
function AddModel({ onAdd }: { onAdd: (id: string) => void }): ReactNode {
  const { t } = useLanguage()
  const [typed, setTyped] = useState('')
  function add(event: FormEvent): void {
    event.preventDefault()
    if (typed.trim()) onAdd(typed.trim())
    setTyped('')
  }
  return (
    <form className="medic-add-model" onSubmit={add}>
      <TextField label={t('otherModel')} value={typed} onChange={setTyped} />
      <Button small type="submit" disabled={!typed.trim()}>
        {t('addModel')}
      </Button>
    </form>
  )
}

export function ProviderOverrides({ provider, overview }: { provider: ProviderView; overview: Overview }): ReactNode {
  const { t } = useLanguage()
  const { given } = provider.levels
  const path = ['providers', provider.id, 'overrides']
  const unsavedModels = useUnsavedForms(path)
    .map((form) => form.at(-1) ?? '')
    .filter((model) => model !== '')
  // A model stays listed after its last setting is cleared, so that its form doesn't vanish on saving.
  const [initialModels] = useState(() => [...Object.keys(given.models ?? {}), ...unsavedModels])
  const [added, setAdded] = useState<string[]>([])
  const named = [...provider.models, ...initialModels, ...added, ...Object.keys(given.models ?? {})]
  // Null stands for the provider itself. Each model follows once, whatever its letter case.
  const levels = [null, ...named.filter((id, index) => named.findIndex((other) => sameId(id, other)) === index)]
  const countAt = (model: string | null): number => countSet(overridesForm(overridesFor(given, model)))
  return (
    <Collapsible title={t('overrides')} path={path} count={levels.reduce((sum, model) => sum + countAt(model), 0)}>
      <div className="medic-stack">
        <p className="medic-hint">{t('overrides.hint')}</p>
        {levels.map((model) => (
          <Collapsible
            key={model ?? ''}
            title={model ?? t('allModels')}
            path={[...path, model ?? '']}
            count={countAt(model)}
            open={added.some((id) => sameId(id, model ?? ''))}
          >
            <OverridesEditor provider={provider} model={model} overview={overview} />
          </Collapsible>
        ))}
        <AddModel onAdd={(id) => setAdded([...added, id])} />
      </div>
    </Collapsible>
  )
}
