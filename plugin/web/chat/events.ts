// Finds failed and retried turns in a session's log, and adds a row to the chat for each.
// It reads only dsh's own events, so a turn from before the plugin was installed gets a card too.
import type { Failure, Route } from '../../core.generated.js'
import { chatRow } from '../dsh.js'
import type { EventDefinition, SessionEvent } from '../dsh.js'
import type { Signal } from '../services/signal.js'

export const TURN_KIND = 'medic-verdict'
export const STOPPED_KIND = 'medic-stopped'
export const NOTES_KIND = 'medic-notes'
const ROUTE_KIND = 'medic-route'
/** Puts a card after dsh's own error, which has the offset 0, and before the turn's footer, which has 0.1. */
const CARD_OFFSET = 0.07
/** Puts the notes before the last message. With a row after that message, dsh doesn't offer to branch the turn. */
const NOTES_OFFSET = -0.05

export interface FailedTurn extends Route {
  turn: number
  atMs: number
  failure: Failure | null
  wasStopped: boolean
}

/** Never throws, even if an event has no data. An error here would reach dsh's chat. */
const dataOf = (event: SessionEvent): SessionEvent['data'] => ({ ...event.data })

/** Remembers the latest route, because the event that ends a turn doesn't name one. */
export const routeChanges: EventDefinition<Route> = {
  kind: ROUTE_KIND,
  match: (event) => (event.type === 'request/context' ? { id: String(event.seq), role: 'start' } : null),
  start: (_, { event }) => ({ provider: dataOf(event).provider ?? '', model: dataOf(event).model ?? '' }),
  update: ({ state }) => state,
}

/** Adds a card to a turn that ended with an error or at the output limit. */
export const failedTurns: EventDefinition<FailedTurn> = {
  kind: TURN_KIND,
  target: 'chat',
  match(event) {
    if (event.type !== 'turn/end') return null
    const ending = dataOf(event).reason?.kind
    if (ending !== 'error' && ending !== 'max-tokens') return null
    return { id: String(event.seq), role: 'start' }
  },
  start(_, { event }, reader) {
    const { turn = 0, reason } = dataOf(event)
    const route = reader.previous(ROUTE_KIND)?.state as Route | undefined
    return {
      provider: '',
      model: '',
      ...route,
      turn,
      atMs: event.time,
      wasStopped: false,
      failure: reason?.kind === 'error' ? (reason.error ?? { message: '', code: '' }) : null,
    }
  },
  update: ({ state }) => state,
  buildViewNode({ key, id, state, start }) {
    if (!state || !start) return null
    return chatRow(
      { key, id },
      { kind: TURN_KIND, data: state, anchorSeq: start.event.seq + CARD_OFFSET, location: start.location },
    )
  },
}

/** Matches the events of these types, and groups them by turn. */
function matchInTurn(types: Set<string>, event: SessionEvent): ReturnType<EventDefinition<object>['match']> {
  if (!types.has(event.type)) return null
  const { turn } = dataOf(event)
  if (turn === undefined) return null
  return { id: String(turn), role: event.type === 'turn/start' ? 'start' : 'update' }
}

const WAIT_EVENTS = new Set(['turn/start', 'llm/retry', 'llm/retry-started', 'turn/end'])

/** Adds a card to a turn that the user stopped during a wait. */
export const stoppedWaits: EventDefinition<object> = {
  kind: STOPPED_KIND,
  target: 'chat',
  match: (event) => matchInTurn(WAIT_EVENTS, event),
  start: () => ({}),
  update: ({ state }) => state,
  buildViewNode({ key, id, matches }) {
    const [wait, end] = [matches.at(-2)?.event, matches.at(-1)]
    if (wait?.type !== 'llm/retry' || end?.event.type !== 'turn/end') return null
    if (dataOf(end.event).reason?.kind !== 'aborted') return null
    const { provider = '', failure = null } = dataOf(wait)
    const data: FailedTurn = { provider, model: '', turn: Number(id), atMs: end.event.time, wasStopped: true, failure }
    return chatRow(
      { key, id },
      { kind: STOPPED_KIND, data, anchorSeq: end.event.seq + CARD_OFFSET, location: end.location },
    )
  },
}

const NOTES_EVENTS = new Set(['turn/start', 'llm/retry', 'assistant/message', 'turn/end'])

/**
 * Adds a row for the notes of a turn that has ended. Only a turn with a retry can have notes,
 * so other turns get no row and send no request to the host.
 */
export const retriedTurns: EventDefinition<object> = {
  kind: NOTES_KIND,
  target: 'chat',
  match: (event) => matchInTurn(NOTES_EVENTS, event),
  start: () => ({}),
  update: ({ state }) => state,
  // Use the matches and not the state: dsh keeps no state until it has loaded the start of the turn.
  buildViewNode({ key, id, matches }) {
    const [last, end] = [matches.at(-2), matches.at(-1)]
    if (!last || end?.event.type !== 'turn/end') return null
    if (!matches.some(({ event }) => event.type === 'llm/retry')) return null
    const data = { turn: Number(id), atMs: end.event.time }
    return chatRow(
      { key, id },
      { kind: NOTES_KIND, data, anchorSeq: last.event.seq + NOTES_OFFSET, location: end.location },
    )
  },
}

const CHANGES_A_WAIT = new Set(['llm/retry', 'llm/retry-started', 'compaction/start', 'compaction/end'])

/**
 * Emits `signal` when an event may have begun or ended a wait. dsh doesn't send a plugin's own events
 * to the browser, so we watch the session's events. This adds no row.
 */
export function waitChanges(signal: Signal): EventDefinition<null> {
  let timer: ReturnType<typeof setTimeout> | undefined
  return {
    kind: 'medic-retry',
    match(event) {
      if (!CHANGES_A_WAIT.has(event.type)) return null
      // dsh replays all of a session's retries when it is opened. The timer turns them into one signal.
      clearTimeout(timer)
      timer = setTimeout(() => void signal.emit())
      return null
    },
    start: () => null,
    update: () => null,
  }
}
