// Unattended tasks and long turns on real dsh, with faults that last seconds in place of hours.
import assert from 'node:assert/strict'
import { describe, test } from 'node:test'
import { Dsh, route } from '../support/dsh.mjs'
import { startProvider } from '../support/provider.mjs'
import { after, ok, refuse } from '../support/replies.mjs'
import { VERSIONS, assertLost, assertSaved, causesOf, play } from '../support/scenes.mjs'
import { stepOf, task } from '../support/tasks.mjs'

const QUICK = { initialDelayMs: 10, maxDelayMs: '50ms', maxRetries: 3 }
const noBalance = refuse(402, 'Insufficient Balance')
const times = (count, reply) => Array(count).fill(reply)

describe('overnight', { concurrency: true }, () => {
  for (const version of VERSIONS) {
    describe(`dsh ${version}`, { concurrency: 3 }, () => {
      test('an unattended task outlasts an outage, an empty account and a bad key, and its log still loads', async () => {
        const faults = [
          ...times(8, refuse(503, 'The server is overloaded')),
          ...times(8, noBalance),
          ...times(8, refuse(401, 'Incorrect API key provided')),
        ]
        const provider = await startProvider([...faults, ok()])
        const dsh = new Dsh({
          version,
          titles: true,
          routes: { local: route(provider) },
          medic: { ...QUICK, unattended: true },
        })
        const first = await dsh.inside(async ({ open }) => {
          const chat = await open()
          return { id: chat.id, end: (await chat.say('hello')).kind }
        })
        assert.deepEqual([first.result.end, provider.steps.length], ['completed', 25], first.stderr)
        assert.doesNotMatch(first.stderr, /retry \d+ of/)
        const second = await dsh.inside(
          async ({ resume }, id) => (await (await resume(id)).say('again')).kind,
          first.result.id,
        )
        assert.equal(second.result, 'completed')
      })

      test('without the switch the task stops, and the fix names the switch', async () => {
        const run = await play([noBalance], { version, medic: QUICK })
        assertLost(run, ['balance-exhausted'])
        assert.match(run.blocks[0].fix, /set unattended: true/)
      })

      test('a request that is itself at fault stops with the switch on, and nobody is told to wait', async () => {
        const run = await play([refuse(400, 'Content Exists Risk')], { version, medic: { ...QUICK, unattended: true } })
        assertLost(run, ['content-filter'])
        assert.doesNotMatch(run.stderr, /unattended/)
      })

      test('the switch can be given for one model', async () => {
        const medic = (model) => ({ ...QUICK, providers: { local: { models: { [model]: { unattended: true } } } } })
        assertSaved(await play([noBalance, ok()], { version, medic: medic('test-model') }), ['balance-exhausted'])
        assertLost(await play([noBalance, ok()], { version, medic: medic('other') }), ['balance-exhausted'])
      })

      test("a reset time is given in the user's zone", async () => {
        const run = await play([refuse(429, 'Usage limit reached', {}, { 'retry-after': '10800' })], {
          version,
          medic: QUICK,
          env: { TZ: 'Asia/Shanghai' },
        })
        const [, shown] = /\((\S+ \S+ \+08:00)\)/.exec(run.blocks.at(-1).next)
        assert.ok(Math.abs(Date.parse(shown) - Date.now() - 3 * 3_600_000) < 180_000, shown)
      })

      test("a long turn goes back to the user's own route after a minute", async () => {
        const steps = task(6)
        const main = await startProvider((call) => (call.index === 0 ? noBalance : steps(call)))
        const spare = await startProvider((call) => after(21_000, steps(call)))
        const medic = { fallback: [{ provider: 'spare', model: 'test-model' }] }
        const dsh = new Dsh({ version, titles: true, routes: { local: route(main), spare: route(spare) }, medic })
        const run = await dsh.inside(
          async ({ open }) => (await (await open()).sayWithin(110_000, 'hello')).kind,
          undefined,
          { limitMs: 180_000 },
        )
        assert.deepEqual(
          [run.result, spare.steps.map(stepOf), main.steps.map(stepOf)],
          ['completed', [1, 2, 3], [1, 4, 5, 6]],
        )
        assert.deepEqual(causesOf(run), ['balance-exhausted'])
        assert.doesNotMatch(run.blocks[0].fix, /set fallback/)
      })
    })
  }
})
