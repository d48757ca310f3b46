// Tells a user who is away that a task has stopped or begun a long wait. The choice belongs to one browser.
import type { Text } from '../core.generated.js'
import { NAMESPACE } from './labels.js'
import type { Services } from './services/services.js'

const STORAGE_KEY = 'dsh-medic.notify'
const POLL_MS = 5000

/** False on a page served over plain HTTP from another machine. */
export const canNotify = (): boolean => 'Notification' in window && window.isSecureContext

export const notifies = (): boolean =>
  canNotify() && Notification.permission === 'granted' && localStorage.getItem(STORAGE_KEY) !== null

/** Asks the browser's permission if need be, and says whether notifications are now on. */
export async function setNotifying(isWanted: boolean): Promise<boolean> {
  if (isWanted && canNotify() && (await Notification.requestPermission()) === 'granted')
    localStorage.setItem(STORAGE_KEY, 'on')
  else localStorage.removeItem(STORAGE_KEY)
  return notifies()
}

/** Asks the host nothing while notifications are off. Gives the function that ends the watch. */
export function watchForNotices(services: Services): () => void {
  let [askedAt, afterMs]: [number, number | null] = [performance.now(), null]
  async function check(): Promise<void> {
    // The first question covers the time since the last tick, by the host's own clock.
    const lookBackMs = Math.round(performance.now() - askedAt)
    askedAt = performance.now()
    if (!notifies()) return void (afterMs = null)
    const reply = await services.ask({ kind: 'notices', afterMs, lookBackMs })
    if (reply.kind !== 'notices') return
    afterMs = reply.nowMs
    const lang = services.ctx.locale.bind(NAMESPACE)('lang') as keyof Text
    for (const { id, title, body } of reply.notices) {
      new Notification(title[lang], { body: body[lang], tag: id }).onclick = () => window.focus()
    }
  }
  const timer = setInterval(() => void check(), POLL_MS)
  return () => clearInterval(timer)
}
