// Tasks of many tool steps, and a way to play many of them at once in one dsh.
import assert from 'node:assert/strict'
import { Dsh, route } from './dsh.mjs'
import { startProvider } from './provider.mjs'
import { ok, useTools } from './replies.mjs'

/** The step of its task that a call asks for, from 1. It is read from the tool calls that the conversation holds. */
export const stepOf = (call) => 1 + Math.max(0, ...[...call.raw.matchAll(/task-step-(\d+)/g)].map(([, step]) => Number(step)))

/** The script of a healthy model that calls a tool in each step, and answers in step number `steps`. */
export const task = (steps) => (call) => (stepOf(call) < steps ? useTools(['glob', { pattern: `task-step-${stepOf(call)}` }]) : ok())

export const words = (count) => 'word '.repeat(count)

export const compactionsOf = (provider) => provider.calls.filter((call) => call.kind === 'compaction').length

/** Gives a function that calls `make` the first time, so that tests can share a run and a filtered one never starts. */
export function shared(make) {
  let made
  return () => (made ??= make())
}

async function setUp({ steps = 1, fault, title, tls, url = (provider) => provider.url }) {
  const healthy = task(steps)
  const provider = await startProvider((call) => faulty(call) ?? healthy(call), { tls, ...(title && { title: [title] }) })
  const faulty = fault?.(provider, healthy) ?? (() => undefined)
  return { provider, url: url(provider) }
}

const allAtOnce = ({ open }, { prompts, limitMs }) =>
  Promise.all(
    prompts.map(async (turns, index) => {
      const chat = await open({ provider: `route-${index}`, model: 'test-model' })
      let end
      for (const prompt of turns) if ((end = await chat.sayWithin(limitMs, prompt)).kind !== 'completed') break
      return { id: chat.id, end: end.kind, error: end.error, delays: chat.events('llm/retry').map((retry) => retry.delayMs) }
    }),
  )

/**
 * Plays scenes side by side in one dsh with titles on, each on a provider of its own. A scene has a `name`, and may have:
 * - `steps`: the length of its task. `prompts`: what the user says, one for each turn.
 * - `fault(provider, healthy)`: makes a script for one play. Where that gives no reply, the `healthy` script answers.
 * - `title`: the reply to title requests. `tls`: the provider's certificate. `url(provider)`: the address that dsh is given.
 * - `settings`: for its route. `env`: for dsh, and so for every scene in the play.
 *
 * The options are `Dsh`'s, `settings` for every route, and `limitMs` for each turn. Gives a map from each scene to its outcome.
 */
export async function playScenes(scenes, { plugin = true, medic = {}, settings, limitMs = 90_000, ...options } = {}) {
  const stages = await Promise.all(scenes.map(setUp))
  const routeOf = (stage, index) => [`route-${index}`, route(stage, { ...settings, ...scenes[index].settings })]
  const routes = Object.fromEntries(stages.map(routeOf))
  const env = Object.assign({}, ...scenes.map((scene) => scene.env))
  const prompts = scenes.map((scene) => scene.prompts ?? ['hello'])
  const dsh = new Dsh({ plugin, routes, env, titles: true, ...(plugin && { medic }), ...options })
  const run = await dsh.inside(allAtOnce, { prompts, limitMs }, { limitMs: limitMs * prompts.flat().length + 60_000 })
  return new Map(
    run.result.map((turn, index) => {
      const { provider } = stages[index]
      const blocks = run.blocks.filter((block) => turn.id.includes(block.session) && !/\btitle\b/.test(block.next))
      const reached = Math.max(0, ...provider.steps.map(stepOf))
      return [scenes[index], { ...turn, provider, blocks, reached, compactions: compactionsOf(provider) }]
    }),
  )
}

/** What to print when an assertion about an outcome fails. */
export const storyOf = ({ end, error, blocks }) =>
  [`ended as ${end} ${error?.code ?? ''}`, ...blocks.slice(-3).map((block) => `[${block.cause}] ${block.next}`)].join('\n')

export function assertOutcome(outcome, expected) {
  const actual = Object.fromEntries(Object.keys(expected).map((key) => [key, outcome[key]]))
  assert.deepEqual(actual, expected, `${JSON.stringify(actual)} is not ${JSON.stringify(expected)}: ${storyOf(outcome)}`)
}
