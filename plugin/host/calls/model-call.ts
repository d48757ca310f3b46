// One model call: waits for the engine to admit it, passes its chunks on, and reports how it ended.
import { Readable } from 'node:stream'
import type { Ending, Evidence, Finished, SendPlan } from '../../core.generated.js'
import { withCallIds } from './tool-call-ids.js'
import { askingToContinue, joinedTo, replayed } from './continuation.js'
import type { Driver, Release } from '../driver.js'
import type { CallOptions, Chunk, FinishChunk } from '../dsh/types.js'
import { forFallback } from './fallback.js'
import { CallRequest } from './request.js'
import { type KeptReply, ReplyReader } from './reply.js'
import type { HttpWatcher } from '../http/watcher.js'

export interface CallServices {
  readonly driver: Driver
  readonly httpWatcher: HttpWatcher
  /** Sends a call through all of dsh's listeners anew. */
  readonly dispatch: (options: CallOptions) => AsyncIterable<Chunk>
  /** The body of the last step that each route served. A refused request is compared with it. */
  readonly servedBodies: Map<string, string>
}

type NextChunk = IteratorResult<Chunk>

const DONE: NextChunk = { done: true, value: undefined }
const CANCELLED: Ending = { kind: 'cancelled' }
const CHANGE_NOTHING: SendPlan = {
  fallback: null,
  nodeTimeoutMs: null,
  mayCut: false,
  readsBody: false,
  editsBody: false,
  continuation: null,
  fillsCallIds: false,
  extendableTimers: null,
  stallMs: null,
}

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
export class ModelCall implements AsyncIterableIterator<Chunk> {
  /** For a call that dsh won't repeat: when this wait ends, we repeat it. */
  retryWait: Promise<Release> | undefined
  #id: number | undefined
  #chunks: AsyncIterator<Chunk> | undefined
  #request: CallRequest | undefined
  /** The reply that this call continues. */
  #earlier: KeptReply | undefined
  readonly #reply = new ReplyReader()
  #stallTimer: NodeJS.Timeout | undefined
  #startedAt = 0
  #lastContentAt = 0
  #firstContentMs: number | undefined
  #longestSilenceMs = 0
  #inputTokens: number | undefined

  constructor(
    private readonly services: CallServices,
    private readonly options: CallOptions,
    private readonly send: () => AsyncIterable<Chunk>,
    private readonly nested: boolean,
  ) {}

  [Symbol.asyncIterator](): this {
    return this
  }

  next(): Promise<NextChunk> {
    return (this.#chunks?.next() ?? this.#open()).then(this.#observe, this.#rethrow)
  }

  async return(): Promise<NextChunk> {
    this.#abandon()
    return (await this.#chunks?.return?.()) ?? DONE
  }

  async #open(): Promise<NextChunk> {
    const { driver, httpWatcher } = this.services
    const { provider, model, sessionId = '', purpose, signal } = this.options
    this.#id = driver.use((medic) => {
      const route = { provider, model }
      const bytes = medic.isOnFallback(sessionId, route) ? sizeOf(this.options) : undefined
      return medic.begin({ route, session: sessionId, purpose, nested: this.nested, bytes })
    })
    signal?.addEventListener('abort', this.#abandon)
    const release = this.#id === undefined ? undefined : await driver.released(this.#id, signal)
    // If the call wasn't admitted, it was cancelled or the plugin is off. Either way it goes to dsh unchanged.
    const plan = release?.kind === 'admit' ? release.plan : CHANGE_NOTHING
    this.#earlier = plan.continuation ? driver.keptReplies.get(sessionId) : undefined
    let options = plan.fallback ? forFallback(this.options, plan.fallback) : this.options
    if (this.#earlier && plan.continuation?.kind === 'ask') {
      options = askingToContinue(options, this.#earlier, plan.continuation.note)
    }
    const request = (this.#request = new CallRequest(driver, httpWatcher, this.#id, options, plan))
    this.#startedAt = this.#lastContentAt = performance.now()
    return httpWatcher.during(request, () =>
      (this.#chunks = this.#stream(options, plan)[Symbol.asyncIterator]()).next(),
    )
  }

  #stream(options: CallOptions, { continuation, fillsCallIds }: SendPlan): AsyncIterable<Chunk> {
    if (this.#earlier && continuation?.kind === 'replay') {
      return Readable.from(replayed(this.#earlier, continuation.isComplete))
    }
    let chunks = options === this.options ? this.send() : this.services.dispatch(options)
    if (fillsCallIds) chunks = withCallIds(chunks)
    return this.#earlier?.text ? joinedTo(this.#earlier.text, chunks) : chunks
  }

  readonly #observe = (next: NextChunk): NextChunk => {
    if (next.done) {
      this.#abandon()
    } else if (next.value.type === 'finish') {
      return { value: this.#corrected(next.value) }
    } else if (next.value.type === 'usage') {
      this.#inputTokens = Math.round((next.value.usage.inputTokens ?? 0) + (next.value.usage.cacheReadTokens ?? 0))
    } else {
      this.#reply.add(next.value)
      this.#noteContent()
    }
    return next
  }

  readonly #rethrow = (error: unknown): never => {
    this.#abandon()
    throw error
  }

  readonly #abandon = (): void => void this.#finish(CANCELLED)

  #noteContent(): void {
    const exchange = this.#request?.exchange
    // If no bytes came since the last content, there was no silence. So a burst of chunks reads the clock only once.
    if (exchange?.chunksSinceContent === 0 && this.#firstContentMs !== undefined) return
    if (exchange) exchange.chunksSinceContent = 0
    const now = performance.now()
    this.#longestSilenceMs = Math.max(this.#longestSilenceMs, now - this.#lastContentAt)
    this.#lastContentAt = now
    if (this.#firstContentMs !== undefined) return
    this.#firstContentMs = Math.round(now - this.#startedAt)
    const id = this.#id
    if (id === undefined) return
    this.services.driver.use((medic) => medic.noteFirstOutput(id))
    this.#watchForStall()
  }

  /** Some gateways hold a tool call's arguments back until they are whole, so a silence there is never a stall. */
  readonly #watchForStall = (): void => {
    const [exchange, stallMs] = [this.#request?.exchange, this.#request?.plan.stallMs]
    if (!exchange || !stallMs || this.#reply.hasToolCall) return
    const leftMs = stallMs - exchange.quietMs()
    if (leftMs > 0) this.#stallTimer = setTimeout(this.#watchForStall, leftMs).unref()
    else exchange.endAsStalled()
  }

  #corrected(chunk: FinishChunk): FinishChunk {
    const finished = this.#finish(endingOf(chunk.reason))
    // Registered in this same tick, because a wait of 0 ms ends with the very next poll.
    if (finished?.wait) this.retryWait = this.services.driver.released(finished.wait, this.options.signal)
    const reason = finished?.reason
    if (!reason) return chunk
    if (reason.kind !== 'error') return { ...chunk, reason }
    return { type: 'finish', reason: { kind: 'error', failure: { ...chunk.reason.failure, ...reason.failure } } }
  }

  #finish(ending: Ending): Finished | undefined {
    const [id, request, { driver, servedBodies }] = [this.#id, this.#request, this.services]
    this.#id = undefined
    this.options.signal?.removeEventListener('abort', this.#abandon)
    clearTimeout(this.#stallTimer)
    if (id === undefined) return undefined
    const routeKey = JSON.stringify([request?.options.provider, request?.options.model])
    const { shape, kept } = this.#reply.read(this.#earlier)
    const finished = driver.use((medic) => {
      const evidence = { ...this.#evidence(ending), reply: shape }
      // The bodies can be megabytes, so Rust gets them only when something went wrong.
      if (ending.kind === 'failed') {
        return medic.finish(id, evidence, request?.exchange?.body(), request?.sentBody, servedBodies.get(routeKey))
      }
      return medic.finish(id, evidence, undefined, ending.kind === 'max-tokens' ? request?.sentBody : undefined)
    })
    if (finished?.keepsReply) driver.keptReplies.set(this.options.sessionId ?? '', kept)
    if (finished?.keepsBody && request?.sentBody) servedBodies.set(routeKey, request.sentBody)
    request?.close()
    return finished
  }

  #evidence(ending: Ending): Evidence {
    const [now, request] = [performance.now(), this.#request]
    const lastSilenceMs = Math.round(now - this.#lastContentAt)
    return {
      ending,
      wire: request?.exchange && { ...request.exchange.wire(), ...request.tunnel },
      totalMs: Math.round(now - this.#startedAt),
      firstContentMs: this.#firstContentMs,
      longestSilenceMs: Math.max(Math.round(this.#longestSilenceMs), lastSilenceMs),
      lastSilenceMs,
      inputTokens: this.#inputTokens,
      maxTokens: request?.options.maxTokens,
    }
  }
}
