// Which addon is loaded, and the copy that Windows loads.
import assert from 'node:assert/strict'
import { spawnSync } from 'node:child_process'
import fs from 'node:fs'
import path from 'node:path'
import { test } from 'node:test'
import { loadCopy } from '../../plugin/host/addon-copy.ts'
import { ADDONS } from '../../scripts/release/package.mjs'
import { scratchDir } from '../support/dsh.mjs'
import { root } from '../support/hosts.mjs'

/** The addon that the command asks for when Node describes this system. */
function addonFor({ platform, arch, hasMusl = false, libc = '/lib/ld-musl.so.1' }) {
  const dir = scratchDir()
  fs.copyFileSync(path.join(root, 'dist/cli.js'), path.join(dir, 'cli.mjs'))
  const script = `
    Object.defineProperties(process, { platform: { value: '${platform}' }, arch: { value: '${arch}' } })
    const { readFileSync } = fs
    fs.existsSync = () => ${hasMusl}
    fs.readFileSync = (file, ...rest) => (file === '/proc/self/maps' ? '${libc}' : readFileSync(file, ...rest))
    import('./cli.mjs')`
  const { stderr } = spawnSync(process.execPath, ['-e', script], { cwd: dir, encoding: 'utf8' })
  return `medic.${/no working addon for (\S+)\. /.exec(stderr)[1]}.node`
}

test('each platform asks for its own addon in the release', () => {
  const systems = [
    { platform: 'win32', arch: 'x64' },
    { platform: 'darwin', arch: 'arm64' },
    { platform: 'darwin', arch: 'x64' },
    { platform: 'linux', arch: 'x64', libc: '/usr/lib/libc.so.6', hasMusl: true },
    { platform: 'linux', arch: 'arm64', libc: '/usr/lib/libc.so.6' },
    { platform: 'linux', arch: 'x64', hasMusl: true },
    { platform: 'linux', arch: 'arm64', hasMusl: true },
  ]
  assert.deepEqual(systems.map(addonFor), ADDONS)
})

function installed() {
  const [file, stateDir] = [path.join(scratchDir(), 'medic.node'), path.join(scratchDir(), 'medic')]
  const load = (loaded) => {
    const content = fs.readFileSync(loaded, 'utf8')
    if (!content.startsWith('version')) throw new Error('not an addon')
    return { loaded, content }
  }
  const update = (content) => {
    fs.writeFileSync(`${file}.new`, content)
    // Some package managers give every file the same time.
    fs.utimesSync(`${file}.new`, 1, 1)
    fs.renameSync(`${file}.new`, file)
  }
  update('version 1')
  return { file, stateDir, update, start: () => loadCopy(file, stateDir, load) }
}

test('the copy is written once, and again after an update of the same size and time', () => {
  const { stateDir, update, start } = installed()
  const { loaded } = start()
  assert.equal(path.dirname(loaded), path.join(stateDir, 'addons'))
  fs.writeFileSync(loaded, 'version 1, not written again')
  assert.equal(start().content, 'version 1, not written again')
  update('version 2')
  assert.equal(start().content, 'version 2')
})

test('an update removes old copies, and keeps recent ones', () => {
  const { update, start } = installed()
  const old = start().loaded
  update('version 2')
  const recent = start().loaded
  fs.utimesSync(old, 1, 1)
  update('version 3.0')
  start()
  assert.deepEqual([fs.existsSync(old), fs.existsSync(recent)], [false, true])
})

test('a damaged copy is passed over, and replaced at the next start', () => {
  const { file, start } = installed()
  const first = start()
  fs.truncateSync(first.loaded)
  assert.deepEqual([start().loaded, start()], [file, first])
})

test("if the state folder can't be made, the installed addon is loaded", () => {
  const { file, stateDir, start } = installed()
  fs.writeFileSync(stateDir, '')
  assert.equal(start().loaded, file)
})
