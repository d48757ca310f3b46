// Checks whether a route's server is back, without a model request or a key.
import { once } from 'node:events'
import { connect } from 'node:net'
import { urlToHttpOptions } from 'node:url'

const PROBE_TIMEOUT_MS = 3000

async function accepts(url: URL, signal: AbortSignal): Promise<number> {
  const port = Number(url.port || (url.protocol === 'https:' ? 443 : 80))
  const socket = connect({ host: urlToHttpOptions(url).hostname ?? '', port })
  try {
    await once(socket, 'connect', { signal })
    return 200
  } finally {
    socket.destroy()
  }
}

async function statusOf(url: URL, signal: AbortSignal): Promise<number> {
  const response = await fetch(url, { signal, redirect: 'manual' })
  await response.body?.cancel()
  return response.status
}

/** The HTTP status, 200 for an accepted connection, or `undefined` when nothing answered. */
export async function probe(
  { url, connectOnly }: { url: string; connectOnly: boolean },
  lifetime: AbortSignal,
): Promise<number | undefined> {
  const signal = AbortSignal.any([lifetime, AbortSignal.timeout(PROBE_TIMEOUT_MS)])
  return (connectOnly ? accepts : statusOf)(new URL(url), signal).catch(() => undefined)
}
