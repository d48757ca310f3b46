// Installs the dependencies if they are missing or outdated, and builds. It imports none of them.
import { execSync } from 'node:child_process'
import { statSync } from 'node:fs'

const modifiedAt = (file) => statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0
const run = (command) => execSync(command, { stdio: 'inherit' })

if (modifiedAt('node_modules/.package-lock.json') < modifiedAt('package-lock.json')) run('npm ci --ignore-scripts')
run('npm run build')
