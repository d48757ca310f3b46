// Asks Rust to print the mistakes in the settings when dsh starts.
import type { Driver } from './driver.js'
import type { Context } from './dsh/types.js'
import { hasOtherPlugins } from './dsh/settings.js'

/** How long another plugin has to register a provider before we say that it doesn't exist. */
const LATE_PROVIDER_MS = 5000

export function nameMistakes(ctx: Context, driver: Driver, refreshSettings: () => void): void {
  const nameRemaining = (): void => {
    if (!driver.isRunning) return
    refreshSettings()
    driver.use((medic) => medic.nameRemainingMistakes())
  }
  const nameAtStart = (): void => {
    if (!driver.isRunning) return
    refreshSettings()
    driver.use((medic) => medic.nameMistakesAtStart(hasOtherPlugins(ctx)))
    const timer = setTimeout(nameRemaining, LATE_PROVIDER_MS).unref()
    driver.lifetime.addEventListener('abort', () => clearTimeout(timer))
  }
  const booted = (): void => void setImmediate(nameAtStart)
  Promise.resolve(ctx.get('loader')?.await()).then(booted, booted)
}
