// A headless dsh's settings are read without `describe`. Both ways must give Rust the same settings.
import assert from 'node:assert/strict'
import fs from 'node:fs'
import path from 'node:path'
import { describe, test } from 'node:test'
import { pathToFileURL } from 'node:url'
import { buildSync } from 'esbuild'
import { Dsh, route, scratchDir } from '../support/dsh.mjs'
import { NEW, root } from '../support/hosts.mjs'

const UNUSED = { url: 'http://127.0.0.1:9' }

function bundledReader() {
  const outfile = path.join(scratchDir(), 'reader.mjs')
  const entryPoints = [path.join(root, 'plugin/host/dsh/settings.ts')]
  buildSync({ entryPoints, outfile, bundle: true, platform: 'node', format: 'esm' })
  return pathToFileURL(outfile).href
}

async function readBothWays({ ctx }, { reader, change }) {
  const { readSettings } = await import(reader)
  const settings = ctx.get('settings')
  if (change) await settings.update(...change)
  let describeCalls = 0
  const counting = {
    documentPath: settings.documentPath,
    describe: (options) => (describeCalls++, settings.describe(options)),
  }
  const watched = { baseUrl: ctx.baseUrl, get: (name) => (name === 'settings' ? counting : ctx.get(name)) }
  const values = (purpose) =>
    Object.fromEntries(readSettings(watched, purpose).namespaces.map(({ ns, value }) => [ns, value]))
  return { read: values('read'), describeCallsToRead: describeCalls, write: values('write') }
}

async function readIn(dsh, change) {
  const { result } = await dsh.inside(readBothWays, { reader: bundledReader(), change })
  assert.deepEqual(result.read, result.write)
  return result
}

describe(`the settings of a headless dsh ${NEW}`, () => {
  test('have their defaults and computed values, and leave out unknown keys', async () => {
    const dsh = new Dsh({
      routes: { local: route(UNUSED, { timeoutMs: 111, retryPolicy: { mode: 'normal', maxRetries: 7 } }) },
      deepseek: { ...UNUSED, streamIdleTimeoutMs: 5000, noSuchKey: true },
    })
    const computed = fs.readFileSync(dsh.settingsFile, 'utf8').replace('timeoutMs: 111', 'timeoutMs: !!js 60 * 1000')
    fs.writeFileSync(dsh.settingsFile, computed)
    const { read, describeCallsToRead } = await readIn(dsh)
    const { timeoutMs, streamIdleTimeoutMs } = read['llm-pi-ai'].providers.local
    assert.deepEqual(
      [describeCallsToRead, timeoutMs, streamIdleTimeoutMs, read['llm-deepseek'].streamIdleTimeoutMs],
      [0, 60_000, 300_000, 5000],
    )
  })

  test('follow a change while dsh runs', async () => {
    const dsh = new Dsh({ routes: { local: route(UNUSED) } })
    const { read } = await readIn(dsh, ['llm-pi-ai', { providers: { local: { streamIdleTimeoutMs: 7000 } } }])
    assert.equal(read['llm-pi-ai'].providers.local.streamIdleTimeoutMs, 7000)
  })
})
