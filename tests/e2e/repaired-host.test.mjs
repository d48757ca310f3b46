// Repairs and continuations, as headless dsh, its logs and other plugins see them.
import assert from 'node:assert/strict'
import { describe, test } from 'node:test'
import { Dsh, route } from '../support/dsh.mjs'
import { NEW, OLD } from '../support/hosts.mjs'
import { PROXIED_HOST, resolverEnv, startProxy } from '../support/network.mjs'
import { startProvider } from '../support/provider.mjs'
import { STACKED } from '../support/refused-requests.mjs'
import { textsOf } from '../support/requests.mjs'
import { setUp, shared } from '../support/tasks.mjs'
import { BROKEN_CALLS, CUT_CALLS, LONG_ANSWER } from '../support/unfinished-replies.mjs'

const ALL_FAULTS = {
  steps: 3,
  gate: STACKED.gate,
  fault(...args) {
    const scripts = [BROKEN_CALLS[0], CUT_CALLS[0], LONG_ANSWER].map((scene) => scene.fault(...args))
    return (call) => scripts.reduce((reply, script) => reply ?? script(call), undefined)
  },
}

const dshFor = (stage, options) =>
  new Dsh({ titles: true, routes: { local: route(stage, STACKED.settings) }, ...options })

const assertWholeAnswer = (run) => assert.deepEqual([run.code, run.stdout.trim()], [0, LONG_ANSWER.answer], run.stderr)

/** Plays a turn with the globals as dsh has them, and one beside another wrapper of fetch. */
async function besideAWrapper({ open, setPluginLoaded }) {
  const timers = await import('node:timers')
  const idle = globalThis.fetch
  const chat = await open()
  const end = await chat.say('hello')
  const afterTurn = [globalThis.fetch === idle, globalThis.setTimeout === timers.setTimeout]
  const wrapper = (url, init) => {
    const headers = new Headers(init?.headers)
    headers.set('x-wrapped', 'yes')
    return idle(url, { ...init, headers })
  }
  globalThis.fetch = wrapper
  const wrappedEnd = await (await open()).say('beside a wrapper')
  const stays = [globalThis.fetch === wrapper]
  await setPluginLoaded(false)
  stays.push(globalThis.fetch === wrapper)
  await setPluginLoaded(true)
  return { id: chat.id, ends: [end.kind, wrappedEnd.kind], afterTurn, stays }
}

describe('the host', { concurrency: 2 }, () => {
  for (const [version, node] of [
    [OLD, 22],
    [NEW, 24],
  ]) {
    describe(`dsh ${version} on Node ${node}`, { concurrency: 1 }, () => {
      const played = shared(async () => {
        const { provider } = await setUp(ALL_FAULTS)
        const dsh = dshFor(provider, { version, node })
        return { dsh, provider, ...(await dsh.inside(besideAWrapper)) }
      })

      test('headless dsh prints the whole answer and exits 0', async () => {
        assertWholeAnswer(await dshFor(await setUp(ALL_FAULTS), { version, node }).turn())
      })

      test('fetch and setTimeout are the originals between calls', async () => {
        assert.deepEqual((await played()).result.afterTurn, [true, true])
      })

      test("another plugin's wrapper of fetch sees every request, and stays in place", async () => {
        const { provider, result, stderr } = await played()
        const calls = provider.steps.filter((call) => call.raw.includes('beside a wrapper'))
        assert.deepEqual([...new Set(calls.map((call) => call.headers['x-wrapped']))], ['yes'])
        assert.deepEqual(
          [result.ends, result.stays],
          [
            ['completed', 'completed'],
            [true, true],
          ],
          stderr,
        )
      })

      test('the log resumes without the plugin, with one joined reply and none of our notes', async () => {
        const { dsh, provider, result } = await played()
        const healthy = await startProvider()
        dsh.plugin('remove', 'dsh-medic')
        dsh.configure({ routes: { local: route(healthy, STACKED.settings) } })
        const run = await dsh.inside(async ({ resume }, id) => (await (await resume(id)).say('again')).kind, result.id)
        const [{ body }] = healthy.steps
        assert.deepEqual([run.result, run.stderr, textsOf(body, 'assistant')], ['completed', '', [LONG_ANSWER.answer]])
        assert.deepEqual(textsOf(body, 'user'), [...textsOf(provider.steps[0].body, 'user'), 'again'])
      })
    })
  }

  // dsh 0.1.0 has no proxy support.
  test(`behind a proxy, dsh ${NEW} on Node 22 prints the whole answer`, async () => {
    const { provider } = await setUp(ALL_FAULTS)
    const proxy = await startProxy(provider.port)
    const env = { HTTP_PROXY: proxy.url, ...resolverEnv(['ENOTFOUND']) }
    assertWholeAnswer(await dshFor({ url: `http://${PROXIED_HOST}` }, { node: 22, env }).turn())
    assert.ok(proxy.seen.length > 0)
  })
})
