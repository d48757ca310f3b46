// Keeps the engine's copy of dsh's settings current.
import type { Driver } from './driver.js'
import type { Context } from './dsh/types.js'
import { onKeyStored } from './dsh/versions.js'
import { readSettings } from './dsh/settings.js'

/** Hands dsh's settings to the engine. dsh 0.2 can't describe them while its file is half typed; the last copy then stands. */
export function copySettings(ctx: Context, driver: Driver, purpose: 'read' | 'write'): boolean {
  try {
    const snapshot = readSettings(ctx, purpose)
    driver.use((medic) => medic.setDshSettings(snapshot))
    return true
  } catch {
    return false
  }
}

/** Returns a function that brings the copy up to date, and costs nothing when it already is. */
export function followSettings(ctx: Context, driver: Driver, onRead: () => void): () => void {
  let isStale = true
  let hasBooted = false
  const refresh = (): void => {
    if (!isStale || !copySettings(ctx, driver, 'read')) return
    // We clear this after reading, because reading makes dsh announce a change.
    isStale = false
    onRead()
  }
  // Reading takes milliseconds, and dsh announces changes in bursts, above all while it boots.
  const changed = (): void => {
    if (!isStale && hasBooted) setImmediate(refresh)
    isStale = true
  }
  ctx.on('llm/adapters-updated', changed)
  ctx.on('settings/document-updated', changed)
  onKeyStored(ctx, (name) => driver.use((medic) => medic.keyChanged(String(name))))
  const booted = (): void => {
    hasBooted = true
    setImmediate(refresh)
  }
  Promise.resolve(ctx.get('loader')?.await()).then(booted, booted)
  return refresh
}
