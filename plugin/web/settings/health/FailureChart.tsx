// A route's failures over time, on the scale that all routes share.
import type { ReactNode } from 'react'
import type { CauseHealth, RouteHealth } from '../../../core.generated.js'
import { useLanguage } from '../../services/language.js'
import { formatTime } from '../../times.js'
import type { ColourOf } from './colours.js'

const HOUR_MS = 3_600_000

export interface Scale {
  sinceMs: number
  /** The length of time that one bar covers. */
  sliceMs: number
  /** The number of failures in a bar of full height. */
  top: number
}

const sliceTotals = (causes: CauseHealth[]): number[] =>
  (causes[0]?.counts ?? []).map((_, slice) => causes.reduce((sum, { counts }) => sum + (counts[slice] ?? 0), 0))

export const mostFailuresInSlice = (routes: RouteHealth[]): number =>
  Math.max(1, ...routes.flatMap(({ causes }) => sliceTotals(causes)))

export function FailureChart({
  causes,
  scale,
  colourOf,
}: {
  causes: CauseHealth[]
  scale: Scale
  colourOf: ColourOf
}): ReactNode {
  const { t, say, lang } = useLanguage()
  const startOf = (slice: number): string => formatTime(scale.sinceMs + slice * scale.sliceMs, lang)
  const unit = t('failuresPer', { hours: scale.sliceMs / HOUR_MS })
  const totals = sliceTotals(causes)
  return (
    <figure className="medic-chart">
      <div className="medic-chart-scale" aria-hidden>
        <span>{scale.top.toLocaleString(lang)}</span>
        <span>0</span>
      </div>
      <div
        className="medic-bars"
        data-fill
        role="img"
        aria-label={t('failuresPeak', { unit, count: Math.max(...totals) })}
      >
        {totals.map((_, slice) => {
          const parts = causes
            .map(({ cause, title, counts }) => ({ cause, title, count: counts[slice] ?? 0 }))
            .filter(({ count }) => count > 0)
          return (
            <div
              key={slice}
              title={[startOf(slice), ...parts.map(({ title, count }) => `${say(title)} ${count}`)].join('\n')}
            >
              {parts.map(({ cause, count }) => (
                <span key={cause} data-colour={colourOf(cause)} style={{ height: `${(100 * count) / scale.top}%` }} />
              ))}
            </div>
          )
        })}
      </div>
      <figcaption>
        <span>{startOf(0)}</span>
        <span>{unit}</span>
        <span>{t('now')}</span>
      </figcaption>
    </figure>
  )
}
