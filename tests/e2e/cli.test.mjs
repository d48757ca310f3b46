// The command, on logs and history that real dsh has just written.
import assert from 'node:assert/strict'
import { execFile } from 'node:child_process'
import fs from 'node:fs'
import path from 'node:path'
import { describe, it } from 'node:test'
import { promisify } from 'node:util'
import { API_KEY, Dsh, installedHome, route } from '../support/dsh.mjs'
import { MID, NEW, OLD, dshEntry, nodeBinary, root } from '../support/hosts.mjs'
import { startProvider } from '../support/provider.mjs'
import { cut, ok, refuse, useTools } from '../support/replies.mjs'

const exec = promisify(execFile)
const posix = process.platform !== 'win32'
const retryPolicy = { mode: 'normal', maxRetries: 2, backoff: { initialDelayMs: 20, maxDelayMs: 50 } }
const throttled = refuse(429, 'Rate limit reached')
const broke = refuse(402, 'Insufficient Balance')
const overflow = refuse(400, "This model's maximum context length is 1000 tokens.", { code: 'context_length_exceeded' })
const delegate = (tool) => useTools([tool, { description: 'Look', prompt: 'Look around.', run_in_background: false }])
const search = useTools(['glob', { pattern: '*' }])

/** dsh 0.2 runs a subagent beside its parent, so their calls come in either order. */
const isSubagent = ({ raw }) => raw.includes('Look around.') && !raw.includes('"tool_calls"')
const failingSubagent = (opening) => (call) => opening[call.index] ?? (isSubagent(call) ? broke : ok())

/** dsh without the plugin, unless the options say otherwise. */
async function host(version, steps, { scripts, policy = retryPolicy, ...options } = {}) {
  const provider = await startProvider(steps, scripts)
  return new Dsh({ version, plugin: false, routes: { local: route(provider, { retryPolicy: policy }) }, ...options })
}

async function medic(dsh, ...args) {
  const { stdout, stderr } = await exec(nodeBinary(), [path.join(root, 'dist/cli.js'), ...args], dsh.spawnOptions)
  assert.equal(stderr, '')
  return stdout
}

const jsonLines = (text) =>
  text
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line))
const why = async (dsh, ...args) => jsonLines(await medic(dsh, 'why', '--json', ...args))
const causes = (verdicts) => verdicts.map(({ cause }) => cause)

async function totals(dsh) {
  const [{ calls, failures, turnsLost, turnsSaved }] = JSON.parse(await medic(dsh, 'report', '--json')).routes
  return { calls, failures, turnsLost, turnsSaved }
}

function logs(dsh) {
  const dir = path.join(dsh.home, 'sessions')
  return fs
    .readdirSync(dir, { recursive: true })
    .filter((file) => file.includes('.jsonl'))
    .map((file) => path.join(dir, file))
}

for (const version of [OLD, MID, NEW]) {
  describe(`logs of dsh ${version}`, () => {
    it('explain a lost turn, whole or cut short, and stay as they were', async () => {
      const dsh = await host(version, [throttled, cut(), refuse(401, `No such user: ${API_KEY}\x1b[2J`)])
      const { stderr } = await dsh.turn()
      const [log] = logs(dsh)
      const bytes = fs.readFileSync(log)
      const verdicts = await why(dsh)
      assert.deepEqual(causes(verdicts), ['auth', 'server-closed', 'rate-limit'])
      assert.equal(verdicts[0].quote, 'No such user: [redacted]')
      assert.deepEqual(await totals(dsh), { calls: 3, failures: 3, turnsLost: 1, turnsSaved: 0 })
      assert.equal(JSON.parse(await medic(dsh, 'explain', '--json', stderr)).quote, verdicts[0].quote)
      assert.deepEqual([fs.readFileSync(log), fs.existsSync(path.join(dsh.home, 'medic'))], [bytes, false])

      fs.truncateSync(log, bytes.length - 20)
      assert.equal(causes(await why(dsh, log)).at(-1), 'rate-limit')
    })

    it('are read while dsh is still writing them', async () => {
      const dsh = await host(version, [throttled], { policy: { mode: 'always', backoff: retryPolicy.backoff } })
      const running = dsh.start(['hello'])
      let ended = false
      running.done.then(() => (ended = true))
      while (!ended && !(await medic(dsh, 'why')).includes('attempts failed this way'));
      assert.equal(ended, false)
      await running.stop('SIGKILL')
      assert.deepEqual(causes(await why(dsh)), ['rate-limit'])
    })

    it("show a subagent's failure under its conversation", async () => {
      const dsh = await host(version, failingSubagent([delegate('subagent')]))
      await dsh.turn()
      const [verdict, ...others] = await why(dsh)
      assert.deepEqual([verdict.cause, others], ['balance-exhausted', []])
      assert.notEqual(verdict.session, verdict.conversation)
      assert.deepEqual(await why(dsh, verdict.conversation.slice(8, 16)), [verdict])
    })

    it('show the failures that dsh hides, uncompressed too', async () => {
      const capped = ok('Too long', { reason: 'length' })
      const settings = {
        scripts: { compaction: [capped] },
        rows: [{ id: 'tool-fs-search', config: { timeoutMs: 1, sampleOverCapGlobResults: false } }],
      }
      const dsh = await host(version, [search, overflow], settings)
      await dsh.turn()
      assert.deepEqual(causes(await why(dsh)), ['compaction-failed', 'context-overflow', 'tool-timeout'])

      const plain = await host(version, [capped])
      const persistence = {
        id: 'session-persistence-jsonl',
        config: { root: path.join(plain.home, 'sessions'), compression: 'none' },
      }
      plain.configure({ routes: { local: route(await startProvider([capped])) }, rows: [persistence] })
      await plain.turn()
      assert.match(logs(plain)[0], /\.jsonl$/)
      assert.deepEqual(causes(await why(plain)), ['output-cap'])
    })
  })
}

for (const version of [OLD, NEW]) {
  describe(`with the plugin on dsh ${version}`, () => {
    it('takes each failure from history, once', async () => {
      const scripts = { compaction: [ok('Too long', { reason: 'length' })] }
      const dsh = await host(version, [throttled, search, overflow], { plugin: true, scripts })
      const { blocks } = await dsh.turn()
      const verdicts = await why(dsh)
      assert.deepEqual(causes(verdicts).sort(), causes(blocks).sort())
      assert.ok(verdicts.every(({ source, count }) => source === 'history' && count === 1))
      assert.deepEqual(await totals(dsh), { calls: 3, failures: 3, turnsLost: 1, turnsSaved: 0 })
    })

    it("runs under dsh plugin exec, with the user's paths and standard input", async () => {
      const dsh = await host(version, [broke], { plugin: true, env: { NO_COLOR: '1' } })
      fs.writeFileSync(path.join(dsh.cwd, 'error.txt'), (await dsh.turn()).stderr)
      assert.match(dsh.plugin('exec', 'dsh-medic', 'why'), /\[balance-exhausted\]/)
      assert.match(dsh.plugin('exec', 'dsh-medic', 'report', '--help'), /--markdown/)
      assert.throws(() => dsh.plugin('exec', 'dsh-medic', 'report', '--since', 'never'), { status: 2 })
      if (!posix) return
      const shell = (line) =>
        exec(
          'sh',
          [
            '-c',
            `medic() { "$0" "${dshEntry(version)}" plugin --profile headless exec dsh-medic "$@"; }; ${line}`,
            nodeBinary(),
          ],
          dsh.spawnOptions,
        )
      for (const line of ['medic explain error.txt --json', 'cat error.txt | medic explain --json']) {
        assert.equal(JSON.parse((await shell(line)).stdout).cause, 'balance-exhausted')
      }
      assert.equal((await shell('(medic why; echo $? >&2) | true')).stderr, '0\n')
    })
  })
}

it('a conversation that predates the plugin, and a fork of it, count each failure once', async () => {
  const provider = await startProvider(failingSubagent([throttled, ok(), delegate('subagent_fork')]))
  const routes = { local: route(provider, { retryPolicy }) }
  const dsh = new Dsh({ plugin: false, routes })
  await dsh.turn()
  const [{ conversation }] = await why(dsh)
  fs.cpSync(installedHome(NEW, 'headless'), dsh.home, { recursive: true, verbatimSymlinks: true })
  await dsh.configure({ routes }).start(['--session-id', conversation, 'go on']).done
  assert.ok(provider.steps.find(isSubagent).raw.includes('hello'), 'the fork inherits a turn')
  const found = (await why(dsh)).map(({ cause, source, count }) => [cause, source, count])
  assert.deepEqual(found, [
    ['balance-exhausted', 'history', 1],
    ['rate-limit', 'log', 1],
  ])
  assert.equal((await totals(dsh)).failures, 2)
})

it("explains real curl's output", { skip: !posix }, async () => {
  const dsh = new Dsh({ plugin: false })
  const provider = await startProvider(undefined, {
    title: [refuse(429, 'Slow down, open-sesame', {}, { 'retry-after': '7' })],
  })
  const explain = async (flags) => {
    const curl = `curl ${flags} -H 'Expect: 100-continue' -H 'x-api-key: open-sesame' -d {} ${provider.url}/v1/chat/completions 2>&1 || true`
    return JSON.parse(
      await medic(dsh, 'explain', '--json', '--', (await exec('sh', ['-c', curl], dsh.spawnOptions)).stdout),
    )
  }
  for (const flags of ['-i', '-si', '-v', '-sv', '-iv', '-i --fail-with-body']) {
    const { cause, waitMs, quote } = await explain(flags)
    assert.deepEqual(
      [cause, waitMs, quote],
      ['rate-limit', 7000, `Slow down, ${flags.includes('v') ? '[redacted]' : 'open-sesame'}`],
      flags,
    )
  }
  await provider.down()
  for (const flags of ['-i', '-sv']) assert.equal((await explain(flags)).cause, 'server-unreachable', flags)
})
