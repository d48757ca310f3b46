// Reads dsh's sessions, and starts a turn in one.
import { randomUUID } from 'node:crypto'
import type { TurnMark } from '../../core.generated.js'
import type { Context, Message, Session, ToolResult } from './types.js'
import { eventsOf } from './versions.js'

export function userMessage(text: string): Message {
  return { id: randomUUID(), role: 'user', content: [{ type: 'text', text }], source: { kind: 'user' } }
}

/** Sends a message in the user's name. False if dsh doesn't have the conversation loaded, as after a restart. */
export function startTurn(ctx: Context, session: string, text: string): boolean {
  const agent = ctx.get('agents')?.get(session)
  agent?.followup(userMessage(text))
  return agent !== undefined
}

/** The session that the user talks to: the root above a subagent. A fork also has a parent, but is its own root. */
export function conversationOf(ctx: Context, session: Session): string {
  const { origin, parentSession } = session.header
  if (origin !== 'subagent' || parentSession === undefined) return session.id
  const parent = ctx.get('sessions')?.get(parentSession)
  return parent ? conversationOf(ctx, parent) : parentSession
}

/** The ended turns of a branched conversation, some of which ran in the conversation that it came from. */
export function turnsOfBranch(session: Session | undefined): TurnMark[] {
  if (session?.header.parentSession === undefined || session.header.origin === 'subagent') return []
  return eventsOf(session)
    .filter(({ type }) => type === 'turn/end')
    .map(({ data, time }) => ({ turn: data.turn ?? 0, atMs: Math.round(time) }))
}

/** dsh's report of a tool's timeout. Shell tools keep their own timer, and return its expiry as a result. */
export function timeoutReport({ error, value }: ToolResult): string | undefined {
  if (error?.info?.code === 'TOOL_TIMEOUT') return error.message
  return value?.timedOut === true && typeof value.timeoutMs === 'number' ? String(value.timeoutMs) : undefined
}
