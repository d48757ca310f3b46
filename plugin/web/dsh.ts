// dsh's browser services as far as we use them, and all that differs between its versions.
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

/** Folds session events into a state, and optionally into a row of the chat. */
export interface Definition<State> {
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

interface Definitions {
  register<State>(definition: Definition<State>): Dispose
}

export interface Context {
  locale: Locale
  connection: Connection
  slots: {
    inject(name: string, register: () => Dispose): void
    register<Props>(options: SlotOptions, component: ComponentType<Props>): Dispose
  }
  remote: { $on(event: string, listener: () => void): Dispose }
  conversationEvents: Definitions
  uiConversation: { events: Definitions }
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

/** What dsh hands to every component in a session. */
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

/** Sends a payload over the channel that dsh guards against other sites. */
export async function callHost({ connection }: Context, payload: unknown): Promise<unknown> {
  const [channel, endpoint] = connection.api ? ['/medic', 'page'] : ['/api', 'medic/page']
  const result = await connection.rpc.call(channel, endpoint, payload)
  if (!result.ok || !result.value) throw new Error('the plugin is switched off')
  return result.value
}

/** Each version has one of the two services, and a wait for the other is harmless inside a plugin. */
export function withDefinitions(ctx: Context, use: (definitions: Definitions) => void): void {
  ctx.inject(['conversationEvents'], (inner) => use(inner.conversationEvents))
  ctx.inject(['uiConversation'], (inner) => use(inner.uiConversation.events))
}

/** Keeps a row out of the steps that dsh 0.2 folds away. Earlier versions ignore it. */
export const OUTSIDE_THE_FOLD = { groupTree: 'turn' }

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
  return session === conversation ? undefined : (name ?? session)
}
