// What every component works with: the host, the language, and news of changes.
import { Component, createContext, useContext, useEffect, useState, useSyncExternalStore } from 'react'
import type { ComponentType, ReactNode } from 'react'
import type { Action, PageReply, PageRequest, Text } from '../core.generated.js'
import { callHost } from './dsh.js'
import type { Context } from './dsh.js'
import { NAMESPACE, en, zh } from './labels.js'
import type { Label } from './labels.js'

/** Tells components that something has happened. */
export class Signal {
  readonly #listeners = new Set<() => unknown>()

  subscribe(listener: () => unknown): () => void {
    this.#listeners.add(listener)
    return () => void this.#listeners.delete(listener)
  }

  /** Resolves when every listener has caught up. */
  async raise(): Promise<void> {
    await Promise.allSettled([...this.#listeners].map((listener) => Promise.resolve(listener())))
  }
}

export class Services {
  readonly settingsChanged = new Signal()
  readonly waitMayHaveChanged = new Signal()
  readonly ctx: Context

  constructor(ctx: Context) {
    this.ctx = ctx
  }

  /** Never rejects: a host that can't be reached is one more refusal. */
  async ask(request: PageRequest): Promise<PageReply> {
    try {
      return (await callHost(this.ctx, request)) as PageReply
    } catch {
      return { kind: 'refused', message: { en: en.unreachable, zh: zh.unreachable } }
    }
  }
}

const ServicesContext = createContext<Services | null>(null)

export function useServices(): Services {
  const services = useContext(ServicesContext)
  if (!services) throw new Error('dsh-medic: a component was rendered outside `mounted`')
  return services
}

interface Acting {
  run: (action: Action) => Promise<PageReply | undefined>
  /** An action is under way. Buttons show it, since `run` takes no second one. */
  busy: boolean
  outcome: PageReply | undefined
  clear: () => void
}

interface Words {
  lang: keyof Text
  t: (label: Label, values?: Record<string, string | number>) => string
  say: (text: Text) => string
}

/** `t` gives a label, and `say` a sentence from Rust, in dsh's current language. */
export function useWords(): Words {
  const { locale } = useServices().ctx
  const [subscribe] = useState(() => (listener: () => void) => locale.subscribe(listener))
  useSyncExternalStore(subscribe, () => locale.getSnapshot())
  const t = locale.bind(NAMESPACE)
  const lang = t('lang') as keyof Text
  return { t, lang, say: (text) => text[lang] }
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

class Boundary extends Component<{ children: ReactNode; fallback: ReactNode }, { failed: boolean }> {
  override state = { failed: false }

  static getDerivedStateFromError(): { failed: boolean } {
    return { failed: true }
  }

  override render(): ReactNode {
    return this.state.failed ? this.props.fallback : this.props.children
  }
}

/** A component for one of dsh's slots. If it throws, `Fallback` or nothing takes its place. */
export function mounted<Props extends object>(
  services: Services,
  View: ComponentType<Props>,
  Fallback?: ComponentType<Props>,
): (props: Props) => ReactNode {
  return function Mounted(props: Props): ReactNode {
    return (
      <ServicesContext.Provider value={services}>
        <Boundary fallback={Fallback ? <Fallback {...props} /> : null}>
          <View {...props} />
        </Boundary>
      </ServicesContext.Provider>
    )
  }
}
