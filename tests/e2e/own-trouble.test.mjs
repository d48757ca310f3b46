// One conversation's trouble is its own until shown otherwise.
import assert from 'node:assert/strict'
import { describe, test } from 'node:test'
import { setTimeout as sleep } from 'node:timers/promises'
import { PAST_RESET } from '../support/passing-faults.mjs'
import { startProvider } from '../support/provider.mjs'
import { seededRandom } from '../support/random.mjs'
import { after, ok, refuse, spawnSubagents } from '../support/replies.mjs'
import { VERSIONS, scene } from '../support/scenes.mjs'
import { assertOutcome, playScenes, stepOf, task, words } from '../support/tasks.mjs'

const SUBAGENTS = 8
const PARENT_PROMPT = 'share out the work'
const LARGE_PROMPT = words(20_000)

const tokenLimit = refuse(
  429,
  'Rate limit reached on tokens per day (TPD): Limit 100000, Used 72000, Requested 31400. Please try again in 14m0s.',
  { type: 'tokens', code: 'rate_limit_exceeded' },
  { 'retry-after': '840' },
)
const refuseLarge = (call) => (call.raw.includes(LARGE_PROMPT.trim()) ? tokenLimit : ok())

const sceneOn = (version, plugin) => (steps, options) =>
  scene(steps, { version, plugin, medic: {}, titles: true, ...options })

/** A parent that starts the subagents, whose calls go to `child` with their number. */
const team =
  (child, parentReply = (reply) => reply) =>
  (call) => {
    if (!call.raw.includes(PARENT_PROMPT)) return child(call, Number(/subtask (\d+)/.exec(call.raw)[1]))
    return call.index === 0 ? parentReply(spawnSubagents(SUBAGENTS)) : ok()
  }

/** A reply that waits up to `ms` until every subagent is being served. Its `peak` is the most that were at once. */
function rendezvous(ms) {
  const allCame = Promise.withResolvers()
  let serving = 0
  const reply = async (...args) => {
    reply.peak = Math.max(reply.peak, ++serving)
    if (serving === SUBAGENTS) allCame.resolve()
    await Promise.race([allCame.promise, sleep(ms)])
    serving--
    await ok()(...args)
  }
  return Object.assign(reply, { peak: 0 })
}

/** Plays a turn that meets a long wait, makes `change` while it waits, and gives the turn's end. */
const changeWhileWaiting = async ({ ctx, open, next, sleep }, { firstKey, newKey, baseURL }) => {
  const credentials = ctx.get('credentials')
  if (firstKey) await credentials.set('STORED_KEY', firstKey)
  const chat = await open()
  const [waiting, turn] = [next('llm/retry'), chat.sayWithin(30_000, 'hello')]
  await Promise.race([waiting, turn])
  await sleep(500)
  if (newKey) await credentials.set('STORED_KEY', newKey)
  else {
    await ctx
      .get('settings')
      .mutate('llm-pi-ai', [{ op: 'set', path: ['providers', 'local', 'baseURL'], value: baseURL }])
  }
  return (await turn).kind
}

describe("one conversation's trouble is its own", { concurrency: true }, () => {
  for (const version of VERSIONS) {
    describe(`dsh ${version}`, { concurrency: 2 }, () => {
      const withMedic = sceneOn(version, true)

      test("a token limit that one large request met doesn't hold a one-word chat", async () => {
        const { dsh, provider } = await withMedic(refuseLarge)
        const run = await dsh.inside(async ({ open, next }, prompt) => {
          const [large, small] = [await open(), await open()]
          const [waiting, turn] = [next('llm/retry'), large.say(prompt)]
          await Promise.race([waiting, turn])
          const end = await small.sayWithin(25_000, 'hi')
          const largeWaits = large.events('turn/end').length === 0
          large.cancel()
          await turn
          return { small: end.kind, largeWaits }
        }, LARGE_PROMPT)
        assert.deepEqual(run.result, { small: 'completed', largeWaits: true })
        assert.equal(provider.steps.length, 2, "the small chat's success must not make the large request go again")
      })

      test('nor does it once the large request is cancelled', async () => {
        const { dsh } = await withMedic(refuseLarge)
        const run = await dsh.inside(async ({ open, next, sleep }, prompt) => {
          const [large, before, afterwards] = [await open(), await open(), await open()]
          const [waiting, turn] = [next('llm/retry'), large.say(prompt)]
          await Promise.race([waiting, turn])
          const begunBefore = before.sayWithin(25_000, 'hi')
          await sleep(1000)
          large.cancel()
          await turn
          return (await Promise.all([begunBefore, afterwards.sayWithin(25_000, 'hi')])).map((end) => end.kind)
        }, LARGE_PROMPT)
        assert.deepEqual(run.result, ['completed', 'completed'])
      })

      test("a change to the route's settings wakes a turn that waits on it", async () => {
        const [{ dsh, provider }, other] = [await withMedic([tokenLimit]), await startProvider()]
        const run = await dsh.inside(changeWhileWaiting, { baseURL: `${other.url}/v1` })
        assert.deepEqual([run.result, provider.steps.length, other.steps.length], ['completed', 1, 1])
      })

      test('a new key wakes a turn that waits on the old one', async () => {
        const [firstKey, newKey] = ['spent-key-0123456789', 'fresh-key-0123456789']
        const script = (call) => (call.headers.authorization.endsWith(newKey) ? ok() : tokenLimit)
        // The headless profile of dsh 0.2.1 has no credentials service unless it is switched on.
        const rows = [{ id: 'credentials', disabled: false }]
        const { dsh, provider } = await withMedic(script, { settings: { apiKeyEnv: 'STORED_KEY' }, rows })
        const run = await dsh.inside(changeWhileWaiting, { firstKey, newKey })
        const keys = provider.steps.map((call) => call.headers.authorization.replace('Bearer ', ''))
        assert.deepEqual([run.result, keys], ['completed', [firstKey, newKey]])
      })

      for (const plugin of [false, true]) {
        const [arm, sceneFor] = [plugin ? 'with dsh-medic' : 'alone', sceneOn(version, plugin)]

        test(`${arm}: subagents that meet random refusals still run side by side in their last step`, async () => {
          // Two of each one's ten requests are refused, at steps drawn by lot, so all reach the last step at about the same time.
          const STEPS = 8
          const random = seededRandom(7919)
          const drawTwo = () => new Set([1 + Math.floor(random() * 4), 5 + Math.floor(random() * 3)])
          const refusedSteps = Array.from({ length: SUBAGENTS }, drawTwo)
          const lastStep = rendezvous(6000)
          const child = (call, number) => {
            if (refusedSteps[number].delete(stepOf(call))) return refuse(429, 'Too many requests')
            return stepOf(call) === STEPS ? lastStep : after(1000, task(STEPS)(call))
          }
          const run = await (await sceneFor(team(child))).dsh.turn(PARENT_PROMPT)
          assert.deepEqual({ code: run.code, peak: lastStep.peak }, { code: 0, peak: SUBAGENTS })
        })

        test(`${arm}: one refused title request teaches no limit`, async () => {
          // The title is refused while the parent's first step is being served.
          const [stepCame, titleRefused] = [Promise.withResolvers(), Promise.withResolvers()]
          const title = async (...args) => {
            await stepCame.promise
            refuse(429, 'Too many requests')(...args)
            titleRefused.resolve()
          }
          const afterTitle =
            (reply) =>
            async (...args) => {
              stepCame.resolve()
              await titleRefused.promise
              await after(500, reply)(...args)
            }
          // Shorter than the wait before a learned limit is tested.
          const child = rendezvous(4500)
          const { dsh } = await sceneFor(
            team(() => child, afterTitle),
            { scripts: { title: [title, ok('A title')] } },
          )
          const run = await dsh.turn(PARENT_PROMPT)
          assert.deepEqual({ code: run.code, peak: child.peak }, { code: 0, peak: SUBAGENTS })
        })

        test(`${arm}: ${PAST_RESET.name} doesn't stop the turn`, async () => {
          const outcome = (await playScenes([PAST_RESET], { version, plugin, limitMs: 30_000 })).get(PAST_RESET)
          assertOutcome({ ...outcome, retries: outcome.delays.length }, { end: 'completed', retries: 1 })
        })
      }
    })
  }
})
