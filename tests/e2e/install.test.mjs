// Installing and removing, as a user does it.
import assert from 'node:assert/strict'
import fs from 'node:fs'
import path from 'node:path'
import { test } from 'node:test'
import { scratchDir, tarball } from '../support/dsh.mjs'
import { MID, run } from '../support/hosts.mjs'
import { VERSIONS, assertMainJobRuns, assertSaved } from '../support/scenes.mjs'

for (const version of [...VERSIONS, MID]) {
  test(`dsh ${version}: the tarball installs into a new home, and removing it leaves dsh as it was`, async () => {
    const copy = path.join(scratchDir(), 'dsh-medic.tgz')
    fs.copyFileSync(tarball(), copy)
    let before
    const configuration = (dsh) => [
      dsh.command('--profile', 'headless', '--dump-config'),
      fs.readFileSync(dsh.settingsFile, 'utf8'),
    ]
    const dsh = await assertMainJobRuns(version, (dsh) => {
      before = configuration(dsh)
      dsh.plugin('add', copy)
    })
    dsh.plugin('remove', 'dsh-medic')
    assert.deepEqual(configuration(dsh), before)
    assertSaved(await dsh.turn(), [])
  })
}

test('the package has no install scripts and no dependencies, and is open to later dsh versions', () => {
  const manifest = JSON.parse(run('tar', ['-xzOf', tarball(), 'package/package.json']))
  assert.deepEqual(
    Object.keys(manifest.scripts).filter((name) => name.endsWith('install')),
    [],
  )
  assert.deepEqual([manifest.dependencies, manifest.peerDependencies], [undefined, undefined])
  assert.match(manifest.engines.dsh, /^>=[^ <]+$/)
})
