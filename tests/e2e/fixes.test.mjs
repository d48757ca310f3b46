// Each fault is provoked on real dsh, the printed YAML is pasted as it says, and the fault must then be gone.
import assert from 'node:assert/strict'
import fs from 'node:fs'
import http from 'node:http'
import path from 'node:path'
import { describe, test } from 'node:test'
import { API_KEY } from '../support/dsh.mjs'
import { NEW, OLD, nodeBinary, root, run } from '../support/hosts.mjs'
import { listening } from '../support/network.mjs'
import { paste, snippetsIn } from '../support/paste.mjs'
import { NO_DEVELOPER, REASONING, hasDeveloperRole } from '../support/refused-requests.mjs'
import { after, limited, ok, refuse, useTools } from '../support/replies.mjs'
import { QUICK, VERSIONS, causesOf, scene } from '../support/scenes.mjs'

const NO_HELP = { maxRetries: 0, maxContinues: 0, repair: false }
const model = (fields) => ({ models: [{ id: 'test-model', ...fields }] })
const outputLimit = ({ body }) => body.max_completion_tokens ?? body.max_tokens
const needsOutput = (tokens) => (call) => ok(undefined, { reason: outputLimit(call) < tokens ? 'length' : 'stop' })
const usesOnce = (tool) => (call) => (call.raw.includes('"tool_calls"') ? ok() : useTools(tool))

const oneTurn = async ({ open }) => [(await (await open()).say('hello')).kind]
const threeAtOnce = async ({ open }) =>
  Promise.all([await open(), await open(), await open()].map(async (chat) => (await chat.say('hello')).kind))
const longConversation = async ({ open }) => {
  const chat = await open()
  const ends = []
  for (let turn = 0; turn < 8; turn++) ends.push((await chat.say('word '.repeat(4000))).kind)
  return ends
}
const compactByHand = async ({ open }) => {
  const chat = await open()
  const ends = [(await chat.say('word '.repeat(3000))).kind, (await chat.say('again')).kind]
  await chat.command('/compact')
  return ends
}

function windowOf(tokens) {
  return (call) => {
    const requested = Math.round(call.raw.length / 4)
    return requested > tokens
      ? refuse(
          400,
          `This model's maximum context length is ${tokens} tokens. However, you requested ${requested} tokens.`,
        )
      : ok()
  }
}

const slowSearch = await listening(
  http.createServer((_, response) => setTimeout(() => response.writeHead(500).end(), 900)),
)
const SHELL = { env: { DSH_PERMISSION_MODE: 'danger-full-access' } }

/** `options` are those of `scene`. `bundled` is a row beneath the patch file, whose keys a new row has to keep. */
const FAULTS = [
  {
    name: 'the idle watchdog',
    cause: 'idle-watchdog',
    steps: [after(900, ok())],
    options: { settings: { streamIdleTimeoutMs: 300 } },
  },
  {
    name: "the SDK's timer",
    cause: 'sdk-timeout',
    steps: [after(900, ok())],
    options: { settings: { timeoutMs: 300 } },
  },
  {
    name: "Node's timer, pinned for the model",
    cause: 'node-headers-timeout',
    steps: [after(2500, ok())],
    options: { medic: { ...NO_HELP, providers: { local: { models: { 'test-model': { undiciTimeoutMs: 300 } } } } } },
  },
  {
    name: "DeepSeek's watchdog",
    cause: 'idle-watchdog',
    steps: [after(900, ok())],
    options: { api: 'deepseek', settings: { streamIdleTimeoutMs: 300 } },
  },
  { name: 'an output limit that is set', cause: 'output-cap', steps: needsOutput(8000) },
  {
    name: "the provider's default output limit",
    cause: 'output-cap',
    steps: needsOutput(40_000),
    options: { settings: model({}) },
  },
  {
    name: "DeepSeek's output limit, with no list of models",
    cause: 'output-cap',
    steps: needsOutput(8000),
    options: { api: 'deepseek', settings: { maxTokens: 4096 } },
  },
  {
    name: 'a window smaller than dsh believes',
    cause: 'context-overflow',
    steps: windowOf(32_768),
    scenario: longConversation,
  },
  {
    name: "the summary's cap",
    cause: 'compaction-failed',
    scenario: compactByHand,
    options: (version) => ({
      scripts: { compaction: needsOutput(10_000) },
      rows: version === NEW ? [{ id: 'compaction-basic', config: { headroomTokens: 8192 } }] : [],
    }),
  },
  {
    name: "glob's limit",
    cause: 'tool-timeout',
    steps: usesOnce(['glob', { pattern: '*' }]),
    bundled: { id: 'tool-fs-search', config: { sampleOverCapGlobResults: false, timeoutMs: 1 } },
  },
  {
    name: "web_search's limit",
    cause: 'tool-timeout',
    steps: usesOnce(['web_search', { query: 'x', queries: ['x'] }]),
    options: {
      env: { DEEPSEEK_SEARCH_BASE_URL: `http://127.0.0.1:${slowSearch}` },
      rows: [{ id: 'tool-web', config: { fetch: false, searchTimeoutMs: 300 } }],
    },
  },
  {
    name: "the shell's default limit",
    cause: 'tool-timeout',
    skip: process.platform === 'win32',
    steps: usesOnce(['bash', { command: 'sleep 1', description: 'Wait' }]),
    options: {
      ...SHELL,
      rows: [
        { id: 'tool-bash', config: { enableRunInBackground: false } },
        { id: 'bash-sandbox', config: { timeoutMs: 300 } },
      ],
    },
  },
  {
    name: 'a refused role',
    cause: 'invalid-request',
    steps: (call) => (hasDeveloperRole(call.body) ? NO_DEVELOPER[1] : ok()),
    options: { medic: QUICK, settings: REASONING },
  },
  {
    name: 'too many at once, with no row of ours',
    cause: 'rate-limit',
    steps: limited(2, () => ok(undefined, { overMs: 600 })),
    scenario: threeAtOnce,
    options: { medic: null },
  },
]

/** Puts a row beneath the user's, in the patch file of the installed plugin. */
function addToBundle(dsh, row) {
  const file = path.join(dsh.profileDir, 'node_modules/dsh-medic/cordis.patch.yml')
  fs.appendFileSync(file, `\n- ${JSON.stringify(row)}\n`)
}

for (const version of VERSIONS) {
  describe(`dsh ${version}`, { concurrency: 2 }, () => {
    for (const { name, cause, steps = [ok()], scenario = oneTurn, options, bundled, skip } of FAULTS) {
      test(name, { skip }, async () => {
        const { dsh } = await scene(steps, {
          version,
          medic: NO_HELP,
          ...(typeof options === 'function' ? options(version) : options),
        })
        if (bundled) addToBundle(dsh, bundled)
        const before = await dsh.inside(scenario)
        assert.equal(causesOf(before)[0], cause, before.stderr)
        const snippets = new Map(snippetsIn(before.stderr).map((snippet) => [snippet.how, snippet]))
        assert.ok(snippets.size > 0, before.stderr)
        for (const snippet of snippets.values()) paste(snippet)

        const fixed = await dsh.inside(scenario)
        const complaints = fixed.stderr.replaceAll(/^medic: route=.*\n/gm, '')
        assert.deepEqual(
          [complaints, new Set(fixed.result)],
          ['', new Set(['completed'])],
          before.stderr + fixed.stderr,
        )
      })
    }
  })
}

test("a snippet goes in place of a new file's [], is printed once in a turn, and is kept for why", async () => {
  const { dsh } = await scene([refuse(402, 'Insufficient Balance', {}, { 'retry-after': '0' })], { version: OLD })
  const file = path.join(dsh.profileDir, 'cordis.patch.yml')
  fs.writeFileSync(file, '# Your patches.\n[]\n')
  const lost = await dsh.turn()
  const snippets = snippetsIn(lost.stderr)
  assert.deepEqual(
    snippets.map(({ yaml }) => yaml),
    ['- id: medic\n  config:\n    unattended: true\n'],
    lost.stderr,
  )
  const why = run(nodeBinary(), [path.join(root, 'dist/cli.js'), 'why', '--json'], dsh.spawnOptions)
  assert.deepEqual(JSON.parse(why.split('\n')[0]).snippets, [
    { file, under: [], how: snippets[0].how, yaml: snippets[0].yaml.trimEnd() },
  ])

  paste(snippets[0])
  const waiting = dsh.start(['hello'])
  await waiting.until(/next: /)
  assert.doesNotMatch((await waiting.stop()).stderr, /unattended: true/)
})

test("retries don't repeat a snippet, and it holds nothing of the provider's secrets", async () => {
  const settings = { streamIdleTimeoutMs: 300, headers: { 'x-api-key': API_KEY } }
  const { dsh } = await scene([after(900, ok())], { settings, medic: { ...QUICK, maxRetries: 2, repair: false } })
  const lost = await dsh.turn()
  assert.equal(lost.blocks.length, 3)
  assert.deepEqual(
    snippetsIn(lost.stderr).map(({ yaml }) => yaml),
    ['streamIdleTimeoutMs: 900000\ntimeoutMs: 900000\n'],
  )
})
