// Times the plain binary against `zstd -dc` and `zstd -dc | jq`, on logs made in a temporary folder.
// usage: cli.mjs [--runs N]. Needs zstd, jq and GNU time.
import { spawnSync } from 'node:child_process'
import fs from 'node:fs'
import os from 'node:os'
import path from 'node:path'
import { parseArgs } from 'node:util'
import zlib from 'node:zlib'
import { scratchDir } from '../tests/support/dsh.mjs'
import { nodeBinary, root } from '../tests/support/hosts.mjs'
import { seededRandom } from '../tests/support/random.mjs'
import { session } from './session-logs.mjs'

// Node 20 has no zstd.
if (!zlib.zstdCompressSync) process.exit(spawnSync(nodeBinary(), process.argv.slice(1), { stdio: 'inherit' }).status)

const SESSIONS = 500
const COPIES = 10
const FAILURE_RATE = 0.03
const binary = path.join(root, 'target/release/dsh-medic')
const runs = Number(parseArgs({ options: { runs: { type: 'string', default: '5' } } }).values.runs)

function makeHome(sessions, copies) {
  const dir = scratchDir()
  const files = sessions.flatMap((it) => Array.from({ length: copies }, () => it.writeTo(dir)))
  const list = path.join(dir, 'files.txt')
  fs.writeFileSync(list, `${files.join('\n')}\n`)
  return { dir, list, count: files.length, bytes: copies * sessions.reduce((sum, it) => sum + it.bytes, 0) }
}

/** GNU time keeps the clock, because merely forking this large process takes tens of milliseconds. */
function once(home, command) {
  const env = { ...process.env, DSH_HOME: home.dir }
  const { status, stdout, stderr } = spawnSync('time', ['-f', '%M %U %S %e', ...command], { env, encoding: 'utf8' })
  const [kilobytes, user, system, elapsed] = (stderr ?? '').split(' ').map(Number)
  if (status !== 0 || !kilobytes) throw new Error(`${command.join(' ')} failed: ${stderr}`)
  return { ms: elapsed * 1000, cpuMs: (user + system) * 1000, megabytes: kilobytes / 1000, stdout }
}

const rows = {}
/** The run of median length. The files were just written, so they are in the page cache. */
function measure(name, home, command, times = runs) {
  const all = Array.from({ length: times }, () => once(home, command)).sort((a, b) => a.ms - b.ms)
  const median = { ...all[times >> 1], megabytes: Math.max(...all.map((run) => run.megabytes)) }
  rows[name] = {
    ms: Math.round(median.ms),
    'CPU ms': Math.round(median.cpuMs),
    'peak MB': Math.round(median.megabytes),
  }
  return median
}

const random = seededRandom(1)
const sessions = (failureRate) =>
  Array.from({ length: SESSIONS }, () => session(random, { daysAgo: 1 + random() * 90, failureRate }))
const troubled = sessions(FAILURE_RATE)
const [small, large, clean] = [makeHome(troubled, 1), makeHome(troubled, COPIES), makeHome(sessions(0), COPIES)]

const report = [binary, 'report', '--since', 'all', '--json']
const shell = (rest) => ['sh', '-c', `zstd -dc --filelist "$0" ${rest} > /dev/null`, large.list]
const scanSmall = measure('report, a tenth', small, report)
const scan = measure('report', large, report)
const zstd = measure('zstd -dc', large, shell(''))
const jq = measure('zstd -dc | jq', large, shell(`| jq -c 'select(.type == "llm/retry" or .type == "turn/end")'`), 1)
const recent = measure('why, a recent failure', large, [binary, 'why'])
const none = measure('why, no failure', clean, [binary, 'why'])
const oldFile = session(random, { daysAgo: 100, failureRate: 0.9 }).writeTo(clean.dir)
const old = measure('why, only an old failure', clean, [binary, 'why'])
const named = measure('why, that one by its id', clean, [binary, 'why', path.basename(path.dirname(oldFile))])
const LAST_NIGHT = 20
for (let made = 0; made < LAST_NIGHT; made++) {
  session(random, { daysAgo: 0.1 + random() * 0.3, failureRate: FAILURE_RATE }).writeTo(large.dir)
}
const tasks = measure('tasks --since 12h', large, [binary, 'tasks', '--since', '12h', '--json'])
if (tasks.stdout.trim().split('\n').length !== LAST_NIGHT) throw new Error('dsh-medic missed recent conversations')

const failuresIn = (run) => JSON.parse(run.stdout).routes[0].failures
if (
  failuresIn(scan) !== COPIES * failuresIn(scanSmall) ||
  ![recent, old, named].every((run) => run.stdout.includes('verdict:'))
) {
  throw new Error('dsh-medic missed failures that the logs hold')
}

console.log(`${os.cpus()[0].model}, ${os.availableParallelism()} cores; median of ${runs}`)
console.log(
  `${large.count} conversations, ${(large.bytes / 1e9).toFixed(2)} GB uncompressed, ${failuresIn(scan)} failures`,
)
console.table(rows)
const goal = (measured, limit) => ({ measured: Number(measured.toFixed(2)), limit, met: measured <= limit })
console.table({
  'report / zstd': goal(scan.ms / zstd.ms, 1.5),
  'report / zstd, CPU time': goal(scan.cpuMs / zstd.cpuMs, 1.5),
  'report / (zstd | jq)': goal(scan.ms / jq.ms, 0.2),
  'report, peak MB': goal(scan.megabytes, 100),
  'ten times the input': goal(scan.ms / scanSmall.ms, 10),
  'tasks --since 12h, ms': goal(tasks.ms, 100),
  'why, a recent failure, ms': goal(recent.ms, 100),
  'why, by id, ms': goal(named.ms, 100),
  'why, only an old failure, ms': goal(old.ms, 100),
  'why, no failure, ms': goal(none.ms, 100),
})
