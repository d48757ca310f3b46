// Routes that dsh's timers don't fit, as scenes for `playScenes`.
import { atStep } from './passing-faults.mjs'
import { ANSWER, after, httpError, pausing, stall } from './replies.mjs'
import { stepOf } from './tasks.mjs'

const IDLE_MS = 1500
const PROMPT_MS = 3 * IDLE_MS

const slowPrompt = (name, more) => ({
  name,
  steps: 2,
  settings: { streamIdleTimeoutMs: IDLE_MS },
  byHand: { streamIdleTimeoutMs: 60_000 },
  fault: (_, healthy) => (call) => after(PROMPT_MS, healthy(call)),
  ...more,
})

const keptAlive = (call) => {
  const rest = (dialect) =>
    stepOf(call) === 1
      ? dialect.tool(0, 'glob', { pattern: 'task-step-1' }) + dialect.finish('tool_calls')
      : dialect.text(ANSWER) + dialect.finish('stop')
  return pausing(PROMPT_MS, (dialect) => dialect.keepAlive(), rest, { keepAliveMs: 200 })
}

export const VISIBLY_ALIVE = [
  slowPrompt('a slow prompt on a server whose health check answers', { probe: httpError(200, { status: 'ok' }) }),
  slowPrompt('a slow prompt on a server that sends keep-alives', { fault: () => keptAlive }),
]
export const NO_SIGN_OF_LIFE = slowPrompt('a slow prompt on a server that shows no sign of life')
export const SLOW_PROMPTS = [...VISIBLY_ALIVE, NO_SIGN_OF_LIFE]

export const STALL = { name: 'a reply that stalls after 20 good ones', steps: 22, fault: atStep(22, stall(), 1) }
