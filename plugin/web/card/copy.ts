// Copying to the clipboard.
import { useState } from 'react'

type CopyState = 'idle' | 'copied' | 'failed'

/** Copying fails if another machine serves dsh over plain HTTP. The caller then lets the user copy by hand. */
export function useCopy(text: string): { state: CopyState; copy: () => Promise<void> } {
  const [state, setState] = useState<CopyState>('idle')
  async function copy(): Promise<void> {
    try {
      await navigator.clipboard.writeText(text)
      setState('copied')
    } catch {
      setState('failed')
    }
  }
  return { state, copy }
}
