// The Rust addon, and the one message that can't come from it.
import { createRequire } from 'node:module'
import type * as Native from '../../dist/native.cjs'

export type Addon = typeof Native
export type Medic = Native.Medic

export function loadAddon(): Addon {
  return createRequire(import.meta.url)('./native.cjs') as Addon
}

/** Says in one line that the plugin is off. With no addon there is no language setting, so it says so in both. */
export function reportFault(error: unknown): void {
  const message = error instanceof Error ? error.message : String(error)
  const reason = /native binding/i.test(message) ? `no working addon for ${process.platform}-${process.arch}` : message.split('\n', 1).join('')
  console.error(`medic: switched off (${reason.slice(0, 200)}); dsh runs as it would without it. Reinstall or update dsh-medic. 插件已停用，dsh 不受影响；请重新安装或更新 dsh-medic。`)
}
