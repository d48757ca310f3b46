// `dsh-medic tasks` on real dsh, and the way that it gives to resume each conversation.
import assert from 'node:assert/strict'
import { execFile } from 'node:child_process'
import fs from 'node:fs'
import path from 'node:path'
import { describe, it } from 'node:test'
import { promisify } from 'node:util'
import { Dsh, route, scratchDir } from '../support/dsh.mjs'
import { NEW, OLD, dshEntry, nodeBinary, root } from '../support/hosts.mjs'
import { startProvider } from '../support/provider.mjs'
import { ANSWER, ok, refuse, silent } from '../support/replies.mjs'
import { DshWeb, launchBrowser, unlessBrowser } from '../support/web.mjs'

const exec = promisify(execFile)
const unlessPosix = process.platform === 'win32' && 'needs a POSIX shell'
const throttled = refuse(429, 'Rate limit reached')
const broke = refuse(402, 'Insufficient Balance')

const medic = async (dsh, ...args) =>
  (await exec(nodeBinary(), [path.join(root, 'dist/cli.js'), ...args], dsh.spawnOptions)).stdout
const tasks = async (dsh) =>
  (await medic(dsh, 'tasks', '--json'))
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line))

/** A provider that throttles once, and then refuses until `topUp()`. `lastRequest()` is the latest body. */
async function emptyAccount() {
  let [reply, raw] = [broke, '']
  const provider = await startProvider((call) => ((raw = call.raw), call.index === 0 ? throttled : reply))
  return { routes: { local: route(provider) }, topUp: () => (reply = ok()), lastRequest: () => raw }
}

/** Runs a line as a user would who pastes it into a shell in some other folder. */
function paste(dsh, line) {
  const bin = scratchDir()
  fs.writeFileSync(path.join(bin, 'dsh'), `#!/bin/sh\nexec "${nodeBinary()}" "${dshEntry(dsh.version)}" "$@"\n`, {
    mode: 0o755,
  })
  const { env } = dsh.spawnOptions
  return exec('/bin/sh', ['-c', line], { cwd: bin, env: { ...env, PATH: `${bin}:${env.PATH}` } })
}

it('the printed command resumes a lost headless conversation', { skip: unlessPosix }, async () => {
  const { routes, topUp, lastRequest } = await emptyAccount()
  const dsh = new Dsh({ routes, medic: { initialDelayMs: 50 } })
  dsh.cwd = path.join(dsh.cwd, "it's  $(my) 项目")
  fs.mkdirSync(dsh.cwd)
  const { blocks } = await dsh.turn('Port the parser')

  const [lost] = await tasks(dsh)
  assert.deepEqual(
    [lost.session, lost.title, lost.ended, lost.cause],
    [blocks[0].session, 'Port the parser', 'lost', 'balance-exhausted'],
  )
  assert.ok(lost.lostMs > 0)
  assert.match(await medic(dsh, 'why'), /next: retry 1 .*; in the end the turn was lost/)

  topUp()
  const [, command] = /^ {2}resume: (.*)$/m.exec(await medic(dsh, 'tasks'))
  assert.equal((await paste(dsh, command)).stdout.trim(), ANSWER)
  assert.match(lastRequest(), /Port the parser[^]*"continue"/)
  assert.deepEqual(
    (await tasks(dsh)).map(({ session, ended }) => [session, ended]),
    [[lost.session, 'finished']],
  )
})

it('a conversation whose dsh was killed is listed from its log, and resumes', { skip: unlessPosix }, async () => {
  let noteAsked
  const asked = new Promise((resolve) => (noteAsked = resolve))
  const hang = () => (noteAsked(), silent()())
  const dsh = new Dsh({ plugin: false, routes: { local: route(await startProvider([hang, ok()])) } })
  const running = dsh.start(['hello'])
  await asked
  await running.stop('SIGKILL')
  const [task] = await tasks(dsh)
  assert.equal(task.ended, 'open')
  assert.equal((await paste(dsh, task.resume)).stdout.trim(), ANSWER)
})

describe('a conversation that the headless runner would refuse', { skip: unlessBrowser }, () => {
  for (const version of [OLD, NEW]) {
    it(`resumes from the Web UI's sidebar on dsh ${version}`, async (t) => {
      const { routes, topUp } = await emptyAccount()
      const dsh = await new DshWeb({ version, routes, medic: { initialDelayMs: 10 } }).serve()
      const browser = await launchBrowser()
      t.after(() => Promise.all([browser.close(), dsh.stop()]))
      let tab = await dsh.open(browser)
      await tab.send('hello')
      await tab.cards.waitFor()
      assert.match(await (await tab.why()).last().innerText(), /retry 1 .*; in the end the turn was lost/)
      await tab.close()
      await dsh.stop()

      const [lost] = await tasks(dsh)
      assert.deepEqual([lost.title, lost.ended, lost.resume], ['hello', 'lost', null])
      assert.match(await medic(dsh, 'tasks'), /resume: run dsh --profile web/)

      topUp()
      tab = await (await dsh.serve()).open(browser)
      await tab.openLatestSession()
      await tab.cards.waitFor()
      await tab.send('continue')
      await tab.page.getByText(ANSWER).waitFor()
      await dsh.stop()
      assert.deepEqual(
        (await tasks(dsh)).map(({ session, ended }) => [session, ended]),
        [[lost.session, 'finished']],
      )
    })
  }
})
