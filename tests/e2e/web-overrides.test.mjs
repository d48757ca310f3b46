// Settings for a provider and its models on the settings page, in Chromium on real dsh.
import assert from 'node:assert/strict'
import { after, afterEach, before, describe, test } from 'node:test'
import { route } from '../support/dsh.mjs'
import { NEW, OLD } from '../support/hosts.mjs'
import { startProvider } from '../support/provider.mjs'
import { DshWeb, launchBrowser, unlessBrowser } from '../support/web.mjs'

const button = (scope, name) => scope.getByRole('button', { name, exact: true })
const control = (form, key) => form.locator(`[name=${key}]`)
const unfold = (scope, title) => scope.locator('summary', { hasText: title }).press('Enter')

async function save(form) {
  await button(form, 'Save').click()
  await form
    .getByRole('status')
    .filter({ hasText: /^Saved/ })
    .waitFor()
}

for (const version of [OLD, NEW]) {
  describe(`settings for a provider and a model on dsh ${version}`, { skip: unlessBrowser }, () => {
    let browser, dsh, tab

    before(async () => {
      const routes = { local: route(await startProvider()), backup: route(await startProvider()) }
      dsh = await new DshWeb({
        version,
        routes,
        medic: { maxWaitMs: '90 min', providers: { LOCAL: { maxContinues: 1 } } },
      }).serve()
      browser = await launchBrowser()
      tab = await dsh.open(browser)
    })
    afterEach(() => assert.deepEqual(tab.errors, []))
    after(() => Promise.all([browser?.close(), dsh?.stop()]))

    async function reload() {
      await tab.page.reload()
      await tab.composer.waitFor()
      await tab.openSettings()
      await unfold(tab.provider('local'), 'Recovery settings')
    }

    const formOf = (model) =>
      tab.settings.getByRole('form', {
        name: `Recovery settings for ${model ? `local/${model}` : 'local'}`,
        exact: true,
      })

    async function open(model) {
      await unfold(tab.provider('local'), model ?? 'All models')
      return formOf(model)
    }

    test('values for a provider and its models are read back after a reload', async () => {
      await reload()
      let provider = await open()
      assert.equal(await control(provider, 'maxWaitMs').getAttribute('placeholder'), 'Inherited: 1h 30m')
      await control(provider, 'maxWaitMs').fill('6 H')
      await control(provider, 'maxConcurrent').fill('2')
      await control(provider, 'maxRetries').fill('4')
      await control(provider, 'unattended').selectOption('true')
      await control(provider, 'fallback').selectOption('own')
      await button(provider, 'Add route').click()
      await provider.getByRole('combobox', { name: 'Provider', exact: true }).selectOption('backup')
      await provider.getByLabel('Model', { exact: true }).fill('test-model')
      await save(provider)
      await dsh.server.until(/route=local mode=normal retries=4 /)

      let model = await open('test-model')
      assert.equal(await control(model, 'maxWaitMs').getAttribute('placeholder'), 'Inherited: 6h')
      assert.equal(
        await control(model, 'fallback').locator('option').first().innerText(),
        'Inherited: backup/test-model',
      )
      await control(model, 'initialDelayMs').fill('1.5s')
      await control(model, 'repair').selectOption('false')
      await save(model)

      await tab.provider('local').getByLabel('Another model').fill('Qwen/Qwen3.5')
      await tab.page.keyboard.press('Enter')
      await control(formOf('Qwen/Qwen3.5'), 'maxConcurrent').fill('1')
      await save(formOf('Qwen/Qwen3.5'))

      await reload()
      provider = await open()
      model = await open('test-model')
      const values = (form, ...keys) => Promise.all(keys.map((key) => control(form, key).inputValue()))
      assert.deepEqual(
        await values(provider, 'maxWaitMs', 'maxConcurrent', 'maxRetries', 'unattended', 'maxContinues'),
        ['6h', '2', '4', 'true', '1'],
      )
      assert.equal(await provider.getByLabel('Model', { exact: true }).inputValue(), 'test-model')
      assert.deepEqual(await values(model, 'initialDelayMs', 'repair', 'maxWaitMs'), ['1s 500ms', 'false', ''])
      assert.deepEqual(await values(await open('Qwen/Qwen3.5'), 'maxConcurrent'), ['1'])
      assert.doesNotMatch(await tab.settings.ariaSnapshot(), /- (button|textbox|combobox)(?! ")\b/)
    })

    test('a bad time is named at its field, and an emptied field is inherited although the config gives it', async () => {
      await reload()
      const form = await open()
      await control(form, 'maxDelayMs').fill('soon')
      await control(form, 'maxContinues').fill('')
      await button(form, 'Save').click()
      await form.locator('[name=maxDelayMs][aria-invalid=true]').waitFor()
      assert.match(await form.getByRole('alert').innerText(), /“Longest delay” \(local\) must be a time such as 500ms/i)
      await control(form, 'maxDelayMs').fill('2m')
      await save(form)
      await reload()
      const field = control(await open(), 'maxContinues')
      assert.deepEqual([await field.inputValue(), await field.getAttribute('placeholder')], ['', 'Inherited: 3'])
    })

    test("the general settings and a provider's policy take times with units", async () => {
      await reload()
      const policy = (await tab.edit('backup')).getByRole('form')
      await control(policy, 'maxDelayMs').fill('5min')
      await save(policy)
      await tab.provider('backup').getByText('1 s to 5 min apart').waitFor()

      const general = tab.settings.getByRole('form', { name: 'Plugin settings' })
      await tab.settings.getByRole('tab', { name: 'Plugin settings' }).click()
      await control(general, 'unattended').check()
      await control(general, 'maxWaitMs').fill('2d')
      await save(general)
      await reload()
      await tab.settings.getByRole('tab', { name: 'Plugin settings' }).click()
      assert.deepEqual(
        [await control(general, 'unattended').isChecked(), await control(general, 'maxWaitMs').inputValue()],
        [true, '48h'],
      )
    })

    test('the form is in Chinese too', async () => {
      const chinese = await dsh.open(browser, { locale: 'zh-CN' })
      await chinese.openSettings()
      const row = chinese.provider('local')
      await unfold(row, '此提供方的恢复设置')
      await unfold(row, '所有模型')
      assert.equal(await row.getByLabel('消耗 token 的重试次数').getAttribute('placeholder'), '继承：10')
      await chinese.close()
    })
  })
}
