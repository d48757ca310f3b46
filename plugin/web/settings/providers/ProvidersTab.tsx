// The Providers tab: each provider's retry policy, timers and recovery settings.
import { useState } from 'react'
import type { ReactNode } from 'react'
import type { Overview, ProviderView, TimerView } from '../../../core.generated.js'
import { Button } from '../../controls/Button.js'
import { Outcome, Warnings } from '../../controls/messages.js'
import { Tag } from '../../controls/Tag.js'
import { useLanguage } from '../../services/language.js'
import { useAction } from '../../services/requests.js'
import { UnsavedTag } from '../forms/unsaved.js'
import { PolicyEditor } from './PolicyEditor.js'
import { ProviderOverrides } from './ProviderOverrides.js'
import { RouteTest } from './RouteTest.js'

function Timers({ timers }: { timers: TimerView[] }): ReactNode {
  const { t, say } = useLanguage()
  return (
    <ul className="medic-timers" aria-label={t('timers')}>
      {timers.map(({ key, name, limit, first }) => (
        <li key={key} data-first={Boolean(first)}>
          <span className="medic-hint">{say(name)}</span>
          <span>
            <strong>{say(limit)}</strong> {first && <em>{say(first)}</em>}
          </span>
          <code className="medic-hint">{key}</code>
        </li>
      ))}
    </ul>
  )
}

function ProviderCard({ provider, overview }: { provider: ProviderView; overview: Overview }): ReactNode {
  const { t, say } = useLanguage()
  const [open, setOpen] = useState(false)
  return (
    <li className="medic-card" data-medic-provider={provider.id} aria-label={provider.name}>
      <div>
        <div className="medic-row">
          <h3>{provider.name}</h3>
          {provider.name !== provider.id && <span className="medic-hint">{provider.id}</span>}
          <Tag>{t(`source.${provider.source}`)}</Tag>
          {provider.persisted && <Tag>{t('persisted')}</Tag>}
          <UnsavedTag within={['providers', provider.id, 'policy']} />
          <span className="medic-spacer" />
          {provider.editable && (
            <Button
              small
              aria-expanded={open}
              aria-label={t(open ? 'closeProvider' : 'editProvider', { name: provider.name })}
              onClick={() => setOpen(!open)}
            >
              {t(open ? 'close' : 'edit')}
            </Button>
          )}
        </div>
        <p className="medic-dim">{say(provider.summary)}</p>
      </div>
      <Warnings of={[provider.note]} />
      {open && <PolicyEditor provider={provider} overview={overview} />}
      <Timers timers={provider.timers.timers} />
      <Warnings of={provider.timers.warnings} />
      <RouteTest providerId={provider.id} />
      <ProviderOverrides provider={provider} overview={overview} />
    </li>
  )
}

function PersistSection({ overview }: { overview: Overview }): ReactNode {
  const { t } = useLanguage()
  const { run, busy, outcome } = useAction()
  return (
    <section className="medic-stack" aria-label={t('persistTitle')}>
      <h3>{t('persistTitle')}</h3>
      <p className="medic-hint">{t('persistIntro', { file: overview.file, strategy: overview.settings.strategy })}</p>
      <div className="medic-row">
        <Button small disabled={busy} onClick={() => void run({ kind: 'persist' })}>
          {t('persistNow')}
        </Button>
        <Button small disabled={busy || !overview.canUnpersist} onClick={() => void run({ kind: 'unpersist' })}>
          {t('unpersist')}
        </Button>
      </div>
      <Outcome of={outcome} />
    </section>
  )
}

export function ProvidersTab({ overview }: { overview: Overview }): ReactNode {
  const { t } = useLanguage()
  if (overview.providers.length === 0) return <p className="medic-dim">{t('noProviders')}</p>
  return (
    <div className="medic-sections">
      <ul className="medic-stack">
        {overview.providers.map((provider) => (
          <ProviderCard key={provider.id} provider={provider} overview={overview} />
        ))}
      </ul>
      <PersistSection overview={overview} />
    </div>
  )
}
