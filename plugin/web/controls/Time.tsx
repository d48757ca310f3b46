// The date and time of an event.
import type { ReactNode } from 'react'
import { useLanguage } from '../services/language.js'
import { formatTime } from '../times.js'

export function Time({ ms }: { ms: number }): ReactNode {
  const { lang } = useLanguage()
  return <time dateTime={new Date(ms).toISOString()}>{formatTime(ms, lang)}</time>
}
