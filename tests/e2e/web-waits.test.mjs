// The wait line, and cards in awkward moments, in Chromium on real dsh. The tests of one version share a dsh.
import assert from 'node:assert/strict'
import { after, afterEach, before, beforeEach, describe, test } from 'node:test'
import { route } from '../support/dsh.mjs'
import { NEW, OLD } from '../support/hosts.mjs'
import { startProvider } from '../support/provider.mjs'
import { ANSWER, ok, pausing, refuse, spawnSubagents, subtaskOf } from '../support/replies.mjs'
import { words } from '../support/tasks.mjs'
import { DshWeb, launchBrowser, screenshot, unlessBrowser, written } from '../support/web.mjs'

const WATCHDOG_MS = 1500
const PIXEL = Buffer.from(
  'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==',
  'base64',
)
const button = (scope, name) => scope.getByRole('button', { name, exact: true })
const throttled = refuse(429, 'Rate limit reached', {}, { 'retry-after': '600' })
const pausingIn = (ms, start, rest) =>
  pausing(
    ms,
    (dialect) => dialect.text(start),
    (dialect) => dialect.text(rest) + dialect.finish('stop'),
  )
const stalls = pausingIn(3000, 'All ', 'done.')

for (const version of [OLD, NEW]) {
  describe(`waits and cards on dsh ${version}`, { skip: unlessBrowser }, () => {
    let browser, provider, dsh, tab, answers, summaries
    const line = () => tab.page.locator('[data-medic-wait]')
    const answered = () => tab.page.getByText(ANSWER, { exact: true }).last().waitFor()
    const stopButton = () => tab.page.getByRole('button', { name: /^Stop\b/ })

    before(async () => {
      provider = await startProvider((call) => answers(call), { compaction: (call) => summaries(call) })
      const models = [{ id: 'test-model', contextWindow: 200_000, maxTokens: 4096, input: ['text', 'image'] }]
      const routes = { local: route(provider, { streamIdleTimeoutMs: WATCHDOG_MS, models }) }
      dsh = await new DshWeb({
        version,
        routes,
        medic: { maxPaidRetries: 3, initialDelayMs: 200, keep: 2, repair: false },
      }).serve()
      browser = await launchBrowser()
      tab = await dsh.open(browser)
    })
    beforeEach(() => tab.newSession())
    afterEach(() => assert.deepEqual(tab.errors, []))
    after(() => Promise.all([browser?.close(), dsh?.stop()]))

    test('/compact shows its wait and the time left', async () => {
      answers = () => ok()
      await tab.send(`hello ${words(2000)}`)
      await answered()
      await tab.page.locator('[data-chat-flow-kind=turn-tail]').waitFor({ state: 'attached' })
      summaries = () => throttled
      await tab.send('/compact')
      await line()
        .getByText(/Next try in 9:5\d/)
        .waitFor()
      assert.match(await line().innerText(), /Rate limit[^]*Compaction/)
      summaries = () => ok('A summary.')
      await button(line(), 'Retry now').click()
      await line().waitFor({ state: 'detached' })
    })

    test("a subagent's wait shows in its parent, and /why names the subagent and the time", async () => {
      let isBack = false
      answers = (call) =>
        subtaskOf(call)
          ? isBack
            ? ok('Sub done.')
            : throttled
          : call.raw.includes('tool_calls')
            ? ok()
            : spawnSubagents(1)
      await tab.send('hello')
      await line().getByText('Subagent').waitFor()
      isBack = true
      await button(line(), 'Retry now').click()
      await answered()
      assert.match(
        await (await tab.why()).innerText(),
        /Subagent[^]*· work · turn 1 · \w+ \d+, \d\d:\d\d[^]*in the end the turn finished/i,
      )
    })

    test('stopping a wait leaves a card, and stopping a healthy turn none', async () => {
      const cards = tab.page.locator('[data-chat-flow-kind=medic-stopped] [data-medic-cause]')
      answers = () => throttled
      await tab.send('hello')
      await line().waitFor()
      await stopButton().click()
      assert.match(await cards.innerText(), /Rate limit[^]*you stopped the turn/)
      answers = () => pausingIn(1400, 'Thinking it over', ' and on')
      await button(cards, 'Continue').click()
      await tab.page.getByText('Thinking it over').waitFor()
      await stopButton().click()
      await stopButton().waitFor({ state: 'detached' })
      assert.equal(await cards.count(), 1)
    })

    test("Continue leaves the composer's draft and attachment unsent", async () => {
      answers = () => refuse(400, 'Content Exists Risk')
      await tab.send('hello')
      await tab.cards.waitFor()
      await tab.composer.fill('a draft')
      await tab.composer.evaluate(
        (composer, bytes) => {
          const clipboardData = new globalThis.DataTransfer()
          clipboardData.items.add(new File([new Uint8Array(bytes)], 'pixel.png', { type: 'image/png' }))
          composer.dispatchEvent(
            new globalThis.ClipboardEvent('paste', { clipboardData, bubbles: true, cancelable: true }),
          )
        },
        [...PIXEL],
      )
      const remove = tab.page.getByRole('button', { name: /^Remove/ })
      await remove.waitFor({ state: 'attached' })
      answers = () => ok()
      await button(tab.cards, 'Continue').press('Enter')
      await answered()
      assert.doesNotMatch(provider.steps.at(-1).raw, /a draft|image_url/)
      await remove.dispatchEvent('click')
      await tab.composer.fill('')
    })

    test('/why says when there is nothing, and how many failures it left out', async () => {
      answers = () => ok()
      await tab.send('hello')
      await answered()
      await tab.why()
      await tab.page.getByText('No failures are on record for this conversation.').waitFor()
      answers = () => refuse(400, 'Content Exists Risk')
      for (const turn of [0, 1, 2]) {
        await tab.send('again')
        await tab.cards.nth(turn).waitFor()
      }
      assert.equal(await (await tab.why()).count(), 2)
      await tab.page.getByText('Earlier failed attempts not shown: 1.').waitFor()
    })

    test('a card draws its attempts, survives an Apply that reaches nobody, and goes with a branch', async () => {
      answers = () => stalls
      await tab.send('hello')
      await tab.cards.waitFor()
      assert.equal(
        await tab.cards.locator('.medic-timing-track:has([data-phase=silence] ~ [data-phase=timer])').count(),
        4,
      )
      await screenshot(tab, 'timing-bars')
      await tab.cards.locator('.medic-evidence summary').press('Enter')
      assert.match(await tab.cards.innerText(), /no keep-alives/)

      await tab.page.route('**/medic/page', (request) => request.abort())
      await button(tab.cards, 'Apply').click()
      await tab.cards.getByRole('alert').waitFor()
      await tab.page.unrouteAll()
      await button(tab.cards, 'Apply').click()
      await button(tab.cards, 'Continue').click()
      await answered()

      await button(tab.page, 'Branch into a new conversation').last().click()
      await tab.page.getByRole('treeitem', { name: /\(1\)/ }).first().click()
      await tab.page.reload()
      await button(tab.cards, 'Undo').waitFor()
      assert.match(await tab.cards.innerText(), /4 attempts failed this way/)
      assert.equal(await (await tab.why()).getAttribute('data-medic-cause'), 'idle-watchdog')
      await button(tab.cards, 'Undo').click()
      await button(tab.cards, 'Apply').waitFor()
    })

    test('when a failure repeats, the wait line offers its fix, which saves the turn', async () => {
      answers = () => stalls
      await tab.send('hello')
      await button(line(), 'Apply').waitFor()
      await screenshot(tab, 'wait-fix')
      await button(line(), 'Apply').click()
      await answered()
      assert.ok(written(dsh, 'local').streamIdleTimeoutMs > WATCHDOG_MS)
      assert.equal(await tab.cards.count(), 0)
    })
  })
}
