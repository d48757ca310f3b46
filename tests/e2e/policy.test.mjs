// Which policy a route runs under, and how settings are read.
import assert from 'node:assert/strict'
import { describe, test } from 'node:test'
import { route } from '../support/dsh.mjs'
import { ok, refuse } from '../support/replies.mjs'
import { QUICK, VERSIONS, assertLost, assertSaved, play, scene } from '../support/scenes.mjs'

const busy = refuse(503, 'Overloaded')
const times = (count, item) => Array(count).fill(item)
const retryPolicy = {
  mode: 'normal',
  maxRetries: 2,
  retryableCodes: ['SERVER'],
  backoff: { initialDelayMs: 10, maxDelayMs: 40 },
}
const policyLines = (run, id) => run.stderr.match(new RegExp(`(?<=^medic: route=${id} ).*`, 'gm'))

for (const version of VERSIONS) {
  describe(`dsh ${version}`, () => {
    test('a healthy turn prints one policy line for each route, and nothing else', async () => {
      const run = await play([ok()], { version, medic: {} })
      assertSaved(run, [])
      for (const id of ['local', 'deepseek-official']) {
        assert.deepEqual(policyLines(run, id), ['mode=normal retries=50 backoff=1000ms->60000ms codes=8 source=medic'])
      }
      assert.equal(run.stderr.replace(/^medic: route=.*\n/gm, ''), '')
    })

    test("fill keeps the user's count and codes", async () => {
      const run = await play([busy], { version, settings: { retryPolicy } })
      assertLost(run, times(3, 'overloaded'))
      assert.equal(run.provider.steps.length, 3)
      assertLost(await play([refuse(429, 'Too many requests'), ok()], { version, settings: { retryPolicy } }), [
        'rate-limit',
      ])
    })

    for (const [strategy, line] of [
      ['boost', 'mode=normal retries=50 backoff=10ms->100ms codes=8 source=boosted'],
      ['force', 'mode=normal retries=50 backoff=20ms->100ms codes=8 source=medic'],
    ]) {
      test(`${strategy} outlasts the user's policy`, async () => {
        const run = await play([...times(7, busy), ok()], {
          version,
          api: 'deepseek',
          settings: { retryPolicy },
          medic: { ...QUICK, strategy },
        })
        assertSaved(run, times(7, 'overloaded'))
        assert.deepEqual(policyLines(run, 'deepseek-official'), [line])
      })
    }

    test('always mode retries even what is hopeless', async () => {
      const steps = [refuse(401, 'Invalid API key'), refuse(400, 'maximum context length is 10 tokens'), ok()]
      const run = await play(steps, { version, medic: { ...QUICK, mode: 'always', maxRetries: 0 } })
      assert.deepEqual([run.code, run.provider.steps.length], [0, 3], run.stderr)
    })

    test('a route added later gets the policy', async () => {
      const { dsh, provider } = await scene([...times(7, busy), ok()], { version })
      const run = await dsh.inside(async ({ ctx, open }, value) => {
        await ctx.get('settings').mutate('llm-pi-ai', [{ op: 'set', path: ['providers', 'later'], value }])
        return (await open({ provider: 'later', model: 'test-model' })).say('hello')
      }, route(provider))
      assert.deepEqual(
        [run.result.kind, policyLines(run, 'later').length, policyLines(run, 'local').length],
        ['completed', 1, 1],
      )
    })

    test('a 429 whose text holds "403" is no auth failure', async () => {
      const steps = [refuse(429, 'Rate limit reached: 403 requests per minute'), ok()]
      assert.match((await play(steps, { version, plugin: false })).stderr, /^dsh: AUTH/m)
      assertSaved(await play(steps, { version }), ['rate-limit'])
    })

    test("the user's rules outrank ours", async () => {
      const rules = [{ match: 'insufficient balance', provider: 'local', cause: 'rate-limit' }]
      assertSaved(await play([refuse(402, 'Insufficient Balance'), ok()], { version, medic: { ...QUICK, rules } }), [
        'rate-limit',
      ])
    })

    test('recover: false diagnoses, and leaves the code and the retries to dsh', async () => {
      const steps = [busy, refuse(429, 'Rate limit reached: 403 requests per minute'), ok()]
      const run = await play(steps, { version, medic: { recover: false } })
      assertLost(run, ['overloaded', 'rate-limit'])
      assert.match(run.stderr, /^dsh: AUTH/m)
    })

    test('a bad setting is named with its allowed values, and the rest still apply', async () => {
      const run = await play([busy, ok()], {
        version,
        medic: { ...QUICK, strategy: 'gentle', maxRetries: Infinity, mode: ' NORMAL' },
      })
      assertSaved(run, ['overloaded'])
      assert.match(run.stderr, /^medic: strategy must be one of fill, boost, force, not "gentle"/m)
      assert.match(run.stderr, /^medic: maxRetries must be a whole number/m)
      assert.match(policyLines(run, 'local')[0], /retries=50 backoff=20ms/)
    })

    test("wording follows dsh's language setting, then the system's", async () => {
      const { dsh, provider } = await scene([refuse(402, 'Insufficient Balance')], { version })
      const fixIn = async (LANG) => (await dsh.turn('hello', { env: { LANG } })).blocks[0].fix
      assert.match(await fixIn('zh_CN.UTF-8'), /充值/)
      assert.match(await fixIn('en_US.UTF-8'), /Top up/)
      dsh.configure({ routes: { local: route(provider) }, settings: { locale: { preference: 'zh' } } })
      assert.match(await fixIn('en_US.UTF-8'), /充值/)
    })
  })
}
