// Copying to the clipboard.
import { useState } from 'react'

type CopyState = 'idle' | 'copied' | 'shown'

/** The clipboard is out of reach on a page served over plain HTTP from another machine. The text is then shown. */
export function useCopy(text: string): { state: CopyState; copy: () => Promise<void> } {
  const [state, setState] = useState<CopyState>('idle')
  async function copy(): Promise<void> {
    try {
      await navigator.clipboard.writeText(text)
      setState('copied')
    } catch {
      setState('shown')
    }
  }
  return { state, copy }
}
