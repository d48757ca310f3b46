// Nothing reaches the model, and nothing is left behind.
import assert from 'node:assert/strict'
import fs from 'node:fs'
import path from 'node:path'
import { describe, test } from 'node:test'
import { API_KEY, route } from '../support/dsh.mjs'
import { cut, garbled, ok, refuse } from '../support/replies.mjs'
import { VERSIONS, assertSaved, scene } from '../support/scenes.mjs'

for (const version of VERSIONS) {
  describe(`dsh ${version}`, () => {
    for (const api of ['openai-completions', 'deepseek']) {
      test(`${api}: the model receives the same requests with and without the plugin`, async () => {
        const requests = async (plugin) => {
          const { dsh, provider } = await scene([refuse(503, 'Overloaded'), cut(), ok()], { version, api, plugin })
          assert.equal((await dsh.turn()).code, 0)
          // dsh adds its own session log and plugin list to DeepSeek's requests, beside what the model reads.
          const forModel = (body) => Object.entries(body).filter(([field]) => !field.startsWith('dsh_'))
          const sent = provider.calls.map(({ path, headers, body }) => [path, Object.keys(headers), forModel(body)])
          return JSON.stringify(sent)
            .replaceAll(path.basename(dsh.cwd), 'CWD')
            .replaceAll(path.basename(dsh.home), 'HOME')
        }
        assert.equal(await requests(true), await requests(false))
      })
    }

    test('a session log written with the plugin loads without it', async () => {
      const { dsh, provider } = await scene([refuse(429, 'Slow down', {}, { 'retry-after-ms': '20' }), cut(), ok()], {
        version,
      })
      const { result: id } = await dsh.inside(async ({ open }) => {
        const chat = await open()
        await chat.say('hello')
        await chat.command('/why')
        return chat.id
      })
      dsh.plugin('remove', 'dsh-medic')
      dsh.configure({ routes: { local: route(provider) } })
      const run = await dsh.inside(async ({ resume }, id) => {
        const chat = await resume(id)
        return [
          chat.events('llm/retry').length,
          chat.events('llm/retry-started').length,
          (await chat.say('again')).kind,
        ]
      }, id)
      assert.deepEqual([run.result, run.stderr], [[2, 2, 'completed'], ''])
    })

    test('no key, prompt, reply or escape code is printed or stored', async () => {
      const [inUrl, inHeader] = ['u0123456789abcdefghijklmn', 'open-sesame']
      const echo = (response, dialect, call) =>
        refuse(
          500,
          `\x1b[2J\x1b]0;owned\x07 bad ${call.headers.authorization} ${call.headers['x-gate-pass']} at ${call.path}`,
        )(response)
      const { dsh, provider } = await scene([echo, garbled(), ok()], { version })
      const settings = { baseURL: `${provider.url}/${inUrl}/v1`, headers: { 'x-gate-pass': inHeader } }
      dsh.configure({ routes: { local: route(provider, settings) }, medic: { initialDelayMs: 10 } })
      const run = await dsh.inside(async ({ open }) => {
        const chat = await open()
        await chat.say('my private prompt')
        return [await chat.command('/why'), chat.events('llm/retry')[0]]
      })
      const state = path.join(dsh.home, 'medic')
      const stored = fs
        .readdirSync(state)
        .map((file) => fs.readFileSync(path.join(state, file), 'latin1'))
        .join()
      for (const [where, text] of Object.entries({
        printed: JSON.stringify(run.blocks),
        shown: JSON.stringify(run.result),
        stored,
      })) {
        assert.ok(text.includes('[redacted]'), where)
        // All three hold JSON, which writes an escape character with one backslash.
        assert.doesNotMatch(text, /(?<!\\)\\u001b/, where)
        for (const secret of [API_KEY, inUrl, inHeader, 'private prompt', 'Partial', 'oops']) {
          assert.ok(!text.includes(secret), `${secret} is ${where}`)
        }
      }
    })

    test('the main job also runs when no state folder exists yet and the home has an odd name', async () => {
      const { dsh } = await scene([cut(), ok()], { version })
      const home = path.join(dsh.cwd, '我的 home #1')
      fs.cpSync(dsh.home, home, { recursive: true, verbatimSymlinks: true })
      assertSaved(await dsh.turn('hello', { env: { DSH_HOME: home } }), ['server-closed'])
      assert.ok(fs.existsSync(path.join(home, 'medic/history.db')))
    })
  })
}
