import { useState } from 'react'
import type { ReactNode } from 'react'
import type { Overview, ProviderView, TimerView } from '../../../core.generated.js'
import { Button } from '../../controls/Button.js'
import { Outcome, Warnings } from '../../controls/messages.js'
import { Tag } from '../../controls/Tag.js'
import { useWords } from '../../services/language.js'
import { useAction } from '../../services/requests.js'
import { UnsavedTag } from '../forms/unsaved.js'
import { PolicyEditor } from './PolicyEditor.js'
import { ProviderOverrides } from './ProviderOverrides.js'
import { RouteTest } from './RouteTest.js'

function Timers({ timers }: { timers: TimerView[] }): ReactNode {
  const { t, say } = useWords()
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

function ProviderRow({ route, overview }: { route: ProviderView; overview: Overview }): ReactNode {
  const { t, say } = useWords()
  const [open, setOpen] = useState(false)
  return (
    <li className="medic-card" data-medic-provider={route.id} aria-label={route.name}>
      <div>
        <div className="medic-row">
          <h3>{route.name}</h3>
          {route.name !== route.id && <span className="medic-hint">{route.id}</span>}
          <Tag>{t(`source.${route.source}`)}</Tag>
          {route.persisted && <Tag>{t('persisted')}</Tag>}
          <UnsavedTag within={['providers', route.id, 'policy']} />
          <span className="medic-spacer" />
          {route.editable && (
            <Button
              small
              aria-expanded={open}
              aria-label={t(open ? 'closeProvider' : 'editProvider', { name: route.name })}
              onClick={() => setOpen(!open)}
            >
              {t(open ? 'close' : 'edit')}
            </Button>
          )}
        </div>
        <p className="medic-dim">{say(route.summary)}</p>
      </div>
      <Warnings of={[route.note]} />
      {open && <PolicyEditor route={route} overview={overview} />}
      <Timers timers={route.timers.timers} />
      <Warnings of={route.timers.warnings} />
      <RouteTest provider={route.id} />
      <ProviderOverrides route={route} overview={overview} />
    </li>
  )
}

function Persist({ overview }: { overview: Overview }): ReactNode {
  const { t } = useWords()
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
  const { t } = useWords()
  if (overview.providers.length === 0) return <p className="medic-dim">{t('noProviders')}</p>
  return (
    <div className="medic-sections">
      <ul className="medic-stack">
        {overview.providers.map((route) => (
          <ProviderRow key={route.id} route={route} overview={overview} />
        ))}
      </ul>
      <Persist overview={overview} />
    </div>
  )
}
