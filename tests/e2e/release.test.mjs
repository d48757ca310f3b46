// The release script, on local bare repositories. Nothing is published: `gh` and `npm publish` are scripted.
import assert from 'node:assert/strict'
import { spawnSync } from 'node:child_process'
import fs from 'node:fs'
import path from 'node:path'
import { test } from 'node:test'
import { pathToFileURL } from 'node:url'
import { ADDONS, manifest, stage } from '../../scripts/release/package.mjs'
import { commitToBranch } from '../../scripts/release/branch.mjs'
import { builtAddon, scratchDir } from '../support/dsh.mjs'
import { root, run } from '../support/hosts.mjs'
import { VERSIONS, assertMainJobRuns } from '../support/scenes.mjs'

const TAG = `v${manifest.version}`
const needsShell = { skip: process.platform === 'win32' && 'the scripted programs are shell scripts' }

function bareRepository() {
  const dir = scratchDir()
  run('git', ['init', '--bare', dir])
  return dir
}

const git = (repository, ...args) =>
  run('git', ['--git-dir', repository, ...args])
    .split('\n')
    .filter(Boolean)
const releasesIn = (repository) => git(repository, 'log', '--all', '--format=%s')

/** A folder with a file that can't be loaded under each addon's name. */
function fakeAddons() {
  const dir = scratchDir()
  for (const name of ADDONS) fs.writeFileSync(path.join(dir, name), name)
  return dir
}

function release(args, env = {}) {
  const out = scratchDir()
  const options = { encoding: 'utf8', env: { ...process.env, npm_config_registry: 'http://127.0.0.1:9', ...env } }
  const result = spawnSync(process.execPath, [path.join(root, 'scripts/release.mjs'), '--out', out, ...args], options)
  return { ...result, tarball: path.join(out, `dsh-medic-${manifest.version}.tgz`) }
}

/** Programs that remember what they were sent, and refuse to take it twice. npm is down until `npm-is-up` exists. */
function scriptedServices() {
  const dir = scratchDir()
  const scripts = {
    gh: `case $2 in view) cat on-github ;; create) test ! -e on-github && echo "$3" > on-github ;; esac`,
    npm: `case $1 in view) cat on-npm ;; publish) test -e npm-is-up && test ! -e on-npm && echo "$2" > on-npm ;; esac`,
  }
  for (const [name, script] of Object.entries(scripts)) {
    const realPack = `test "$1" = pack && PATH="$REAL_PATH" exec npm "$@"`
    fs.writeFileSync(path.join(dir, name), `#!/bin/sh\n${realPack}\ncd "${dir}"\n${script}\n`, { mode: 0o755 })
  }
  const received = () => fs.readdirSync(dir).filter((file) => file.startsWith('on-'))
  return { dir, received, env: { PATH: dir + path.delimiter + process.env.PATH, REAL_PATH: process.env.PATH } }
}

test('the release branch installs with no Rust and no --allow-build, and holds what the tarball holds', async (t) => {
  const [repository, addons] = [bareRepository(), fakeAddons()]
  fs.copyFileSync(builtAddon(), path.join(addons, path.basename(builtAddon())))
  const { status, stderr, tarball } = release(['--addons', addons, repository])
  assert.equal(status, 0, stderr)

  const files = git(repository, 'ls-tree', '-r', '--name-only', 'release').sort()
  assert.deepEqual(
    run('tar', ['-tzf', tarball]).trim().split(/\r?\n/).sort(),
    files.map((file) => `package/${file}`),
  )
  assert.equal(files.filter((file) => file.endsWith('.node')).length, 7)

  const has = (dir, program) => [program, `${program}.exe`].some((file) => fs.existsSync(path.join(dir, file)))
  // A distribution's Rust may share its folder with git, which the install needs.
  const isRustFolder = (dir) => has(dir, 'cargo') && !has(dir, 'git')
  for (const version of VERSIONS) {
    await assertMainJobRuns(version, (dsh) => {
      dsh.env.PATH = dsh.spawnOptions.env.PATH.split(path.delimiter)
        .filter((dir) => !isRustFolder(dir))
        .join(path.delimiter)
      const startedAt = performance.now()
      dsh.plugin('add', `git+${pathToFileURL(repository)}#release`)
      t.diagnostic(`dsh ${version} installed it in ${Math.round(performance.now() - startedAt)} ms`)
    })
  }
})

test('a real release with a missing or empty addon, or with the wrong tag, sends nothing', needsShell, () => {
  const [repository, addons, services] = [bareRepository(), fakeAddons(), scriptedServices()]
  const refusal = (tag) => {
    const { status, stderr } = release(['--addons', addons, '--publish', tag, repository], services.env)
    assert.deepEqual([status, releasesIn(repository), services.received()], [1, [], []])
    return stderr
  }
  assert.match(refusal('v99.0.0'), /the tag is v99\.0\.0/)
  fs.rmSync(path.join(addons, 'medic.win32-x64-msvc.node'))
  fs.truncateSync(path.join(addons, 'medic.linux-arm64-musl.node'))
  assert.match(refusal(TAG), /Missing: medic\.win32-x64-msvc\.node, medic\.linux-arm64-musl\.node$/m)
})

test('a trial, which may lack addons, goes only to a local folder', () => {
  const { status, stderr } = release([pathToFileURL(bareRepository()).href])
  assert.equal(status, 1)
  assert.match(stderr, /a trial needs a local bare repository/)
})

test('a rerun finishes a release that failed, and repeats nothing', needsShell, () => {
  const [repository, addons, services] = [bareRepository(), fakeAddons(), scriptedServices()]
  const attempt = () => [
    release(['--addons', addons, '--publish', TAG, repository], services.env).status,
    releasesIn(repository),
    services.received(),
  ]
  const commits = [`Release ${manifest.version}`]
  assert.deepEqual(attempt(), [1, commits, ['on-github']])
  fs.writeFileSync(path.join(services.dir, 'npm-is-up'), '')
  assert.deepEqual(attempt(), [0, commits, ['on-github', 'on-npm']])
  assert.deepEqual(attempt(), [0, commits, ['on-github', 'on-npm']])
})

test('the branch keeps earlier releases, drops their files, and never goes back', () => {
  const repository = bareRepository()
  for (const version of ['0.9.0', '0.10.0', '0.9.1']) {
    const dir = scratchDir()
    for (const file of ['package.json', `${version}.js`]) {
      fs.writeFileSync(path.join(dir, file), JSON.stringify({ version }))
    }
    commitToBranch(dir, scratchDir(), repository, version)
  }
  assert.deepEqual(releasesIn(repository), ['Release 0.10.0', 'Release 0.9.0'])
  assert.deepEqual(git(repository, 'ls-tree', '--name-only', 'release'), ['0.10.0.js', 'package.json'])
})

test('the released manifest names its repository, and has no scripts', () => {
  const dir = scratchDir()
  stage(dir, fakeAddons(), 'https://example.invalid/owner/dsh-medic.git')
  const { repository, scripts } = JSON.parse(fs.readFileSync(path.join(dir, 'package.json'), 'utf8'))
  assert.deepEqual([repository.url, scripts], ['git+https://example.invalid/owner/dsh-medic.git', undefined])
})
