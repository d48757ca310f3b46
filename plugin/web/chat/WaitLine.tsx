import { useEffect, useMemo, useState } from 'react'
import type { ReactNode } from 'react'
import { FixBox } from '../card/FixBox.js'
import { VerdictCard } from '../card/VerdictCard.js'
import { Button } from '../controls/Button.js'
import { Tag } from '../controls/Tag.js'
import type { SessionProps } from '../dsh.js'
import { useWords } from '../services/language.js'
import { useReply } from '../services/requests.js'
import { useServices } from '../services/services.js'
import { countdown } from '../times.js'
import type { WaitLine as Line } from '../../core.generated.js'

/** A wait with no event in this session's log, such as one for a free slot, is found by asking this often. */
const POLL_MS = 2000
const TICK_MS = 500

/** The time since `line` arrived. The host sends lengths of time, because its clock may differ from the browser's. */
function useAge(line: Line): number {
  const arrival = useMemo(() => ({ line, at: performance.now() }), [line])
  const [now, setNow] = useState(arrival.at)
  useEffect(() => {
    const timer = setInterval(() => setNow(performance.now()), TICK_MS)
    return () => clearInterval(timer)
  }, [])
  return Math.max(0, now - arrival.at)
}

function Times({ line }: { line: Line }): ReactNode {
  const { t } = useWords()
  const age = useAge(line)
  return (
    <span className="medic-wait-times">
      <span>{line.leftMs === null ? t('tryingAgain') : t('nextTryIn', { time: countdown(line.leftMs - age) })}</span>
      {line.comingMove && (
        <span>{t('movesIn', { route: line.comingMove.route, time: countdown(line.comingMove.inMs - age) })}</span>
      )}
    </span>
  )
}

function Wait({ line, retryNow }: { line: Line; retryNow: () => void }): ReactNode {
  const { t, say } = useWords()
  const [isOpen, setOpen] = useState(false)
  const { card } = line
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
      {line.cause && <Times line={line} />}
      {card && (isOpen || card.fix) && (
        <div className="medic-wait-fix">
          {isOpen ? <VerdictCard card={card} /> : card.fix && <FixBox view={card.fix} />}
        </div>
      )}
    </div>
  )
}

function SessionWait({ session, isRunning }: { session: string; isRunning: boolean }): ReactNode {
  const services = useServices()
  const signal = services.waitMayHaveChanged
  const reply = useReply({ kind: 'wait', session }, { signal })
  const isBusy = isRunning || (reply?.kind === 'wait' && reply.isAtWork)
  useEffect(() => services.settingsChanged.subscribe(() => isBusy && signal.raise()), [services, signal, isBusy])
  useEffect(() => {
    if (!isBusy) return undefined
    const timer = setInterval(() => document.hidden || void signal.raise(), POLL_MS)
    return () => clearInterval(timer)
  }, [signal, isBusy])

  const line = isBusy && reply?.kind === 'wait' && reply.line
  return line ? (
    <Wait line={line} retryNow={() => void services.ask({ kind: 'retryNow', session }).then(() => signal.raise())} />
  ) : null
}

/** Says what a conversation is waiting for. It keeps asking only while a turn, a compaction or a subagent runs. */
export function WaitLine({ sessionId, useSession }: SessionProps): ReactNode {
  const isRunning = useSession((session) => session.running ?? false)
  // The key drops the last turn's line, which would otherwise show again when the next begins.
  return <SessionWait key={`${sessionId} ${isRunning}`} session={sessionId} isRunning={isRunning} />
}
