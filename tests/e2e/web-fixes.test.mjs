// Fixes in the Web profile, where compaction and tools belong to agent presets.
import assert from 'node:assert/strict'
import fs from 'node:fs'
import path from 'node:path'
import { after, before, describe, test } from 'node:test'
import { route } from '../support/dsh.mjs'
import { NEW, OLD, dshEntry } from '../support/hosts.mjs'
import { paste } from '../support/paste.mjs'
import { startProvider } from '../support/provider.mjs'
import { ANSWER, after as delayed, ok, useTools } from '../support/replies.mjs'
import { DshWeb, launchBrowser, screenshot, unlessBrowser } from '../support/web.mjs'

const withGlobLimit = (preset, ms) =>
  preset.replace(
    /^( +)sampleOverCapGlobResults: false\n(?: +timeoutMs: \d+\n)?/m,
    `$1sampleOverCapGlobResults: false\n$1timeoutMs: ${ms}\n`,
  )

/** Makes the standard preset the user's own, in the way that the fix describes. Returns the file to edit. */
function copyPreset(dsh) {
  if (dsh.version === NEW) {
    const [row] = /^- id: preset-standard\n(?:(?: .*)?\n)+/m.exec(dsh.command('--profile', 'web', '--dump-config'))
    fs.appendFileSync(dsh.settingsFile, row)
    return dsh.settingsFile
  }
  const copy = path.join(dsh.home, '.agent-presets/mine')
  fs.cpSync(path.join(dshEntry(OLD), '../../config/agent-presets/standard'), copy, { recursive: true })
  fs.appendFileSync(dsh.settingsFile, 'agent-presets:\n  default: mine\n')
  return path.join(copy, 'agent.cordis.yml')
}

for (const version of [OLD, NEW]) {
  describe(`fixes in the Web UI of dsh ${version}`, { skip: unlessBrowser }, () => {
    let browser
    before(async () => (browser = await launchBrowser()))
    after(() => browser?.close())

    /** Starts dsh, says hello, and gives what `look` sees along with the terminal's output. */
    async function visit(dsh, look = (tab) => tab.page.getByText(ANSWER).waitFor()) {
      await dsh.serve()
      try {
        const tab = await dsh.open(browser)
        await tab.newSession()
        await tab.send('hello')
        const seen = await look(tab)
        await tab.close()
        return { seen, ...(await dsh.stop()) }
      } finally {
        await dsh.stop()
      }
    }

    test("the card's YAML is copied and pasted, and is no part of the report", async () => {
      const routes = { local: route(await startProvider([delayed(900, ok())]), { streamIdleTimeoutMs: 300 }) }
      const dsh = new DshWeb({ version, routes, medic: { maxRetries: 0 } })
      const { seen } = await visit(dsh, async (tab) => {
        const copied = async (name) => {
          await tab.cards.getByRole('button', { name, exact: true }).click()
          return tab.page.evaluate('navigator.clipboard.readText()')
        }
        await tab.cards.getByRole('button', { name: 'Show as YAML' }).click()
        const [yaml, report] = [await copied('Copy'), await copied('Copy report')]
        await screenshot(tab, 'snippet')
        return { yaml, report, how: await tab.cards.locator('.medic-snippet p').innerText() }
      })
      assert.doesNotMatch(seen.report, /streamIdleTimeoutMs: /)
      paste(seen)
      assert.deepEqual((await visit(dsh)).blocks, [])
    })

    test("a tool's limit is raised in the agent preset", async () => {
      const provider = await startProvider((call) =>
        call.raw.includes('"tool_calls"') ? ok() : useTools(['glob', { pattern: '*' }]),
      )
      const dsh = new DshWeb({ version, routes: { local: route(provider) } })
      const file = copyPreset(dsh)
      const setLimit = (ms) => fs.writeFileSync(file, withGlobLimit(fs.readFileSync(file, 'utf8'), ms))
      setLimit(1)
      const { blocks, stderr } = await visit(dsh)
      assert.doesNotMatch(stderr, /paste:/)
      assert.match(blocks[0].fix, version === NEW ? /--dump-config/ : /agent\.cordis\.yml/)
      setLimit(/timeoutMs to (\d+) in the plugin "tool-fs-search"/.exec(blocks[0].fix)[1])
      assert.deepEqual((await visit(dsh)).blocks, [])
    })
  })
}
