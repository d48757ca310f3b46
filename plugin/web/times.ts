// Formats times for display, in the browser's time zone.

/** Such as 0:45, 14:59 or 2:05:00. */
export function countdown(ms: number): string {
  const seconds = Math.max(0, Math.ceil(ms / 1000))
  const [hours, minutes] = [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60]
  const twoDigits = (part: number): string => String(part).padStart(2, '0')
  return `${hours > 0 ? `${hours}:${twoDigits(minutes)}` : minutes}:${twoDigits(seconds % 60)}`
}

/** Such as 14:05, with the day unless it is today. */
export function clockTime(atMs: number, lang: string): string {
  const at = new Date(atMs)
  const isToday = at.toDateString() === new Date().toDateString()
  return at.toLocaleString(lang, {
    hour: '2-digit',
    minute: '2-digit',
    hourCycle: 'h23',
    ...(!isToday && { month: 'short', day: 'numeric' }),
  })
}

const formats = new Map<string, Intl.DateTimeFormat>()

/** Such as Oct 8, 14:05. */
export function formatTime(ms: number, lang: string): string {
  // Keep each format, because making one takes far longer than using it.
  const format =
    formats.get(lang) ??
    new Intl.DateTimeFormat(lang, {
      month: 'short',
      day: 'numeric',
      hour: '2-digit',
      minute: '2-digit',
      hourCycle: 'h23',
    })
  formats.set(lang, format)
  return format.format(ms)
}
