// Runs the end-to-end tests. usage: e2e.mjs [FOLDER | FILE...]
import { spawnSync } from 'node:child_process'
import fs from 'node:fs'
import path from 'node:path'
import { installedHome } from '../tests/support/dsh.mjs'
import { MID, NEW, OLD, fallbacksPlugin, nodeBinary, npmPackage } from '../tests/support/hosts.mjs'

const asked = process.argv.length > 2 ? process.argv.slice(2) : ['tests/e2e']
const testsIn = (dir) =>
  fs
    .readdirSync(dir)
    .filter((file) => file.endsWith('.test.mjs'))
    .map((file) => path.join(dir, file))
const files = asked.flatMap((given) => (fs.statSync(given).isDirectory() ? testsIn(given) : [given]))

// Test files run side by side, so all that they share is installed first.
nodeBinary(22)
nodeBinary(26)
npmPackage('dsh-llm-gate', '0.1.0')
fallbacksPlugin()
installedHome(MID, 'headless')
for (const version of [OLD, NEW]) for (const profile of ['headless', 'web']) installedHome(version, profile)

const { status } = spawnSync(
  nodeBinary(),
  ['--test', '--test-concurrency=2', '--test-force-exit', '--test-timeout=900000', '--test-reporter=spec', ...files],
  { stdio: 'inherit' },
)
process.exit(status ?? 1)
