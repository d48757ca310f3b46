// What the scripted provider can do with a call. A reply is `(response, dialect, call) => void`.
import { setTimeout as sleep } from 'node:timers/promises'

export const ANSWER = 'All done.'

const open = (response, dialect) =>
  response.writeHead(200, { 'content-type': 'text/event-stream' }).write(dialect.open())
const flushed = (response, text) => new Promise((resolve) => response.write(text, resolve))

async function begin(response, dialect) {
  open(response, dialect)
  await flushed(response, dialect.beginText() + dialect.text('Partial '))
}

/** A whole reply, in `chunks` pieces that each hold `text`. It takes at least `overMs`. */
export const ok =
  (text = ANSWER, { chunks = 1, reason = 'stop', overMs = 0 } = {}) =>
  async (response, dialect) => {
    open(response, dialect)
    response.write(dialect.beginText())
    for (let sent = 0; sent < chunks; sent++) response.write(dialect.text(text))
    if (overMs) await sleep(overMs)
    response.end(dialect.endText(text.repeat(chunks)) + dialect.finish(reason))
  }

/** Calls tools, each given as `[name, arguments]`. */
export const useTools =
  (...tools) =>
  (response, dialect) => {
    open(response, dialect)
    response.end(
      tools.map(([name, args], index) => dialect.tool(index, name, args)).join('') + dialect.finish('tool_calls'),
    )
  }

/** Reasons, and then calls one tool. Only Anthropic Messages carries the signature. */
export const thinkAndUse =
  (thought, signature, [name, args]) =>
  (response, dialect) => {
    open(response, dialect)
    response.end(dialect.thinking(thought, signature) + dialect.tool(1, name, args) + dialect.finish('tool_calls'))
  }

/** A reply made of the events that `events(dialect)` gives. */
export const streamOf = (events, reason) => (response, dialect) => {
  open(response, dialect)
  response.end(events(dialect) + dialect.finish(reason))
}

/** Sends `first(dialect)`, is silent or sends keep-alives for `ms`, and then ends with `rest(dialect)`. */
export const pausing =
  (ms, first, rest, { keepAliveMs } = {}) =>
  async (response, dialect) => {
    response.writeHead(200, { 'content-type': 'text/event-stream' }).write(first(dialect))
    const timer = keepAliveMs && setInterval(() => response.write(dialect.keepAlive()), keepAliveMs).unref()
    await sleep(ms, undefined, { ref: false })
    clearInterval(timer)
    response.end(rest(dialect))
  }

export const httpError =
  (status, body, headers = {}) =>
  (response) => {
    const json = typeof body === 'object' && !Buffer.isBuffer(body)
    response
      .writeHead(status, { 'content-type': json ? 'application/json' : 'text/plain', ...headers })
      .end(json ? JSON.stringify(body) : body)
  }

/** An error in the usual envelope. */
export const refuse = (status, message, fields = {}, headers = {}) =>
  httpError(status, { error: { message, ...fields } }, headers)

export const after =
  (ms, reply) =>
  async (...args) => {
    await sleep(ms, undefined, { ref: false })
    return reply(...args)
  }

/** Accepts the request and never answers. */
export const silent = () => () => {}

/** Begins a reply and then produces nothing, or only keep-alives. */
export const stall =
  ({ keepAliveMs } = {}) =>
  async (response, dialect) => {
    await begin(response, dialect)
    if (!keepAliveMs) return
    const timer = setInterval(() => response.write(dialect.keepAlive()), keepAliveMs)
    response.on('close', () => clearInterval(timer))
  }

/** Resets the connection before any reply. */
export const reset = () => (response) => response.socket.resetAndDestroy()

/** Closes the connection in mid-reply. */
export const cut = () => async (response, dialect) => {
  await begin(response, dialect)
  await sleep(50)
  response.destroy()
}

/** Ends the HTTP body properly, with no final event. */
export const truncated = () => async (response, dialect) => {
  await begin(response, dialect)
  response.end()
}

export const garbled = () => async (response, dialect) => {
  await begin(response, dialect)
  response.end('event: content_block_delta\ndata: {"type": oops\n\n')
}

export const streamError = (error) => async (response, dialect) => {
  await begin(response, dialect)
  response.end(dialect.error(error))
}

/** A stream that holds an error and nothing else. */
export const onlyStreamError = (error) => (response, dialect) =>
  response.writeHead(200, { 'content-type': 'text/event-stream' }).end(dialect.error(error))

/** A whole Chat Completions answer from a server that ignores `stream: true`. */
export const notStreamed = () =>
  httpError(200, {
    id: 'chat-1',
    object: 'chat.completion',
    model: 'test-model',
    choices: [{ index: 0, message: { role: 'assistant', content: ANSWER }, finish_reason: 'stop' }],
  })

export const empty = () => (response, dialect) => {
  open(response, dialect)
  response.end(dialect.finish('stop'))
}

/** Starts `count` subagents, each told "subtask N", and waits for them. */
export const spawnSubagents = (count) =>
  useTools(
    ...Array.from({ length: count }, (_, number) => [
      'subagent',
      { description: 'work', prompt: `subtask ${number}`, run_in_background: false },
    ]),
  )

/** The number of the subagent that makes a call, or `undefined` for its parent. */
export const subtaskOf = (call) => (call.raw.includes('tool_calls') ? undefined : /subtask (\d+)/.exec(call.raw)?.[1])

/** A script that serves `slots` calls at once and refuses the rest. `stats` counts refusals and the most at once. */
export function limited(slots, script) {
  const stats = { refusals: 0, peak: 0 }
  let serving = 0
  const limitedScript = (call) => {
    if (serving >= slots) return (stats.refusals++, refuse(429, 'Too many concurrent requests'))
    stats.peak = Math.max(stats.peak, ++serving)
    return async (...args) => {
      await script(call)(...args)
      serving--
    }
  }
  return Object.assign(limitedScript, { stats })
}
