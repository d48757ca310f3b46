// The Windows addon in dsh for Windows, under Wine. Every home has spaces and Chinese characters in its name.
import assert from 'node:assert/strict'
import fs from 'node:fs'
import path from 'node:path'
import { DatabaseSync } from 'node:sqlite'
import { after, before, describe, test } from 'node:test'
import { scratchDir } from '../support/dsh.mjs'
import { unless } from '../support/programs.mjs'
import { cut, ok, refuse } from '../support/replies.mjs'
import { QUICK, assertSaved, scene } from '../support/scenes.mjs'
import { buildWindowsAddon, hasWindowsStd } from './wine/addon.mjs'
import { Wine, windowsPath } from './wine/wine.mjs'

const noStd =
  !hasWindowsStd() && !process.env.RUST_SRC_PATH && 'run rustup target add x86_64-pc-windows-gnu, or set RUST_SRC_PATH'
const skip =
  (process.platform !== 'linux' && 'it runs on Linux') ||
  unless('wineserver') ||
  unless('x86_64-w64-mingw32-gcc') ||
  noStd

const throttled = refuse(429, 'Rate limit reached: 403 requests per minute')
const installed = (dsh, file) => path.join(dsh.profileDir, 'node_modules/dsh-medic/dist', file)
const addonOf = (dsh) => installed(dsh, 'medic.win32-x64-msvc.node')

describe('Windows, under Wine', { skip }, () => {
  let addon, wine
  before(() => {
    addon = buildWindowsAddon()
    wine = new Wine()
  })
  after(() => wine?.stop())

  /** A scene whose profile was installed by this machine's dsh, and then given the Windows addon. */
  async function windowsScene(steps, options) {
    const { dsh, provider } = await scene(steps, options)
    const home = path.join(scratchDir(), '张三 的 dsh home')
    fs.cpSync(dsh.home, home, { recursive: true, dereference: true })
    dsh.home = home
    fs.copyFileSync(addon, addonOf(dsh))
    return { dsh, provider }
  }

  async function command(dsh, ...args) {
    const { code, stdout, stderr } = await wine.node(dsh, windowsPath(installed(dsh, 'cli.js')), ...args)
    assert.equal(code, 0, stderr)
    return stdout
  }

  test('a turn is saved, and the command reports it in both languages', async () => {
    const { dsh } = await windowsScene([throttled, cut(), ok()])
    assertSaved(await wine.turn(dsh), ['rate-limit', 'server-closed'])
    assert.match(await command(dsh, 'report', '--json'), /rate-limit/)
    assert.match(await command(dsh, 'explain', '--lang', 'zh', '429 Rate limit reached'), /限流/)
  })

  test('a refused request is repaired', async () => {
    const noStore = refuse(400, 'Invalid JSON payload received. Unknown name "store": Cannot find field.')
    const { dsh, provider } = await windowsScene((call) => ('store' in call.body ? noStore : ok()))
    const { code, stderr } = await wine.turn(dsh)
    assert.deepEqual(
      [code, ...[0, -1].map((index) => 'store' in provider.steps.at(index).body)],
      [0, true, false],
      stderr,
    )
  })

  test('two processes write one history', async () => {
    // dsh rewrites a file in the profile as it starts. So the second starts once the first has sent its request.
    const asked = [Promise.withResolvers(), Promise.withResolvers()]
    const throttledWhenBothAsk = async (response, dialect, call) => {
      asked[call.index].resolve()
      await asked[1].promise
      return throttled(response, dialect, call)
    }
    const { dsh } = await windowsScene((call) => (call.index < 2 ? throttledWhenBothAsk : ok()))
    const runs = await Promise.all([wine.turn(dsh), asked[0].promise.then(() => wine.turn(dsh))])
    assert.deepEqual(
      runs.map((run) => run.code),
      [0, 0],
      runs.map((run) => run.stderr).join(''),
    )
    const history = new DatabaseSync(path.join(dsh.home, 'medic/history.db'))
    assert.equal(history.prepare('SELECT count(*) AS count FROM attempts').get().count, 4)
    history.close()
  })

  test('an existing state file is replaced by an edit, which the next start reads', async () => {
    const { dsh } = await windowsScene([ok()], { medic: { ...QUICK, persist: true } })
    const stateFile = path.join(dsh.home, 'medic/state.json')
    fs.mkdirSync(path.dirname(stateFile), { recursive: true })
    fs.writeFileSync(stateFile, '{ "version": 1 }')
    assertSaved(await wine.turn(dsh), [])
    assert.match(fs.readFileSync(stateFile, 'utf8'), /"local"/)
    assert.match((await wine.turn(dsh)).stderr, /route=local .* source=medic/)
  })

  test("the installed addon can be deleted while dsh runs, though a loaded one can't", async () => {
    const { promise: calling, resolve: called } = Promise.withResolvers()
    let isDeleted = false
    const { dsh } = await windowsScene(() => (called(), isDeleted ? ok() : throttled), {
      medic: { initialDelayMs: 1000, maxDelayMs: 1000 },
    })
    const remove = async (file) =>
      (await wine.node(dsh, '-e', 'fs.unlinkSync(process.argv[1])', windowsPath(file))).code
    const turn = wine.turn(dsh)
    await Promise.race([calling, turn])
    const copies = path.join(dsh.home, 'medic/addons')
    const codes = [await remove(path.join(copies, fs.readdirSync(copies)[0])), await remove(addonOf(dsh))]
    isDeleted = true
    assert.deepEqual([codes, (await turn).code], [[1, 0], 0])
  })
})
