// The cards and the wait line, in Chromium on real dsh. The tests of one version share a dsh.
import assert from 'node:assert/strict'
import fs from 'node:fs'
import { after, afterEach, before, beforeEach, describe, test } from 'node:test'
import { API_KEY, route, tarball } from '../support/dsh.mjs'
import { NEW, OLD } from '../support/hosts.mjs'
import { startProvider } from '../support/provider.mjs'
import { ANSWER, after as delayed, ok, refuse, useTools } from '../support/replies.mjs'
import { DshWeb, launchBrowser, unlessBrowser, written } from '../support/web.mjs'

const WATCHDOG_MS = 1500
const button = (scope, name) => scope.getByRole('button', { name, exact: true })
const causes = (cards) => cards.evaluateAll((all) => all.map((card) => card.dataset.medicCause))

for (const version of [OLD, NEW]) {
  describe(`the chat on dsh ${version}`, { skip: unlessBrowser }, () => {
    let browser, provider, dsh, tab, replies

    before(async () => {
      provider = await startProvider(() => (replies.length > 1 ? replies.shift() : replies[0]))
      const routes = { local: route(provider, { streamIdleTimeoutMs: WATCHDOG_MS }) }
      dsh = await new DshWeb({ version, routes, medic: { maxRetries: 1, initialDelayMs: 10 } }).serve()
      browser = await launchBrowser()
      tab = await dsh.open(browser)
    })
    beforeEach(() => tab.newSession())
    afterEach(() => assert.deepEqual(tab.errors, []))
    after(() => Promise.all([browser?.close(), dsh?.stop()]))

    function send(...script) {
      replies = script
      return tab.send('hello')
    }

    test('a card follows exhausted retries, survives a reload, and continues the turn', async () => {
      await send(refuse(503, 'The server is overloaded'))
      const text = await tab.cards.innerText()
      assert.deepEqual(await causes(tab.cards), ['overloaded'])
      assert.match(
        text,
        /local \/ test-model[^]*Evidence[^]*“The server is overloaded”[^]*Fix[^]*2 attempts failed this way/,
      )
      await tab.page.reload()
      await button(tab.cards, 'Continue').waitFor()
      assert.equal(...[await tab.cards.innerText(), text].map((it) => it.replace('Keep trying\nContinue\n', '')))

      replies = [ok()]
      await button(tab.cards, 'Continue').click()
      await tab.page.getByText(ANSWER).waitFor()
      assert.match(JSON.stringify(provider.steps.at(-1).body.messages), /"Continue"/)
      assert.equal(await button(tab.cards, 'Continue').count(), 0)
    })

    test('a timeout is fixed from its card, for every timer, and the fix can be undone after a reload', async () => {
      const file = fs.readFileSync(dsh.settingsFile, 'utf8')
      await send(delayed(WATCHDOG_MS + 700, ok()))
      const change = tab.cards.locator('.medic-fix')
      assert.match(await change.innerText(), /streamIdleTimeoutMs 1\.5 s → 15 min\s+timeoutMs 10 min → 15 min/)
      await button(change, 'Apply').click()
      await button(change, 'Undo').waitFor()
      const { streamIdleTimeoutMs, timeoutMs } = written(dsh, 'local')
      assert.deepEqual([streamIdleTimeoutMs, timeoutMs], [900_000, 900_000])

      await button(tab.cards, 'Continue').click()
      await tab.page.getByText(ANSWER).waitFor()
      await tab.openSettings()
      assert.match(await tab.provider('local').innerText(), /Node's timers\s+15 min 5 s/)

      await tab.page.reload()
      await button(change, 'Undo').click()
      await button(change, 'Apply').waitFor()
      assert.equal(fs.readFileSync(dsh.settingsFile, 'utf8'), file)
    })

    test("a reply cut at the output cap is fixed in its model's settings", async () => {
      await send(ok('Half a', { reason: 'length' }))
      await button(tab.cards, 'Apply').click()
      await button(tab.cards, 'Undo').waitFor()
      replies = [ok()]
      await button(tab.cards, 'Continue').click()
      await tab.page.getByText(ANSWER).waitFor()
      const { max_tokens, max_completion_tokens } = provider.steps.at(-1).body
      assert.equal(max_tokens ?? max_completion_tokens, 8192)
      await button(tab.cards, 'Undo').click()
      await button(tab.cards, 'Apply').waitFor()
      assert.deepEqual(written(dsh, 'local').models, route(provider).models)
    })

    test('a wait shows its cause and the time left, and "Retry now" ends it', async () => {
      await send(refuse(429, 'Rate limit reached', {}, { 'retry-after': '600' }), ok())
      const line = tab.page.locator('[data-medic-wait=rate-limit]')
      assert.match(await line.innerText(), /^Rate limit\D+Next try in (10:0|9:5)\d$/)
      await button(line, 'Retry now').click()
      await tab.page.getByText(ANSWER).waitFor()
      await line.waitFor({ state: 'detached' })
      assert.equal(await tab.cards.count(), 0)
    })

    test('what a provider writes stays text, and the report holds no key, path or session', async () => {
      const markup = '<img src=x onerror="window.ran=1"><b>bold</b> [link](javascript:1)'
      await send(refuse(401, `Bad key ${API_KEY} ${markup}`))
      assert.ok((await tab.cards.innerText()).includes(markup))
      assert.deepEqual(
        [await tab.cards.locator('img, b, a').count(), await tab.page.evaluate('window.ran')],
        [0, undefined],
      )

      await button(tab.cards, 'Copy report').click()
      await tab.cards.getByText('Copied').waitFor()
      const report = await tab.page.evaluate('navigator.clipboard.readText()')
      assert.match(report, /^### dsh-medic report: Key rejected\s+```text[^]*HTTP 401[^]*cause: auth/)
      for (const secret of [API_KEY, dsh.home, 'session-']) assert.ok(!report.includes(secret), secret)
      assert.ok(!(await tab.cards.innerText()).includes(API_KEY))
    })

    test('cards and the page follow a change of language with no reload', async () => {
      await send(refuse(402, 'Insufficient Balance'))
      await tab.cards.getByText('No balance').waitFor()
      const section = await tab.openDshSettings()
      const choose = async (from, to) => {
        await button(tab.page.getByRole('dialog'), from).click()
        await tab.page.getByRole('menuitem', { name: to }).click()
      }
      await choose('English', /中文/)
      await button(tab.cards, '复制报告').waitFor({ state: 'attached' })
      assert.match(await tab.cards.innerText(), /余额不足[^]*证据/)
      await section.click()
      await tab.provider('local').getByText('重试 1 次').waitFor()
      await button(tab.page.getByRole('dialog'), '通用设置').click()
      await choose('中文', 'English')
      await tab.cards.getByText('No balance').waitFor()
      await tab.closeSettings()
    })

    test("/why shows cards, a subagent's failure among them, and still does after dsh restarts", async () => {
      const delegate = useTools(['subagent', { description: 'Look', prompt: 'Look around.', run_in_background: false }])
      // From dsh 0.2 on a subagent runs beside its parent, so the order of their requests can't be scripted.
      const byAgent = (response, dialect, call) =>
        (call.body.messages.some(({ role }) => role === 'tool')
          ? refuse(401, 'Invalid API key')
          : refuse(400, 'Content Exists Risk'))(response)
      await send(delegate, byAgent)
      await dsh.server.until(/\[content-filter\]/)
      await tab.cards.and(tab.page.locator('[data-medic-cause=auth]')).first().waitFor()
      const askWhy = async () => {
        const cards = await tab.why()
        assert.deepEqual(new Set(await causes(cards)), new Set(['auth', 'content-filter']))
        assert.deepEqual(await causes(cards.filter({ hasText: 'Subagent' })), ['content-filter'])
      }
      await askWhy()

      await tab.close()
      await dsh.stop()
      tab = await (await dsh.serve()).open(browser)
      await tab.openLatestSession()
      await tab.whyCards.first().waitFor()
      await askWhy()
    })

    test("a failure in our bundle leaves dsh's page working", async () => {
      const breakOnLoad = (page) =>
        page.route(/dsh-medic.*client\.js/, async (request) => {
          const response = await request.fetch()
          await request.fulfill({
            response,
            body: (await response.text()).replace('const module={};try{', '$&throw Error("on load");'),
          })
        })
      const breakOnRender = (page) =>
        page.route('**/medic/page', (request) => {
          const { rpcId, payload } = request.request().postDataJSON()
          const value = payload.kind === 'overview' ? { kind: 'overview' } : { kind: 'cards', cards: [{}] }
          return request.fulfill({ json: { type: 'server-response', rpcId, result: { ok: true, value } } })
        })
      for (const [prepare, logged] of [
        [breakOnLoad, /on load/],
        [breakOnRender, /TypeError/],
      ]) {
        const broken = await dsh.open(browser, { prepare })
        replies = [refuse(400, 'Content Exists Risk'), ok()]
        await broken.send('hello')
        await broken.page.locator('[data-chat-flow-kind=turn-error]').waitFor()
        await broken.send('again')
        await broken.page.getByText(ANSWER).waitFor()
        const section = await broken.openDshSettings()
        if (prepare === breakOnRender) {
          await section.click()
          await broken.page.getByRole('alert').filter({ hasText: 'This page failed' }).waitFor()
        }
        await button(broken.page.getByRole('dialog'), 'Models').click()
        await broken.page.getByRole('heading', { name: 'Models' }).waitFor()
        assert.match(broken.logged.join('\n'), logged)
        await broken.close()
      }
    })
  })

  test(`Node's own timer is fixed from its card on dsh ${version}`, { skip: unlessBrowser }, async (t) => {
    const provider = await startProvider([delayed(3000, ok())])
    const medic = { maxRetries: 0, providers: { local: { undiciTimeoutMs: 200 } } }
    const dsh = await new DshWeb({ version, routes: { local: route(provider) }, medic }).serve()
    const browser = await launchBrowser()
    t.after(() => Promise.all([browser.close(), dsh.stop()]))
    const tab = await dsh.open(browser)
    await tab.send('hello')
    assert.match(
      await tab.cards.locator('.medic-fix').innerText(),
      /streamIdleTimeoutMs[^]*timeoutMs[^]*undiciTimeoutMs 200 ms → 15 min/,
    )
    assert.deepEqual(await causes(tab.cards), ['node-headers-timeout'])
    await button(tab.cards, 'Apply').click()
    await button(tab.cards, 'Undo').waitFor()
    await button(tab.cards, 'Continue').click()
    await tab.page.getByText(ANSWER).waitFor()
  })

  test(
    `a turn from before the plugin gets a card from dsh ${version}'s log, and its fix works`,
    { skip: unlessBrowser },
    async (t) => {
      const provider = await startProvider([delayed(60_000, ok())])
      const routes = {
        local: route(provider, { streamIdleTimeoutMs: 300, retryPolicy: { mode: 'normal', maxRetries: 0 } }),
      }
      const dsh = new DshWeb({ version, routes, plugin: false })
      const browser = await launchBrowser()
      t.after(() => Promise.all([browser.close(), dsh.stop()]))
      const stock = await (await dsh.serve()).open(browser)
      await stock.send('hello')
      await stock.page.locator('[data-chat-flow-kind=turn-error]').waitFor()
      await stock.close()
      await dsh.stop()

      dsh.plugin('add', tarball())
      const tab = await (await dsh.serve()).open(browser)
      await tab.openLatestSession()
      assert.match(await tab.cards.innerText(), /local \/ test-model[^]*the evidence is thinner/)
      assert.deepEqual(await causes(tab.cards), ['idle-watchdog'])
      await button(tab.cards, 'Apply').click()
      await button(tab.cards, 'Undo').waitFor()
      assert.equal(written(dsh, 'local').streamIdleTimeoutMs, 900_000)
    },
  )
}
