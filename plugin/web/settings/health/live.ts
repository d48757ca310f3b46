// Keeps the Health tab up to date as history grows.
import { useEffect, useRef, useState } from 'react'
import type { PageReply, PageRequest } from '../../../core.generated.js'
import { useReply } from '../../services/requests.js'
import { useServices } from '../../services/services.js'
import { Signal } from '../../services/signal.js'

/** The page must poll: dsh doesn't send a plugin's events to the browser, and other dsh processes write history too. */
const REFRESH_MS = 3000

interface LiveReply<Kind> {
  /** The latest answer. It stays while the host can't be reached. */
  answer: Extract<PageReply, { kind: Kind }> | undefined
  refusal: PageReply | undefined
}

/** Like `useReply`, but also asks again every few seconds while the page can be seen. */
export function useLiveReply<Kind extends PageRequest['kind']>(request: PageRequest & { kind: Kind }): LiveReply<Kind> {
  const { settingsChanged } = useServices()
  const [signal] = useState(() => new Signal())
  useEffect(() => settingsChanged.subscribe(() => signal.emit()), [settingsChanged, signal])
  useEffect(() => {
    let isAsking = false
    async function refresh(): Promise<void> {
      if (isAsking || document.hidden) return
      isAsking = true
      await signal.emit()
      isAsking = false
    }
    const timer = setInterval(() => void refresh(), REFRESH_MS)
    return () => clearInterval(timer)
  }, [signal])

  const reply = useReply(request, { signal })
  const answer = useRef<LiveReply<Kind>['answer']>()
  const isAnswer = reply?.kind === request.kind
  if (isAnswer) answer.current = reply as LiveReply<Kind>['answer']
  return { answer: answer.current, refusal: isAnswer ? undefined : reply }
}
