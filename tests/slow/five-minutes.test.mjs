// The five-minute wall, in real time.
import assert from 'node:assert/strict'
import { setTimeout as sleep } from 'node:timers/promises'
import { describe, test } from 'node:test'
import { NEW, OLD } from '../support/hosts.mjs'
import { after, ok } from '../support/replies.mjs'
import { assertSaved, scene } from '../support/scenes.mjs'

const SILENCE_MS = 310_000
const settings = { streamIdleTimeoutMs: 900_000, retryPolicy: { mode: 'normal', maxRetries: 0 } }

const pause = async (response, dialect) => {
  response.writeHead(200, { 'content-type': 'text/event-stream' }).write(dialect.open())
  await sleep(SILENCE_MS, undefined, { ref: false })
  response.end(dialect.beginText() + dialect.text('All done.') + dialect.endText('All done.') + dialect.finish('stop'))
}

describe('a server that is silent for 310 s, on a route that allows 900 s', { concurrency: true }, () => {
  for (const [version, node] of [
    [OLD, 22],
    [NEW, 24],
  ]) {
    for (const [where, reply] of [
      ['before its headers', after(SILENCE_MS, ok())],
      ['after its headers', pause],
    ]) {
      test(`dsh ${version} on Node ${node}, ${where}: lost without the plugin, and finished with it`, async () => {
        const turn = async (plugin) =>
          (await scene([reply], { version, node, settings, plugin })).dsh.turn('hello', { limitMs: 400_000 })
        const [alone, withPlugin] = await Promise.all([turn(false), turn(true)])
        assert.match(alone.stderr, /^dsh: (TIMEOUT|TRANSPORT)/m)
        assertSaved(withPlugin, [])
      })
    }
  }
})
