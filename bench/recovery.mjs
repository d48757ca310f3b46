// Plays passing faults, hopeless faults and a crowded provider through real dsh, under three arms side by side.
// usage: recovery.mjs [--seed N] [--dsh VERSION]
import { parseArgs } from 'node:util'
import { Dsh, route } from '../tests/support/dsh.mjs'
import { NEW } from '../tests/support/hosts.mjs'
import { certificate } from '../tests/support/network.mjs'
import { startProvider } from '../tests/support/provider.mjs'
import { seededRandom } from '../tests/support/random.mjs'
import {
  after,
  cut,
  httpError,
  limited,
  ok,
  refuse,
  spawnSubagents,
  streamError,
  subtaskOf,
} from '../tests/support/replies.mjs'
import { task } from '../tests/support/tasks.mjs'
import { ARMS } from './arms.mjs'
import { mean, printTable } from './figures.mjs'

const { values } = parseArgs({
  options: { seed: { type: 'string', default: '1' }, dsh: { type: 'string', default: NEW } },
})
const random = seededRandom(Number(values.seed))

const OUTAGE_SECONDS = [9, 24, 47, 80]
const OUTAGE_SPREAD = 0.2
const [PROVEN_WITHIN_MS, CONFIRMED_WITHIN_MS] = [3000, 20_000]
const [SUBAGENTS, SLOTS, REPLY_MS] = [8, 2, 2000]
const [RANDOM_STEPS, STEP_MS] = [8, 1000]

// `reply` gets the time left in the outage. A fault with none refuses connections.
const PASSING = [
  {
    name: '429 with retry-after',
    told: true,
    reply: (ms) => refuse(429, 'Too many requests', {}, { 'retry-after': String(Math.ceil(ms / 1000)) }),
  },
  {
    name: '429 with a wait in its text',
    told: true,
    reply: (ms) => refuse(429, `Rate limit reached. Please try again in ${Math.ceil(ms) / 1000}s.`),
  },
  { name: 'connection refused', told: true },
  { name: '503 loading model', told: true, hasHealthCheck: true, reply: () => refuse(503, 'Loading model') },
  { name: '502 from nginx', reply: () => httpError(502, '<html><title>502 Bad Gateway</title></html>') },
  {
    name: '429 insufficient_quota as a throttle',
    reply: () =>
      refuse(429, 'Allocated quota exceeded, please increase your quota limit.', {
        type: 'invalid_request_error',
        code: 'insufficient_quota',
      }),
  },
  { name: '429 whose text holds 403', reply: () => refuse(429, 'Too many requests (request 403)') },
  {
    name: 'overload after output began',
    reply: () => (random() < 0.5 ? cut() : streamError({ message: 'Overloaded' })),
  },
]
// dsh alone stops on these at once too, or numbers or the protocol prove them.
const PROVEN = [
  {
    reply: refuse(429, 'You exceeded your current quota. See https://platform.openai.com/docs', {
      code: 'insufficient_quota',
    }),
  },
  { reply: refuse(401, 'Incorrect API key provided') },
  { reply: refuse(404, 'The model `x` does not exist', { code: 'model_not_found' }) },
  {
    reply: refuse(429, 'Request too large on tokens per min (TPM): Limit 30000, Requested 31538.', {
      code: 'rate_limit_exceeded',
    }),
  },
  { reply: httpError(200, '<!doctype html><html><title>New API</title></html>', { 'content-type': 'text/html' }) },
  { reply: ok(), scheme: 'https' },
]
// dsh alone retries these, so only the same answer again proves them.
const UNPROVEN = [
  { reply: refuse(429, 'You have reached your weekly usage limit') },
  { reply: refuse(500, 'decode() failed: vk::Queue::submit: ErrorDeviceLost') },
  { reply: ok(), tls: await certificate() },
]
const outages = PASSING.flatMap((fault) =>
  OUTAGE_SECONDS.map((seconds) => ({ fault, ms: seconds * 1000 * (1 + OUTAGE_SPREAD * (2 * random() - 1)) })),
)

function dshFor(arm, providers) {
  const routes = Object.fromEntries(
    providers.map((provider, index) => [`route-${index}`, route(provider, arm.settings)]),
  )
  return new Dsh({ version: values.dsh, plugin: arm.plugin, routes })
}

async function playOutages(arm) {
  let startedAt
  const providers = await Promise.all(
    outages.map(async ({ fault, ms }) => {
      const until = (healthy) => (call) =>
        fault.reply && call.at < startedAt + ms ? fault.reply(startedAt + ms - call.at) : healthy
      const provider = await startProvider(
        until(ok()),
        fault.hasHealthCheck ? { probe: until(httpError(200, {})) } : {},
      )
      if (!fault.reply) await provider.down()
      return provider
    }),
  )
  const starter = await startProvider([], {
    probe: () => {
      startedAt = performance.now()
      outages.forEach(({ fault, ms }, index) => fault.reply || setTimeout(providers[index].up, ms).unref())
      return httpError(200, {})
    },
  })
  const allAtOnce = async ({ open }, { count, starter }) => {
    const chats = await Promise.all(
      Array.from({ length: count }, (_, index) => open({ provider: `route-${index}`, model: 'test-model' })),
    )
    await fetch(starter)
    return Promise.all(
      chats.map(async (chat) => ({
        saved: (await chat.say('hello')).kind === 'completed',
        requests: chat.events('llm/retry').length + 1,
      })),
    )
  }
  const { result } = await dshFor(arm, providers).inside(
    allAtOnce,
    { count: outages.length, starter: starter.url },
    { limitMs: 600_000 },
  )
  return result.map((turn, index) => {
    const { fault, ms } = outages[index]
    return { ...turn, fault, idleMs: providers[index].steps.at(-1)?.at - startedAt - ms }
  })
}

async function playHopeless(arm, faults, limitMs) {
  const start = async ({ reply, tls, scheme }) => {
    const { url } = await startProvider([reply], { tls })
    return { url: scheme ? url.replace('http', scheme) : url }
  }
  const providers = await Promise.all(faults.map(start))
  const allAtOnce = ({ open, sleep }, { count, limitMs }) =>
    Promise.all(
      Array.from({ length: count }, async (_, index) => {
        const chat = await open({ provider: `route-${index}`, model: 'test-model' })
        return Promise.race([chat.say('hello').then(() => true), sleep(limitMs).then(() => (chat.cancel(), false))])
      }),
    )
  const { result } = await dshFor(arm, providers).inside(allAtOnce, { count: faults.length, limitMs })
  return `${result.filter(Boolean).length}/${faults.length}`
}

async function playCrowd(arm) {
  const servedAt = []
  const script = limited(SLOTS, (call) => {
    if (!subtaskOf(call)) return call.index === 0 ? spawnSubagents(SUBAGENTS) : ok()
    servedAt.push(call.at)
    return ok('Done', { overMs: REPLY_MS })
  })
  await dshFor(arm, [await startProvider(script)]).turn()
  const ratio = (servedAt.at(-1) + REPLY_MS - servedAt[0]) / ((SUBAGENTS / SLOTS) * REPLY_MS)
  const lost = servedAt.length < SUBAGENTS ? `, ${SUBAGENTS - servedAt.length} lost` : ''
  return `${script.stats.refusals} refusals, ${ratio.toFixed(2)}x the ideal time${lost}`
}

/** Each attempt meets the same luck in every arm. */
async function playRandomRefusals(arm) {
  const draw = seededRandom(Number(values.seed))
  const luck = Array.from({ length: SUBAGENTS }, () => Array.from({ length: 100 }, draw))
  const [calls, work] = [[], task(RANDOM_STEPS)]
  const script = (call) => {
    if (call.raw.includes('share out the work')) return call.index === 0 ? spawnSubagents(SUBAGENTS) : ok()
    calls.push(call)
    const isRefused = luck[/subtask (\d+)/.exec(call.raw)[1]].pop() < 0.2
    return isRefused ? refuse(429, 'Too many requests') : after(STEP_MS, work(call))
  }
  await dshFor(arm, [await startProvider(script)]).turn('share out the work')
  return `${((calls.at(-1).at + STEP_MS - calls[0].at) / 1000).toFixed(1)} s`
}

function idle(turns, chosen) {
  const [all, saved] = [turns.filter(chosen), turns.filter((turn) => chosen(turn) && turn.saved)]
  if (saved.length === 0) return 'none saved'
  const figures = `${(mean(saved.map((turn) => turn.idleMs)) / 1000).toFixed(2)} s, ${mean(saved.map((turn) => turn.requests)).toFixed(1)} requests`
  return saved.length < all.length ? `${figures} (${saved.length} of ${all.length} saved)` : figures
}

const turns = await Promise.all(ARMS.map(playOutages))
const confirmed = await Promise.all(ARMS.map((arm) => playHopeless(arm, UNPROVEN, CONFIRMED_WITHIN_MS)))
const [proven, crowds, unlucky] = [[], [], []]
for (const arm of ARMS) {
  proven.push(await playHopeless(arm, PROVEN, PROVEN_WITHIN_MS))
  unlucky.push(await playRandomRefusals(arm))
  crowds.push(await playCrowd(arm))
}

const header = ['', ...ARMS.map((arm) => arm.name)]
console.log(`dsh ${values.dsh}, seed ${values.seed}\n`)
printTable(header, [
  ['Turns saved', ...turns.map((arm) => `${arm.filter((turn) => turn.saved).length}/${arm.length}`)],
  [
    'Idle time after the provider is back, when it stated a wait or its return can be seen',
    ...turns.map((arm) => idle(arm, (turn) => turn.fault.told)),
  ],
  ['The same when only another request can tell', ...turns.map((arm) => idle(arm, (turn) => !turn.fault.told))],
  [`Proven hopeless faults stopped within ${PROVEN_WITHIN_MS / 1000} s`, ...proven],
  [`Other hopeless faults stopped within ${CONFIRMED_WITHIN_MS / 1000} s`, ...confirmed],
  ['Eight subagents of eight steps, with one request in five refused at random', ...unlucky],
  ['Eight subagents on a provider that serves two at a time', ...crowds],
])
printTable(
  header,
  PASSING.map((fault) => [fault.name, ...turns.map((arm) => idle(arm, (turn) => turn.fault === fault))]),
)
process.exit(0)
