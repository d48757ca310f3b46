// The parts of dsh's browser API that we use. Only this file tells dsh's versions apart.
import type { ComponentType } from 'react'
import type { Failure, Place } from '../core.generated.js'

type Dispose = () => void
type Selector<State> = <T>(select: (state: State) => T) => T

export interface Locale {
  register(namespace: string, dictionaries: Record<'en' | 'zh', Record<string, string>>): Dispose
  bind(namespace: string): (key: string, values?: Record<string, string | number>) => string
  subscribe(listener: () => void): Dispose
  getSnapshot(): unknown
}

interface Connection {
  /** Only on dsh 0.1.0. */
  api?: unknown
  rpc: { call(channel: string, endpoint: string, payload: unknown): Promise<{ ok: boolean; value?: unknown }> }
}

export interface SlotOptions {
  name: string
  id?: string
  key?: string
  order?: number
  label?: () => string
}

export interface SessionEvent {
  type: string
  seq: number
  time: number
  data: {
    turn?: number
    provider?: string
    model?: string
    failure?: Failure
    reason?: { kind: string; error?: Failure }
  }
}

interface Match {
  event: SessionEvent
  location?: unknown
}

/** Tells dsh which session events we want, and how to build a state and a row of the chat from them. */
export interface EventDefinition<State> {
  kind: string
  target?: 'chat'
  match(event: SessionEvent): { id: string; role: 'start' | 'update' } | null
  start(context: unknown, match: Match, reader: { previous(kind: string): { state: unknown } | undefined }): State
  update(context: { state: State }): State
  buildViewNode?(context: {
    key: string
    id: string
    state?: State
    start?: Match
    matches: readonly Match[]
  }): object | null
}

interface EventDefinitions {
  register<State>(definition: EventDefinition<State>): Dispose
}

export interface Context {
  locale: Locale
  connection: Connection
  slots: {
    inject(name: string, register: () => Dispose): void
    register<Props>(options: SlotOptions, component: ComponentType<Props>): Dispose
  }
  remote: { $on(event: string, listener: () => void): Dispose }
  conversationEvents: EventDefinitions
  uiConversation: { events: EventDefinitions }
  inject(services: string[], apply: (ctx: Context) => void): void
  on(event: 'connection/reset', listener: () => void): Dispose
  effect(start: () => Dispose): void
}

interface Chat {
  timeline: { turnOrder: readonly number[] }
}

interface SessionList {
  byId: Record<string, { displayTitle?: string; projectionValues?: { subagent?: { label?: string } } } | undefined>
}

/** The props that dsh gives to every component in a session. */
export interface SessionProps {
  sessionId: string
  useSession: Selector<{ running?: boolean; subagent?: unknown; chat?: Chat }>
  /** From dsh 0.2 on. */
  useChat?: Selector<Chat>
  useSessions?: Selector<SessionList>
  /** `imageIds` became `attachmentIds` in dsh 0.2. */
  useInput: Selector<{ draft: string; imageIds?: readonly unknown[]; attachmentIds?: readonly unknown[] }>
  inputActions: { setDraft(text: string): void; submit(): void }
}

/** Sends a request to the plugin over dsh's own channel, which refuses other sites. */
export async function callHost({ connection }: Context, payload: unknown): Promise<unknown> {
  const [channel, endpoint] = connection.api ? ['/medic', 'page'] : ['/api', 'medic/page']
  const result = await connection.rpc.call(channel, endpoint, payload)
  if (!result.ok || !result.value) throw new Error('the plugin is switched off')
  return result.value
}

/**
 * Calls `use` with dsh's list of event definitions. The name of that service depends on dsh's version.
 * We ask for both names, and dsh never calls back for the one that it doesn't have.
 */
export function withEventDefinitions(ctx: Context, use: (definitions: EventDefinitions) => void): void {
  ctx.inject(['conversationEvents'], (inner) => use(inner.conversationEvents))
  ctx.inject(['uiConversation'], (inner) => use(inner.uiConversation.events))
}

interface ChatRow {
  /** Chooses the component that shows the row. */
  kind: string
  data: object
  /** The row's position among the numbers of the session's events. A fraction puts it between two events. */
  anchorSeq: number
  /** The turn and step that hold the row, as dsh gave them for a matched event. */
  location: unknown
}

/** Builds a row of the chat in the form that `buildViewNode` must return. */
export function chatRow({ key, id }: { key: string; id: string }, row: ChatRow): object {
  return {
    ...row,
    key,
    id,
    target: 'chat',
    visibility: 'visible',
    location: row.location ?? { kind: 'unresolved' },
    // dsh 0.2 collapses the steps of a turn. This keeps our row outside them, and earlier versions ignore it.
    groupTree: 'turn',
  }
}

export function useLatestTurn({ useChat, useSession }: SessionProps): number | undefined {
  const latest = (chat?: Chat): number | undefined => chat?.timeline.turnOrder.at(-1)
  return useChat ? useChat(latest) : useSession((session) => latest(session.chat))
}

export function useIsComposerEmpty({ useInput }: SessionProps): boolean {
  return useInput((input) => input.draft.trim() === '' && (input.attachmentIds ?? input.imageIds ?? []).length === 0)
}

/** The name that the parent gave a subagent. History doesn't keep it, since the model wrote it. */
export function useSubagentName({ useSessions }: SessionProps, { session, conversation }: Place): string | undefined {
  const name = useSessions?.(
    ({ byId }) => byId[session]?.projectionValues?.subagent?.label ?? byId[session]?.displayTitle,
  )
  if (session === conversation) return undefined
  return name ?? session
}
