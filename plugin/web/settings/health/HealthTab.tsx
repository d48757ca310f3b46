// The Health tab: which route fails most, and what to change.
import { useState } from 'react'
import type { ReactNode } from 'react'
import type { Health, Overview, Period } from '../../../core.generated.js'
import { Button } from '../../controls/Button.js'
import { Outcome } from '../../controls/messages.js'
import { useLanguage } from '../../services/language.js'
import { formatTime } from '../../times.js'
import { useCauseColours } from './colours.js'
import { mostFailuresInSlice } from './FailureChart.js'
import { useLiveReply } from './live.js'
import { RouteCard } from './RouteCard.js'
import { VerdictList } from './VerdictList.js'

const PERIODS: Period[] = ['day', 'week', 'month', 'quarter']

function NoCalls({ overview }: { overview: Overview }): ReactNode {
  const { t } = useLanguage()
  return (
    <div className="medic-card medic-empty">
      <h3>{t('noCalls')}</h3>
      <p className="medic-dim">{t(overview.settings.recover ? 'noCalls.hint' : 'noCalls.recoverOff')}</p>
    </div>
  )
}

function Routes({ health, period, overview }: { health: Health; period: Period; overview: Overview }): ReactNode {
  const { t, say, lang } = useLanguage()
  const colourOf = useCauseColours(health.routes)
  const scale = { sinceMs: health.sinceMs, sliceMs: health.sliceMs, top: mostFailuresInSlice(health.routes) }
  const notes: string[] = []
  if (health.routes.length > 1) notes.push(t('worstFirst'))
  if (health.beginsMs !== null && !health.trouble) {
    notes.push(t('historyBegins', { time: formatTime(health.beginsMs, lang) }))
  }
  return (
    <>
      {health.trouble && (
        <p role="alert" className="medic-error">
          {say(health.trouble)}
        </p>
      )}
      {notes.length > 0 && <p className="medic-hint">{notes.join(' ')}</p>}
      {health.routes.length === 0 && !health.trouble && <NoCalls overview={overview} />}
      <ol className="medic-stack">
        {health.routes.map((figures) => (
          <RouteCard
            key={JSON.stringify(figures.route)}
            figures={figures}
            scale={scale}
            colourOf={colourOf}
            period={period}
            overview={overview}
          />
        ))}
      </ol>
    </>
  )
}

export function HealthTab({ overview }: { overview: Overview }): ReactNode {
  const { t } = useLanguage()
  const [period, setPeriod] = useState<Period>('week')
  const { answer: health, refusal } = useLiveReply({ kind: 'health', period })
  return (
    <div className="medic-sections">
      <div className="medic-stack">
        <div className="medic-row" role="group" aria-label={t('period')}>
          {PERIODS.map((option) => (
            <Button key={option} small look="quiet" aria-pressed={option === period} onClick={() => setPeriod(option)}>
              {t(`period.${option}`)}
            </Button>
          ))}
        </div>
        <Outcome of={refusal} />
        {health && <Routes health={health} period={period} overview={overview} />}
      </div>
      {health && health.recent.length > 0 && (
        <section className="medic-stack" aria-label={t('recent')}>
          <h3>{t('recent')}</h3>
          <VerdictList verdicts={health.recent} overview={overview} />
        </section>
      )}
    </div>
  )
}
