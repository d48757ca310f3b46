// The settings page, in Chromium on real dsh. The tests of one version share a dsh, and each takes back the policies that it saved.
import assert from 'node:assert/strict'
import fs from 'node:fs'
import http from 'node:http'
import path from 'node:path'
import { after, afterEach, before, beforeEach, describe, test } from 'node:test'
import { replaceFile, route } from '../support/dsh.mjs'
import { NEW, OLD } from '../support/hosts.mjs'
import { startProvider } from '../support/provider.mjs'
import { ANSWER, refuse } from '../support/replies.mjs'
import { DshWeb, handEdit, launchBrowser, unlessBrowser, written } from '../support/web.mjs'

const button = (scope, name) => scope.getByRole('button', { name, exact: true })
const field = (scope, name) => scope.getByRole('textbox', { name, exact: true })

async function save(scope, name = 'Save', expected = /^Saved/) {
  await button(scope, name).click()
  await scope.getByRole('status').filter({ hasText: expected }).waitFor()
}

async function reset(page) {
  await button(page, "Use the plugin's config").click()
  await save(page, 'Delete these edits', /config applies again/)
}

const restore = (row) => save(row, 'Restore default', /^Removed/)

for (const version of [OLD, NEW]) {
  describe(`the settings page on dsh ${version}`, { skip: unlessBrowser }, () => {
    let browser, provider, backup, dsh, tab, reply

    before(async () => {
      provider = await startProvider(() => reply)
      backup = await startProvider()
      const routes = {
        local: route(provider),
        backup: route(backup, { timeoutMs: 900_000, retryPolicy: { mode: 'normal', maxRetries: 3 } }),
      }
      dsh = await new DshWeb({ version, routes, medic: { maxRetries: 1, initialDelayMs: 10 } }).serve()
      browser = await launchBrowser()
      tab = await dsh.open(browser)
    })
    beforeEach(() => tab.openSettings())
    afterEach(async () => {
      await tab.closeSettings()
      assert.deepEqual(tab.errors, [])
    })
    after(() => Promise.all([browser?.close(), dsh?.stop()]))

    /** Runs a turn in a new session, reopens the page, and says how many requests `local` got. */
    async function turn(replyWith, outcome = tab.cards) {
      await tab.closeSettings()
      await tab.newSession()
      reply = replyWith
      const before = provider.steps.length
      await tab.send('hello')
      await outcome.waitFor()
      await tab.openSettings()
      return provider.steps.length - before
    }

    test('lists each provider with its policy, whose it is, and its timers', async () => {
      assert.match(await tab.provider('deepseek-official').innerText(), /dsh-medic's policy[^]*1 retry, after 10 ms/)
      const text = await tab.provider('backup').innerText()
      assert.match(text, /Your policy[^]*Up to 3 retries, 500 ms to 10 s apart/)
      assert.match(text, /watchdog\s+5 min\s+Fires first[^]*SDK timer\s+15 min[^]*timeoutMs has no effect/)
    })

    test('the next turn obeys a saved policy, and restoring leaves the file as it was', async () => {
      const file = fs.readFileSync(dsh.settingsFile, 'utf8')
      const row = await tab.edit('local')
      await field(row, 'Retries').fill('3')
      await field(row, 'Other codes').fill('http_408')
      await row.getByText('Outlasts an outage of about 70 ms.').waitFor()
      await save(row)
      assert.match(await row.innerText(), /Your policy/)
      assert.equal(written(dsh, 'local').retryPolicy.retryableCodes.at(-1), 'HTTP_408')
      assert.equal(await turn(refuse(500, 'boom')), 4)

      await restore(await tab.edit('local'))
      assert.equal(fs.readFileSync(dsh.settingsFile, 'utf8'), file)
      assert.equal(await turn(refuse(500, 'boom')), 2)
    })

    test('an invalid value is named at its field and never written', async () => {
      const row = await tab.edit('deepseek-official')
      await field(row, 'First delay').fill('90000')
      await row.locator('[name=initialDelayMs][aria-invalid=true]').waitFor()
      await button(row, 'Save').click()
      assert.match(
        await row.getByRole('alert').innerText(),
        /^Not saved\. “First delay” must be no more than “Longest delay”/,
      )
      assert.equal(await field(row, 'First delay').inputValue(), '90000')
      assert.equal(written(dsh, 'deepseek-official').retryPolicy, undefined)
      await button(row, 'Discard').click()
    })

    test('deepseek-official takes the largest count, and always, which disables count and codes', async () => {
      const row = await tab.edit('deepseek-official')
      await field(row, 'Retries').fill(String(Number.MAX_SAFE_INTEGER))
      await save(row)
      await row.getByText(`Up to ${Number.MAX_SAFE_INTEGER} retries`).waitFor()

      await row.getByLabel('Mode', { exact: true }).selectOption('always')
      assert.deepEqual(
        [await field(row, 'Retries').isDisabled(), await row.getByLabel('RATE_LIMIT').isDisabled()],
        [true, true],
      )
      await save(row)
      await row.getByText('Retries everything without end').waitFor()
      assert.deepEqual(Object.keys(written(dsh, 'deepseek-official').retryPolicy), ['mode', 'backoff'])
      await restore(row)
    })

    test('an edit made meanwhile is shown, and the input is kept for a second try', async () => {
      const row = await tab.edit('local')
      await field(row, 'Retries').fill('7')
      handEdit(dsh, 'local', 'retryPolicy', { mode: 'normal', maxRetries: 9 })
      await row.getByText('Up to 9 retries').waitFor()
      await button(row, 'Save').click()
      assert.match(await row.getByRole('alert').innerText(), /changed elsewhere.*Up to 9 retries/)
      assert.deepEqual(
        [await field(row, 'Retries').inputValue(), written(dsh, 'local').retryPolicy.maxRetries],
        ['7', 9],
      )
      await save(row)
      assert.equal(written(dsh, 'local').retryPolicy.maxRetries, 7)
      await restore(row)
    })

    test('a write that dsh refuses is shown, and the input is kept', async (t) => {
      const row = await tab.edit('local')
      await field(row, 'Retries').fill('7')
      const file = fs.readFileSync(dsh.settingsFile, 'utf8')
      t.after(() => replaceFile(dsh.settingsFile, file))
      fs.appendFileSync(dsh.settingsFile, '\n]half typed: [')
      await button(row, 'Save').click()
      assert.match(await row.getByRole('alert').innerText(), /^dsh refused to write llm-pi-ai/)
      assert.equal(await field(row, 'Retries').inputValue(), '7')
      await button(row, 'Discard').click()
    })

    test('a policy can be edited and saved by keyboard, and every control has a name', async () => {
      const { keyboard } = tab.page
      const row = tab.provider('local')
      await button(row, 'Edit the policy of local').focus()
      for (const key of ['Enter', 'Tab', 'Tab']) await keyboard.press(key)
      await keyboard.type('4')
      await keyboard.press('Enter')
      await row.getByText('Up to 4 retries').waitFor()
      await restore(row)

      await tab.settings.getByRole('tab', { selected: true }).focus()
      for (const shows of ['Recent verdicts', 'Fallback', 'Write to every provider']) {
        await keyboard.press('ArrowRight')
        await tab.settings.getByText(shows, { exact: true }).waitFor()
        assert.doesNotMatch(await tab.settings.ariaSnapshot(), /- (button|textbox|combobox|checkbox|img|tab)(?! ")\b/)
      }
    })

    test("the plugin's own settings apply at once, and can be given back to its config", async () => {
      await tab.settings.getByRole('tab', { name: 'Plugin settings' }).click()
      await tab.settings.getByLabel('Strategy').selectOption('force')
      await button(tab.settings, 'Add route').click()
      await tab.settings.getByRole('combobox', { name: 'Provider', exact: true }).selectOption('backup')
      await button(tab.settings, 'Save').click()
      assert.match(await tab.settings.getByRole('alert').innerText(), /“Model” in fallback route 1 is required/)
      await tab.settings.getByLabel('Model', { exact: true }).fill('test-model')
      await save(tab.settings)
      assert.equal(JSON.parse(fs.readFileSync(path.join(dsh.home, 'medic/state.json'), 'utf8')).edits.length, 2)

      await turn(refuse(402, 'Insufficient Balance'), tab.page.getByText(ANSWER))
      assert.equal(backup.steps.length, 1)
      assert.match(await tab.provider('backup').innerText(), /own policy is set aside/)

      await tab.settings.getByRole('tab', { name: 'Plugin settings' }).click()
      await reset(tab.settings)
      assert.equal(await tab.settings.getByLabel('Strategy').inputValue(), 'fill')
    })

    test("a later edit of the plugin's config wins over the page's, key by key", { timeout: 60_000 }, async () => {
      const patch = path.join(dsh.profileDir, 'cordis.patch.yml')
      await tab.settings.getByRole('tab', { name: 'Plugin settings' }).click()
      await field(tab.settings, 'Retries').fill('6')
      await field(tab.settings, 'First delay').fill('20')
      await save(tab.settings)
      replaceFile(patch, fs.readFileSync(patch, 'utf8').replace('initialDelayMs: 10\n', 'initialDelayMs: 11\n'))
      await dsh.server.until(/route=local mode=normal retries=6 backoff=11ms/)

      await tab.closeSettings()
      await tab.openSettings()
      await tab.provider('local').getByText('Up to 6 retries, 11 ms').waitFor()
      await tab.settings.getByRole('tab', { name: 'Plugin settings' }).click()
      await reset(tab.settings)
    })

    test('one button writes the policy to every provider, and another takes back only that', async () => {
      const theirs = written(dsh, 'backup')
      await save(tab.settings, 'Write to every provider', /Left as you set it: backup/)
      assert.deepEqual(
        ['local', 'deepseek-official'].map((id) => written(dsh, id).retryPolicy.maxRetries),
        [1, 1],
      )
      assert.match(await tab.provider('local').innerText(), /dsh-medic's policy\s+Written/)

      await save(tab.settings, 'Remove what dsh-medic wrote', /^Removed/)
      assert.deepEqual(
        [written(dsh, 'local'), written(dsh, 'deepseek-official'), written(dsh, 'backup')],
        [route(provider), {}, theirs],
      )
    })

    test('another site is refused, and a malformed request harms nothing', async () => {
      const cookie = (await tab.page.context().cookies()).map(({ name, value }) => `${name}=${value}`).join('; ')
      const action = { kind: 'act', action: { kind: 'savePolicy', provider: 'local', policy: {}, seen: null } }
      const status = async (headers) => (await dsh.postToPlugin(action, { cookie, ...headers })).status
      assert.equal(await status({ origin: 'https://other.example' }), 403)
      assert.equal(await status({ 'sec-fetch-site': 'cross-site' }), 403)
      assert.equal(await status({ 'content-type': 'text/plain' }), 415)
      if (version === NEW) assert.equal(await status({ cookie: '' }), 401)

      const site = http.createServer((_, response) => response.end('another site'))
      await new Promise((resolve) => site.listen(0, '127.0.0.1', resolve))
      const other = await tab.page.context().newPage()
      await other.goto(`http://127.0.0.1:${site.address().port}`)
      const [url, options] = dsh.pluginCall(action)
      await assert.rejects(other.evaluate((call) => fetch(...call), [url, { ...options, credentials: 'include' }]))
      await other.evaluate((call) => fetch(...call), [url, { ...options, credentials: 'include', mode: 'no-cors' }])
      await other.close()
      site.close()
      assert.equal(written(dsh, 'local').retryPolicy, undefined)

      const kindOf = async (request) => (await (await dsh.postToPlugin(request, { cookie })).json()).result.value.kind
      for (const request of [null, 7, { kind: 'nope' }, { kind: 'act' }, { kind: 'why', session: 1 }]) {
        assert.equal(await kindOf(request), 'refused')
      }
      assert.equal(await kindOf({ kind: 'overview' }), 'overview')
    })
  })
}
