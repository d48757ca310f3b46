// Shows text in backticks as code.
import type { ReactNode } from 'react'

/** Draws the names that one of our own sentences puts in backticks as code. */
export function WithCode({ text }: { text: string }): ReactNode {
  return text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? <code key={index}>{part}</code> : part))
}
