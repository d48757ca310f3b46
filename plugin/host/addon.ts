// Loads this platform's Rust addon. The message for a broken addon is here too, since it can't come from Rust.
import { existsSync, readFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { fileURLToPath } from 'node:url'
import type * as Native from '../../dist/native.cjs'
import { loadCopy } from './addon-copy.js'

export type Addon = typeof Native
export type Medic = Native.Medic
export type Task = Native.Task

// Kept because dsh may restart the plugin after an update, and this code must not meet the next version's addon.
let addon: Addon | undefined

function usesMusl(): boolean {
  if (!existsSync(`/lib/ld-musl-${process.arch === 'arm64' ? 'aarch64' : 'x86_64'}.so.1`)) return false
  // The system may have glibc too, so see which one Node has loaded. `process.report` would tell, but is slow.
  const loadedFiles = existsSync('/proc/self/maps') ? readFileSync('/proc/self/maps', 'utf8') : ''
  return !/\/libc(\.so\.6|-2\.\d+\.so)/.test(loadedFiles)
}

/** The platform as napi writes it in an addon's name. */
export function platformName(): string {
  const name = `${process.platform}-${process.arch}`
  if (process.platform === 'win32') return `${name}-msvc`
  if (process.platform === 'linux') return `${name}-${usesMusl() ? 'musl' : 'gnu'}`
  return name
}

/** A process that runs for long gives `stateDir`, so that on Windows it doesn't block an update of the package. */
export function loadAddon(stateDir?: string): Addon {
  const load = createRequire(import.meta.url) as (file: string) => Addon
  const platform = platformName()
  const file = fileURLToPath(new URL(`medic.${platform}.node`, import.meta.url))
  try {
    addon ??= stateDir !== undefined && process.platform === 'win32' ? loadCopy(file, stateDir, load) : load(file)
    return addon
  } catch (cause) {
    throw new Error(`no working addon for ${platform}`, { cause })
  }
}

/** Says in one line that the plugin is off. With no addon there is no language setting, so it says so in both. */
export function reportFault(error: unknown): void {
  const message = error instanceof Error ? error.message : String(error)
  const reason = message.split('\n', 1).join('')
  console.error(
    `medic: switched off (${reason.slice(0, 200)}); dsh runs as it would without it. Reinstall or update dsh-medic. 插件已停用，dsh 不受影响；请重新安装或更新 dsh-medic。`,
  )
}
