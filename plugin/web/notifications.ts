// Notifies the user when a task stops or begins a long wait. Each browser stores its own choice.
import type { Text } from '../core.generated.js'
import { NAMESPACE } from './labels.js'
import type { Services } from './services/services.js'

const STORAGE_KEY = 'dsh-medic.notify'
const POLL_MS = 5000

/** False if another machine serves dsh over plain HTTP. */
export const canNotify = (): boolean => 'Notification' in window && window.isSecureContext

export const areNotificationsOn = (): boolean =>
  canNotify() && Notification.permission === 'granted' && localStorage.getItem(STORAGE_KEY) !== null

/** Asks the browser's permission if need be, and says whether notifications are now on. */
export async function setNotifications(isWanted: boolean): Promise<boolean> {
  if (isWanted && canNotify() && (await Notification.requestPermission()) === 'granted') {
    localStorage.setItem(STORAGE_KEY, 'on')
  } else localStorage.removeItem(STORAGE_KEY)
  return areNotificationsOn()
}

/** Polls the host while notifications are on. Returns a function that stops the polling. */
export function watchForNotices(services: Services): () => void {
  let lastCheckAt = performance.now()
  /** The host's time in its last reply. */
  let afterMs: number | null = null
  async function check(): Promise<void> {
    // Until the first reply we don't know the host's clock, so we tell it how far back to look.
    const lookBackMs = Math.round(performance.now() - lastCheckAt)
    lastCheckAt = performance.now()
    if (!areNotificationsOn()) {
      afterMs = null
      return
    }
    const reply = await services.ask({ kind: 'notices', afterMs, lookBackMs })
    if (reply.kind !== 'notices') return
    afterMs = reply.nowMs
    const lang = services.ctx.locale.bind(NAMESPACE)('lang') as keyof Text
    for (const { id, title, body } of reply.notices) {
      const notification = new Notification(title[lang], { body: body[lang], tag: id })
      notification.onclick = () => window.focus()
    }
  }
  const timer = setInterval(() => void check(), POLL_MS)
  return () => clearInterval(timer)
}
