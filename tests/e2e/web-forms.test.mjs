// The settings page loses nothing that a user made, and its forms say what will happen. In Chromium on real dsh.
import assert from 'node:assert/strict'
import fs from 'node:fs'
import path from 'node:path'
import { after, afterEach, before, beforeEach, describe, test } from 'node:test'
import YAML from 'yaml'
import { replaceFile, route } from '../support/dsh.mjs'
import { NEW, OLD } from '../support/hosts.mjs'
import { startProvider } from '../support/provider.mjs'
import { refuse } from '../support/replies.mjs'
import { DshWeb, launchBrowser, screenshot, unlessBrowser, written } from '../support/web.mjs'

/** Root may write to any file, so as root we start dsh without that right. */
const OBEYING_FILE_MODES =
  process.getuid?.() === 0 ? ['setpriv', '--bounding-set=-dac_override', '--inh-caps=-dac_override'] : []

const button = (scope, name) => scope.getByRole('button', { name, exact: true })
const field = (scope, name) => scope.getByRole('textbox', { name, exact: true })
const valuesOf = (inputs) => inputs.evaluateAll((all) => all.map((input) => input.value))

/** Presses a button by keyboard, and gives what the page then says. */
async function press(scope, name, role = 'status') {
  await button(scope, name).press('Enter')
  return scope.getByRole(role).innerText()
}

for (const version of [OLD, NEW]) {
  describe(`the forms on dsh ${version}`, { skip: unlessBrowser }, () => {
    let browser, dsh, tab, reply, page, general

    before(async () => {
      const routes = { local: route(await startProvider(() => reply)), backup: route(await startProvider()) }
      dsh = await new DshWeb({ version, routes, medic: { maxRetries: 0 } }).serve({ launcher: OBEYING_FILE_MODES })
      browser = await launchBrowser()
      tab = await dsh.open(browser)
      page = tab.settings
      general = page.getByRole('form', { name: 'Plugin settings' })
    })
    beforeEach(() => tab.openSettings())
    afterEach(async () => {
      await tab.closeSettings()
      assert.deepEqual(tab.errors, [])
    })
    after(() => Promise.all([browser?.close(), dsh?.stop()]))

    const show = (name) => page.getByRole('tab', { name }).click()
    const readSettings = () => fs.readFileSync(dsh.settingsFile, 'utf8')

    async function failTurn(replyWith) {
      await tab.closeSettings()
      await tab.newSession()
      reply = replyWith
      await tab.send('hello')
      await tab.cards.waitFor()
      await tab.openSettings()
    }

    async function makeRule(errorText) {
      await show('Health')
      const verdict = page.locator('details.medic-verdict', { hasText: errorText }).first()
      await verdict.locator('summary').first().press('Enter')
      await button(verdict, 'Make a rule').press('Enter')
      return verdict.getByRole('form')
    }

    test('Make a rule suggests the telling part, and previews what it would change', async () => {
      await failTurn(refuse(503, '上游繁忙 (request id: 20260102111)'))
      await failTurn(refuse(500, '渠道3已被管理员停用 (request id: 20260102222)'))
      const form = await makeRule('已被管理员停用')
      assert.equal(await field(form, 'Error contains').inputValue(), '已被管理员停用')
      await form.getByLabel('Cause').selectOption('permission')
      await form.getByText('The request is not retried.').waitFor()
      await form.getByText('Of 2 recent failures, this rule matches 1 and would change 1.').waitFor()
      await field(form, 'Error contains').fill('request id')
      await form.getByText('matches 2 and would change 2').waitFor()
      await button(form, 'Discard').scrollIntoViewIfNeeded()
      await screenshot(tab, 'rule-preview')
      await button(form, 'Discard').click()
    })

    test('a rule for an error with no message survives an older form, and a rule added to the YAML', async () => {
      const noMessage = (response) => response.writeHead(502).end()
      await failTurn(noMessage)
      await show('Plugin settings')
      await button(general, 'Add rule').click()
      assert.match(await press(general, 'Save', 'alert'), /“Error contains” in rule 1 is required/)
      await field(general, 'Error contains').fill('from the form')

      const form = await makeRule('no body')
      await form.getByLabel('Cause').selectOption('model-loading')
      assert.match(await press(form, 'Add rule'), /^Rule added/)
      await show('Plugin settings')
      assert.match(await press(general, 'Save'), /^Saved/)

      const patch = path.join(dsh.profileDir, 'cordis.patch.yml')
      const rows = YAML.parse(fs.readFileSync(patch, 'utf8'))
      Object.assign(rows.find(({ id }) => id === 'medic').config, {
        jitterRatio: 0,
        maxDelayMs: 59_000,
        rules: [{ match: 'from the YAML', cause: 'auth' }],
      })
      replaceFile(patch, YAML.stringify(rows))
      await dsh.server.until(/route=local .*->59000ms/)
      await failTurn(noMessage)
      assert.equal(await tab.cards.getAttribute('data-medic-cause'), 'model-loading')
      await show('Plugin settings')
      assert.deepEqual(await valuesOf(field(general, 'Error contains')), [
        '502 status code (no body)',
        'from the form',
        'from the YAML',
      ])
    })

    test("Use the plugin's config lists what it deletes, and Enter twice deletes nothing", async () => {
      await show('Plugin settings')
      await button(general, 'Add rule').click()
      await field(general, 'Error contains').last().fill('precious')
      await field(general, 'Give up after').fill('2h')
      await press(general, 'Save')
      const { keyboard } = tab.page
      const question = general.getByRole('group', { name: /^Delete these edits/ })
      await button(general, "Use the plugin's config").press('Enter')
      assert.match(await question.innerText(), /“precious” → Server overloaded[^]*“Give up after”\s+2 h/)
      await screenshot(tab, 'reset')
      await keyboard.press('Enter')
      await question.waitFor({ state: 'detached' })
      assert.equal(await field(general, 'Give up after').inputValue(), '2h')

      const chinese = await dsh.open(browser, { locale: 'zh-CN', colorScheme: 'dark' })
      await chinese.openSettings()
      await chinese.settings.getByRole('tab', { name: '插件设置' }).click()
      await chinese.settings.getByLabel('错误中包含').first().fill('')
      assert.match(await press(chinese.settings, '保存', 'alert'), /第 1 条规则的“错误中包含”/)
      await button(chinese.settings, '恢复为插件配置').click()
      await screenshot(chinese, 'reset-zh')
      await chinese.close()

      for (const key of ['Enter', 'Tab', 'Enter']) await keyboard.press(key)
      await general.getByText('config applies again').waitFor()
      assert.equal(await field(general, 'Give up after').inputValue(), '1h')
    })

    test('closing a form or the dialog keeps unsaved input, and leaving the page asks', async () => {
      const row = await tab.edit('local')
      await field(row, 'Retries').fill('7')
      await button(row, 'Close the policy of local').click()
      await tab.closeSettings()
      await tab.openSettings()
      await row.getByText('Unsaved').waitFor()
      await screenshot(tab, 'unsaved')
      const asked = tab.page.waitForEvent('dialog')
      await tab.page.close({ runBeforeUnload: true })
      await (await asked).dismiss()
      await tab.edit('local')
      assert.equal(await field(row, 'Retries').inputValue(), '7')
      await button(row, 'Discard').click()
      assert.equal(await page.getByText('Unsaved').count(), 0)
    })

    test('a status typed as a code is refused with the code that is meant', async () => {
      const row = await tab.edit('local')
      await field(row, 'Other codes').fill('429, HTTP_500')
      assert.match(
        await press(row, 'Save', 'alert'),
        /“Codes to retry” lists .* Use RATE_LIMIT for 429\. Use SERVER for HTTP_500\./,
      )
      await row.getByText('The schedule appears once every field is valid.').waitFor()
      await screenshot(tab, 'codes')
      assert.equal(written(dsh, 'local').retryPolicy, undefined)
      await button(row, 'Discard').click()
    })

    test('Written goes when the file is out of date, and the button writes a restored provider again', async () => {
      const writing = page.getByRole('region', { name: "Write to dsh's settings" })
      await press(writing, 'Write to every provider')
      await press(await tab.edit('backup'), 'Restore default')
      await show('Plugin settings')
      await field(general, 'Retries').fill('50')
      await field(general, 'Give up after').fill('0')
      await general.getByText('The time limit leaves time for 0 of the retries.').waitFor()
      await press(general, 'Save')
      await show('Providers')
      const text = await tab.provider('local').innerText()
      assert.match(text, /No retries \(the time limit of 0 s allows 0 of 50\)[^]*wrote earlier/)
      assert.doesNotMatch(text, /Written/)
      await screenshot(tab, 'outdated')
      await press(writing, 'Write to every provider')
      assert.deepEqual(
        ['local', 'backup'].map((id) => written(dsh, id).retryPolicy.maxRetries),
        [50, 50],
      )
      await tab.provider('local').getByText('Written').waitFor()
      await press(writing, 'Remove what dsh-medic wrote')
    })

    test(
      'a read-only settings file is reported, and the input can be saved later',
      { skip: process.platform === 'win32' },
      async () => {
        const row = await tab.edit('local')
        await field(row, 'Retries').fill('7')
        const [file, folder] = [readSettings(), path.dirname(dsh.settingsFile)]
        // dsh replaces the file with a new one, so the folder must be read-only too.
        fs.chmodSync(dsh.settingsFile, 0o400)
        fs.chmodSync(folder, 0o500)
        try {
          assert.match(await press(row, 'Save', 'alert'), /^dsh refused to write llm-pi-ai .*EACCES/)
        } finally {
          fs.chmodSync(folder, 0o700)
          fs.chmodSync(dsh.settingsFile, 0o600)
        }
        assert.equal(readSettings(), file)
        assert.match(await press(row, 'Save'), /^Saved/)
        assert.equal(written(dsh, 'local').retryPolicy.maxRetries, 7)
        await press(row, 'Restore default')
      },
    )

    test(
      'a save is reported as done when only our own record of it fails',
      { skip: process.platform === 'win32' },
      async () => {
        const writing = page.getByRole('region', { name: "Write to dsh's settings" })
        await press(writing, 'Write to every provider')
        const row = await tab.edit('local')
        await field(row, 'Retries').fill('8')
        const folder = path.join(dsh.home, 'medic')
        fs.chmodSync(folder, 0o500)
        try {
          assert.match(await press(row, 'Save'), /^Saved.*state\.json can't be used/)
        } finally {
          fs.chmodSync(folder, 0o700)
        }
        assert.equal(written(dsh, 'local').retryPolicy.maxRetries, 8)
        await press(row, 'Restore default')
        await press(writing, 'Remove what dsh-medic wrote')
      },
    )

    test("a comment on another provider stays, or the page says where the file's copy is", async () => {
      const comment = '# the spare one, billed to the team'
      const commented = readSettings().replace(/^( +)backup:/m, `$1${comment}\n$&`)
      replaceFile(dsh.settingsFile, commented)
      const row = await tab.edit('local')
      const said = await press(row, 'Save')
      const copy = `${dsh.settingsFile}.medic-1.bak`
      if (version === NEW) {
        assert.deepEqual([said.endsWith(`is in ${copy}.`), fs.readFileSync(copy, 'utf8')], [true, commented])
      } else assert.deepEqual([readSettings().includes(comment), fs.existsSync(copy)], [true, false])
      await press(row, 'Restore default')
    })

    test(
      'deepseek-account has a policy of its own',
      { skip: version !== NEW && 'this dsh has no such provider' },
      async () => {
        const row = await tab.edit('deepseek-account')
        await field(row, 'Retries').fill('4')
        await field(row, 'Retries').press('Enter')
        await row.getByRole('status').waitFor()
        assert.match(await row.innerText(), /Your policy/)
        assert.deepEqual(
          ['deepseek-account', 'deepseek-official'].map((id) => written(dsh, id).retryPolicy?.maxRetries),
          [4, undefined],
        )
        await press(row, 'Restore default')
        assert.deepEqual(written(dsh, 'deepseek-account'), {})
      },
    )
  })
}
