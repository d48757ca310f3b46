// A scripted model provider on loopback. It speaks Chat Completions, Responses and Anthropic Messages.
import { once } from 'node:events'
import http from 'node:http'
import https from 'node:https'
import { text } from 'node:stream/consumers'
import { dialectFor } from './dialects.mjs'
import { httpError, ok } from './replies.mjs'

function kindOf(request, raw, body) {
  if (request.method !== 'POST') return 'probe'
  if (/acting as a compaction engine/i.test(raw)) return 'compaction'
  return body.tools?.length ? 'step' : 'title'
}

/**
 * Starts a provider. A script is a list of replies, whose last repeats, or a function from a call to a reply.
 * `steps` answers agent steps. The options `title`, `compaction` and `probe` are scripts for the other kinds of call,
 * and `tls` holds a key and certificate. `gate` sees every model request first, and a reply that it gives is the one sent.
 */
export async function startProvider(steps = [ok()], { tls, gate, ...others } = {}) {
  const scripts = {
    step: steps,
    title: [ok('A title')],
    compaction: [ok('A summary.')],
    probe: [httpError(404, '')],
    ...others,
  }
  const calls = []
  const counts = {}
  const answer = async (request, response) => {
    const raw = await text(request)
    const body = raw ? JSON.parse(raw) : {}
    const kind = kindOf(request, raw, body)
    const index = (counts[kind] = (counts[kind] ?? -1) + 1)
    const call = { kind, index, raw, body, path: request.url, headers: request.headers, at: performance.now() }
    calls.push(call)
    const script = scripts[kind]
    const scripted = () => (Array.isArray(script) ? script[Math.min(index, script.length - 1)] : script(call))
    const reply = (kind === 'probe' ? undefined : gate?.(call)) ?? scripted()
    await reply(response, dialectFor(request.url), call)
    call.refused = response.statusCode >= 400
  }
  // A client that hangs up mid-reply is part of many scripts.
  const handler = (request, response) => answer(request, response).catch(() => response.destroy())
  const server = tls ? https.createServer(tls, handler) : http.createServer(handler)
  server.requestTimeout = 0
  server.unref()
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const { port } = server.address()
  return {
    port,
    url: `${tls ? 'https' : 'http'}://127.0.0.1:${port}`,
    server,
    calls,
    get steps() {
      return calls.filter((call) => call.kind === 'step')
    },
    /** Refuses connections from now on. */
    async down() {
      const closed = once(server.close(), 'close')
      server.closeAllConnections()
      await closed
    },
    up: () => once(server.listen(port, '127.0.0.1'), 'listening'),
  }
}
