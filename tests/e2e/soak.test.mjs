// Ten thousand attempts with random faults, fifty at a time.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { Dsh, route } from '../support/dsh.mjs'
import { startProvider } from '../support/provider.mjs'
import { seededRandom } from '../support/random.mjs'
import { after, ok, refuse, reset, streamError, truncated } from '../support/replies.mjs'

const [AT_ONCE, TURNS_EACH, ATTEMPTS_PER_TURN] = [50, 10, 20]

const FAULTS = [
  ['server-error', (tag) => refuse(500, `Internal error ${tag}`)],
  ['gateway-timeout', (tag) => refuse(504, `Gateway timeout ${tag}`)],
  ['overloaded', (tag) => streamError({ message: `Overloaded ${tag}` })],
  ['rate-limit', (tag) => refuse(429, `Too many requests per second ${tag}`, {}, { 'retry-after-ms': '1' })],
  ['server-closed', reset],
  ['stream-truncated', truncated],
]

test('each verdict lands on its own request, and memory stays flat', async (t) => {
  const random = seededRandom(6)
  const [played, attempts] = [new Map(), new Map()]
  const provider = await startProvider((call) => {
    const [session] = /(?<=I am )session-[0-9a-f-]{36}/.exec(call.raw)
    provider.calls.length = 0
    attempts.set(session, (attempts.get(session) ?? 0) + 1)
    if (attempts.get(session) === ATTEMPTS_PER_TURN) return ok()
    const [cause, reply] = FAULTS[Math.floor(random() * FAULTS.length)]
    const tag = `${session}#${attempts.get(session)}`
    played.set(tag, { cause, quoted: reply.length > 0 })
    return after(random() * 20, reply(tag))
  })
  // A route for each worker, so that none learns a limit. In `always` mode, paid attempts have no budget.
  const routes = Object.fromEntries(
    Array.from({ length: AT_ONCE }, (_, worker) => [`route-${worker}`, route(provider)]),
  )
  const dsh = new Dsh({
    routes,
    medic: { mode: 'always', initialDelayMs: 1, maxDelayMs: 2 },
    env: { NODE_OPTIONS: '--expose-gc' },
  })

  const soak = async ({ open, sleep }, { workers, rounds }) => {
    const memory = []
    for (let round = 0; round < rounds; round++) {
      const turns = Array.from({ length: workers }, async (_, worker) => {
        const chat = await open({ provider: `route-${worker}`, model: 'test-model' })
        await chat.say(`I am ${chat.id}`)
        await chat.dispose()
      })
      await Promise.all(turns)
      // Buffers are freed in the background after a collection, and only the next one counts them as gone.
      for (let pass = 0; pass < 3; pass++) {
        await sleep(200)
        globalThis.gc()
      }
      const { heapUsed, external, rss } = process.memoryUsage()
      memory.push({ heapMb: Math.round((heapUsed + external) / 1e6), rssMb: Math.round(rss / 1e6) })
    }
    return memory
  }
  const run = await dsh.inside(soak, { workers: AT_ONCE, rounds: TURNS_EACH }, { limitMs: 850_000 })

  assert.equal(run.blocks.length, AT_ONCE * TURNS_EACH * (ATTEMPTS_PER_TURN - 1))
  const misplaced = run.blocks.filter(({ session, attempt, cause, evidence }) => {
    const fault = played.get(`${session}#${attempt}`)
    return fault.cause !== cause || fault.quoted !== evidence.includes(`${session}#${attempt}"`)
  })
  assert.deepEqual(misplaced.slice(0, 3), [])
  const [warm, last] = [run.result[2], run.result.at(-1)]
  t.diagnostic(`after 3,000 attempts ${JSON.stringify(warm)}, after 10,000 ${JSON.stringify(last)}`)
  assert.ok(last.heapMb - warm.heapMb < 15 && last.rssMb < warm.rssMb * 1.25, JSON.stringify(run.result))
})
