// A real llama-server, which must be on PATH.
import assert from 'node:assert/strict'
import path from 'node:path'
import { describe, test } from 'node:test'
import { setTimeout as sleep } from 'node:timers/promises'
import { Dsh, route, scratchDir } from '../support/dsh.mjs'
import { run as runCommand } from '../support/hosts.mjs'
import { freePort } from '../support/network.mjs'
import { serve, unless } from '../support/programs.mjs'
import { model } from '../support/refused-requests.mjs'
import { ANSWER } from '../support/replies.mjs'
import { VERSIONS, assertLost, assertSaved, causesOf } from '../support/scenes.mjs'
import { writeTinyModel } from './tiny-model.mjs'

const SLOW_PROMPT_BYTES = 20_000
const NO_RETRIES = { retryPolicy: { mode: 'normal', maxRetries: 0 } }

const dir = scratchDir()
const terse = writeTinyModel(path.join(dir, 'terse.gguf'))
const endless = writeTinyModel(path.join(dir, 'endless.gguf'), { endless: true })
const closing = writeTinyModel(path.join(dir, 'closing.gguf'), { endless: true, closes: true })

async function setUp(t, version, { settings, medic } = {}) {
  const port = await freePort()
  const url = `http://127.0.0.1:${port}`
  const poll = async (endpoint, isReady) => {
    while (!(await isReady(await fetch(url + endpoint)))) await sleep(20)
  }
  const start = async (file, { context = 65_536, loaded = true } = {}) => {
    const flags = [
      '--host',
      '127.0.0.1',
      '--port',
      port,
      '--model',
      file,
      '--ctx-size',
      context,
      '--parallel',
      1,
      '--threads',
      1,
      '--jinja',
      '--slots',
      '--offline',
    ]
    const server = await serve('llama-server', flags.map(String), port)
    t.after(server.kill)
    if (loaded) await poll('/health', (response) => response.ok)
    return server
  }
  const busy = () => poll('/slots', async (response) => (await response.json())[0].is_processing)
  const models = [{ id: 'test-model', contextWindow: 200_000, maxTokens: 60_000 }]
  return {
    url,
    start,
    busy,
    dsh: new Dsh({ version, medic, routes: { local: route({ url }, { models, ...settings?.(url) }) } }),
  }
}

for (const version of VERSIONS) {
  describe(`llama-server under dsh ${version}`, { skip: unless('llama-server') }, () => {
    test('a context overflow is named with both token counts', async (t) => {
      const { start, dsh } = await setUp(t, version)
      await start(terse, { context: 2048 })
      const run = await dsh.turn('x'.repeat(5000))
      assert.equal(causesOf(run)[0], 'context-overflow', run.stderr)
      assert.match(run.blocks[0].verdict, /It has \d{4,5} tokens, and the limit is 2048/)
      assert.match(run.blocks[0].fix, /2048 tokens is too small.*--ctx-size/)
    })

    test('a server killed in mid-reply and restarted saves the turn', async (t) => {
      const { start, busy, dsh } = await setUp(t, version)
      const first = await start(endless)
      const running = dsh.start(['hello'])
      await busy()
      await sleep(300)
      await first.kill()
      await running.until(/\[server-unreachable\]/)
      await start(terse)
      const run = await running.done
      assertSaved(run, [
        'server-closed',
        'server-unreachable',
        ...causesOf(run).filter((cause) => cause === 'model-loading'),
      ])
    })

    test('a model that is still loading is waited for with one request', async (t) => {
      const { start, dsh } = await setUp(t, version)
      // Opening a pipe blocks, which holds the real server in its loading state.
      const pipe = path.join(scratchDir(), 'model.gguf')
      runCommand('mkfifo', [pipe])
      const loading = await start(pipe, { loaded: false })
      const running = dsh.start(['hello'])
      await running.until(/\[model-loading\]/)
      await sleep(4000)
      await loading.kill()
      await start(terse)
      assertSaved(await running.done, ['model-loading'])
    })

    test('with repair off, a busy slot is named as the likely reason for silence', async (t) => {
      const medic = { maxRetries: 0, repair: false }
      const { url, start, busy, dsh } = await setUp(t, version, {
        settings: () => ({ streamIdleTimeoutMs: 1500 }),
        medic,
      })
      await start(endless)
      fetch(`${url}/completion`, { method: 'POST', body: JSON.stringify({ prompt: 'x', n_predict: 60_000 }) }).catch(
        () => {},
      )
      await busy()
      const run = await dsh.turn()
      assertLost(run, ['idle-watchdog'])
      assert.match(run.blocks[0].fix, /--parallel/)
    })

    test('a prompt that takes several times the idle timer is waited for', async (t) => {
      const { url, start } = await setUp(t, version)
      await start(terse)
      // The timer is fitted to this machine, by a prompt of the same length that shares no cache with ours.
      const body = JSON.stringify({ prompt: 'y'.repeat(SLOW_PROMPT_BYTES), n_predict: 1 })
      const { timings } = await (await fetch(`${url}/completion`, { method: 'POST', body })).json()
      const routes = { local: route({ url }, { streamIdleTimeoutMs: Math.ceil(timings.prompt_ms / 3), ...NO_RETRIES }) }
      const alone = await new Dsh({ version, plugin: false, routes }).turn('z'.repeat(SLOW_PROMPT_BYTES))
      assert.match(alone.stderr, /idle timeout/)
      const run = await new Dsh({ version, routes }).turn('x'.repeat(SLOW_PROMPT_BYTES))
      assert.deepEqual([run.code, run.stdout.trim()], [0, ANSWER], run.stderr)
    })

    test('a reply that meets the output cap is continued, and printed whole', async (t) => {
      const { start, dsh } = await setUp(t, version, { settings: () => model({ maxTokens: 300 }) })
      await start(closing)
      const run = await dsh.turn()
      assert.deepEqual(
        [run.code, causesOf(run), run.stdout.trim()],
        [0, ['output-cap'], `${ANSWER.repeat(300)} The end.`],
        run.stderr,
      )
    })

    test('a window so small that dsh asks for one token still gives an answer', async (t) => {
      const { start, dsh } = await setUp(t, version, { settings: () => model({ contextWindow: 8192 }) })
      await start(terse, { context: 8192 })
      const run = await dsh.turn()
      assert.deepEqual([run.code, run.stdout.trim().endsWith(ANSWER)], [0, true], run.stderr)
    })

    test('a wrong path stops the turn at once', async (t) => {
      const { start, dsh } = await setUp(t, version, { settings: (url) => ({ baseURL: `${url}/openai/v2` }) })
      await start(terse)
      assertLost(await dsh.turn(), ['wrong-endpoint'])
    })
  })
}
