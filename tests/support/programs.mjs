// Runs servers that we didn't write, on loopback.
import { spawn, spawnSync } from 'node:child_process'
import { once } from 'node:events'
import net from 'node:net'
import { setTimeout as sleep } from 'node:timers/promises'

/** A reason to skip, if the program is missing. With MEDIC_TEST_ALL that fails instead. */
export const unless = (program) =>
  !process.env.MEDIC_TEST_ALL && spawnSync(program, ['-h']).error !== undefined && `${program} is not installed`

/** Starts a server, and resolves once its port accepts. The result's `kill` ends it; so does the end of the tests. */
export async function serve(program, args, port) {
  const child = spawn(program, args, { stdio: ['ignore', 'ignore', 'pipe'] })
  const exited = once(child, 'exit')
  let log = ''
  child.stderr.on('data', (text) => (log = (log + text).slice(-4000)))
  process.on('exit', () => child.kill('SIGKILL'))
  while (child.exitCode === null) {
    const socket = net.connect(port, '127.0.0.1')
    const accepted = await once(socket, 'connect').then(
      () => true,
      () => false,
    )
    socket.destroy()
    if (accepted) return { kill: () => (child.kill('SIGKILL'), exited) }
    await sleep(10)
  }
  throw new Error(`${program} ended: ${log}`)
}
