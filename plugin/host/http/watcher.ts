// Ties HTTP traffic to the model call that caused it.
//
// It finds requests through undici's diagnostics channels. The global dispatcher, which holds the user's proxy, stays as
// it is, and so does every request that isn't a model call.
import { AsyncLocalStorage } from 'node:async_hooks'
import { subscribe, unsubscribe } from 'node:diagnostics_channel'
import type { SendPlan } from '../../core.generated.js'
import type { Addon } from '../addon.js'
import type { CallOptions } from '../dsh/types.js'
import { Exchange, type RawHeaders, type UndiciRequest } from './exchange.js'
import { type Hooks, installStandIns } from './stand-ins.js'

/** The traffic of one model call. */
export interface WatchedCall extends Hooks {
  readonly options: CallOptions
  readonly plan: SendPlan
  awaitsFirstChunk: boolean
  /** The last request: earlier ones were uploads, sign-ins or redirects. */
  exchange?: Exchange
  tunnel?: { proxy: string; proxyStatus?: number }
}

interface ChannelMessage {
  readonly request: UndiciRequest
  readonly response: { readonly statusCode: number; readonly headers: RawHeaders }
  readonly error: unknown
}

export class HttpWatcher {
  readonly #context = new AsyncLocalStorage<WatchedCall | undefined>()
  #awaitingCount = 0
  #restoreGlobals: (() => void) | undefined
  readonly #exchanges = new WeakMap<UndiciRequest, Exchange>()
  readonly #tunnels = new WeakMap<UndiciRequest, NonNullable<WatchedCall['tunnel']>>()

  constructor(private readonly addon: Addon) {}

  /** The call that the running code belongs to, until that call's first chunk. */
  get current(): WatchedCall | undefined {
    const call = this.#context.getStore()
    return call?.awaitsFirstChunk ? call : undefined
  }

  /** Runs `open`, and ties the requests that it makes to `call`. */
  async during<T>(call: WatchedCall, open: () => Promise<T>): Promise<T> {
    if (this.#awaitingCount++ === 0) this.#restoreGlobals = installStandIns(() => this.current)
    try {
      return await this.#context.run(call, open)
    } finally {
      call.awaitsFirstChunk = false
      if (--this.#awaitingCount === 0) {
        this.#restoreGlobals?.()
        // Before Node 24, an enabled storage slows down every promise in the process.
        this.#context.disable()
      }
    }
  }

  /** Runs code whose requests are not the call's own. */
  outside<T>(run: () => T): T {
    return this.#context.run(undefined, run)
  }

  /** Starts listening, and returns the function that stops. */
  listen(onFault: (error: unknown) => void): () => void {
    const of = ({ request }: ChannelMessage): Exchange | undefined => this.#exchanges.get(request)
    const handlers: Record<string, (message: ChannelMessage) => void> = {
      'undici:request:create': ({ request }) => this.#onCreate(request),
      'undici:client:sendHeaders': (message) => of(message)?.mark('connectedMs'),
      'undici:request:bodySent': (message) => of(message)?.mark('sentMs'),
      'undici:request:headers': (message) => this.#onHeaders(message),
      'undici:request:trailers': (message) => of(message)?.end({ complete: true }),
      'undici:request:error': (message) => of(message)?.end({ error: message.error }),
    }
    const stops = Object.entries(handlers).map(([name, handler]) => {
      // What a subscriber throws would otherwise end the process.
      const listener = (message: unknown): void => {
        try {
          handler(message as ChannelMessage)
        } catch (error) {
          onFault(error)
        }
      }
      subscribe(name, listener)
      return () => unsubscribe(name, listener)
    })
    return () => stops.forEach((stop) => stop())
  }

  #onCreate(request: UndiciRequest): void {
    const call = this.current
    if (!call) return
    if (request.method === 'CONNECT') {
      call.tunnel = { proxy: String(request.origin) }
      this.#tunnels.set(request, call.tunnel)
      return
    }
    if (call.plan.nodeTimeoutMs !== null) request.headersTimeout = request.bodyTimeout = call.plan.nodeTimeoutMs
    call.exchange?.discard()
    call.exchange = new Exchange(request, this.addon, call.plan.mayCut)
    this.#exchanges.set(request, call.exchange)
    followBody(request, call.exchange)
  }

  #onHeaders({ request, response }: ChannelMessage): void {
    const tunnel = this.#tunnels.get(request)
    if (tunnel && response.statusCode !== 200) tunnel.proxyStatus = response.statusCode
    this.#exchanges.get(request)?.onHeaders(response.statusCode, response.headers)
  }
}

/**
 * The body is read from the request's own method, which undici 8 renamed. Node 22 has no channel for it, and a channel
 * couldn't keep a compression bomb from the adapter.
 */
function followBody(request: UndiciRequest, exchange: Exchange): void {
  const method = request.onResponseData ? 'onResponseData' : 'onData'
  const deliver = request[method]?.bind(request)
  if (deliver) request[method] = (chunk) => (exchange.onChunk(chunk) ? deliver(chunk) : true)
}
