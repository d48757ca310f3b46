import { useEffect, useState, useSyncExternalStore } from 'react'
import type { ReactNode } from 'react'
import type { PageReply } from '../../core.generated.js'
import { Button } from '../controls.js'
import type { SessionProps } from '../dsh.js'
import { useServices, useWords } from '../services.js'

/** A wait with no event in this session's log, such as one for a free slot, is found by asking this often during a turn. */
const POLL_MS = 3000

function RunningTurn({ session }: { session: string }): ReactNode {
  const services = useServices()
  const { t, say } = useWords()
  const retriesLogged = useSyncExternalStore(services.retryLogged.subscribe, services.retryLogged.count)
  const [reply, setReply] = useState<PageReply>()
  useEffect(() => {
    let wanted = true
    let timer: ReturnType<typeof setTimeout>
    async function look(): Promise<void> {
      if (!document.hidden) {
        const answer = await services.ask({ kind: 'wait', session })
        if (!wanted) return
        setReply(answer)
      }
      timer = setTimeout(() => void look(), POLL_MS)
    }
    timer = setTimeout(() => void look())
    return () => {
      wanted = false
      clearTimeout(timer)
    }
  }, [services, session, retriesLogged])

  const line = reply?.kind === 'wait' && reply.line
  if (!line) return null
  return (
    <div className="medic medic-wait" data-medic-wait={line.cause ?? 'queue'}>
      <span className="medic-dot" />
      <span role="status" title={say(line.detail)}>
        <strong>{say(line.title)}</strong> <span className="medic-dim">{say(line.detail)}</span>
      </span>
      {line.canRetryNow && (
        <Button small onClick={() => void services.ask({ kind: 'retryNow', session }).then(setReply)}>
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
