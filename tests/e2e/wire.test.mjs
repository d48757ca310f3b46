// Faults on the wire, on every adapter, both dsh versions and both Node versions.
import assert from 'node:assert/strict'
import { describe, test } from 'node:test'
import zlib from 'node:zlib'
import { NEW, OLD } from '../support/hosts.mjs'
import {
  cut,
  empty,
  garbled,
  httpError,
  ok,
  refuse,
  reset,
  silent,
  stall,
  streamError,
  truncated,
} from '../support/replies.mjs'
import { QUICK, VERSIONS, assertLost, assertSaved, play } from '../support/scenes.mjs'

const APIS = ['openai-completions', 'openai-responses', 'anthropic-messages', 'deepseek']
const compressed = (encoding, compress, message) =>
  httpError(429, compress(JSON.stringify({ error: { message } })), {
    'content-type': 'application/json',
    'content-encoding': encoding,
  })

const FAULTS = [
  ['server-closed', reset(), /ECONNRESET|UND_ERR_SOCKET/],
  ['server-closed', cut(), /UND_ERR_SOCKET.*first content after/],
  ['stream-truncated', truncated(), /ended cleanly/],
  ['malformed-stream', garbled(), /bytes/],
  ['empty-response', empty(), /no content/],
  ['overloaded', streamError({ type: 'overloaded_error', message: 'Overloaded' }), /HTTP 200.*"Overloaded"/],
  ['overloaded', compressed('gzip', zlib.gzipSync, '该模型当前访问量过大'), /HTTP 429.*访问量过大/],
  ['rate-limit', compressed('br', zlib.brotliCompressSync, 'Too many requests'), /"Too many requests"/],
  [
    'rate-limit',
    refuse(429, 'Slow down', {}, { 'retry-after-ms': '30', 'x-request-id': 'req-7' }),
    /retry-after-ms: 30; x-request-id: req-7/,
  ],
  ['router-reload', httpError(500, 'proxy error: Failed to read connection'), /proxy error/],
  ['unknown', refuse(418, 'Short and stout'), /HTTP 418.*Short and stout/],
  ['gateway-timeout', httpError(504, '<html><title>504 Gateway Time-out</title></html>'), /HTTP 504/],
]

for (const version of VERSIONS) {
  for (const node of [22, 24]) {
    describe(`dsh ${version} on Node ${node}`, () => {
      for (const api of APIS) {
        test(`${api}: each fault gets its own verdict, and the turn is saved`, async () => {
          const run = await play([...FAULTS.map(([, reply]) => reply), ok()], { version, node, api })
          assertSaved(
            run,
            FAULTS.map(([cause]) => cause),
          )
          FAULTS.forEach(([, , evidence], index) => assert.match(run.blocks[index].evidence, evidence))
          assert.deepEqual(
            run.blocks.map((block) => block.attempt),
            FAULTS.map((_, index) => index + 1),
          )
        })
      }

      test("Node's two timers are named, with their setting", async () => {
        const medic = { ...QUICK, providers: { local: { undiciTimeoutMs: 1000 } } }
        const run = await play([silent(), stall(), ok()], { version, node, medic })
        assertSaved(run, ['node-headers-timeout', 'node-body-timeout'])
        assert.match(run.blocks[0].evidence, /UND_ERR_HEADERS_TIMEOUT.*request sent in.*no reply bytes/)
        assert.match(run.blocks[0].fix, /undiciTimeoutMs to 900000 \(now 1000\).*--parallel/)
        assert.match(run.blocks[1].evidence, /UND_ERR_BODY_TIMEOUT.*no keep-alives/)
      })
    })
  }

  describe(`dsh ${version}`, () => {
    test('the watchdog is named, with where its setting lives and whether keep-alives came', async () => {
      const run = await play([silent(), stall({ keepAliveMs: 100 }), ok()], {
        version,
        settings: { streamIdleTimeoutMs: 1500 },
      })
      assertSaved(run, ['idle-watchdog', 'idle-watchdog'])
      assert.match(run.blocks[0].fix, /streamIdleTimeoutMs to 900000 \(now 1500\).*llama\.cpp slot.*--parallel/)
      assert.ok(run.blocks[0].fix.includes(run.dsh.settingsFile), run.blocks[0].fix)
      assert.match(run.blocks[1].evidence, /keep-alives were arriving/)
      assert.doesNotMatch(run.blocks[1].fix, /--parallel/)
    })

    test("deepseek-official's watchdog gets no advice about a timer that it lacks", async () => {
      const run = await play([stall(), ok()], { version, api: 'deepseek', settings: { streamIdleTimeoutMs: 1500 } })
      assertSaved(run, ['idle-watchdog'])
      assert.match(run.blocks[0].fix, /\(now 1500\) under .*llm-deepseek/)
      assert.doesNotMatch(run.blocks[0].fix, / timeoutMs/)
    })

    for (const api of ['openai-completions', 'anthropic-messages']) {
      test(`${api}: the SDK's timer is named`, async () => {
        const run = await play([silent(), ok()], { version, api, settings: { timeoutMs: 1000 } })
        assertSaved(run, ['sdk-timeout'])
        assert.match(run.blocks[0].fix, /^Set timeoutMs to 900000 \(now 1000\)/)
      })
    }

    test('with all timers set alike, the verdict is the one that ended the request', async () => {
      const medic = { maxRetries: 0, providers: { local: { undiciTimeoutMs: 1500 } } }
      const run = await play([silent()], { version, medic, settings: { streamIdleTimeoutMs: 1500, timeoutMs: 1500 } })
      const [{ cause, evidence }] = run.blocks
      const byNode = evidence.includes('UND_ERR_HEADERS_TIMEOUT')
      assert.equal(
        cause,
        /^dsh: .*idle timeout/m.test(run.stderr) ? 'idle-watchdog' : byNode ? 'node-headers-timeout' : 'sdk-timeout',
      )
    })

    test('an error at the end of a long stream is found', async () => {
      const late = (response, dialect) => {
        response.writeHead(200, { 'content-type': 'text/event-stream' }).write(dialect.open())
        for (let sent = 0; sent < 3000; sent++) response.write(dialect.text('{"error":"only text"} '))
        response.end(dialect.error({ code: 500, message: 'decode() failed: vk::Queue::submit: ErrorDeviceLost' }))
      }
      const run = await play([late], { version, node: version === OLD ? 22 : 24 })
      assertLost(run, ['gpu-fault'])
      assert.doesNotMatch(run.blocks[0].evidence, /only text/)
    })

    test('a web page under status 200 is the wrong endpoint', async () => {
      const page = httpError(200, '<!doctype html><html><title>New API</title></html>', { 'content-type': 'text/html' })
      assertLost(await play([page], { version, api: version === NEW ? 'deepseek' : 'anthropic-messages' }), [
        'wrong-endpoint',
      ])
    })
  })
}
