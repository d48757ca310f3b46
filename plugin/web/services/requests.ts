// Hooks that send requests to the host and keep its replies.
import { useEffect, useState } from 'react'
import type { Action, PageReply, PageRequest } from '../../core.generated.js'
import { useServices } from './services.js'
import type { Signal } from './signal.js'

interface Acting {
  run: (action: Action) => Promise<PageReply | undefined>
  /** An action is under way. Buttons show it, since `run` takes no second one. */
  busy: boolean
  outcome: PageReply | undefined
  clear: () => void
}

/** These describe the present. What any other reply showed stays true while the host can't be reached, and so stays. */
const LIVE_KINDS = new Set<PageRequest['kind']>(['overview', 'schedule', 'health', 'wait'])

/** Asks now, and again when the request changes or `signal` is raised. The last reply stays until a newer one is in. */
export function useReply(
  request: PageRequest | null,
  { delayMs = 0, signal }: { delayMs?: number; signal?: Signal } = {},
): PageReply | undefined {
  const services = useServices()
  const [reply, setReply] = useState<PageReply>()
  const json = request && JSON.stringify(request)
  useEffect(() => {
    if (!json) return setReply(undefined)
    let [asked, shown] = [0, 0]
    const ask = async (): Promise<void> => {
      const number = ++asked
      const sent = JSON.parse(json) as PageRequest
      const answer = await services.ask(sent)
      if (number < shown) return
      shown = number
      setReply((last) => (last && answer.kind === 'refused' && !LIVE_KINDS.has(sent.kind) ? last : answer))
    }
    const timer = setTimeout(() => void ask(), delayMs)
    const unsubscribe = (signal ?? services.settingsChanged).subscribe(ask)
    return () => {
      shown = Infinity
      clearTimeout(timer)
      unsubscribe()
    }
  }, [services, json, delayMs, signal])
  return json ? reply : undefined
}

/** Runs one action at a time, and keeps its outcome to show. */
export function useAction(): Acting {
  const services = useServices()
  const [outcome, setOutcome] = useState<PageReply>()
  const [busy, setBusy] = useState(false)
  async function run(action: Action): Promise<PageReply | undefined> {
    if (busy) return undefined
    setBusy(true)
    setOutcome(undefined)
    const reply = await services.ask({ kind: 'act', action })
    // First, so that nothing is reported as done while the page still shows what was there before.
    await services.settingsChanged.raise()
    setBusy(false)
    setOutcome(reply)
    return reply
  }
  return { run, busy, outcome, clear: () => setOutcome(undefined) }
}
