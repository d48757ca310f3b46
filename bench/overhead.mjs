// What the plugin costs when nothing fails, and how fast /why answers.
// A shared machine drifts by more than the plugin costs, so the arms take turns and each figure is a median over pairs.
import { NEW, OLD } from '../tests/support/hosts.mjs'
import { startProvider } from '../tests/support/provider.mjs'
import { ok, refuse } from '../tests/support/replies.mjs'
import { scene } from '../tests/support/scenes.mjs'
import { median, printTable } from './figures.mjs'

const HOSTS = [
  [NEW, 24],
  [NEW, 22],
  [OLD, 24],
]
const BOOT_PAIRS = 81
const [PROCESS_PAIRS, TURN_PAIRS] = [3, 11]

const bothArms = (steps, host) =>
  Promise.all([false, true].map((plugin) => scene(steps, { ...host, plugin, medic: {} })))

/** Pairs of times, without the plugin and with it: from the start to the first request, and from then to the exit. */
async function timeProcesses(host) {
  const arms = await bothArms([ok()], host)
  const [boots, exits] = [[], []]
  for (let pair = 0; pair <= BOOT_PAIRS; pair++) {
    const [boot, exit] = [[], []]
    for (const arm of pair % 2 ? [0, 1] : [1, 0]) {
      const start = performance.now()
      await arms[arm].dsh.turn()
      const { at } = arms[arm].provider.steps.at(-1)
      ;[boot[arm], exit[arm]] = [at - start, performance.now() - at]
    }
    boots.push(boot)
    exits.push(exit)
  }
  return { boots: boots.slice(1), exits: exits.slice(1) }
}

const turnsWithBaton = async ({ open }, { baton, count }) => {
  const times = []
  for (let turn = 0; turn < count; turn++) {
    const chat = await open()
    await fetch(baton)
    const start = performance.now()
    await chat.say('hello')
    times.push(performance.now() - start)
    await chat.dispose()
  }
  await fetch(baton)
  return times
}

/** Pairs of times of a turn, in two live processes of which only one runs at a time. The first turn warms up. */
async function timeTurns(chunks, host) {
  const pairs = []
  for (let round = 0; round < PROCESS_PAIRS; round++) {
    const count = TURN_PAIRS + 1
    let waiting
    const handOver = (response, _, { index }) => {
      waiting?.end()
      waiting = index === 2 * count + 1 ? response.end() : response
    }
    const baton = (await startProvider([], { probe: [handOver] })).url
    const arms = await bothArms([ok('word ', { chunks })], host)
    const [without, withPlugin] = await Promise.all(
      arms.map(({ dsh }) => dsh.inside(turnsWithBaton, { baton, count }, { limitMs: 600_000 })),
    )
    pairs.push(...without.result.map((ms, turn) => [ms, withPlugin.result[turn]]).slice(1))
  }
  return pairs
}

const alone = (pairs) => `${median(pairs.map(([without]) => without)).toFixed(0)} ms alone`
const added = (pairs) =>
  `${median(pairs.map(([without, withPlugin]) => withPlugin - without)).toFixed(1)} ms more (${alone(pairs)})`
const ratio = (pairs) =>
  `${median(pairs.map(([without, withPlugin]) => withPlugin / without)).toFixed(3)}x (${alone(pairs)})`

async function whyAfter(failures, host) {
  const medic = { maxRetries: failures, initialDelayMs: 1, maxDelayMs: 1 }
  const { dsh } = await scene((call) => (call.index < failures ? refuse(500, 'Oops') : ok()), { ...host, medic })
  const { result } = await dsh.inside(async ({ open }) => {
    const chat = await open()
    await chat.say('hello')
    const start = performance.now()
    await chat.command('/why')
    return performance.now() - start
  })
  return `${result.toFixed(1)} ms`
}

const columns = []
for (const [version, node] of HOSTS) {
  const host = { version, node }
  const { boots, exits } = await timeProcesses(host)
  const turns = [added(await timeTurns(1, host)), ratio(await timeTurns(50_000, host))]
  columns.push([added(boots), added(exits), ...turns, await whyAfter(3, host), await whyAfter(1000, host)])
}

const names = [
  'Start to first request',
  'Last request to exit',
  'A one-chunk turn',
  'A 50,000-chunk turn',
  '`/why`, 3 failures',
  '`/why`, 1,000 failures',
]
printTable(
  ['', ...HOSTS.map(([version, node]) => `dsh ${version}, Node ${node}`)],
  names.map((name, row) => [name, ...columns.map((column) => column[row])]),
)
process.exit(0)
