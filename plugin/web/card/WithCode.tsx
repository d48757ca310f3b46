// Shows text in backticks as code.
import type { ReactNode } from 'react'

/** Use it only for our own sentences. The split puts each name from between backticks at an odd index. */
export function WithCode({ text }: { text: string }): ReactNode {
  return text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? <code key={index}>{part}</code> : part))
}
