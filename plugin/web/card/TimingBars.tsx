// One bar for each attempt, which shows where its time went. All bars share one scale.
import type { ReactNode } from 'react'
import type { TimingBar } from '../../core.generated.js'
import { useLanguage } from '../services/language.js'

const lengthOf = (bar: TimingBar): number => bar.segments.reduce((sum, { ms }) => sum + ms, 0)

export function TimingBars({ bars }: { bars: TimingBar[] }): ReactNode {
  const { t, say } = useLanguage()
  const longestMs = Math.max(...bars.map(lengthOf))
  return (
    <div className="medic-timing">
      {bars.map((bar, row) => (
        <div
          key={row}
          className="medic-timing-row"
          role="img"
          aria-label={`${t('attempt', { attempt: bar.attempt })}: ${bar.segments.map(({ label }) => say(label)).join(', ')}`}
        >
          <span className="medic-hint">{t('attempt', { attempt: bar.attempt })}</span>
          <span className="medic-timing-track">
            {bar.segments.map(({ kind, ms, label }, index) => (
              <i key={index} data-phase={kind} title={say(label)} style={{ width: `${(100 * ms) / longestMs}%` }} />
            ))}
            {bar.timer && <i data-phase="timer" title={say(bar.timer)} />}
          </span>
          <span className="medic-hint">{say(bar.total)}</span>
        </div>
      ))}
      <Legend bar={bars.at(-1)} />
    </div>
  )
}

function Legend({ bar }: { bar: TimingBar | undefined }): ReactNode {
  const { say } = useLanguage()
  const entries = [...(bar?.segments ?? []), ...(bar?.timer ? [{ kind: 'timer', label: bar.timer }] : [])]
  return (
    <p className="medic-timing-legend medic-hint">
      {entries.map(({ kind, label }, index) => (
        <span key={index}>
          <i data-phase={kind} /> {say(label)}
        </span>
      ))}
    </p>
  )
}
