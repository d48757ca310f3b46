// Stands in for `fetch` and `setTimeout` while a model call waits for its first chunk. Other code sees no difference.

/** What that call wants from the stand-ins. */
export interface Hooks {
  /** Sees a request's body, and gives another to send in its place, if any. */
  onRequestBody(url: string, body: string): string | undefined
  /** Whether a timer of this length may be one that ends the wait for the first output. */
  watchesTimer(ms: number): boolean
  /** Such a timer is due. Says whether it should run once more. */
  allowsMoreTime(): Promise<boolean>
}

type Fetch = typeof globalThis.fetch
type SetTimeout = typeof globalThis.setTimeout

function fetchFor(original: Fetch, current: () => Hooks | undefined): Fetch {
  return new Proxy(original, {
    apply(target, self, args: Parameters<Fetch>) {
      const [input, init] = args
      const url = input instanceof Request ? input.url : String(input)
      const body = typeof init?.body === 'string' ? current()?.onRequestBody(url, init.body) : undefined
      return target.apply(self, body === undefined ? args : [input, { ...init, body }])
    },
  })
}

/**
 * dsh's watchdog and the SDK's timer sit inside the adapter, and no call can set them. Both are plain timers, so we can
 * let one run again when it is due. The request stays open meanwhile, and the server doesn't have to start over.
 */
function setTimeoutFor(original: SetTimeout, current: () => Hooks | undefined): SetTimeout {
  return new Proxy(original, {
    apply(target, self, args: unknown[]) {
      const [callback, ms, ...rest] = args
      const hooks = current()
      if (typeof callback !== 'function' || typeof ms !== 'number' || !hooks?.watchesTimer(ms)) {
        return Reflect.apply(target, self, args) as unknown
      }
      const timer: NodeJS.Timeout = target(() => {
        // We restart the timer before we ask, so that its owner can still clear it meanwhile.
        timer.refresh()
        void hooks.allowsMoreTime().then((isAllowed) => {
          if (isAllowed) return
          clearTimeout(timer)
          Reflect.apply(callback, timer, rest)
        })
      }, ms)
      return timer
    },
  })
}

/** Puts the stand-ins in place, and returns the function that takes them away. */
export function installStandIns(current: () => Hooks | undefined): () => void {
  const { fetch, setTimeout } = globalThis
  const ours = { fetch: fetchFor(fetch, current), setTimeout: setTimeoutFor(setTimeout, current) }
  Object.assign(globalThis, ours)
  return () => {
    // If another plugin has wrapped one of ours meanwhile, its wrapper has to stay.
    if (globalThis.fetch === ours.fetch) globalThis.fetch = fetch
    if (globalThis.setTimeout === ours.setTimeout) globalThis.setTimeout = setTimeout
  }
}
