// Hooks that send requests to the host and keep its replies.
import { useEffect, useState } from 'react'
import type { Action, PageReply, PageRequest } from '../../core.generated.js'
import { useServices } from './services.js'
import type { Signal } from './signal.js'

interface ActionRunner {
  run: (action: Action) => Promise<PageReply | undefined>
  /** True while an action runs. `run` ignores another action until then, so disable the buttons. */
  busy: boolean
  outcome: PageReply | undefined
  clear: () => void
}

/**
 * Replies to these requests soon become out of date, so a refusal replaces them.
 * Any other reply stays on screen while the host can't be reached.
 */
const LIVE_KINDS = new Set<PageRequest['kind']>(['overview', 'schedule', 'health', 'wait'])

/**
 * Sends `request` to the host, and sends it again when it changes or `signal` is emitted.
 * Returns the latest reply. The default signal is `settingsChanged`.
 */
export function useReply(
  request: PageRequest | null,
  { delayMs = 0, signal }: { delayMs?: number; signal?: Signal } = {},
): PageReply | undefined {
  const services = useServices()
  const [reply, setReply] = useState<PageReply>()
  // Callers make a new object on each render, so the effect depends on its JSON.
  const json = request && JSON.stringify(request)
  useEffect(() => {
    if (!json) return setReply(undefined)
    // Replies can arrive out of order. We number the requests, and never replace a reply with an older one.
    let lastSent = 0
    let lastShown = 0
    let isCancelled = false
    const ask = async (): Promise<void> => {
      const number = ++lastSent
      const sent = JSON.parse(json) as PageRequest
      const answer = await services.ask(sent)
      if (isCancelled || number < lastShown) return
      lastShown = number
      if (answer.kind === 'refused' && !LIVE_KINDS.has(sent.kind)) setReply((last) => last ?? answer)
      else setReply(answer)
    }
    const timer = setTimeout(() => void ask(), delayMs)
    const unsubscribe = (signal ?? services.settingsChanged).subscribe(ask)
    return () => {
      isCancelled = true
      clearTimeout(timer)
      unsubscribe()
    }
  }, [services, json, delayMs, signal])
  return json ? reply : undefined
}

/** Runs one action at a time, and keeps its outcome to show. */
export function useAction(): ActionRunner {
  const services = useServices()
  const [outcome, setOutcome] = useState<PageReply>()
  const [busy, setBusy] = useState(false)
  async function run(action: Action): Promise<PageReply | undefined> {
    if (busy) return undefined
    setBusy(true)
    setOutcome(undefined)
    const reply = await services.ask({ kind: 'act', action })
    // Refresh first, so that the message of success never appears beside the old values.
    await services.settingsChanged.emit()
    setBusy(false)
    setOutcome(reply)
    return reply
  }
  return { run, busy, outcome, clear: () => setOutcome(undefined) }
}
