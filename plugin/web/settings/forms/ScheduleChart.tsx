// A chart with one bar for the delay before each retry. The jitter has a lighter shade.
import type { ReactNode } from 'react'
import type { PageReply } from '../../../core.generated.js'
import { Warnings } from '../../controls/messages.js'
import { useLanguage } from '../../services/language.js'

/** The empty chart stays while the input is invalid, so that the buttons below it don't move. */
export function ScheduleChart({ reply }: { reply: PageReply | undefined }): ReactNode {
  const { t, say } = useLanguage()
  const schedule = reply?.kind === 'schedule' ? reply : undefined
  const delays = schedule?.delays ?? []
  const top = Math.max(...delays.map(({ highMs }) => highMs))
  return (
    <figure className="medic-stack">
      <figcaption className="medic-row">
        <span aria-live="polite">{schedule ? say(schedule.summary) : t('noSchedule')}</span>
        <span className="medic-spacer" />
        {schedule && delays.length > 0 && (
          <span className="medic-hint">{t('peak', { delay: say(schedule.peak) })}</span>
        )}
      </figcaption>
      <div className="medic-bars" role="img" aria-label={t('schedule')}>
        {delays.map(({ ms, highMs, label }, index) => (
          <div key={index} title={say(label)}>
            <span data-tone="0" style={{ height: `${(100 * ms) / top}%` }} />
            {highMs > ms && <span data-tone="jitter" style={{ height: `${(100 * (highMs - ms)) / top}%` }} />}
          </div>
        ))}
      </div>
      <Warnings of={[schedule?.note ?? null]} />
    </figure>
  )
}
