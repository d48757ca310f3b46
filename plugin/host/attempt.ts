// One model call: waits for the engine to admit it, passes its chunks on, and reports how it ended.
import type { Ending, Evidence, Finished } from '../core.generated.js'
import type { Driver, Release } from './driver.js'
import type { CallOptions, Chunk, FinishChunk } from './dsh.js'
import { forFallback } from './fallback.js'
import type { Tap, Wiretap } from './wiretap.js'

export interface Surroundings {
  readonly driver: Driver
  readonly wiretap: Wiretap
  /** Sends a call through all of dsh's listeners anew. */
  readonly dispatch: (options: CallOptions) => AsyncIterable<Chunk>
}

type Step = IteratorResult<Chunk>

const DONE: Step = { done: true, value: undefined }
const CANCELLED: Ending = { kind: 'cancelled' }

function sizeOf({ system, messages, tools }: CallOptions): number {
  const contents = messages.map((message) => message.content)
  return Buffer.byteLength(JSON.stringify([system, contents, tools]))
}

function endingOf({ kind, failure }: FinishChunk['reason']): Ending {
  if (kind === 'error' && failure) return { kind: 'failed', failure }
  if (kind === 'aborted') return CANCELLED
  return { kind: kind === 'max-tokens' ? kind : 'done' }
}

/** An iterator written by hand, because a generator would add three promises to every chunk. */
export class Attempt implements AsyncIterableIterator<Chunk> {
  /** For a call that dsh won't repeat: the wait after which we should. */
  retryWait: Promise<Release> | undefined
  #id: number | undefined
  #chunks: AsyncIterator<Chunk> | undefined
  #tap: Tap | undefined
  #startedAt = 0
  #lastContentAt = 0
  #firstContentMs: number | undefined
  #longestSilenceMs = 0
  #inputTokens: number | undefined

  constructor(
    private readonly around: Surroundings,
    private readonly options: CallOptions,
    private readonly send: () => AsyncIterable<Chunk>,
    private readonly nested: boolean,
  ) {}

  [Symbol.asyncIterator](): this {
    return this
  }

  next(): Promise<Step> {
    return (this.#chunks?.next() ?? this.#open()).then(this.#observe, this.#rethrow)
  }

  async return(): Promise<Step> {
    this.#abandon()
    return (await this.#chunks?.return?.()) ?? DONE
  }

  async #open(): Promise<Step> {
    const { driver, wiretap, dispatch } = this.around
    const { provider, model, sessionId, purpose, signal } = this.options
    this.#id = driver.use((medic) => {
      const route = { provider, model }
      const bytes = medic.isOnFallback(sessionId ?? '', route) ? sizeOf(this.options) : undefined
      return medic.begin({ route, session: sessionId, purpose, nested: this.nested, bytes })
    })
    signal?.addEventListener('abort', this.#abandon)
    const release = this.#id === undefined ? undefined : await driver.released(this.#id, signal)
    // With no admission the call was cancelled or we are off, and either way dsh knows best what to do with it.
    const { fallback, nodeTimeoutMs, mayCut } = release?.kind === 'admit' ? release : { fallback: null, nodeTimeoutMs: null, mayCut: false }
    const options = fallback ? forFallback(this.options, fallback) : this.options
    this.#tap = { options, nodeTimeoutMs, mayCut }
    this.#startedAt = this.#lastContentAt = performance.now()
    return wiretap.during(this.#tap, () => {
      this.#chunks = (fallback ? dispatch(options) : this.send())[Symbol.asyncIterator]()
      return this.#chunks.next()
    })
  }

  readonly #observe = (step: Step): Step => {
    if (step.done) {
      this.#abandon()
    } else if (step.value.type === 'finish') {
      return { value: this.#corrected(step.value) }
    } else if (step.value.type === 'usage') {
      this.#inputTokens = Math.round((step.value.usage.inputTokens ?? 0) + (step.value.usage.cacheReadTokens ?? 0))
    } else {
      this.#noteContent()
    }
    return step
  }

  readonly #rethrow = (error: unknown): never => {
    this.#abandon()
    throw error
  }

  readonly #abandon = (): void => void this.#finish(CANCELLED)

  #noteContent(): void {
    const exchange = this.#tap?.exchange
    // With no new bytes since the last content there was no silence, so a burst reads the clock only once.
    if (exchange?.chunksSinceContent === 0 && this.#firstContentMs !== undefined) return
    if (exchange) exchange.chunksSinceContent = 0
    const now = performance.now()
    this.#longestSilenceMs = Math.max(this.#longestSilenceMs, now - this.#lastContentAt)
    this.#lastContentAt = now
    if (this.#firstContentMs !== undefined) return
    this.#firstContentMs = Math.round(now - this.#startedAt)
    const id = this.#id
    if (id !== undefined) this.around.driver.use((medic) => medic.answering(id))
  }

  #corrected(chunk: FinishChunk): FinishChunk {
    const finished = this.#finish(endingOf(chunk.reason))
    // Registered in this same tick, because a wait of 0 ms ends with the very next poll.
    if (finished?.wait) this.retryWait = this.around.driver.released(finished.wait, this.options.signal)
    return finished?.failure ? { ...chunk, reason: { ...chunk.reason, failure: { ...chunk.reason.failure, ...finished.failure } } } : chunk
  }

  #finish(ending: Ending): Finished | undefined {
    const [id, exchange] = [this.#id, this.#tap?.exchange]
    this.#id = undefined
    this.options.signal?.removeEventListener('abort', this.#abandon)
    if (id === undefined) return undefined
    const finished = this.around.driver.use((medic) => medic.finish(id, this.#evidence(ending), ending.kind === 'failed' ? exchange?.body() : undefined))
    exchange?.discard()
    return finished
  }

  #evidence(ending: Ending): Evidence {
    const [now, tap] = [performance.now(), this.#tap]
    const lastSilenceMs = Math.round(now - this.#lastContentAt)
    return {
      ending,
      wire: tap?.exchange && { ...tap.exchange.wire(), ...tap.tunnel },
      totalMs: Math.round(now - this.#startedAt),
      firstContentMs: this.#firstContentMs,
      longestSilenceMs: Math.max(Math.round(this.#longestSilenceMs), lastSilenceMs),
      lastSilenceMs,
      inputTokens: this.#inputTokens,
      maxTokens: tap?.options.maxTokens,
    }
  }
}
