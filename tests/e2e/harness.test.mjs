// Failures inside dsh, and those that it hides.
import assert from 'node:assert/strict'
import net from 'node:net'
import path from 'node:path'
import { describe, test } from 'node:test'
import { pathToFileURL } from 'node:url'
import { npmPackage } from '../support/hosts.mjs'
import { listening } from '../support/network.mjs'
import { cut, httpError, ok, refuse, useTools } from '../support/replies.mjs'
import { VERSIONS, assertLost, assertSaved, causesOf, play, scene } from '../support/scenes.mjs'

const gate = (limits) => ({
  insert: [
    {
      id: 'llm-gate',
      name: pathToFileURL(path.join(npmPackage('dsh-llm-gate', '0.1.0'), 'src/index.js')).href,
      config: { providers: { local: limits } },
    },
  ],
})

const twoAtOnce = async ({ open }) => Promise.all([await open(), await open()].map((chat) => chat.say('hello')))

const compactByHand = async ({ open }) => {
  const chat = await open()
  await chat.say('word '.repeat(3000))
  await chat.say('again')
  return chat.command('/compact')
}

for (const version of VERSIONS) {
  describe(`dsh ${version}`, () => {
    test('a missing key names its variable', async () => {
      const run = await play([ok()], { version, settings: { apiKeyEnv: 'UNSET_KEY' } })
      assertLost(run, ['route-config'])
      assert.match(run.blocks[0].fix, /UNSET_KEY/)
    })

    for (const [what, selection, fix] of [
      ['model', { provider: 'local', model: 'typo' }, /Add "typo" to models/],
      ['provider', { provider: 'typo', model: 'test-model' }, /provider's id/],
    ]) {
      test(`an unknown ${what} is explained though no request is made`, async () => {
        const { dsh } = await scene([ok()], { version })
        const run = await dsh.inside(async ({ open }, selection) => (await open(selection)).say('hello'), selection)
        assert.deepEqual([run.result.kind, causesOf(run)], ['error', ['route-config']])
        assert.match(run.blocks[0].fix, fix)
      })
    }

    test('with no continuations, the output cap is named with its value and not retried', async () => {
      const run = await play([ok('Half a', { reason: 'length' })], { version, medic: { maxContinues: 0 } })
      assert.deepEqual([causesOf(run), run.provider.steps.length], [['output-cap'], 1])
      assert.match(run.blocks[0].fix, /maxTokens to 8192 \(now 4096\)/)
    })

    test('a reply stopped by moderation is not retried', async () => {
      assertLost(await play([ok('Half a', { reason: 'content_filter' })], { version }), ['content-filter'])
    })

    for (const [limits, setting] of [
      [{ maxQueued: 0 }, /maxQueued/],
      [{ queueTimeoutMs: 50 }, /queueTimeoutMs/],
    ]) {
      test(`dsh-llm-gate's ${Object.keys(limits)} is named, and both turns finish`, async () => {
        const { dsh } = await scene([ok('Slow', { overMs: 600 })], {
          version,
          rows: [gate({ maxConcurrent: 1, ...limits })],
        })
        const run = await dsh.inside(twoAtOnce)
        assert.deepEqual(
          [run.result, new Set(causesOf(run))],
          [[{ kind: 'completed' }, { kind: 'completed' }], new Set(['gate-queue'])],
        )
        assert.match(run.blocks[0].fix, setting)
      })
    }

    for (const [what, reply, verdict] of [
      ['a summary cut at its cap', ok('Summ', { reason: 'length' }), /cut off at its token cap/],
      ['a summary with no text', ok(' '), /no summary text/],
      ['a hopeless request', refuse(400, 'Content Exists Risk'), /because its request did \[content-filter\]/],
    ]) {
      test(`compaction: ${what} is reported once`, async () => {
        const { dsh } = await scene([ok()], { version, scripts: { compaction: [reply] } })
        const run = await dsh.inside(compactByHand)
        assert.deepEqual(causesOf(run), ['compaction-failed'], run.stderr)
        assert.match(run.blocks[0].verdict, verdict)
      })
    }

    test('compaction: a passing fault is retried, and the summary holds nothing of the failed attempts', async () => {
      const { dsh, provider } = await scene([ok()], {
        version,
        scripts: { compaction: [refuse(503, 'Overloaded'), cut(), ok('The summary.')] },
      })
      const run = await dsh.inside(async ({ open }) => {
        const chat = await open()
        await chat.say('word '.repeat(3000))
        await chat.say('again')
        return [(await chat.command('/compact')).kind, (await chat.say('go on')).kind]
      })
      assert.deepEqual(
        [run.result, causesOf(run)],
        [
          ['success', 'completed'],
          ['overloaded', 'server-closed'],
        ],
      )
      assert.match(provider.steps.at(-1).raw, /The summary\./)
      assert.doesNotMatch(provider.steps.at(-1).raw, /Partial /)
    })

    test("an overflow that dsh doesn't recognise reaches its compaction, with both token counts", async () => {
      const overflow = httpError(500, {
        error: { message: '输入过长：请求的 9000 个 token 超过了上下文长度', n_prompt_tokens: 9000, n_ctx: 8192 },
      })
      const scenario = async ({ open }) => {
        const chat = await open()
        await chat.say('word '.repeat(3000))
        return (await chat.say('again')).kind
      }
      const compactions = async (plugin) => {
        const scripts = { compaction: [refuse(503, 'Overloaded'), ok('A summary.')] }
        const { dsh, provider } = await scene([ok(), overflow, ok()], { version, plugin, scripts })
        return {
          run: await dsh.inside(scenario),
          count: provider.calls.filter((call) => call.kind === 'compaction').length,
        }
      }
      assert.equal((await compactions(false)).count, 0)
      const { run, count } = await compactions(true)
      assert.deepEqual([run.result, count, causesOf(run)], ['completed', 2, ['context-overflow', 'overloaded']])
      assert.match(run.blocks[0].verdict, /9000 tokens.*8192/)
      assert.match(run.blocks[0].fix, /8192 tokens is too small.*--ctx-size/)
    })

    test('a tool timeout names the tool and its setting', async () => {
      const mute = await listening(net.createServer((socket) => socket.unref().on('error', () => {})))
      const run = await play([useTools(['web_search', { query: 'x', queries: ['x'] }]), ok()], {
        version,
        env: { DEEPSEEK_SEARCH_BASE_URL: `http://127.0.0.1:${mute}` },
        rows: [{ id: 'tool-web', config: { fetch: false, searchTimeoutMs: 300 } }],
      })
      assertSaved(run, ['tool-timeout'])
      assert.match(run.blocks[0].verdict, /"web_search"/)
      assert.match(run.blocks[0].fix, /searchTimeoutMs/)
    })

    test("a shell command's own timeout is reported too", { skip: process.platform === 'win32' }, async () => {
      const run = await play([useTools(['bash', { command: 'sleep 30', description: 'Wait', timeoutMs: 300 }]), ok()], {
        version,
        env: { DSH_PERMISSION_MODE: 'danger-full-access' },
        // Otherwise dsh 0.2 moves a slow command to the background, which is no failure.
        rows: [{ id: 'tool-bash', config: { enableRunInBackground: false } }],
      })
      assertSaved(run, ['tool-timeout'])
      assert.match(run.blocks[0].verdict, /"bash"/)
    })

    test("a title's failure is its own, and doesn't disturb the turn", async () => {
      const run = await play([ok(undefined, { overMs: 800 })], {
        version,
        titles: true,
        scripts: { title: [refuse(400, 'Unknown parameter: x')] },
      })
      assertSaved(run, ['invalid-request'])
      assert.match(run.blocks[0].next, /title/)
    })
  })
}
