import { useState } from 'react'
import type { ReactNode } from 'react'
import type { CauseSeries, Health, Overview, Period, RouteHealth } from '../../core.generated.js'
import { Button, Outcome, Warnings, formatTime } from '../controls.js'
import { useReply, useWords } from '../services.js'
import { RecentVerdict } from './RecentVerdict.js'

const PERIODS: Period[] = ['day', 'week', 'month', 'quarter']
/** The commonest causes get a colour each, and the rest share the last. */
const LAST_TONE = 4

function Failures({ causes, health }: { causes: CauseSeries[]; health: Health }): ReactNode {
  const { t, say, lang } = useWords()
  const slices = (causes[0]?.counts ?? []).map((_, slice) =>
    causes.map(({ cause, title, counts }, rank) => ({ cause, title, tone: Math.min(rank, LAST_TONE), count: counts[slice] ?? 0 })).filter(({ count }) => count > 0),
  )
  const top = Math.max(...slices.map((parts) => parts.reduce((sum, { count }) => sum + count, 0)))
  const startOf = (slice: number): string => formatTime(health.sinceMs + slice * health.sliceMs, lang)
  return (
    <figure className="medic-stack">
      <div>
        <div className="medic-bars" data-fill role="img" aria-label={t('failuresOverTime')}>
          {slices.map((parts, slice) => (
            <div key={slice} title={[startOf(slice), ...parts.map(({ title, count }) => `${say(title)} ${count}`)].join('\n')}>
              {parts.map(({ cause, tone, count }) => (
                <span key={cause} data-tone={tone} style={{ height: `${(100 * count) / top}%` }} />
              ))}
            </div>
          ))}
        </div>
        <div className="medic-row medic-hint">
          {startOf(0)}
          <span className="medic-spacer" />
          {t('now')}
        </div>
      </div>
      <ul className="medic-legend" aria-label={t('failuresByCause')}>
        {causes.map(({ cause, title, total }, rank) => (
          <li key={cause}>
            <span className="medic-dot" data-tone={Math.min(rank, LAST_TONE)} /> {say(title)} <span className="medic-dim">{total.toLocaleString(lang)}</span>
          </li>
        ))}
      </ul>
    </figure>
  )
}

function Percentiles({ route }: { route: RouteHealth }): ReactNode {
  const { t, say } = useWords()
  if (!route.firstByte && !route.silence) return null
  return (
    <table className="medic-table">
      <thead>
        <tr>
          {[t('successfulCalls'), 'p50', 'p95', 'p99', t('againstTimer')].map((heading) => (
            <th key={heading} scope="col">
              {heading}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {(['firstByte', 'silence'] as const).map((measure) => {
          const spread = route[measure]
          return (
            spread && (
              <tr key={measure}>
                <th scope="row">{t(measure)}</th>
                {spread.percentiles.map((time, index) => (
                  <td key={index}>{say(time)}</td>
                ))}
                <td>
                  <span className="medic-meter" role="img" aria-label={`${spread.percent}%`}>
                    <span data-tone={spread.close ? 1 : 0} style={{ width: `${spread.percent}%` }} />
                  </span>
                  {say(spread.limit)}
                </td>
              </tr>
            )
          )
        })}
      </tbody>
    </table>
  )
}

function RouteCard({ route, health }: { route: RouteHealth; health: Health }): ReactNode {
  const { t, lang } = useWords()
  return (
    <li className="medic-card" data-medic-health={route.provider} aria-label={route.provider}>
      <h3>{route.provider}</h3>
      <dl className="medic-figures">
        {(['successRate', 'attempts', 'turnsSaved', 'turnsLost'] as const).map((figure) => (
          <div key={figure}>
            <dt className="medic-hint">{t(figure)}</dt>
            <dd>{route[figure].toLocaleString(lang)}</dd>
          </div>
        ))}
      </dl>
      {route.causes.length > 0 && <Failures causes={route.causes} health={health} />}
      <Percentiles route={route} />
      <Warnings of={[route.warning]} />
    </li>
  )
}

export function HealthTab({ overview }: { overview: Overview }): ReactNode {
  const { t } = useWords()
  const [period, setPeriod] = useState<Period>('week')
  const reply = useReply({ kind: 'health', period })
  const health = reply?.kind === 'health' ? reply : undefined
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
        <Outcome of={reply} />
        {health?.routes.length === 0 && <p className="medic-dim">{t('noCalls')}</p>}
        <ul className="medic-stack">{health?.routes.map((route) => <RouteCard key={route.provider} route={route} health={health} />)}</ul>
      </div>
      {health && health.recent.length > 0 && (
        <section className="medic-stack" aria-label={t('recent')}>
          <h3>{t('recent')}</h3>
          {health.recent.map((card) => (
            <RecentVerdict key={`${card.place.session} ${card.place.atMs} ${card.verdict.cause}`} card={card} overview={overview} />
          ))}
        </section>
      )}
    </div>
  )
}
