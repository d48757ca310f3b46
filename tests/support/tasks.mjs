// Tasks of many tool steps, and a way to play many of them at once in one dsh.
import assert from 'node:assert/strict'
import { Dsh, route } from './dsh.mjs'
import { startProvider } from './provider.mjs'
import { ANSWER, ok, useTools } from './replies.mjs'

/** The step of its task that a call asks for, from 1. It is read from the tool calls that the conversation holds. */
export const stepOf = (call) =>
  1 + Math.max(0, ...[...call.raw.matchAll(/task-step-(\d+)/g)].map(([, step]) => Number(step)))

/** The script of a healthy model that calls a tool in each step, and answers in step number `steps`. */
export const task = (steps) => (call) =>
  stepOf(call) < steps ? useTools(['glob', { pattern: `task-step-${stepOf(call)}` }]) : ok()

export const words = (count) => 'word '.repeat(count)

export const compactionsOf = (provider) => provider.calls.filter((call) => call.kind === 'compaction').length

/** Gives a function that calls `make` the first time, so that tests can share a run and a filtered one never starts. */
export function shared(make) {
  let made
  return () => (made ??= make())
}

/** The scene, with the dsh settings that cure it. */
export const setByHand = (scene) => ({ ...scene, settings: { ...scene.settings, ...scene.byHand } })

/** Starts a scene's provider. */
export async function setUp({ steps = 1, fault, gate, title, probe, tls, url = (provider) => provider.url }) {
  const healthy = task(steps)
  const options = { tls, gate: gate?.(), ...(title && { title: [title] }), ...(probe && { probe: [probe] }) }
  const provider = await startProvider((call) => faulty(call) ?? healthy(call), options)
  const faulty = fault?.(provider, healthy) ?? (() => undefined)
  return { provider, url: url(provider) }
}

async function allAtOnce({ open, sleep }, { parts, limitMs, staggerMs, askWhy }) {
  for (const { preload } of parts) if (preload) await import(preload)
  return Promise.all(
    parts.map(async ({ selection, prompts }, index) => {
      await sleep(index * staggerMs)
      const chat = await open(selection)
      const startedAt = performance.now()
      let end
      // A log that dsh can't write ends one scene, and not the play.
      const unwritable = ({ message }) => ({ kind: 'unwritable-log', error: { message } })
      for (const prompt of prompts) {
        if ((end = await chat.sayWithin(limitMs, prompt).catch(unwritable)).kind !== 'completed') break
      }
      const reply = chat.events('assistant/message').at(-1)?.message.content ?? []
      return {
        id: chat.id,
        end: end.kind,
        error: end.error,
        ms: performance.now() - startedAt,
        delays: chat.events('llm/retry').map((retry) => retry.delayMs),
        answer: reply.map((block) => (block.type === 'text' ? block.text : '')).join(''),
        toolCalls: chat.events('tool/call').map(({ name, callId }) => ({ name, callId })),
        why: askWhy ? (await chat.command('/why')).text : undefined,
      }
    }),
  )
}

/**
 * Plays scenes side by side in one dsh with titles on, each on a provider of its own. A scene has a `name`, and may have:
 * - `steps`: the length of its task. `prompts`: what the user says, one for each turn.
 * - `fault(provider, healthy)`: makes a script for one play. Where that gives no reply, the `healthy` script answers.
 * - `gate()`: the same, for a script that comes first and also sees title and compaction requests.
 * - `title`, `probe`: the replies to title requests and to GETs.
 * - `tls`: the provider's certificate. `url(provider)`: the address that dsh is given.
 * - `settings`: for its route. `official`: that route is deepseek-official, which one scene in a play can have.
 * - `env`, `preload`: variables and a module for dsh, and so for every scene in the play.
 *
 * The options are `Dsh`'s, `settings` for every route, `limitMs` for each turn, `staggerMs` between the scenes' starts, and
 * `askWhy` to run /why after each. Gives a map from each scene to its outcome.
 */
export async function playScenes(scenes, given = {}) {
  const { plugin = true, medic = {}, settings, limitMs = 90_000, staggerMs = 0, askWhy, ...options } = given
  const stages = await Promise.all(scenes.map(setUp))
  const routing = { routes: {} }
  const parts = scenes.map(({ official, prompts = ['hello'], preload, settings: own }, index) => {
    assert.ok(!(official && routing.deepseek), 'two scenes ask for deepseek-official')
    if (official) routing.deepseek = { url: stages[index].url, ...settings, ...own }
    else routing.routes[`route-${index}`] = route(stages[index], { ...settings, ...own })
    const [provider, model] = official ? ['deepseek-official', 'deepseek-v4-pro'] : [`route-${index}`, 'test-model']
    return { selection: { provider, model }, prompts, preload }
  })
  const env = Object.assign({}, ...scenes.map((scene) => scene.env))
  const dsh = new Dsh({ plugin, ...routing, env, titles: true, ...(plugin && { medic }), ...options })
  const longestMs = limitMs * Math.max(...parts.map((part) => part.prompts.length)) + staggerMs * parts.length
  const run = await dsh.inside(allAtOnce, { parts, limitMs, staggerMs, askWhy }, { limitMs: longestMs + 120_000 })
  return new Map(
    run.result.map((turn, index) => {
      const { provider } = stages[index]
      const blocks = run.blocks.filter((block) => turn.id.includes(block.session) && !/\btitle\b/.test(block.next))
      const reached = Math.max(0, ...provider.steps.map(stepOf))
      return [scenes[index], { ...turn, provider, blocks, reached, compactions: compactionsOf(provider) }]
    }),
  )
}

/** Whether a scene's task ended with the whole of its answer. */
export const isFinished = (scene, { end, answer }) => end === 'completed' && answer === (scene.answer ?? ANSWER)

export const assertFinished = (scene, outcome) =>
  assertOutcome(outcome, { end: 'completed', answer: scene.answer ?? ANSWER })

/** The requests for one step of a task. */
export const sentFor = ({ provider }, step) => provider.steps.filter((call) => stepOf(call) === step)

/** What to print when an assertion about an outcome fails. */
export const storyOf = ({ end, error, blocks }) =>
  [`ended as ${end} ${error?.code ?? ''}`, ...blocks.slice(-3).map((block) => `[${block.cause}] ${block.next}`)].join(
    '\n',
  )

export function assertOutcome(outcome, expected) {
  const actual = Object.fromEntries(Object.keys(expected).map((key) => [key, outcome[key]]))
  assert.deepEqual(
    actual,
    expected,
    `${JSON.stringify(actual)} is not ${JSON.stringify(expected)}: ${storyOf(outcome)}`,
  )
}
