// Times the plain binary on large, repetitive pastes and logs, to find work that grows faster than its input.
// usage: odd-inputs.mjs [--binary PATH] [--megabytes N] [--only PATTERN]
import { spawnSync } from 'node:child_process'
import fs from 'node:fs'
import path from 'node:path'
import { parseArgs } from 'node:util'
import { scratchDir } from '../tests/support/dsh.mjs'
import { root } from '../tests/support/hosts.mjs'

const GOAL_MS = 1000
const GIVE_UP_MS = 5000
const { values } = parseArgs({
  options: {
    binary: { type: 'string', default: path.join(root, 'target/release/dsh-medic') },
    megabytes: { type: 'string', default: '3' },
    only: { type: 'string', default: '' },
  },
})

/** Repeats a text, or joins the results of a function of the index, up to the size. */
function fill(unit) {
  const parts = []
  for (let bytes = 0; bytes < values.megabytes * 1e6; bytes += Buffer.byteLength(parts.at(-1))) {
    parts.push(typeof unit === 'string' ? unit : unit(parts.length))
  }
  return parts.join('')
}

const UNITS = [
  'DEBUG polling the queue\n',
  'a',
  '1',
  '1 ',
  '\n\nx',
  '{',
  '{"a":',
  '{"a":1}\n',
  '\\"',
  '%41',
  '&amp;',
  '<a>',
  '<script',
  'data: {}\n',
  'dsh: ',
  '\x1b]',
  '/v1',
  'Qwen3.',
  'key=a1 ',
  'try again in 1',
  'maximum 1 tokens ',
  '错误',
  "curl -H 'k: v1234567'\n",
  '1 1 1:',
  'HTTP/1.1 500 {"a"\n',
]
const FRAMES = {
  paste: (text) => text,
  body: (text) => `HTTP/1.1 429 Too Many Requests\n\n${text}`,
  message: (text) =>
    `dsh: UNKNOWN: 400 {"error":{"message":${JSON.stringify(text).slice(0, values.megabytes * 1e6)}x"}}`,
}
const refusal = '< HTTP/1.1 401\n<\nbad key'
const pastes = {
  'different codes': () => fill((index) => `CODE_${index}\n`),
  'a long path': () => `> POST /${fill((index) => index.toString(36))} HTTP/1.1\n${refusal}`,
  'many path segments': () => `> POST /${fill((index) => `${index.toString(36)}/`)} HTTP/1.1\n${refusal}`,
  'long keys': () =>
    `${fill((index) => `${index % 1500 === 0 ? `\n> x-key-${index}: ` : ''}${index.toString(36)}`)}\n${refusal}`,
  'an echoed key': () => `> x-key: aaaaaaaaaaaaaaaa\n${refusal} ${fill('61')}`,
}
for (const [frame, wrap] of Object.entries(FRAMES)) {
  for (const unit of UNITS) pastes[`${frame} of ${JSON.stringify(unit)}`] = () => wrap(fill(unit))
}

const event = (type, data) => `${JSON.stringify({ type, seq: 0, time: Date.now(), data })}\n`
const lostTurn = (turn, message) =>
  event('turn/start', { turn }) + event('turn/end', { reason: { kind: 'error', error: { code: 'UNKNOWN', message } } })
const logs = {
  'many lost turns': () => fill((turn) => lostTurn(turn, '429 Rate limit reached')),
  'long errors': () => fill((turn) => lostTurn(turn, 'DEBUG '.repeat(2500))),
  'many retries': () =>
    event('turn/start', { turn: 1 }) +
    fill((retry) => event('llm/retry', { retry, failure: { code: 'SERVER', message: '503' } })),
  'a long title': () => lostTurn(1, '503') + event('session/title', { title: fill('\x1b]      ').slice(0, 2e6) }),
}

const home = scratchDir()
const rows = []
function measure(name, args, input) {
  const began = performance.now()
  const { status, error, stderr } = spawnSync(values.binary, args, {
    input,
    env: { DSH_HOME: home },
    timeout: GIVE_UP_MS,
    maxBuffer: Infinity,
  })
  if (status !== 0 && error?.code !== 'ETIMEDOUT') throw new Error(`${name} failed: ${error ?? stderr}`)
  rows.push({ name, ms: Math.round(performance.now() - began), finished: status === 0 })
}

const chosen = (cases) => Object.entries(cases).filter(([name]) => new RegExp(values.only).test(name))
for (const [name, make] of chosen(pastes)) measure(`explain, ${name}`, ['explain'], make())
const log = path.join(home, 'sessions/--work--/s/session.v4.jsonl')
fs.mkdirSync(path.dirname(log), { recursive: true })
for (const [name, make] of chosen(logs)) {
  fs.writeFileSync(log, `{"type":"session","version":4,"id":"s"}\n${make()}`)
  for (const command of ['why', 'tasks', 'report']) measure(`${command}, ${name}`, [command])
}

console.table(rows.sort((a, b) => b.ms - a.ms))
console.log(
  `${rows.filter(({ ms }) => ms <= GOAL_MS).length} of ${rows.length} inputs of ${values.megabytes} MB took at most ${GOAL_MS} ms`,
)
