// Records one HTTP request and its response. It runs for every chunk of every reply, so it only counts and keeps.
import type { SocketError, Wire } from '../../core.generated.js'
import type { Addon } from '../addon.js'

/** undici's internal request, as its diagnostics channels hand it out. */
export interface UndiciRequest {
  readonly origin: string | URL
  readonly path: string
  readonly method: string
  readonly headers: RawHeaders
  readonly completed: boolean
  readonly contentLength?: number | null
  headersTimeout?: number
  bodyTimeout?: number
  abort?: ((reason: Error) => void) | null
  onData?: (chunk: Buffer) => unknown
  onResponseData?: (chunk: Buffer) => unknown
}

/** Names and values in turn over HTTP/1.1, and an object over HTTP/2. */
export type RawHeaders = readonly (string | Buffer | string[])[] | Record<string, string | string[]>

/** Each chunk of a compressed error body is decompressed with all before it, so their number is bounded too. */
const MAX_COMPRESSED_CHUNKS = 256

function pairs(raw: RawHeaders): [string, string][] {
  const flat: unknown[] = Array.isArray(raw) ? raw : Object.entries(raw).flat()
  return flat.flatMap((name, at) =>
    at % 2 === 0 ? [[String(name).toLowerCase(), String(flat[at + 1])] as [string, string]] : [],
  )
}

/** The innermost error with a code, which for several failed addresses is the first of them. */
function socketError(error: unknown): SocketError {
  const { code, message, cause, errors } = Object(error) as {
    code?: unknown
    message?: unknown
    cause?: unknown
    errors?: unknown[]
  }
  const inner = errors?.[0] ?? cause
  if (inner instanceof Error && 'code' in inner) return socketError(inner)
  return { code: typeof code === 'string' ? code : '', message: typeof message === 'string' ? message : '' }
}

export class Exchange {
  chunksSinceContent = 0
  readonly #createdAt = performance.now()
  readonly #seen: Partial<Wire> = {}
  #lastByteAt = this.#createdAt
  #endedAt: number | undefined
  #bytes = 0
  #kept: Buffer[] = []
  #keptBytes = 0
  /** How much of the end to keep, or 0 to keep the start. */
  #tailBytes = 0
  #encoding: string | undefined
  #errorBodyTimer: NodeJS.Timeout | undefined

  constructor(
    private readonly request: UndiciRequest,
    private readonly addon: Addon,
    private readonly mayCut: boolean,
  ) {}

  #elapsedMs(): number {
    return Math.round(performance.now() - this.#createdAt)
  }

  mark(moment: 'connectedMs' | 'sentMs'): void {
    this.#seen[moment] = this.#elapsedMs()
  }

  onHeaders(status: number, raw: RawHeaders): void {
    if (status < 200 || this.#endedAt !== undefined) return
    const headers = Object.fromEntries(pairs(raw))
    Object.assign(this.#seen, { status, headers, headersMs: this.#elapsedMs() })
    this.#lastByteAt = performance.now()
    this.#encoding = headers['content-encoding']
    // An error comes last in a stream, but anything compressed can only be read from its start.
    const isPlainStream =
      status < 300 && !this.#encoding && /event-stream/i.test(headers['content-type'] ?? 'event-stream')
    if (isPlainStream) this.#tailBytes = this.addon.STREAM_TAIL_BYTES
    if (status >= 400) this.#errorBodyTimer = setTimeout(() => this.#cut(), this.addon.MAX_ERROR_BODY_MS).unref()
  }

  /** Says whether the chunk may go on to the adapter. */
  onChunk(chunk: Buffer): boolean {
    if (this.#endedAt === undefined) this.#record(chunk)
    return !(this.mayCut && this.#seen.cutOff)
  }

  #record(chunk: Buffer): void {
    this.#lastByteAt = performance.now()
    if (this.#bytes === 0) this.#seen.firstByteMs = this.#elapsedMs()
    this.#bytes += chunk.length
    this.chunksSinceContent++
    if (!this.#tailBytes && this.#keptBytes > this.addon.MAX_BODY_BYTES) return
    this.#kept.push(chunk)
    this.#keptBytes += chunk.length
    if (this.#tailBytes) this.#trim()
    else if (this.#errorBodyTimer && this.#isOversized()) this.#cut()
  }

  #trim(): void {
    if (this.#keptBytes < 2 * this.#tailBytes) return
    let dropped = 0
    for (const { length } of this.#kept) {
      if (this.#keptBytes - length < this.#tailBytes) break
      this.#keptBytes -= length
      dropped++
    }
    this.#kept.splice(0, dropped)
  }

  #isOversized(): boolean {
    if (!this.#encoding) return this.#keptBytes > this.addon.MAX_BODY_BYTES
    return this.#kept.length > MAX_COMPRESSED_CHUNKS || this.addon.isOversized(this.body(), this.#encoding)
  }

  #cut(): void {
    this.#seen.cutOff = true
    this.end()
    // Aborted in the same tick as its headers came, a compressed response leaves `fetch` waiting forever.
    if (this.mayCut) {
      setImmediate(() => this.request.completed || this.request.abort?.(new Error('error body cut off by dsh-medic')))
    }
  }

  /** The time since the last byte, or since the request if none has come. */
  quietMs(): number {
    return Math.round((this.#endedAt ?? performance.now()) - this.#lastByteAt)
  }

  /** Whether bytes have come in the second half of the wait so far. */
  isKeptAlive(): boolean {
    return this.#bytes > 0 && this.quietMs() < this.#elapsedMs() / 2
  }

  endAsStalled(): void {
    if (this.#endedAt !== undefined) return
    this.#seen.stalled = true
    this.end()
    this.request.abort?.(new Error('stalled reply ended by dsh-medic'))
  }

  /** The first end counts: what follows is the adapter tidying up. */
  end(outcome: { error?: unknown; complete?: true } = {}): void {
    if (this.#endedAt !== undefined) return
    this.#endedAt = performance.now()
    clearTimeout(this.#errorBodyTimer)
    this.#seen.complete = outcome.complete
    if (outcome.error !== undefined) this.#seen.error = socketError(outcome.error)
  }

  body(): Buffer {
    return Buffer.concat(this.#kept)
  }

  /** Lets go of the body, since a pooled socket keeps its last request alive. */
  discard(): void {
    this.end()
    this.#kept = []
  }

  wire(): Wire {
    const { origin, path, headers } = this.request
    // A proxy that needs no tunnel is sent the whole URL as the path.
    const address = path.startsWith('/') ? { url: new URL(origin).origin + path } : { url: path, proxy: String(origin) }
    return {
      ...this.#seen,
      ...address,
      requestHeaders: pairs(headers),
      requestBytes: this.request.contentLength,
      headers: this.#seen.headers ?? {},
      bytes: this.#bytes,
      chunksSinceContent: this.chunksSinceContent,
      quietMs: this.quietMs(),
      stalled: this.#seen.stalled ?? false,
      complete: this.#seen.complete ?? false,
      cutOff: this.#seen.cutOff ?? false,
    }
  }
}
