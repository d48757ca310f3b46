// Puts together the package that users install.
import fs from 'node:fs'
import path from 'node:path'
import { fileURLToPath } from 'node:url'
import { parseTriple } from '@napi-rs/cli'
import { run } from './run.mjs'

export const root = fileURLToPath(new URL('../..', import.meta.url))
export const manifest = JSON.parse(fs.readFileSync(path.join(root, 'package.json'), 'utf8'))

export const ADDONS = manifest.napi.targets.map(
  (target) => `${manifest.napi.binaryName}.${parseTriple(target).platformArchABI}.node`,
)
const BUNDLES = ['dist/host.js', 'dist/client.js', 'dist/cli.js']
// Without `scripts`, pnpm installs from git with no build and no --allow-build.
const BUILD_FIELDS = ['scripts', 'devDependencies', 'napi']

export const missingAddons = (dir) =>
  ADDONS.filter((name) => !fs.statSync(path.join(dir, name), { throwIfNoEntry: false })?.size)

/** Writes the package's files into `dir`. */
export function stage(dir, addonsDir, repository) {
  const files = ['README.md', 'LICENSE', ...BUNDLES, ...manifest.files.filter((file) => file !== 'dist')]
  for (const file of files) fs.cpSync(path.join(root, file), path.join(dir, file))
  const missing = missingAddons(addonsDir)
  for (const name of ADDONS) {
    if (!missing.includes(name)) fs.copyFileSync(path.join(addonsDir, name), path.join(dir, 'dist', name))
  }
  const released = Object.fromEntries(Object.entries(manifest).filter(([field]) => !BUILD_FIELDS.includes(field)))
  // npm refuses a package from a workflow unless it names that workflow's repository.
  if (repository.startsWith('https://')) released.repository = { type: 'git', url: `git+${repository}` }
  fs.writeFileSync(path.join(dir, 'package.json'), `${JSON.stringify(released, null, 2)}\n`)
}

/** Packs `dir`, and returns the tarball. */
export function pack(dir, outDir) {
  fs.mkdirSync(outDir, { recursive: true })
  run('npm', ['pack', '--pack-destination', outDir], { cwd: dir })
  return path.join(outDir, `${manifest.name}-${manifest.version}.tgz`)
}
