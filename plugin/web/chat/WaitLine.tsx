import { useEffect, useMemo, useState } from 'react'
import type { ReactNode } from 'react'
import type { WaitLine as Line } from '../../core.generated.js'
import { Button, Tag } from '../controls.js'
import type { SessionProps } from '../dsh.js'
import { useReply, useServices, useWords } from '../services.js'
import { countdown } from '../times.js'

/** A wait with no event in this session's log, such as one for a free slot, is found by asking this often during a turn. */
const POLL_MS = 3000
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
      {line.leftMs !== null && <span>{t('nextTryIn', { time: countdown(line.leftMs - age) })}</span>}
      {line.comingMove && <span>{t('movesIn', { route: line.comingMove.route, time: countdown(line.comingMove.inMs - age) })}</span>}
    </span>
  )
}

function RunningTurn({ session }: { session: string }): ReactNode {
  const services = useServices()
  const { t, say } = useWords()
  const signal = services.waitMayHaveChanged
  const reply = useReply({ kind: 'wait', session }, { signal })
  useEffect(() => {
    const timer = setInterval(() => document.hidden || void signal.raise(), POLL_MS)
    return () => clearInterval(timer)
  }, [signal])

  const line = reply?.kind === 'wait' && reply.line
  if (!line) return null
  return (
    <div className="medic medic-wait" data-medic-wait={line.cause ?? 'queue'}>
      <span className="medic-dot" />
      <span role="status" title={say(line.detail)}>
        <strong>{say(line.title)}</strong> <span className="medic-dim">{say(line.detail)}</span>
      </span>
      {line.tags.map((tag) => (
        <Tag key={tag.en}>{say(tag)}</Tag>
      ))}
      {line.leftMs !== null && (
        <>
          <Button small onClick={() => void services.ask({ kind: 'retryNow', session }).then(() => signal.raise())}>
            {t('retryNow')}
          </Button>
          <Times line={line} />
        </>
      )}
    </div>
  )
}

/** Says what a turn is waiting for. It asks nothing while no turn runs. */
export function WaitLine({ sessionId, useSession }: SessionProps): ReactNode {
  return useSession((session) => session.running) ? <RunningTurn key={sessionId} session={sessionId} /> : null
}
