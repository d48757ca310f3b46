// Finds failed and retried turns in the session's log. Nothing of ours is logged, so turns from before the plugin get a card too.
import type { Failure, Route } from '../../core.generated.js'
import { OUTSIDE_THE_FOLD } from '../dsh.js'
import type { Definition, SessionEvent } from '../dsh.js'
import type { Signal } from '../services/signal.js'

export const TURN_KIND = 'medic-verdict'
export const STOPPED_KIND = 'medic-stopped'
export const NOTES_KIND = 'medic-notes'
const ROUTE_KIND = 'medic-route'
/** After dsh's own failure row, which stands at the event, and before the turn's footer at 0.1. */
const ANCHOR_OFFSET = 0.07
/** Just before the last message, because dsh offers no branch from a turn that has a row after it. */
const NOTES_OFFSET = -0.05

export interface FailedTurn extends Route {
  turn: number
  atMs: number
  failure: Failure | null
  wasStopped: boolean
}

/** dsh's chat calls these for every event, so they assume as little as they can about its shape. */
const dataOf = (event: SessionEvent): SessionEvent['data'] => ({ ...event.data })

/** A turn's end names no route, so the last one announced is remembered. */
export const routes: Definition<Route> = {
  kind: ROUTE_KIND,
  match: (event) => (event.type === 'request/context' ? { id: String(event.seq), role: 'start' } : null),
  start: (_, { event }) => ({ provider: dataOf(event).provider ?? '', model: dataOf(event).model ?? '' }),
  update: ({ state }) => state,
}

export const failedTurns: Definition<FailedTurn> = {
  kind: TURN_KIND,
  target: 'chat',
  match(event) {
    const ending = event.type === 'turn/end' && dataOf(event).reason?.kind
    return ending === 'error' || ending === 'max-tokens' ? { id: String(event.seq), role: 'start' } : null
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
    const place = {
      anchorSeq: start.event.seq + ANCHOR_OFFSET,
      location: start.location ?? { kind: 'unresolved' },
      ...OUTSIDE_THE_FOLD,
    }
    return { key, id, kind: TURN_KIND, target: 'chat', visibility: 'visible', data: state, ...place }
  },
}

function matchInTurn(types: Set<string>, event: SessionEvent): ReturnType<Definition<object>['match']> {
  const turn = types.has(event.type) ? dataOf(event).turn : undefined
  return turn === undefined ? null : { id: String(turn), role: event.type === 'turn/start' ? 'start' : 'update' }
}

const WAIT_EVENTS = new Set(['turn/start', 'llm/retry', 'llm/retry-started', 'turn/end'])

/** A card for a turn that the user stopped during a wait. */
export const stoppedWaits: Definition<object> = {
  kind: STOPPED_KIND,
  target: 'chat',
  match: (event) => matchInTurn(WAIT_EVENTS, event),
  start: () => ({}),
  update: ({ state }) => state,
  buildViewNode({ key, id, matches }) {
    const [wait, end] = [matches.at(-2)?.event, matches.at(-1)]
    if (wait?.type !== 'llm/retry' || end?.event.type !== 'turn/end' || dataOf(end.event).reason?.kind !== 'aborted')
      return null
    const { provider = '', failure = null } = dataOf(wait)
    const data: FailedTurn = { provider, model: '', turn: Number(id), atMs: end.event.time, wasStopped: true, failure }
    const place = {
      anchorSeq: end.event.seq + ANCHOR_OFFSET,
      location: end.location ?? { kind: 'unresolved' },
      ...OUTSIDE_THE_FOLD,
    }
    return { key, id, kind: STOPPED_KIND, target: 'chat', visibility: 'visible', data, ...place }
  },
}

const NOTES_EVENTS = new Set(['turn/start', 'llm/retry', 'assistant/message', 'turn/end'])

/** A row for the notes of an ended turn. A retry precedes whatever gets a note, so other turns have no row and ask nothing. */
export const retriedTurns: Definition<object> = {
  kind: NOTES_KIND,
  target: 'chat',
  match: (event) => matchInTurn(NOTES_EVENTS, event),
  start: () => ({}),
  update: ({ state }) => state,
  // It reads the matches, since there is no state while the loaded part of the log lacks the turn's start.
  buildViewNode({ key, id, matches }) {
    const [last, end] = [matches.at(-2), matches.at(-1)]
    if (!last || end?.event.type !== 'turn/end' || !matches.some(({ event }) => event.type === 'llm/retry')) return null
    const place = {
      anchorSeq: last.event.seq + NOTES_OFFSET,
      location: end.location ?? { kind: 'unresolved' },
      ...OUTSIDE_THE_FOLD,
    }
    return {
      key,
      id,
      kind: NOTES_KIND,
      target: 'chat',
      visibility: 'visible',
      data: { turn: Number(id), atMs: end.event.time },
      ...place,
    }
  },
}

const CHANGES_A_WAIT = new Set(['llm/retry', 'llm/retry-started', 'compaction/start', 'compaction/end'])

/** Matches nothing. dsh pushes no event of a plugin's to the browser, so this is how a wait is noticed at once. */
export function retries(signal: Signal): Definition<null> {
  let timer: ReturnType<typeof setTimeout> | undefined
  return {
    kind: 'medic-retry',
    match(event) {
      if (!CHANGES_A_WAIT.has(event.type)) return null
      // Opening a session replays all of its retries at once.
      clearTimeout(timer)
      timer = setTimeout(() => void signal.raise())
      return null
    },
    start: () => null,
    update: () => null,
  }
}
