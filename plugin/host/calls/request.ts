// A call from its admission to its first chunk: the request that goes out, and the timers that wait for the reply.
import type { SendPlan } from '../../core.generated.js'
import type { Driver } from '../driver.js'
import type { CallOptions } from '../dsh/types.js'
import type { Exchange } from '../http/exchange.js'
import { probe } from '../http/probe.js'
import type { WatchedCall, HttpWatcher } from '../http/watcher.js'

export class CallRequest implements WatchedCall {
  exchange: Exchange | undefined
  tunnel: WatchedCall['tunnel']
  /** The last request body, as it was sent. */
  sentBody: string | undefined
  /** False from the call's first chunk on. */
  awaitsFirstChunk = true
  readonly #startedAt = performance.now()
  #url: string | undefined

  constructor(
    private readonly driver: Driver,
    private readonly httpWatcher: HttpWatcher,
    private readonly id: number | undefined,
    readonly options: CallOptions,
    readonly plan: SendPlan,
  ) {}

  onRequestBody(url: string, body: string): string | undefined {
    const { id, plan } = this
    if (id === undefined || !plan.readsBody) return undefined
    const edited = plan.editsBody ? (this.driver.use((medic) => medic.editBody(id, url, body)) ?? undefined) : undefined
    this.#url = url
    this.sentBody = edited ?? body
    return edited
  }

  watchesTimer(ms: number): boolean {
    return this.plan.extendableTimers?.timersMs.includes(ms) ?? false
  }

  async allowsMoreTime(): Promise<boolean> {
    const { id } = this
    if (id === undefined) return false
    const waitedMs = Math.round(performance.now() - this.#startedAt)
    const allows = (isAlive: boolean): boolean =>
      this.driver.use((medic) => medic.allowsMoreTime(id, waitedMs, isAlive)) ?? false
    // The server is asked only if its answer matters.
    if (allows(false)) return true
    if (!allows(true)) return false
    // If the reply has begun meanwhile, the timer's owner has cleared it, and it must not fire.
    return (await this.#isServerAlive()) || !this.awaitsFirstChunk
  }

  /** Lets go of the bodies, since a pooled socket keeps its last request alive. */
  close(): void {
    this.sentBody = undefined
    this.exchange?.discard()
  }

  async #isServerAlive(): Promise<boolean> {
    if (this.exchange?.isKeptAlive()) return true
    for (const url of this.driver.use((medic) => medic.healthCheckUrls(this.#url ?? '')) ?? []) {
      if ((await this.httpWatcher.outside(() => probe({ url, connectOnly: false }, this.driver.lifetime))) === 200) {
        return true
      }
    }
    return false
  }
}
