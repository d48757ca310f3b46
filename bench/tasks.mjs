// Plays one multi-step task for each way of dying through real dsh, under three arms side by side.
// The times mean little on a busy machine.
// usage: tasks.mjs [--dsh VERSION] [--only PATTERN]
import { parseArgs } from 'node:util'
import { NEW } from '../tests/support/hosts.mjs'
import { PASSING_FAULTS } from '../tests/support/passing-faults.mjs'
import { REFUSED_REQUESTS } from '../tests/support/refused-requests.mjs'
import { SLOW_PROMPTS, STALL } from '../tests/support/slow-routes.mjs'
import { isFinished, playScenes, setByHand } from '../tests/support/tasks.mjs'
import { UNFINISHED_REPLIES } from '../tests/support/unfinished-replies.mjs'
import { ARMS } from './arms.mjs'
import { printTable } from './figures.mjs'

const { values } = parseArgs({
  options: { dsh: { type: 'string', default: NEW }, only: { type: 'string', default: '' } },
})

const LIMIT_MS = 90_000
// Tasks start one after another, so that they wait for their provider and not for each other.
const STAGGER_MS = 400

// The slowest come first. One dsh has one deepseek-official route, and a refusal takes it.
const TASKS = [
  STALL,
  ...SLOW_PROMPTS,
  ...PASSING_FAULTS,
  ...REFUSED_REQUESTS,
  ...UNFINISHED_REPLIES.filter((scene) => !scene.official),
].filter((scene) => new RegExp(values.only).test(scene.name))

/** The same task with nothing wrong. A slow prompt stays slow, under a timer that fits it. Tasks of one size share a run. */
const sizeOf = (scene) =>
  `${scene.steps} steps, ${scene.prompts?.length ?? 1} turns, slow: ${SLOW_PROMPTS.includes(scene)}`
const healthy = (scene) =>
  SLOW_PROMPTS.includes(scene) ? setByHand(scene) : { steps: scene.steps, prompts: scene.prompts }
const HEALTHY = new Map(TASKS.map((scene) => [sizeOf(scene), healthy(scene)]))

async function playHealthy(arm) {
  const runs = await play([...HEALTHY.values()], arm)
  return TASKS.map((scene) => runs[[...HEALTHY.keys()].indexOf(sizeOf(scene))])
}

async function play(scenes, { plugin, settings }) {
  const outcomes = await playScenes(scenes, {
    version: values.dsh,
    plugin,
    settings,
    limitMs: LIMIT_MS,
    staggerMs: STAGGER_MS,
  })
  return scenes.map((scene) => {
    const outcome = outcomes.get(scene)
    const paid = outcome.provider.calls.filter(
      (call) => ['step', 'compaction'].includes(call.kind) && !call.refused,
    ).length
    return { finished: isFinished(scene, outcome), timedOut: outcome.end === 'timed-out', paid, ms: outcome.ms }
  })
}

const baselines = await Promise.all(ARMS.map(playHealthy))
const played = await Promise.all(ARMS.map((arm) => play(TASKS, arm)))
// All the time spent on an unfinished task is lost.
const arms = played.map((tasks, arm) =>
  tasks.map((task, index) => ({
    ...task,
    lostMs: Math.max(0, task.ms - (task.finished ? baselines[arm][index].ms : 0)),
  })),
)

const sum = (tasks, field) => tasks.reduce((total, task) => total + task[field], 0)
const seconds = (ms) => `${(ms / 1000).toFixed(1)} s`
const which = (tasks, finished) => tasks.filter((task) => task.finished === finished)
const endOf = ({ finished, timedOut }) => (finished ? 'finished' : timedOut ? 'out of time' : 'died')
const row = (title, cell) => [title, ...arms.map(cell)]

const header = ['', ...ARMS.map((arm) => arm.name)]
console.log(`dsh ${values.dsh}, at most ${LIMIT_MS / 1000} s a turn\n`)
printTable(header, [
  row('Tasks finished', (tasks) => `${which(tasks, true).length}/${tasks.length}`),
  row(`Paid requests (${sum(baselines[0], 'paid')} with no faults)`, (tasks) => sum(tasks, 'paid')),
  row('Of those, on tasks left unfinished', (tasks) => sum(which(tasks, false), 'paid')),
  row('Time lost on finished tasks, against a healthy run', (tasks) => seconds(sum(which(tasks, true), 'lostMs'))),
  row('Time spent on tasks left unfinished', (tasks) => seconds(sum(which(tasks, false), 'lostMs'))),
])
const cell = (task) => `${endOf(task)}, ${task.paid} paid, ${seconds(task.lostMs)} lost`
printTable(
  header,
  TASKS.map(({ name }, index) => row(name, (tasks) => cell(tasks[index]))),
)
process.exit(0)
