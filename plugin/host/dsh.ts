// The parts of dsh that the plugin touches, and all that differs between its versions.
// The types are written out because the plugin may not depend on dsh's packages.
import { randomUUID } from 'node:crypto'
import { fileURLToPath } from 'node:url'
import type { Failure, DshSnapshot, Mutation, Namespace, Op, Policy, Route, TurnMark } from '../core.generated.js'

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

interface StoredEvent {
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
  loader: { await(): Promise<void>; entries(): Iterable<{ options: { id?: string; name?: string; config?: unknown } }> }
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

/** The plugins of dsh's whose config a fix may change. */
const ROWS_IN_FIXES = /^(compaction-basic|tool-web|tool-fs-search|(bash|pwsh)-sandbox)$/

function readRows(ctx: Context): Pick<DshSnapshot, 'interface' | 'rows'> {
  const rows = [...(ctx.get('loader')?.entries() ?? [])].map(({ options: { id = '', name = '', config } }) => ({
    id,
    name,
    config,
  }))
  const isHeadless = rows.some(({ id }) => id === 'headless-runner')
  const hasPresets = rows.some(({ name }) => name.startsWith('@deepseek-ai/dsh-agent-preset'))
  return {
    interface: isHeadless ? 'headless' : hasPresets ? 'web' : null,
    rows: Object.fromEntries(
      rows.filter(({ id }) => ROWS_IN_FIXES.test(id)).map(({ id, config }) => [id, config ?? {}]),
    ),
  }
}

export function readSettings(ctx: Context): DshSnapshot {
  const [llm, settings] = [ctx.get('llm'), ctx.get('settings')]
  const configurable = llm?.listConfigurableProviders() ?? []
  const providers = (llm?.listProviders() ?? []).map(({ id, name }) => {
    const entry = configurable.find(({ provider }) => provider === id)
    return {
      id,
      name,
      settingsNs: entry?.settingsNs,
      settingsPath: entry?.settingsPath ?? [],
      policy: llm?.providerRetryPolicy(id),
    }
  })
  const described = settings?.describe({ redactSecrets: true }) ?? []
  return {
    providers,
    namespaces: described.map(({ ns, value, user, revision }) => ({ ns, value, user, revision })),
    files: {
      settings: settings?.documentPath,
      patch: ctx.baseUrl && fileURLToPath(new URL('cordis.patch.yml', ctx.baseUrl)),
    },
    ...readRows(ctx),
  }
}

export function profileFolder(ctx: Context): string | undefined {
  return ctx.baseUrl && fileURLToPath(ctx.baseUrl)
}

/** Whether any plugin is loaded besides dsh's own and this one. */
export function hasOtherPlugins(ctx: Context): boolean {
  const entries = [...(ctx.get('loader')?.entries() ?? [])]
  return entries.some(({ options }) => !/^(@deepseek-ai\/|cordis:|dsh-medic$)/.test(options.name ?? ''))
}

/** A model's context window, unless dsh doesn't know the model. */
export async function contextWindowOf(ctx: Context, { provider, model }: Route): Promise<number | undefined> {
  const info = await ctx
    .get('llm')
    ?.resolveModelInfo(provider, model)
    .catch(() => undefined)
  return info?.context?.contextWindow
}

export async function modelsOf(ctx: Context, provider: string): Promise<string[]> {
  const models = await ctx
    .get('llm')
    ?.listModels(provider)
    .catch(() => undefined)
  return models?.map(({ id }) => id) ?? []
}

export function userMessage(text: string): Message {
  return { id: randomUUID(), role: 'user', content: [{ type: 'text', text }], source: { kind: 'user' } }
}

/** Sends a message in the user's name. False if dsh doesn't have the conversation loaded, as after a restart. */
export function startTurn(ctx: Context, session: string, text: string): boolean {
  const agent = ctx.get('agents')?.get(session)
  agent?.followup(userMessage(text))
  return agent !== undefined
}

/** Calls back with the name of each key that the user stores. dsh 0.2 split the one event of 0.1 in two. */
export function onKeyStored(ctx: Context, listener: (name: string) => void): void {
  for (const event of ['credentials/updated', 'credentials/reference-updated', 'credentials/record-updated'] as const) {
    ctx.on(event, listener)
  }
}

/** dsh 0.2 refuses a write that descends from one of its reloads, however much later it comes, so that mark is shed. */
export async function writeSettings(ctx: Context, { ns, ops, revision }: Mutation): Promise<void> {
  const write = (): Promise<void> | undefined => ctx.get('settings')?.mutate(ns, ops, revision)
  const reloading = ctx.get('hmr')?.executing
  await (reloading ? reloading.exit(write) : write())
}

/** Answers the Web page, behind dsh's checks of host, origin and login. A plain `webServer` route would have none. */
export function serveBrowser(ctx: Context, answer: (payload: unknown) => Promise<unknown>): void {
  const result = async (payload: unknown): Promise<unknown> => ({ ok: true, value: await answer(payload) })
  ctx.inject(['connection'], ({ connection }) => {
    if (!connection.fetch)
      return void connection.rpc.handle('/medic', (_, payload) => result(payload), { authority: 'loopback' })
    connection.fetch.register({
      path: '/api/medic/page',
      methods: ['POST'],
      requestBody: 'buffered',
      async fetch(request) {
        // Another site can't send this type without asking first, and dsh's own channels insist on it too.
        if (!request.headers.get('content-type')?.startsWith('application/json'))
          return new Response(null, { status: 415 })
        const call = (await request.json().catch(() => null)) as { rpcId?: unknown; payload?: unknown } | null
        if (!call) return new Response(null, { status: 400 })
        return Response.json({ type: 'server-response', rpcId: call.rpcId, result: await result(call.payload) })
      },
    })
  })
}

/** The session that the user talks to: the root above a subagent. A fork also has a parent, but is its own root. */
export function conversationOf(ctx: Context, session: Session): string {
  const { origin, parentSession } = session.header
  if (origin !== 'subagent' || parentSession === undefined) return session.id
  const parent = ctx.get('sessions')?.get(parentSession)
  return parent ? conversationOf(ctx, parent) : parentSession
}

/** The ended turns of a branched conversation, some of which were played in the one that it came from. */
export function turnsOfBranch(session: Session | undefined): TurnMark[] {
  if (session?.header.parentSession === undefined || session.header.origin === 'subagent') return []
  const events = session.snapshotEvents?.() ?? session.events ?? []
  return events
    .filter(({ type }) => type === 'turn/end')
    .map(({ data, time }) => ({ turn: data.turn ?? 0, atMs: Math.round(time) }))
}

/** dsh's report of a tool's timeout. Shell tools keep their own timer, and return its expiry as a result. */
export function timeoutReport({ error, value }: ToolResult): string | undefined {
  if (error?.info?.code === 'TOOL_TIMEOUT') return error.message
  return value?.timedOut === true && typeof value.timeoutMs === 'number' ? String(value.timeoutMs) : undefined
}
