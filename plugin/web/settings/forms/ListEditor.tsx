// Adds, removes and reorders the entries of a list: the rules, or the fallback routes.
import { useRef } from 'react'
import type { ReactNode } from 'react'
import { flushSync } from 'react-dom'
import { Button } from '../../controls/Button.js'
import { useLanguage } from '../../services/language.js'

interface ListProps<Item> {
  kind: 'rules' | 'fallback'
  items: Item[]
  newItem: Item
  /** Leaves out the heading and the hint, where a field above already gives them. */
  hideHeading?: boolean
  onChange: (items: Item[]) => void
  children: (item: Item, index: number, onChange: (item: Item) => void) => ReactNode
}

export function ListEditor<Item>({
  kind,
  items,
  newItem,
  hideHeading,
  onChange,
  children,
}: ListProps<Item>): ReactNode {
  const { t } = useLanguage()
  const section = useRef<HTMLElement>(null)
  /** Changes the list and then moves the focus, because the clicked button may be gone or belong to another entry. */
  function rearrange(next: Item[], focus: string): void {
    flushSync(() => onChange(next))
    section.current?.querySelector<HTMLElement>(focus)?.focus()
  }
  const without = (index: number): Item[] => items.filter((_, at) => at !== index)
  return (
    <section ref={section} className="medic-stack" aria-label={t(kind)}>
      {!hideHeading && <h3>{t(kind)}</h3>}
      {!hideHeading && <p className="medic-hint">{t(`${kind}.hint`)}</p>}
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
      <Button small onClick={() => rearrange([...items, newItem], 'li:last-child .medic-input')}>
        {t(`${kind}.add`)}
      </Button>
    </section>
  )
}
