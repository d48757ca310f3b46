// A fallback never leaves a turn worse off than waiting would.
import assert from 'node:assert/strict'
import { describe, test } from 'node:test'
import { Dsh, route } from '../support/dsh.mjs'
import { OLD } from '../support/hosts.mjs'
import { startProvider } from '../support/provider.mjs'
import { ok, refuse, thinkAndUse } from '../support/replies.mjs'
import { VERSIONS } from '../support/scenes.mjs'
import { compactionsOf, stepOf, words } from '../support/tasks.mjs'

const SPARE = { provider: 'spare', model: 'test-model' }
const [THOUGHT, SIGNATURE] = ['Look at the files first.', 'c2lnbmVkLXRob3VnaHQ=']
// Just long enough to make a turn fall back.
const STATED_WAIT_S = 62
// About 49,000 tokens with dsh's own prompt.
const LONG_PROMPT = words(34_000)

const noBalance = refuse(402, 'Insufficient Balance')
const tooLong = refuse(
  400,
  "This model's maximum context length is 32768 tokens. However, your messages resulted in 49152 tokens.",
  {
    code: 'context_length_exceeded',
  },
)

const dshWith = (version, main, spareRoute) =>
  new Dsh({ version, titles: true, routes: { local: route(main), spare: spareRoute }, medic: { fallback: [SPARE] } })

/** The reasoning that a request hands back, in whichever form its API has. */
function reasoningIn({ body }) {
  const { content, reasoning_content } = body.messages.findLast((message) => message.role === 'assistant')
  const block = Array.isArray(content) ? content.find(({ type }) => type === 'thinking') : undefined
  return { thought: reasoning_content ?? block?.thinking, signature: block?.signature }
}

describe('a fallback', { concurrency: true }, () => {
  for (const version of VERSIONS) {
    describe(`dsh ${version}`, { concurrency: 3 }, () => {
      for (const [how, contextWindow, mostTries] of [
        ["dsh's settings state", 32_768, 0],
        ['only a refusal shows', 200_000, 1],
      ]) {
        test(`whose window is too small, as ${how}, leaves the turn to wait for its own route`, async () => {
          const main = await startProvider((call) => {
            const leftMs = call.index === 0 ? 0 : main.steps[1].at + STATED_WAIT_S * 1000 - call.at
            return leftMs > 0
              ? refuse(429, 'Too many requests', {}, { 'retry-after': String(Math.ceil(leftMs / 1000)) })
              : ok()
          })
          const spare = await startProvider([tooLong], { compaction: [tooLong] })
          const dsh = dshWith(
            version,
            main,
            route(spare, { models: [{ id: 'test-model', contextWindow, maxTokens: 4096 }] }),
          )
          const twoTurns = async ({ open }, prompt) => {
            const chat = await open()
            return [(await chat.say(prompt)).kind, (await chat.sayWithin(110_000, 'go on')).kind]
          }
          const run = await dsh.inside(twoTurns, LONG_PROMPT, { limitMs: 180_000 })
          const compactions = compactionsOf(main) + compactionsOf(spare)
          assert.deepEqual({ ends: run.result, compactions }, { ends: ['completed', 'completed'], compactions: 0 })
          assert.ok(main.steps.at(-1).raw.includes(LONG_PROMPT.trim()), 'the first prompt is gone')
          assert.ok(spare.steps.length <= mostTries, `the fallback was asked ${spare.steps.length} times`)
        })
      }

      test('finishes a compaction', async () => {
        const main = await startProvider([ok()], { compaction: [noBalance] })
        const spare = await startProvider([ok()], { compaction: [ok('The spare summary.')] })
        const run = await dshWith(version, main, route(spare)).inside(async ({ open, within }, prompt) => {
          const chat = await open()
          await chat.say(prompt)
          await chat.say('again')
          // The route has just worked, so its refusal may be tested for some 15 s first.
          const { kind } = await within(45_000, chat.command('/compact'))
          return kind === 'success' ? (await chat.sayWithin(30_000, 'go on')).kind : `compaction: ${kind}`
        }, words(3000))
        assert.deepEqual([run.result, compactionsOf(spare)], ['completed', 1])
        assert.match(
          [...main.steps, ...spare.steps].find((call) => call.raw.includes('go on')).raw,
          /The spare summary\./,
        )
      })

      for (const api of ['openai-completions', 'anthropic-messages', 'deepseek-official']) {
        test(`on ${api} keeps its own reasoning in its second step, and the next turn goes back`, async () => {
          const main = await startProvider((call) => (call.raw.includes('second turn') ? ok() : noBalance), {
            title: [noBalance],
          })
          const think = thinkAndUse(THOUGHT, SIGNATURE, ['glob', { pattern: 'task-step-1' }])
          const spare = await startProvider((call) => (stepOf(call) === 1 ? think : ok()))
          const isDeepSeek = api === 'deepseek-official'
          const target = isDeepSeek
            ? { provider: api, model: version === OLD ? 'deepseek-v4-flash' : 'deepseek-flash' }
            : SPARE
          const routes = { local: route(main), ...(!isDeepSeek && { spare: route(spare, { api }) }) }
          const dsh = new Dsh({
            version,
            titles: true,
            routes,
            deepseek: { url: spare.url },
            medic: { fallback: [target] },
          })
          const run = await dsh.inside(async ({ open }, target) => {
            const [direct, chat] = [await open(target), await open()]
            const ends = [
              await direct.say('hello'),
              await chat.sayWithin(40_000, 'hello'),
              await chat.sayWithin(40_000, 'second turn'),
            ]
            return ends.map((end) => end.kind)
          }, target)
          assert.deepEqual([run.result, spare.steps.length], [Array(3).fill('completed'), 4], run.stderr)
          assert.match(main.steps.at(-1).raw, /task-step-1.*second turn/)

          const [, chosenDirectly, , asFallback] = spare.steps
          const expected = {
            thought: THOUGHT,
            signature: asFallback.path.includes('/messages') ? SIGNATURE : undefined,
          }
          assert.deepEqual(reasoningIn(chosenDirectly), expected, 'dsh itself drops the reasoning')
          assert.deepEqual(reasoningIn(asFallback), expected)
        })
      }
    })
  }
})
