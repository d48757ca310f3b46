// The plugin's settings for a provider and for each of its models, folded away until they are wanted.
import { useState } from 'react'
import type { FormEvent, ReactNode } from 'react'
import type { Overview, ProviderView } from '../../../core.generated.js'
import { Button } from '../../controls/Button.js'
import { TextField } from '../../controls/fields.js'
import { Tag } from '../../controls/Tag.js'
import { useWords } from '../../services/language.js'
import { UnsavedTag, useUnsavedForms } from '../forms/unsaved.js'
import type { FormPath } from '../forms/unsaved.js'
import { countSet, givenAt, overridesForm, sameId } from './overrides.js'
import { OverridesEditor } from './OverridesEditor.js'

/** Its content is made when it is first opened, and then stays, so that folding it loses no input. */
function Fold({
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
  const { t } = useWords()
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

/** dsh's settings don't list the models of a provider that serves a catalog. */
function AddModel({ onAdd }: { onAdd: (id: string) => void }): ReactNode {
  const { t } = useWords()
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

export function ProviderOverrides({ route, overview }: { route: ProviderView; overview: Overview }): ReactNode {
  const { t } = useWords()
  const { given } = route.levels
  const path = ['providers', route.id, 'overrides']
  const unsavedModels = useUnsavedForms(path).flatMap((form) => form.at(-1) || [])
  // A model stays listed after its last setting is cleared, so that its form doesn't vanish on saving.
  const [givenAtFirst] = useState(() => [...Object.keys(given.models ?? {}), ...unsavedModels])
  const [added, setAdded] = useState<string[]>([])
  const named = [...route.models, ...givenAtFirst, ...added, ...Object.keys(given.models ?? {})]
  const levels = [null, ...named.filter((id, index) => named.findIndex((other) => sameId(id, other)) === index)]
  const countAt = (model: string | null): number => countSet(overridesForm(givenAt(given, model)))
  return (
    <Fold title={t('overrides')} path={path} count={levels.reduce((sum, model) => sum + countAt(model), 0)}>
      <div className="medic-stack">
        <p className="medic-hint">{t('overrides.hint')}</p>
        {levels.map((model) => (
          <Fold
            key={model ?? ''}
            title={model ?? t('allModels')}
            path={[...path, model ?? '']}
            count={countAt(model)}
            open={added.some((id) => sameId(id, model ?? ''))}
          >
            <OverridesEditor route={route} model={model} overview={overview} />
          </Fold>
        ))}
        <AddModel onAdd={(id) => setAdded([...added, id])} />
      </div>
    </Fold>
  )
}
