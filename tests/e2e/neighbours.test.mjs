// Living with a later dsh, and with another plugin that recovers turns.
import assert from 'node:assert/strict'
import fs from 'node:fs'
import path from 'node:path'
import { describe, test } from 'node:test'
import { Dsh, route } from '../support/dsh.mjs'
import { MID, fallbacksPlugin } from '../support/hosts.mjs'
import { startProvider } from '../support/provider.mjs'
import { ANSWER, refuse } from '../support/replies.mjs'
import { VERSIONS } from '../support/scenes.mjs'
import { shared } from '../support/tasks.mjs'

const NEW_CODE = 'INVALID_TOOL_ARGUMENTS'
const LATER_DSH = { NODE_OPTIONS: `--import=${new URL('../support/later-dsh.mjs', import.meta.url)}` }

/** No adapter here gives the new code, so the first two replies are made to end with it. */
const failTwice = async ({ ctx, open }, code) => {
  let left = 2
  ctx.on('llm/stream', async function* (options, next) {
    const fails = !options.purpose && left-- > 0
    const failure = { code, message: 'the arguments of a tool call are not valid JSON' }
    for await (const chunk of next()) {
      yield fails && chunk.type === 'finish' ? { type: 'finish', reason: { kind: 'error', failure } } : chunk
    }
  })
  const end = await (await open()).sayWithin(40_000, 'hello')
  return { end: end.kind, isDefault: ctx.get('llm').providerRetryPolicy('local').retryableCodes.includes(code) }
}

async function onLaterDsh(version, plugin) {
  const provider = await startProvider()
  const routes = { local: route(provider), own: route(provider, { retryPolicy: { mode: 'normal', maxRetries: 2 } }) }
  const run = await new Dsh({ version, plugin, routes, titles: true, env: LATER_DSH }).inside(failTwice, NEW_CODE)
  assert.ok(run.result.isDefault, "the code didn't reach dsh's default policy")
  return { ...run, outcome: { end: run.result.end, sent: provider.steps.length } }
}

/** Plays a turn whose route always gives `reply`, and gives the time that dsh-llm-fallbacks took to move it. */
async function timeToFallBack(plugin, reply) {
  const [main, spare] = [await startProvider([reply]), await startProvider()]
  const dsh = new Dsh({
    version: MID,
    plugin,
    routes: { local: route(main), spare: route(spare) },
    rows: [{ insert: [{ id: 'llm-fallbacks', name: 'dsh-llm-fallbacks', config: {} }] }],
    settings: { fallbacks: { enabled: true, rootChain: ['spare/test-model', 'deepseek-official/deepseek-flash'] } },
  })
  // It imports dsh's own packages, which resolve only from inside the profile.
  fs.cpSync(fallbacksPlugin(), path.join(dsh.profileDir, 'node_modules', 'dsh-llm-fallbacks'), { recursive: true })
  const run = await dsh.turn('hello', { limitMs: 70_000 })
  const story = `${plugin ? 'with dsh-medic' : 'alone'}, ${main.steps.length} requests and no fallback:\n${run.stderr.slice(-600)}`
  assert.deepEqual([run.code, run.stdout.trim(), spare.steps.length], [0, ANSWER, 1], story)
  return spare.steps[0].at - main.steps[0].at
}

describe('neighbours', { concurrency: true }, () => {
  describe(`dsh-llm-fallbacks on dsh ${MID}`, { concurrency: true }, () => {
    for (const [what, reply] of [
      ['a lasting rate limit', refuse(429, 'Too many requests')],
      ['a rate limit with a long stated wait', refuse(429, 'Too many requests', {}, { 'retry-after': '600' })],
      ['a bad key', refuse(401, 'Incorrect API key provided')],
    ]) {
      test(`falls back from ${what} about as soon as with dsh alone`, async () => {
        const [aloneMs, ms] = await Promise.all([timeToFallBack(false, reply), timeToFallBack(true, reply)])
        assert.ok(ms <= 1.5 * aloneMs + 10_000, `${Math.round(ms)} ms, against ${Math.round(aloneMs)} ms alone`)
      })
    }
  })

  for (const version of VERSIONS) {
    describe(`dsh ${version} with ${NEW_CODE} in its default policy`, () => {
      const withMedic = shared(() => onLaterDsh(version, true))

      test('dsh alone retries the code', async () => {
        assert.deepEqual((await onLaterDsh(version, false)).outcome, { end: 'completed', sent: 3 })
      })

      test("the default isn't taken for the user's own policy", async () => {
        const { stderr } = await withMedic()
        const sourceOf = (id) => new RegExp(`^medic: route=${id} .* source=(\\w+)`, 'm').exec(stderr)?.[1]
        assert.deepEqual(['local', 'deepseek-official', 'own'].map(sourceOf), ['medic', 'medic', 'user'])
      })

      test('the code is still retried', async () => {
        assert.deepEqual((await withMedic()).outcome, { end: 'completed', sent: 3 })
      })
    })
  }
})
