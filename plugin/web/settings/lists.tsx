// The two ordered lists among the plugin's settings: rules and fallback routes.
import { useId, useRef } from 'react'
import type { ReactNode } from 'react'
import { flushSync } from 'react-dom'
import type { Overview, ProviderView, Rule, Route, Text } from '../../core.generated.js'
import { Button, SelectField, TextField } from '../controls.js'
import { useWords } from '../services.js'

interface ListProps<Item> {
  kind: 'rules' | 'fallback'
  items: Item[]
  blank: Item
  /** Leaves out the heading and the hint, where a field above already gives them. */
  bare?: boolean
  onChange: (items: Item[]) => void
  children: (item: Item, index: number, onChange: (item: Item) => void) => ReactNode
}

export function ListEditor<Item>({ kind, items, blank, bare, onChange, children }: ListProps<Item>): ReactNode {
  const { t } = useWords()
  const section = useRef<HTMLElement>(null)
  /** Focus follows the change, since the button that made it may be gone or belong to another item. */
  function rearrange(next: Item[], focus: string): void {
    flushSync(() => onChange(next))
    section.current?.querySelector<HTMLElement>(focus)?.focus()
  }
  const without = (index: number): Item[] => items.filter((_, at) => at !== index)
  return (
    <section ref={section} className="medic-stack" aria-label={t(kind)}>
      {!bare && <h3>{t(kind)}</h3>}
      {!bare && <p className="medic-hint">{t(`${kind}.hint`)}</p>}
      <ol className="medic-stack">
        {items.map((item, index) => (
          <li key={index} className="medic-item">
            {children(item, index, (changed) => onChange(items.with(index, changed)))}
            <div className="medic-row">
              <Button
                small
                look="quiet"
                aria-label={t('moveUp', { number: index + 1 })}
                disabled={index === 0}
                onClick={() => rearrange(without(index).toSpliced(index - 1, 0, item), `li:nth-child(${index}) button`)}
              >
                ↑
              </Button>
              <Button
                small
                look="quiet"
                aria-label={t('remove', { number: index + 1 })}
                onClick={() => rearrange(without(index), ':scope > button')}
              >
                ✕
              </Button>
            </div>
          </li>
        ))}
      </ol>
      <Button small onClick={() => rearrange([...items, blank], 'li:last-child .medic-input')}>
        {t(`${kind}.add`)}
      </Button>
    </section>
  )
}

type Problems = (key: string) => Text | undefined

const providerOptions = (providers: ProviderView[]): [string, string][] => providers.map(({ id }) => [id, id])

export function RuleFields({
  rule,
  overview,
  problem,
  onChange,
}: {
  rule: Rule
  overview: Overview
  problem: Problems
  onChange: (rule: Rule) => void
}): ReactNode {
  const { t, say } = useWords()
  const { match, cause } = rule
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
        options={[['', t('anyProvider')], ...providerOptions(overview.providers)]}
        onChange={(provider) => onChange({ match, cause, ...(provider && { provider }) })}
      />
      <SelectField
        label={t('cause')}
        value={cause}
        hint={overview.causes
          .filter((it) => it.cause === cause)
          .map((it) => t('cause.hint', { handling: say(it.handling) }))
          .join('')}
        options={overview.causes.map((it) => [it.cause, `${say(it.title)} · ${say(it.handling)}`])}
        onChange={(picked) => onChange({ ...rule, cause: picked })}
      />
    </div>
  )
}

export function FallbackFields({
  target,
  providers,
  problem,
  onChange,
}: {
  target: Route
  providers: ProviderView[]
  problem: Problems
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
        options={providerOptions(providers)}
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
