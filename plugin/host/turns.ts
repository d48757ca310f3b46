// Tells the engine what happens in each session, and answers dsh when a step's request has failed.
import type { SessionEvent } from '../core.generated.js'
import type { Driver } from './driver.js'
import type { Context, LogEvent, RequestError, RetryAction, Session } from './dsh/types.js'
import { conversationOf, timeoutReport } from './dsh/sessions.js'

function translate(event: LogEvent): SessionEvent | undefined {
  switch (event.type) {
    case 'turn/start':
      return { kind: 'turn-started', turn: event.data.turn }
    case 'step/end':
      return { kind: 'step-ended' }
    case 'turn/end':
      return { kind: 'turn-ended', reason: event.data.reason?.kind ?? '', error: event.data.reason?.error }
    case 'compaction/end':
      return { kind: 'compaction-ended', error: event.data.error }
    default:
      return undefined
  }
}

async function recover(driver: Driver, error: RequestError, next: () => Promise<RetryAction>): Promise<RetryAction> {
  const recovery = driver.use((medic) => medic.recover(error.agent.session.id, error.provider, error.failure))
  if (recovery === undefined || recovery.kind === 'abstain') return next()
  if (recovery.kind === 'retry') return (await driver.released(recovery.wait, error.signal)) && { kind: 'retry' }
  if (recovery.kind === 'stop') return undefined
  // Without a policy, dsh doesn't retry. Its compaction and other plugins can still act on the error.
  error.retryPolicy = undefined
  error.failure = { ...error.failure, code: recovery.code }
  return (await next()) ?? recover(driver, error, () => Promise.resolve(undefined))
}

export function followTurns(ctx: Context, driver: Driver): void {
  const observe = (session: Session, event: SessionEvent | undefined): void => {
    if (event?.kind === 'step-ended') driver.keptReplies.delete(session.id)
    if (event) driver.use((medic) => medic.observe(session.id, event))
  }
  // This event can come for every chunk. With `global`, dsh skips a scope check each time.
  ctx.on('session/event', (session, event) => observe(session, translate(event)), { global: true })
  ctx.on('session/disposed', (session) => {
    driver.sessions.delete(session.id)
    observe(session, { kind: 'disposed' })
  })
  ctx.on('tools/result', ({ name, agent }, result) => {
    const report = timeoutReport(result)
    if (agent && report !== undefined) observe(agent.session, { kind: 'tool-timed-out', tool: name, report })
  })
  ctx.on(
    'agent/request',
    async ({ agent: { session }, turn, step }, next) => {
      const config = await next()
      driver.use((medic) => {
        driver.sessions.set(session.id, session)
        const route = { provider: config.provider, model: config.model }
        medic.observe(session.id, { kind: 'requesting', conversation: conversationOf(ctx, session), turn, step, route })
      })
      return config
    },
    { prepend: true },
  )
  ctx.on('agent/request-error', (error, next) => recover(driver, error, next), { prepend: true })
}
