import { useEffect } from 'react'
import type { ReactNode } from 'react'
import { Button } from '../controls.js'
import type { SessionProps } from '../dsh.js'
import { useReply, useServices, useWords } from '../services.js'

/** A wait with no event in this session's log, such as one for a free slot, is found by asking this often during a turn. */
const POLL_MS = 3000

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
      {line.canRetryNow && (
        <Button small onClick={() => void services.ask({ kind: 'retryNow', session }).then(() => signal.raise())}>
          {t('retryNow')}
        </Button>
      )}
    </div>
  )
}

/** Says what a turn is waiting for. It asks nothing while no turn runs. */
export function WaitLine({ sessionId, useSession }: SessionProps): ReactNode {
  return useSession((session) => session.running) ? <RunningTurn key={sessionId} session={sessionId} /> : null
}
