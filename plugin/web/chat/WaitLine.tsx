// The line above the message box that says what a conversation is waiting for.
import { useEffect, useMemo, useState } from 'react'
import type { ReactNode } from 'react'
import { FixBox } from '../card/FixBox.js'
import { VerdictCard } from '../card/VerdictCard.js'
import { Button } from '../controls/Button.js'
import { Tag } from '../controls/Tag.js'
import type { SessionProps } from '../dsh.js'
import { useLanguage } from '../services/language.js'
import { useReply } from '../services/requests.js'
import { useServices } from '../services/services.js'
import { countdown } from '../times.js'
import type { WaitLine as Line } from '../../core.generated.js'

/** How often we ask the host. Some waits, such as one in a queue, leave no event in the session's log. */
const POLL_MS = 2000
const TICK_MS = 500

/** The time since `line` arrived. The host sends lengths of time, because its clock may differ from the browser's. */
function useAgeMs(line: Line): number {
  const arrival = useMemo(() => ({ line, at: performance.now() }), [line])
  const [now, setNow] = useState(arrival.at)
  useEffect(() => {
    const timer = setInterval(() => setNow(performance.now()), TICK_MS)
    return () => clearInterval(timer)
  }, [])
  return Math.max(0, now - arrival.at)
}

function Countdowns({ line }: { line: Line }): ReactNode {
  const { t } = useLanguage()
  const ageMs = useAgeMs(line)
  return (
    <span className="medic-wait-times">
      <span>{line.leftMs === null ? t('tryingAgain') : t('nextTryIn', { time: countdown(line.leftMs - ageMs) })}</span>
      {line.plannedFallback && (
        <span>
          {t('movesIn', { route: line.plannedFallback.route, time: countdown(line.plannedFallback.inMs - ageMs) })}
        </span>
      )}
    </span>
  )
}

function Wait({ line, retryNow }: { line: Line; retryNow: () => void }): ReactNode {
  const { t, say } = useLanguage()
  const [isOpen, setOpen] = useState(false)
  const { card } = line
  let fix: ReactNode = null
  if (card && isOpen) fix = <VerdictCard card={card} />
  else if (card?.fix) fix = <FixBox view={card.fix} />
  return (
    <div className="medic medic-wait" data-medic-wait={line.cause ?? 'queue'}>
      <span className="medic-dot" />
      <span role="status" title={say(line.detail)}>
        <strong>{say(line.title)}</strong> <span className="medic-dim">{say(line.detail)}</span>
      </span>
      {line.tags.map((tag) => (
        <Tag key={tag.en}>{say(tag)}</Tag>
      ))}
      {card && (
        <Button small look="quiet" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
          {t(isOpen ? 'close' : 'howToFix')}
        </Button>
      )}
      {line.leftMs !== null && (
        <Button small onClick={retryNow}>
          {t('retryNow')}
        </Button>
      )}
      {line.cause && <Countdowns line={line} />}
      {fix && <div className="medic-wait-fix">{fix}</div>}
    </div>
  )
}

function SessionWait({ session, isRunning }: { session: string; isRunning: boolean }): ReactNode {
  const services = useServices()
  const signal = services.waitMayHaveChanged
  const reply = useReply({ kind: 'wait', session }, { signal })
  const isBusy = isRunning || (reply?.kind === 'wait' && reply.isBusy)
  useEffect(() => {
    if (!isBusy) return undefined
    const unsubscribe = services.settingsChanged.subscribe(() => signal.emit())
    const timer = setInterval(() => {
      if (!document.hidden) void signal.emit()
    }, POLL_MS)
    return () => {
      unsubscribe()
      clearInterval(timer)
    }
  }, [services, signal, isBusy])

  async function retryNow(): Promise<void> {
    await services.ask({ kind: 'retryNow', session })
    await signal.emit()
  }

  if (!isBusy || reply?.kind !== 'wait' || !reply.line) return null
  return <Wait line={reply.line} retryNow={() => void retryNow()} />
}

/** Asks the host repeatedly, but only while a turn, a compaction or a subagent runs. */
export function WaitLine({ sessionId, useSession }: SessionProps): ReactNode {
  const isRunning = useSession((session) => session.running ?? false)
  // A new key clears the last turn's line, which would otherwise show again when the next turn begins.
  return <SessionWait key={`${sessionId} ${isRunning}`} session={sessionId} isRunning={isRunning} />
}
