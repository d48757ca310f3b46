// Runs the programs that a release needs.
import { execFileSync } from 'node:child_process'

/** Returns a program's output, or throws with its errors. */
export function run(program, args, options = {}) {
  // On Windows npm is a batch file, which only a shell can start.
  const shell = process.platform === 'win32' && program === 'npm'
  return execFileSync(program, shell ? args.map((arg) => `"${arg}"`) : args, {
    encoding: 'utf8',
    stdio: 'pipe',
    shell,
    ...options,
  }).trim()
}

/** Whether a look-up succeeds and prints something. */
export function finds(program, args) {
  try {
    return run(program, args) !== ''
  } catch {
    return false
  }
}
