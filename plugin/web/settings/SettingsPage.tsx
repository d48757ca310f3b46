// The page Settings → Model Retry Policy, with its three tabs.
import { useId, useRef, useState } from 'react'
import type { KeyboardEvent, ReactNode } from 'react'
import type { Overview } from '../../core.generated.js'
import { Button } from '../controls/Button.js'
import { Outcome } from '../controls/messages.js'
import { useLanguage } from '../services/language.js'
import { useReply } from '../services/requests.js'
import { useServices } from '../services/services.js'
import { UnsavedTag } from './forms/unsaved.js'
import { HealthTab } from './health/HealthTab.js'
import { Mistakes } from './Mistakes.js'
import { NotifySwitch } from './plugin/NotifySwitch.js'
import { PluginTab } from './plugin/PluginTab.js'
import { ProvidersTab } from './providers/ProvidersTab.js'

const TABS = [
  ['providers', ProvidersTab],
  ['health', HealthTab],
  ['plugin', PluginTab],
] as const

function Tabs({ overview }: { overview: Overview }): ReactNode {
  const { t } = useLanguage()
  const id = useId()
  const [active, setActive] = useState(0)
  function onKeyDown(event: KeyboardEvent<HTMLElement>): void {
    const moves: Record<string, number> = { ArrowLeft: active - 1, ArrowRight: active + 1, Home: 0, End: -1 }
    const move = moves[event.key]
    if (move === undefined) return
    event.preventDefault()
    const next = (move + TABS.length) % TABS.length
    setActive(next)
    event.currentTarget.querySelectorAll('button')[next]?.focus()
  }
  return (
    <>
      <div role="tablist" className="medic-tabs" aria-label={t('title')} onKeyDown={onKeyDown}>
        {TABS.map(([name], index) => (
          <button
            key={name}
            type="button"
            role="tab"
            id={`${id}-${name}`}
            aria-controls={`${id}-${name}-panel`}
            aria-selected={index === active}
            tabIndex={index === active ? 0 : -1}
            onClick={() => setActive(index)}
          >
            {t(name)} <UnsavedTag within={[name]} />
          </button>
        ))}
      </div>
      {TABS.map(([name, Panel], index) => (
        <div
          key={name}
          role="tabpanel"
          id={`${id}-${name}-panel`}
          aria-labelledby={`${id}-${name}`}
          hidden={index !== active}
        >
          {/* Health polls the host, so it exists only while it is shown. The other tabs are only hidden. */}
          {(index === active || name !== 'health') && <Panel overview={overview} />}
          {name === 'plugin' && <NotifySwitch />}
        </div>
      ))}
    </>
  )
}

export function SettingsPage(): ReactNode {
  const { t } = useLanguage()
  const { settingsChanged } = useServices()
  const reply = useReply({ kind: 'overview' })
  // Keep the last overview, so that the forms stay while the host can't be reached.
  const overview = useRef<Overview>()
  if (reply?.kind === 'overview') overview.current = reply
  return (
    <div className="medic medic-page">
      <h2>{t('title')}</h2>
      <p className="medic-intro">{t('intro')}</p>
      {reply?.kind === 'refused' && (
        <div className="medic-row">
          <Outcome of={reply} />
          <Button small onClick={() => void settingsChanged.emit()}>
            {t('tryAgain')}
          </Button>
        </div>
      )}
      <Mistakes warnings={overview.current?.warnings ?? []} />
      {overview.current && <Tabs overview={overview.current} />}
    </div>
  )
}

export function PageError(): ReactNode {
  return (
    <p role="alert" className="medic medic-error">
      {useLanguage().t('broken')}
    </p>
  )
}
