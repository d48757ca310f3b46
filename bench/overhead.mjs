// What the plugin costs when nothing fails, and how fast /why answers. Runs with and without it alternate.
// usage: overhead.mjs [--runs N]
import { parseArgs } from 'node:util'
import { NEW, OLD } from '../tests/support/hosts.mjs'
import { ok, refuse } from '../tests/support/replies.mjs'
import { scene } from '../tests/support/scenes.mjs'
import { median, printTable } from './figures.mjs'

const runs = Number(parseArgs({ options: { runs: { type: 'string', default: '11' } } }).values.runs)
const HOSTS = [[NEW, 24], [NEW, 22], [OLD, 24]]

const timeTurns = async ({ open }, count) => {
  await (await open()).say('warm up')
  const times = []
  for (let turn = 0; turn < count; turn++) {
    const chat = await open()
    const start = performance.now()
    await chat.say('hello')
    times.push(performance.now() - start)
  }
  return times
}

/** The medians of each figure that `measure` gives, without the plugin and with it. */
async function sideBySide(steps, options, measure) {
  const arms = await Promise.all([false, true].map(async (plugin) => ({ ...(await scene(steps, { ...options, plugin, medic: {} })), samples: [] })))
  for (const arm of arms) await arm.dsh.turn('warm up')
  for (let run = 0; run < runs; run++) for (const arm of run % 2 ? arms : arms.toReversed()) arm.samples.push(await measure(arm))
  return arms[0].samples[0].map((_, figure) => arms.map((arm) => median(arm.samples.map((sample) => sample[figure]))))
}

const added = ([without, withPlugin]) => `${without.toFixed(1)} → ${withPlugin.toFixed(1)} ms (${(withPlugin - without).toFixed(1)})`
const ratio = ([without, withPlugin]) => `${without.toFixed(0)} → ${withPlugin.toFixed(0)} ms (${(withPlugin / without).toFixed(3)}x)`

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
  const [boot, exit] = await sideBySide([ok()], host, async ({ dsh, provider }) => {
    const start = performance.now()
    await dsh.turn()
    return [provider.steps.at(-1).at - start, performance.now() - provider.steps.at(-1).at]
  })
  const turnTime = (count) => async ({ dsh }) => [median((await dsh.inside(timeTurns, count)).result)]
  const [short] = await sideBySide([ok()], host, turnTime(21))
  const [long] = await sideBySide((call) => ok('word ', { chunks: call.raw.includes('warm up') ? 1 : 50_000 }), host, turnTime(1))
  columns.push([added(boot), added(exit), added(short), ratio(long), await whyAfter(3, host), await whyAfter(1000, host)])
}

const names = ['Start to first request', 'Last request to exit', 'A one-chunk turn', 'A 50,000-chunk turn', '`/why`, 3 failures', '`/why`, 1,000 failures']
console.log(`Medians of ${runs} runs, without → with the plugin\n`)
printTable(['', ...HOSTS.map(([version, node]) => `dsh ${version}, Node ${node}`)], names.map((name, row) => [name, ...columns.map((column) => column[row])]))
process.exit(0)
