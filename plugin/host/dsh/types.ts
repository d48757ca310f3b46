// The parts of dsh that the plugin touches. They are written out because the plugin may not depend on dsh's packages.
import type { Failure, Namespace, Op, Policy, Route } from '../../core.generated.js'

export interface Message {
  readonly id: string
  readonly role: string
  readonly content: unknown
  readonly source?: Partial<Route> & {
    readonly kind?: string
    readonly replayState?: { readonly response?: Partial<Route> }
  }
}

export interface CallOptions extends Route {
  readonly system?: string
  readonly messages: readonly Message[]
  readonly tools?: unknown
  readonly sessionId?: string
  readonly purpose?: string
  readonly maxTokens?: number
  readonly reasoningEffort?: string
  readonly signal?: AbortSignal
}

export interface FinishChunk {
  readonly type: 'finish'
  readonly reason: { readonly kind: string; readonly failure?: Failure }
  readonly replayState?: { readonly blocks?: readonly unknown[] }
}

export interface Block {
  readonly type: string
  readonly text?: string
  readonly id?: string
  readonly name?: string
}

export type Chunk =
  | FinishChunk
  | { readonly type: 'usage'; readonly usage: { readonly inputTokens?: number; readonly cacheReadTokens?: number } }
  | { readonly type: 'block-start'; readonly index: number; readonly blockType: string }
  | { readonly type: 'block-end'; readonly index: number; readonly block: Block }
  | { readonly type: 'text-delta' | 'reasoning-delta'; readonly index: number; readonly text: string }
  | { readonly type: 'tool-call-delta'; readonly index: number; readonly id: string; readonly name?: string }

export interface StoredEvent {
  readonly type: string
  readonly time: number
  readonly data: { readonly turn?: number }
}

export interface Session {
  readonly id: string
  readonly header: { readonly parentSession?: string; readonly origin?: string }
  append(type: string, data: unknown): unknown
  /** From dsh 0.2 on, in place of `events`. */
  snapshotEvents?(): readonly StoredEvent[]
  readonly events?: readonly StoredEvent[]
}

export interface Agent {
  readonly session: Session
  /** Starts a turn. */
  followup(message: Message): void
}

export type LogEvent =
  | { readonly type: 'turn/start'; readonly data: { readonly turn: number } }
  | {
      readonly type: 'turn/end'
      readonly data: { readonly reason: { readonly kind: string; readonly error?: Failure } | null }
    }
  | { readonly type: 'compaction/end'; readonly data: { readonly error?: string } }
  | { readonly type: 'step/end' | 'assistant/chunk' }

export interface ToolResult {
  readonly error?: { readonly message: string; readonly info?: { readonly code?: string } }
  readonly value?: { readonly timedOut?: unknown; readonly timeoutMs?: unknown } | null
}

export interface RequestError {
  readonly agent: Agent
  readonly provider: string
  readonly signal: AbortSignal
  failure: Failure
  retryPolicy: unknown
}

export type RetryAction = { readonly kind: 'retry' } | undefined

interface Events {
  'llm/stream': (options: CallOptions, next: () => AsyncIterable<Chunk>) => AsyncIterable<Chunk>
  'llm/adapters-updated': () => void
  'settings/document-updated': () => void
  'credentials/updated': (name: string) => void
  'credentials/reference-updated': (name: string) => void
  'credentials/record-updated': (name: string) => void
  'agent/request': (request: { agent: Agent; turn: number; step: number }, next: () => Promise<Route>) => Promise<Route>
  'agent/request-error': (error: RequestError, next: () => Promise<RetryAction>) => Promise<RetryAction>
  'session/event': (session: Session, event: LogEvent) => void
  'session/disposed': (session: Session) => void
  'tools/result': (call: { name: string; agent?: Agent }, result: ToolResult) => void
}

interface Command {
  readonly name: string
  readonly description: string
  handler(invocation: { agent: Agent }): Promise<{ kind: 'success' | 'error'; text: string }>
}

/** One plugin in the profile. */
export interface Row {
  /** As the files give them. */
  readonly options: { id?: string; name?: string; config?: unknown }
  /** The running plugin. Its config has been checked, and has its defaults. */
  readonly fiber?: { config?: object }
}

interface Services {
  llm: {
    stream(options: CallOptions): AsyncIterable<Chunk>
    listProviders(): { id: string; name: string }[]
    listConfigurableProviders(): { provider: string; settingsNs: string; settingsPath: string[] }[]
    listModels(provider: string): Promise<readonly { id: string }[]>
    providerRetryPolicy(id: string): Policy
    resolveModelInfo(provider: string, model: string): Promise<{ context?: { contextWindow: number } }>
  }
  settings: {
    readonly documentPath?: string
    describe(options: { redactSecrets: boolean }): Namespace[]
    mutate(ns: string, ops: Op[], revision: number): Promise<void>
  }
  connection: {
    rpc: {
      handle(
        channel: string,
        handler: (endpoint: string, payload: unknown) => Promise<unknown>,
        options: { authority: 'loopback' },
      ): unknown
    }
    /** From dsh 0.1.5 on. */
    fetch?: {
      register(route: {
        path: string
        methods: string[]
        requestBody: 'buffered'
        fetch(request: Request): Promise<Response>
      }): unknown
    }
  }
  /** From dsh 0.2 on, `executing` marks the work that a reload of the settings set off. */
  hmr: { executing?: { exit<T>(run: () => T): T } }
  agents: { get(id: string): Agent | undefined }
  sessions: { get(id: string): Session | undefined }
  commands: { register(command: Command): () => void }
  loader: { await(): Promise<void>; entries(): Iterable<Row> }
  dshHomePath: (...segments: string[]) => string
}

export interface Context {
  /** The profile's folder. */
  readonly baseUrl?: string
  get<Name extends keyof Services>(name: Name): Services[Name] | undefined
  on<Name extends keyof Events>(
    name: Name,
    listener: Events[Name],
    options?: { prepend?: true; global?: true },
  ): () => void
  inject<Name extends keyof Services>(names: Name[], use: (ctx: Context & Pick<Services, Name>) => void): unknown
  effect(start: () => () => void | Promise<void>): unknown
}
