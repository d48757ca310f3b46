// How long a route's successful calls took, against its timers.
import type { ReactNode } from 'react'
import type { RouteHealth } from '../../../core.generated.js'
import { useLanguage } from '../../services/language.js'

export function SpeedTable({ figures }: { figures: RouteHealth }): ReactNode {
  const { t, say } = useLanguage()
  if (!figures.firstByte && !figures.silence) return null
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
          const spread = figures[measure]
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
