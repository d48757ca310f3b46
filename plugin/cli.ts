#!/usr/bin/env node
// The package's `bin`. The command reads and writes the standard streams itself, so Node must not open them.
import { type Addon, loadAddon, platformName } from './host/addon.js'

function loadOrExit(): Addon {
  try {
    return loadAddon()
  } catch {
    console.error(
      `dsh-medic: no working addon for ${platformName()}. Reinstall or update dsh-medic. 没有可用的原生模块，请重新安装或更新 dsh-medic。`,
    )
    process.exit(1)
  }
}

process.exitCode = loadOrExit().runCli(process.argv.slice(2))
