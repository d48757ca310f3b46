// When one turn tries again, and when it stops.
import assert from 'node:assert/strict'
import { describe, test } from 'node:test'
import { httpError, ok, refuse } from '../support/replies.mjs'
import { QUICK, VERSIONS, assertLost, assertSaved, causesOf, play, scene } from '../support/scenes.mjs'

/** With a first delay this long, a test ends in time only if something else ends the wait. */
const GLACIAL = { initialDelayMs: 600_000, maxDelayMs: 600_000 }
const loading = refuse(503, 'Loading model', { type: 'unavailable_error' })

const HOPELESS = [
  [
    'balance-exhausted',
    refuse(429, 'You exceeded your current quota. See https://platform.openai.com/docs', {
      code: 'insufficient_quota',
    }),
  ],
  ['auth', refuse(401, 'Incorrect API key provided')],
  ['model-not-found', refuse(404, 'The model `x` does not exist', { code: 'model_not_found' })],
  [
    'request-too-large',
    refuse(429, 'Request too large on tokens per min (TPM): Limit 30000, Requested 31538.', {
      code: 'rate_limit_exceeded',
    }),
  ],
  ['usage-window', refuse(429, 'Weekly usage limit reached')],
  ['usage-window', refuse(429, 'Daily quota exceeded', {}, { 'retry-after': '86399' })],
]

for (const version of VERSIONS) {
  describe(`dsh ${version}`, () => {
    for (const api of ['openai-completions', 'anthropic-messages', 'deepseek']) {
      test(`${api}: a stated wait above maxDelayMs is never cut short`, async () => {
        const run = await play(
          [refuse(429, 'Slow down', {}, { 'retry-after': '1' }), refuse(429, 'Please try again in 700ms.'), ok()],
          { version, api },
        )
        assertSaved(run, ['rate-limit', 'rate-limit'])
        const [first, second, third] = run.provider.steps.map((call) => call.at)
        assert.ok(second - first >= 1000 && third - second >= 700)
      })
    }

    test('a hopeless request is sent once where dsh alone would stop too, or numbers prove it', async () => {
      const { dsh, provider } = await scene(
        HOPELESS.map(([, reply]) => reply),
        { version },
      )
      const run = await dsh.inside(async ({ open }, count) => {
        for (let turn = 0; turn < count; turn++) await (await open()).say('hello')
      }, HOPELESS.length)
      assert.deepEqual([causesOf(run), provider.steps.length], [HOPELESS.map(([cause]) => cause), HOPELESS.length])
      assert.match(run.blocks.at(-1).next, /come back in 23 h 59 min \(\d{4}-\d\d-\d\d \d\d:\d\d [+-]\d\d:\d\d\)/)
    })

    test('maxWaitMs ends the retries', async () => {
      const run = await play([refuse(503, 'Overloaded')], {
        version,
        medic: { ...QUICK, maxRetries: 100_000, maxWaitMs: 500 },
      })
      assert.equal(run.code, 1)
      assert.match(run.stderr, /later than maxWaitMs/)
    })

    test('a server that refuses connections is watched, and the turn resumes when it is back', async () => {
      const { dsh, provider } = await scene([ok()], {
        version,
        medic: { initialDelayMs: 100_000, maxDelayMs: 110_000, jitterRatio: 0 },
      })
      await provider.down()
      const running = dsh.start(['hello'], { limitMs: 60_000 })
      await running.until(/next: retry 1 of 50 as soon as the server is back/)
      await new Promise((resolve) => setTimeout(resolve, 1000))
      await provider.up()
      assertSaved(await running.done, ['server-unreachable'])
      assert.equal(provider.calls.length, 1)
    })

    test('a loading model is watched through its health check, with no key and no tokens', async () => {
      const run = await play([loading, ok()], {
        version,
        medic: GLACIAL,
        scripts: { probe: [loading, loading, httpError(200, { status: 'ok' })] },
      })
      assertSaved(run, ['model-loading'])
      const probes = run.provider.calls.filter((call) => call.kind === 'probe')
      assert.deepEqual(
        probes.map((call) => [call.path, call.headers.authorization]),
        Array(3).fill(['/health', undefined]),
      )
    })

    test("a wait shows in dsh's countdown, and a cancel ends it with no verdict of its own", async () => {
      const { dsh, provider } = await scene([refuse(429, 'Slow down', {}, { 'retry-after': '600' }), ok()], { version })
      const run = await dsh.inside(async ({ open, next }) => {
        const chat = await open()
        const [countdown, turn] = [next('llm/retry'), chat.say('hello')]
        const { delayMs, retry, maxRetries, failure } = await countdown
        chat.cancel()
        return {
          delayMs,
          retry,
          maxRetries,
          code: failure.code,
          ends: [(await turn).kind, (await chat.say('again')).kind],
        }
      })
      assert.deepEqual(run.result, {
        delayMs: 600_050,
        retry: 1,
        maxRetries: 50,
        code: 'RATE_LIMIT',
        ends: ['aborted', 'completed'],
      })
      assert.deepEqual([causesOf(run), provider.steps.length], [['rate-limit'], 2])
    })

    test('a turn cancelled in mid-reply is no failure', async () => {
      const { dsh } = await scene([ok('Slow', { overMs: 5000 })], { version })
      const run = await dsh.inside(async ({ open, sleep }) => {
        const chat = await open()
        const turn = chat.say('hello')
        await sleep(700)
        chat.cancel()
        return [(await turn).kind, (await chat.command('/why')).text]
      })
      assert.deepEqual([run.result, run.blocks], [['aborted', 'No failures are on record for this conversation.'], []])
    })

    for (const prepend of [true, false]) {
      test(`with another retry plugin ${prepend ? 'before' : 'after'} us, no failure is retried twice`, async () => {
        const { dsh, provider } = await scene([refuse(503, 'Overloaded'), refuse(500, 'Oops'), ok()], { version })
        const run = await dsh.inside(async ({ ctx, open }, prepend) => {
          let theirs = 0
          ctx.on('agent/request-error', async () => (theirs++, { kind: 'retry' }), { prepend })
          const chat = await open()
          await chat.say('hello')
          return { theirs, ours: chat.events('llm/retry').length }
        }, prepend)
        assert.deepEqual(run.result, prepend ? { theirs: 2, ours: 0 } : { theirs: 0, ours: 2 })
        assert.deepEqual([causesOf(run), provider.steps.length], [['overloaded', 'server-error'], 3])
      })
    }

    test("Node's timers are lifted past the route's limit, for model requests only", async () => {
      // With `repair` on, a local server that is alive gets longer still.
      const { dsh, provider } = await scene([ok()], {
        version,
        settings: { streamIdleTimeoutMs: 900_000 },
        medic: { repair: false },
      })
      const run = await dsh.inside(async ({ open }, url) => {
        const timers = []
        const { subscribe } = await import('node:diagnostics_channel')
        subscribe('undici:client:sendHeaders', ({ request }) =>
          timers.push([request.headersTimeout ?? null, request.bodyTimeout ?? null]),
        )
        await (await open()).say('hello')
        await fetch(url)
        return timers
      }, provider.url)
      assert.deepEqual(run.result, [
        [905_000, 905_000],
        [null, null],
      ])
    })

    test('the last of the retries says that they are used up', async () => {
      const run = await play([refuse(500, 'Oops')], { version, medic: { ...QUICK, maxRetries: 1 } })
      assertLost(run, ['server-error', 'server-error'])
      assert.match(run.blocks[1].next, /used up/)
    })
  })
}
