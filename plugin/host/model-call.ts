// One model call: waits for the engine to admit it, passes its chunks on, and reports how it ended.
import { Readable } from 'node:stream'
import type { Ending, Evidence, Finished, SendPlan } from '../core.generated.js'
import { withCallIds } from './call-ids.js'
import { askingToContinue, joinedTo, replayed } from './continuation.js'
import type { Driver, Release } from './driver.js'
import type { CallOptions, Chunk, FinishChunk } from './dsh.js'
import { forFallback } from './fallback.js'
import { Opening } from './opening.js'
import { type KeptReply, ReplyReader } from './reply.js'
import type { Wiretap } from './wiretap.js'

export interface Surroundings {
  readonly driver: Driver
  readonly wiretap: Wiretap
  /** Sends a call through all of dsh's listeners anew. */
  readonly dispatch: (options: CallOptions) => AsyncIterable<Chunk>
  /** The body of the last step that each route served. A refused request is compared with it. */
  readonly servedBodies: Map<string, string>
}

type Step = IteratorResult<Chunk>

const DONE: Step = { done: true, value: undefined }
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
  /** For a call that dsh won't repeat: the wait after which we should. */
  retryWait: Promise<Release> | undefined
  #id: number | undefined
  #chunks: AsyncIterator<Chunk> | undefined
  #opening: Opening | undefined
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
    const { driver, wiretap } = this.around
    const { provider, model, sessionId = '', purpose, signal } = this.options
    this.#id = driver.use((medic) => {
      const route = { provider, model }
      const bytes = medic.isOnFallback(sessionId, route) ? sizeOf(this.options) : undefined
      return medic.begin({ route, session: sessionId, purpose, nested: this.nested, bytes })
    })
    signal?.addEventListener('abort', this.#abandon)
    const release = this.#id === undefined ? undefined : await driver.released(this.#id, signal)
    // With no admission the call was cancelled or we are off, and either way dsh knows best what to do with it.
    const plan = release?.kind === 'admit' ? release.plan : CHANGE_NOTHING
    this.#earlier = plan.continuation ? driver.keptReplies.get(sessionId) : undefined
    let options = plan.fallback ? forFallback(this.options, plan.fallback) : this.options
    if (this.#earlier && plan.continuation?.kind === 'ask')
      options = askingToContinue(options, this.#earlier, plan.continuation.note)
    const opening = (this.#opening = new Opening(driver, wiretap, this.#id, options, plan))
    this.#startedAt = this.#lastContentAt = performance.now()
    return wiretap.during(opening, () => (this.#chunks = this.#stream(options, plan)[Symbol.asyncIterator]()).next())
  }

  #stream(options: CallOptions, { continuation, fillsCallIds }: SendPlan): AsyncIterable<Chunk> {
    if (this.#earlier && continuation?.kind === 'replay')
      return Readable.from(replayed(this.#earlier, continuation.isComplete))
    let chunks = options === this.options ? this.send() : this.around.dispatch(options)
    if (fillsCallIds) chunks = withCallIds(chunks)
    return this.#earlier?.text ? joinedTo(this.#earlier.text, chunks) : chunks
  }

  readonly #observe = (step: Step): Step => {
    if (step.done) {
      this.#abandon()
    } else if (step.value.type === 'finish') {
      return { value: this.#corrected(step.value) }
    } else if (step.value.type === 'usage') {
      this.#inputTokens = Math.round((step.value.usage.inputTokens ?? 0) + (step.value.usage.cacheReadTokens ?? 0))
    } else {
      this.#reply.add(step.value)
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
    const exchange = this.#opening?.exchange
    // With no new bytes since the last content there was no silence, so a burst reads the clock only once.
    if (exchange?.chunksSinceContent === 0 && this.#firstContentMs !== undefined) return
    if (exchange) exchange.chunksSinceContent = 0
    const now = performance.now()
    this.#longestSilenceMs = Math.max(this.#longestSilenceMs, now - this.#lastContentAt)
    this.#lastContentAt = now
    if (this.#firstContentMs !== undefined) return
    this.#firstContentMs = Math.round(now - this.#startedAt)
    const id = this.#id
    if (id === undefined) return
    this.around.driver.use((medic) => medic.answering(id))
    this.#watchForStall()
  }

  /** Some gateways hold a tool call's arguments back until they are whole, so a silence there is never a stall. */
  readonly #watchForStall = (): void => {
    const [exchange, stallMs] = [this.#opening?.exchange, this.#opening?.plan.stallMs]
    if (!exchange || !stallMs || this.#reply.hasToolCall) return
    const leftMs = stallMs - exchange.quietMs()
    if (leftMs > 0) this.#stallTimer = setTimeout(this.#watchForStall, leftMs).unref()
    else exchange.endAsStalled()
  }

  #corrected(chunk: FinishChunk): FinishChunk {
    const finished = this.#finish(endingOf(chunk.reason))
    // Registered in this same tick, because a wait of 0 ms ends with the very next poll.
    if (finished?.wait) this.retryWait = this.around.driver.released(finished.wait, this.options.signal)
    const reason = finished?.reason
    if (!reason) return chunk
    if (reason.kind !== 'error') return { ...chunk, reason }
    return { type: 'finish', reason: { kind: 'error', failure: { ...chunk.reason.failure, ...reason.failure } } }
  }

  #finish(ending: Ending): Finished | undefined {
    const [id, opening, { driver, servedBodies }] = [this.#id, this.#opening, this.around]
    this.#id = undefined
    this.options.signal?.removeEventListener('abort', this.#abandon)
    clearTimeout(this.#stallTimer)
    if (id === undefined) return undefined
    const routeKey = JSON.stringify([opening?.options.provider, opening?.options.model])
    const finished = driver.use((medic) => {
      const { shape, kept } = this.#reply.read(this.#earlier)
      const evidence = { ...this.#evidence(ending), reply: shape }
      // The bodies can be megabytes, so they cross only when something went wrong.
      if (ending.kind === 'failed')
        return this.#kept(
          medic.finish(id, evidence, opening?.exchange?.body(), opening?.sentBody, servedBodies.get(routeKey)),
          kept,
        )
      return this.#kept(
        medic.finish(id, evidence, undefined, ending.kind === 'max-tokens' ? opening?.sentBody : undefined),
        kept,
      )
    })
    const isServedStep = (ending.kind === 'done' || ending.kind === 'max-tokens') && this.options.purpose === undefined
    if (isServedStep && opening?.sentBody) servedBodies.set(routeKey, opening.sentBody)
    opening?.close()
    return finished
  }

  #kept(finished: Finished, reply: KeptReply): Finished {
    if (finished.keepsReply) this.around.driver.keptReplies.set(this.options.sessionId ?? '', reply)
    return finished
  }

  #evidence(ending: Ending): Evidence {
    const [now, opening] = [performance.now(), this.#opening]
    const lastSilenceMs = Math.round(now - this.#lastContentAt)
    return {
      ending,
      wire: opening?.exchange && { ...opening.exchange.wire(), ...opening.tunnel },
      totalMs: Math.round(now - this.#startedAt),
      firstContentMs: this.#firstContentMs,
      longestSilenceMs: Math.max(Math.round(this.#longestSilenceMs), lastSilenceMs),
      lastSilenceMs,
      inputTokens: this.#inputTokens,
      maxTokens: opening?.options.maxTokens,
    }
  }
}
