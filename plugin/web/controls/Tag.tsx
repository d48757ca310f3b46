// A short label beside a heading.
import type { ReactNode } from 'react'

export function Tag({ children }: { children: ReactNode }): ReactNode {
  return <span className="medic-tag">{children}</span>
}
