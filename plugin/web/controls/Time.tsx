// The date and time of an event.
import type { ReactNode } from 'react'
import { useWords } from '../services/language.js'
import { formatTime } from '../times.js'

export function Time({ ms }: { ms: number }): ReactNode {
  const { lang } = useWords()
  return <time dateTime={new Date(ms).toISOString()}>{formatTime(ms, lang)}</time>
}
