// Keep trying, fallbacks, notifications and Test, in Chromium on real dsh. The tests of one version share a dsh.
import assert from 'node:assert/strict'
import { setTimeout as sleep } from 'node:timers/promises'
import { after, afterEach, before, beforeEach, describe, test } from 'node:test'
import { route } from '../support/dsh.mjs'
import { NEW, OLD } from '../support/hosts.mjs'
import { startProvider } from '../support/provider.mjs'
import { ANSWER, ok, refuse } from '../support/replies.mjs'
import { DshWeb, launchBrowser, screenshot, unlessBrowser } from '../support/web.mjs'

const button = (scope, name) => scope.getByRole('button', { name, exact: true })
const noBalance = refuse(402, 'Insufficient Balance')
const RECORD_NOTIFICATIONS = `window.shown = []
  window.Notification = class { static permission = 'granted'; static requestPermission = async () => 'granted'
    constructor(title, { body }) { window.shown.push(title + ' | ' + body) } }`

async function until(isTrue) {
  for (let tries = 0; !isTrue(); tries++) {
    assert.ok(tries < 600, 'it never happened')
    await sleep(50)
  }
}

for (const version of [OLD, NEW]) {
  describe(`a task left alone, on dsh ${version}`, { skip: unlessBrowser }, () => {
    let browser, main, spare, dsh, tab, mainAnswers, spareAnswers
    const open = () =>
      dsh.open(browser, { timezoneId: 'Asia/Shanghai', prepare: (page) => page.addInitScript(RECORD_NOTIFICATIONS) })
    const waitLine = () => tab.page.locator('[data-medic-wait]')

    async function setFallback(fallback) {
      const call = dsh.pluginCall({
        kind: 'act',
        action: { kind: 'saveSettings', values: { fallback }, seen: { fallback: [] } },
      })
      const reply = await tab.page.evaluate(async (args) => (await fetch(...args)).json(), call)
      assert.equal(reply.result.value.kind, 'done')
    }

    before(async () => {
      ;[main, spare] = await Promise.all([
        startProvider((call) => mainAnswers(call)),
        startProvider((call) => spareAnswers(call)),
      ])
      const routes = { local: route(main), spare: route(spare) }
      dsh = await new DshWeb({ version, routes, medic: { initialDelayMs: 100, maxDelayMs: 300 } }).serve()
      browser = await launchBrowser()
      tab = await open()
    })
    beforeEach(() => tab.newSession())
    afterEach(() => assert.deepEqual(tab.errors, []))
    after(() => Promise.all([browser?.close(), dsh?.stop()]))

    test('Keep trying finishes the task with the page closed, and holds for that turn alone', async () => {
      mainAnswers = () => noBalance
      await tab.send('hello')
      await button(tab.cards, 'Keep trying').waitFor()
      await screenshot(tab, 'keep-trying')
      await button(tab.cards, 'Keep trying').click()
      await waitLine().getByText('Keeps trying').waitFor()
      await tab.close()
      const sent = main.steps.length
      await until(() => main.steps.length > sent + 5)
      let isServed = false
      mainAnswers = () => ((isServed = true), ok())
      await until(() => isServed)

      tab = await open()
      await tab.openLatestSession()
      await tab.page.getByText(ANSWER, { exact: true }).waitFor()
      mainAnswers = () => noBalance
      await tab.send('more')
      await button(tab.cards, 'Keep trying').waitFor()
    })

    test("Resume at names the reset in the browser's zone, and the wait line counts down", async () => {
      const resetAt = Math.ceil(Date.now() / 60_000) * 60_000 + 3 * 3_600_000 - 30_000
      mainAnswers = () =>
        refuse(429, 'Usage limit reached', {}, { 'retry-after': String(Math.round((resetAt - Date.now()) / 1000)) })
      await tab.send('hello')
      const clock = new Date(resetAt + 30_000 + 8 * 3_600_000).toISOString().slice(11, 16)
      await tab.cards.getByRole('button', { name: new RegExp(`^Resume at .*${clock}$`) }).click()
      await waitLine()
        .getByText(/Next try in 14:5\d/)
        .waitFor()
      await screenshot(tab, 'resume-at')
      mainAnswers = () => ok()
      await button(waitLine(), 'Retry now').click()
      await tab.page.getByText(ANSWER, { exact: true }).waitFor()
    })

    test('a lost turn notifies only once the user has turned that on', async () => {
      mainAnswers = () => noBalance
      await tab.send('hello')
      await tab.cards.waitFor()
      await sleep(5500)
      await tab.openSettings()
      await tab.settings.getByRole('tab').last().click()
      await tab.settings.getByRole('checkbox', { name: /^Notify me/ }).click()
      await tab.closeSettings()
      await tab.send('again')
      await tab.page.waitForFunction('window.shown.length > 0')
      assert.deepEqual(await tab.page.evaluate('window.shown'), [
        'dsh: a task has stopped | local/test-model: The account has no money or credit left for this request.',
      ])
    })

    test('Test shows that a route works, the repair that it needs, or its verdict', async () => {
      await tab.openSettings()
      const box = tab.settings.locator('[data-medic-test=spare]')
      async function run(answers, summary) {
        const before = spare.calls.length
        spareAnswers = answers
        await button(box, 'Test').click()
        await box
          .getByText(/^The route/)
          .first()
          .waitFor()
        assert.match(await box.innerText(), summary)
        return spare.calls.slice(before)
      }
      const [{ body }, ...more] = await run(() => ok('OK'), /^The route works, and answered/m)
      assert.deepEqual([body.messages.map(({ role }) => role), body.tools.length, more], [['system', 'user'], 1, []])

      assert.equal((await run(() => refuse(503, 'The server is overloaded'), /^The route doesn't work/m)).length, 1)
      assert.equal(await box.locator('[data-medic-cause]').getAttribute('data-medic-cause'), 'overloaded')

      const strict = (call) =>
        'store' in call.body ? refuse(400, 'Unrecognized request argument supplied: store') : ok('OK')
      await run(strict, /^The route works with a repair/m)
      await run(() => ok('OK'), /^The route works, and answered/m)
      await run(strict, /^The route works with a repair/m)
      await box.scrollIntoViewIfNeeded()
      await screenshot(tab, 'route-test')
      await button(box, 'Apply').click()
      await button(box, 'Undo').waitFor()
      assert.equal((await run(strict, /^The route works, and answered/m)).length, 1)
      await tab.closeSettings()
    })

    test('the chat says when the move will come, and then that another model answered', async () => {
      await setFallback([{ provider: 'spare', model: 'test-model' }])
      ;[mainAnswers, spareAnswers] = [() => refuse(429, 'Too many requests', {}, { 'retry-after': '30' }), () => ok()]
      await tab.send('hello')
      await waitLine()
        .getByText(/If it still fails, spare\/test-model takes over in 0:5\d/)
        .waitFor()
      await screenshot(tab, 'coming-move')
      mainAnswers = () => noBalance
      await button(waitLine(), 'Retry now').click()
      await tab.page
        .locator('[data-medic-note]')
        .getByText(/spare\/test-model answered in place of local\/test-model: The account has no money/)
        .waitFor()
      await screenshot(tab, 'stood-in')
    })

    test("when the fallback fails too, the card leads with the user's own route", async () => {
      ;[mainAnswers, spareAnswers] = [() => noBalance, () => refuse(401, 'Incorrect API key provided')]
      await tab.send('hello')
      assert.equal(await tab.cards.getAttribute('data-medic-cause'), 'balance-exhausted')
      const text = await tab.cards.innerText()
      assert.match(text, /local \/ test-model[^]*The fallback spare\/test-model failed too/)
      assert.doesNotMatch(text, /set fallback/)
      assert.equal(await tab.page.locator('[data-medic-note]').count(), 0)
    })
  })

  test(`Test works on a DeepSeek route, on dsh ${version}`, { skip: unlessBrowser }, async (t) => {
    const provider = await startProvider([ok('OK')])
    const [dsh, browser] = await Promise.all([
      new DshWeb({ version, deepseek: { url: provider.url } }).serve(),
      launchBrowser(),
    ])
    t.after(() => Promise.all([browser.close(), dsh.stop()]))
    const tab = await dsh.open(browser)
    await tab.openSettings()
    const box = tab.settings.locator('[data-medic-test=deepseek-official]')
    await button(box, 'Test').click()
    await box.getByText(/^The route works, and answered/).waitFor()
    assert.equal(provider.calls.length, 1)
  })
}
