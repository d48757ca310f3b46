// Makes dsh session logs from a seed: real event shapes and frames, with this repository's own files as their text.
import fs from 'node:fs'
import path from 'node:path'
import zlib from 'node:zlib'
import { root } from '../tests/support/hosts.mjs'

const DAY_MS = 86_400_000
/** dsh writes one frame at each checkpoint, and in format 0 also every 200 ms of a reply. */
const TOKENS_PER_FRAME = 12
const FAILURES = [
  {
    code: 'RATE_LIMIT',
    message:
      '429: {"message":"Rate limit reached for requests per minute. Please try again in 4.8s.","code":"rate_limit_exceeded"}',
  },
  {
    code: 'SERVER',
    message: '503: {"message":"The server is overloaded. Please try again later.","type":"server_error"}',
  },
  { code: 'TRANSPORT', message: 'terminated' },
  { code: 'TIMEOUT', message: 'Request timed out.' },
]

const corpus = ['crates', 'plugin']
  .flatMap((dir) =>
    fs
      .readdirSync(path.join(root, dir), { recursive: true })
      .sort()
      .map((file) => path.join(root, dir, file)),
  )
  .filter((file) => /\.(rs|tsx?)$/.test(file))
  .map((file) => fs.readFileSync(file, 'utf8'))
  .join('')

const jsonLines = (rows) => rows.map((row) => `${JSON.stringify(row)}\n`).join('')
const frame = (text) => zlib.zstdCompressSync(text, { params: { [zlib.constants.ZSTD_c_checksumFlag]: 1 } })

class Session {
  frames = []
  pending = []
  seq = 0
  bytes = 0

  constructor(random, version, createdAt) {
    Object.assign(this, { random, version, createdAt, time: createdAt })
  }

  /** Mostly small, and now and then several times the mean. */
  size = (mean) => Math.ceil(-mean * Math.log(1 - this.random()))
  id = () => Array.from({ length: 4 }, () => Math.floor(this.random() * 2 ** 32).toString(16)).join('-')

  text(length) {
    const start = Math.floor(this.random() * (corpus.length - length))
    return corpus.slice(start, start + length).toWellFormed()
  }

  add(type, data) {
    this.pending.push({ type, seq: this.seq++, time: (this.time += 2), data })
  }

  flush() {
    const text = jsonLines(this.pending.splice(0))
    this.bytes += Buffer.byteLength(text)
    this.frames.push(frame(text))
  }

  /** Logs a call's stream as this format does, and returns what the call's last event adds. */
  stream(place, text, reason) {
    const rows = []
    const chunk = (chunk) =>
      this.version === 0
        ? this.add('assistant/chunk', { ...place, chunk })
        : rows.push({ type: 'chunk', time: this.time, chunk })
    this.time += this.size(1500)
    const tokens = text.match(/[^]{1,4}/gu) ?? []
    if (text) chunk({ type: 'block-start', index: 0, blockType: 'text' })
    while (tokens.length > 0) {
      const texts = tokens.splice(0, this.version === 0 ? TOKENS_PER_FRAME : Infinity)
      const packed = { index: 0, dt: texts.slice(1).map(() => this.size(16)), texts }
      const time0 = this.time
      this.time += packed.dt.reduce((sum, gap) => sum + gap, 0)
      if (this.version === 0) {
        this.pending.push({ type: 'text-chunks', seq0: this.seq, time0, data: { ...place, ...packed } })
        this.seq += texts.length
        this.flush()
      } else rows.push({ type: 'text-chunks', time0, ...packed })
    }
    if (text) chunk({ type: 'block-end', index: 0, block: { type: 'text', text } })
    chunk({ type: 'usage', usage: { inputTokens: this.size(30_000), outputTokens: text.length >> 2 } })
    chunk({ type: 'finish', reason })
    return this.version === 0 ? {} : { stream: rows }
  }

  fail(place, retry) {
    const failure = FAILURES[Math.floor(this.random() * FAILURES.length)]
    const attempt = this.stream(place, '', { kind: 'error', failure })
    if (attempt.stream) this.add('assistant/attempt', { ...place, ...attempt })
    const mark = { retryId: this.id(), ...place, retry }
    this.add('llm/retry', {
      ...mark,
      provider: 'acme',
      mode: 'normal',
      policyKey: '["normal",5]',
      maxRetries: 5,
      delayMs: 500,
      failure,
    })
    this.flush()
    this.time += 500
    this.add('llm/retry-started', mark)
  }

  step(place, failureRate) {
    this.add('step/start', place)
    this.flush()
    for (let retry = 1; this.random() < failureRate; retry++) this.fail(place, retry)
    const [text, callId] = [this.text(this.size(600)), this.id()]
    const message = {
      role: 'assistant',
      content: [{ type: 'text', text }],
      source: { kind: 'model', provider: 'acme', model: 'big' },
      id: this.id(),
    }
    this.add('assistant/message', { ...place, message, ...this.stream(place, text, { kind: 'tool-calls' }) })
    this.add('tool/call', {
      ...place,
      callId,
      name: 'read',
      arguments: JSON.stringify({ input: this.text(this.size(300)) }),
    })
    this.flush()
    const content = [{ type: 'text', text: this.text(this.size(4000)) }]
    this.add('tool/result', {
      ...place,
      message: { role: 'tool', source: { kind: 'tool', callId }, content, id: this.id() },
    })
    this.add('step/end', place)
  }

  talk(failureRate) {
    this.add('request/header', {
      header: { config: { provider: 'acme', model: 'big', maxTokens: 8192 }, system: this.text(30_000) },
    })
    this.add('request/context', { provider: 'acme', model: 'big' })
    for (let turn = 1, turns = this.size(3); turn <= turns; turn++) {
      this.add('turn/start', { turn })
      this.add('user/message', {
        content: [{ type: 'text', text: this.text(this.size(300)) }],
        role: 'user',
        id: this.id(),
      })
      for (let step = 1, steps = this.size(5); step <= steps; step++) this.step({ turn, step }, failureRate)
      this.add('turn/end', { turn, reason: { kind: 'completed' } })
      this.flush()
    }
    return this
  }

  /** Writes the log under a new id, and returns its path. */
  writeTo(home) {
    const { version, createdAt } = this
    const id = `session-${this.id()}`
    const file = path.join(
      home,
      'sessions',
      `--project-${this.size(5)}--`,
      id,
      version === 0 ? 'session.jsonl.zstd' : `session.v${version}.jsonl.zstd`,
    )
    fs.mkdirSync(path.dirname(file), { recursive: true })
    fs.writeFileSync(
      file,
      Buffer.concat([frame(jsonLines([{ type: 'session', version, id, createdAt }])), ...this.frames]),
    )
    fs.utimesSync(file, new Date(this.time), new Date(this.time))
    return file
  }
}

/** A session that began `daysAgo`, in which `failureRate` of the calls fail. */
export function session(random, { daysAgo, failureRate }) {
  const version = [0, 3, 4][Math.floor(random() * 3)]
  return new Session(random, version, Math.round(Date.now() - daysAgo * DAY_MS)).talk(failureRate)
}
