// Releases what is built as one package for every platform. Steps that are already done are skipped, so it can be rerun.
import fs from 'node:fs'
import os from 'node:os'
import path from 'node:path'
import { parseArgs } from 'node:util'
import { commitToBranch } from './release/branch.mjs'
import { manifest, missingAddons, pack, root, stage } from './release/package.mjs'
import { attachToGitHub, publishToNpm } from './release/publish.mjs'

const USAGE = `usage: release.mjs [--addons DIR] [--out DIR] FOLDER               a trial, into a local bare repository
       release.mjs [--addons DIR] [--out DIR] --publish TAG URL    a real release`

function checkRelease(tag, missing) {
  const { version } = manifest
  const crateVersion = /^version = "(.*)"$/m.exec(fs.readFileSync(path.join(root, 'Cargo.toml'), 'utf8'))[1]
  if (tag !== `v${version}`) throw new Error(`the tag is ${tag}, but package.json has ${version}`)
  if (crateVersion !== version) throw new Error(`Cargo.toml has ${crateVersion}, but package.json has ${version}`)
  if (version.includes('-')) {
    throw new Error(`${version} is a prerelease, and the release branch would give it to every user`)
  }
  if (missing.length > 0) throw new Error(`a release needs every addon. Missing: ${missing.join(', ')}`)
}

function checkTrial(repository, missing) {
  if (!fs.existsSync(path.join(repository, 'HEAD'))) {
    throw new Error(`a trial needs a local bare repository, and ${repository} is not one`)
  }
  if (missing.length === manifest.napi.targets.length) throw new Error('there is no addon. Run npm run build')
  if (missing.length > 0) console.log(`This trial lacks ${missing.join(', ')}`)
}

function release(workDir) {
  const options = {
    publish: { type: 'string' },
    addons: { type: 'string', default: path.join(root, 'dist') },
    out: { type: 'string', default: '.' },
  }
  const {
    values: { publish: tag, addons, out },
    positionals,
  } = parseArgs({ options, allowPositionals: true })
  if (positionals.length !== 1) throw new Error(`name one repository\n${USAGE}`)
  const isTrial = tag === undefined
  const repository = fs.existsSync(positionals[0]) ? path.resolve(positionals[0]) : positionals[0]
  if (isTrial) checkTrial(repository, missingAddons(addons))
  else checkRelease(tag, missingAddons(addons))

  const packageDir = path.join(workDir, 'package')
  stage(packageDir, addons, repository)
  const tarball = pack(packageDir, path.resolve(out))
  console.log(`Packed ${tarball}`)
  console.log(commitToBranch(packageDir, path.join(workDir, 'git'), repository, manifest.version))
  if (isTrial) return
  console.log(attachToGitHub(tarball, repository, tag))
  // npm is last: its first release is made by hand, from the tarball on GitHub.
  console.log(publishToNpm(tarball, `${manifest.name}@${manifest.version}`))
}

const workDir = fs.mkdtempSync(path.join(os.tmpdir(), 'medic-release-'))
try {
  release(workDir)
} catch (error) {
  console.error(`release: ${error.message}`)
  process.exitCode = 1
} finally {
  fs.rmSync(workDir, { recursive: true, force: true })
}
