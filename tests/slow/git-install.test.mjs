// Installing from a git URL, which builds the addon from the last commit.
import path from 'node:path'
import { test } from 'node:test'
import { pathToFileURL } from 'node:url'
import { scratchDir } from '../support/dsh.mjs'
import { cache, root, run } from '../support/hosts.mjs'
import { VERSIONS, assertMainJobRuns } from '../support/scenes.mjs'

const clone = path.join(scratchDir(), 'dsh-medic')
run('git', ['clone', root, clone])
const url = `git+${pathToFileURL(clone)}`

for (const version of VERSIONS) {
  test(`dsh ${version}: a git URL installs into a new home`, async () => {
    await assertMainJobRuns(version, (dsh) => {
      dsh.env.CARGO_TARGET_DIR = path.join(cache, 'git-install-target')
      dsh.plugin('add', `--allow-build=dsh-medic@${url}`, url)
    })
  })
}
