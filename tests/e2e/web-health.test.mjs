// The Health tab, in Chromium on real dsh with titles on. The tests of one version share a dsh, and its history grows.
import assert from 'node:assert/strict'
import fs from 'node:fs'
import path from 'node:path'
import { after, afterEach, before, describe, test } from 'node:test'
import { route } from '../support/dsh.mjs'
import { NEW, OLD, nodeBinary, root, run } from '../support/hosts.mjs'
import { startProvider } from '../support/provider.mjs'
import { ANSWER, ok, refuse, stall } from '../support/replies.mjs'
import { DshWeb, launchBrowser, screenshot, unlessBrowser, written } from '../support/web.mjs'

const STALL_MS = 2500
const HARMLESS_TURNS = 21
const throttled = refuse(429, 'Rate limit reached')
const button = (scope, name) => scope.getByRole('button', { name, exact: true })
const duration = (ms) => (ms < 1000 ? `${ms} ms` : `${(Math.round(ms / 100) / 10).toFixed(1)} s`)
const jsonOf = (dsh, command) =>
  run(nodeBinary(), [path.join(root, 'dist/cli.js'), command, '--json'], dsh.spawnOptions)
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line))

async function openHealth(tab) {
  await tab.openSettings()
  await tab.settings.getByRole('tab', { name: /^(Health|运行状况)$/ }).click()
}

/** Copies the latest rate limit and its saved turn to another model, as another dsh process would add them. */
function addHarmlessRetries(dsh) {
  const sql = `
    CREATE TEMP TABLE copies AS WITH RECURSIVE counter(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM counter WHERE n < ${HARMLESS_TURNS}) SELECT n FROM counter;
    CREATE TEMP TABLE original AS SELECT * FROM attempts JOIN verdicts ON attempt_id = id WHERE cause = 'rate-limit' ORDER BY id DESC LIMIT 1;
    INSERT INTO attempts (at_ms, session, conversation, turn, provider, model, step, attempt, purpose, total_ms, cause)
    SELECT at_ms, 'other', 'other', n, provider, 'busy-model', 1, 1, 'step', 5, cause FROM copies, original;
    INSERT INTO verdicts SELECT attempts.id, verdict, next FROM attempts, original WHERE attempts.session = 'other';
    INSERT INTO turns SELECT NULL, at_ms, session, conversation, turn, provider, model, 'saved', cause, 10 FROM attempts WHERE session = 'other';`
  const script =
    "new (require('node:sqlite').DatabaseSync)(process.argv[1], { timeout: 5000 }).exec(`BEGIN IMMEDIATE; ${process.argv[2]} COMMIT`)"
  run(nodeBinary(), ['-e', script, path.join(dsh.home, 'medic/history.db'), sql])
}

for (const version of [OLD, NEW]) {
  describe(`the Health tab on dsh ${version}`, { skip: unlessBrowser }, () => {
    let browser, provider, dsh, tab, replies

    before(async () => {
      provider = await startProvider(() => (replies.length > 1 ? replies.shift() : replies[0]))
      const routes = { local: route(provider, { streamIdleTimeoutMs: STALL_MS }) }
      dsh = await new DshWeb({
        version,
        routes,
        titles: true,
        medic: { maxRetries: 1, initialDelayMs: 10, repair: false },
      }).serve()
      browser = await launchBrowser()
      tab = await dsh.open(browser)
    })
    afterEach(async () => {
      await tab.closeSettings()
      assert.deepEqual(tab.errors, [])
    })
    after(() => Promise.all([browser?.close(), dsh?.stop()]))

    const card = (model = 'test-model') => tab.settings.locator(`[data-medic-health="local/${model}"]`)

    /** Runs a turn in a new session, and says how many steps were sent. The last reply repeats. */
    async function turn(script, outcome = tab.cards) {
      await tab.newSession()
      replies = script
      const before = provider.steps.length
      await tab.send('hello')
      await outcome.waitFor()
      return provider.steps.length - before
    }

    test('with no history, it says that the defaults already work', async () => {
      await openHealth(tab)
      await tab.settings.getByText('There is nothing to set up').waitFor()
      await screenshot(tab, 'health-empty')
    })

    test('Health, report and tasks give the same figures and advice for the same turns', async () => {
      const answer = tab.page.getByText(ANSWER)
      await turn([throttled, ok()], answer)
      await turn([ok('The first half. ', { reason: 'length', overMs: 1500 }), ok()], answer)
      await turn([stall()])
      assert.ok(provider.calls.some((call) => call.kind === 'title'))

      await openHealth(tab)
      await card().waitFor()
      const [
        {
          routes: [reported],
          changes,
        },
      ] = jsonOf(dsh, 'report')
      assert.deepEqual([reported.calls, reported.turnsLost, reported.turnsSaved], [provider.steps.length, 1, 2])
      assert.deepEqual(reported.causes.map(({ cause }) => cause).sort(), ['idle-watchdog', 'output-cap', 'rate-limit'])
      assert.ok(reported.lostMs >= 2 * STALL_MS && reported.waitedMs < STALL_MS, JSON.stringify(reported))
      assert.deepEqual(await card().locator('.medic-figures dd').allInnerTexts(), [
        '1',
        '2',
        duration(reported.lostMs),
        String(reported.calls),
        '33.3%',
      ])
      const rows = await card().locator('.medic-causes tbody tr').all()
      assert.deepEqual(
        await Promise.all(rows.map((row) => row.locator('td').allInnerTexts())),
        reported.causes.map(({ failures, turnsLost, turnsSaved, lostMs }) =>
          [failures, turnsLost, turnsSaved, duration(lostMs)].map(String),
        ),
      )
      assert.deepEqual(
        changes.map(({ cause }) => cause),
        ['idle-watchdog'],
      )
      await button(card(), 'Details').click()
      assert.ok((await card().getByRole('list', { name: 'What to change' }).textContent()).includes(changes[0].fix))
      await tab.settings.getByText('History begins').waitFor()

      // `tasks` reads the times from dsh's log, whose events come a moment before or after the plugin's.
      // Counting the continued reply would put it further off than this.
      const loggedMs = jsonOf(dsh, 'tasks').reduce((sum, { lostMs }) => sum + lostMs, 0)
      assert.ok(Math.abs(loggedMs - reported.lostMs) < 1000, `${loggedMs} ms in tasks, ${reported.lostMs} ms in report`)
    })

    test('harmless retries elsewhere appear live, rank below a lost turn, and cannot hide its verdict', async () => {
      await openHealth(tab)
      await card().waitFor()
      addHarmlessRetries(dsh)
      await card('busy-model').getByText('No change advised').waitFor()
      const cards = tab.settings.locator('[data-medic-health]')
      assert.deepEqual(await cards.locator('h3').allInnerTexts(), ['test-model local', 'busy-model local'])
      assert.deepEqual(
        await cards.locator('.medic-chart-scale :first-child').allInnerTexts(),
        Array(2).fill(String(HARMLESS_TURNS)),
      )
      const colours = (scope) =>
        scope
          .locator('.medic-swatch')
          .evaluateAll((all) => all.map((it) => it.ownerDocument.defaultView.getComputedStyle(it).backgroundColor))
      assert.equal(new Set(await colours(card())).size, 3)
      assert.deepEqual(await colours(card('busy-model')), await colours(button(card(), 'Rate limit')))
      const recent = tab.settings.getByRole('region', { name: 'Recent verdicts' })
      assert.deepEqual(
        [await recent.getByText('Turn saved').count(), await recent.getByText('Turn lost').count()],
        [20, 0],
      )

      await button(card(), "dsh's idle watchdog").focus()
      await tab.page.keyboard.press('Enter')
      await card().getByText('Turn lost', { exact: true }).waitFor()
      for (const key of ['Tab', 'Enter']) await tab.page.keyboard.press(key)
      await card().getByText('2 attempts failed this way').waitFor()
      assert.doesNotMatch(await tab.settings.ariaSnapshot(), /- (button|img)(?! ")\b/)
      await screenshot(tab, 'health-cause')
    })

    test('it follows the language and the theme', async () => {
      const looks = [
        ['en-US', 'light', 'Turns lost'],
        ['en-US', 'dark', 'Turns lost'],
        ['zh-CN', 'light', '损失轮次'],
        ['zh-CN', 'dark', '损失轮次'],
      ]
      for (const [locale, colorScheme, label] of looks) {
        const other = await dsh.open(browser, { locale, colorScheme })
        await openHealth(other)
        assert.equal(await other.settings.locator('.medic-figures dt').first().innerText(), label)
        await screenshot(other, `health-${locale}-${colorScheme}`)
        await other.close()
      }
      await openHealth(tab)
    })

    test("the advice's Apply writes the setting, and Undo takes it back", async () => {
      await openHealth(tab)
      await button(card(), 'Apply').click()
      await card().getByText('Applied').waitFor()
      assert.ok(written(dsh, 'local').streamIdleTimeoutMs > STALL_MS)
      await button(card(), 'Undo').click()
      await button(card(), 'Apply').waitFor()
      assert.equal(written(dsh, 'local').streamIdleTimeoutMs, STALL_MS)
    })

    test('a verdict becomes a rule that the next turn obeys', async () => {
      const oddError = refuse(500, 'Pool 7 has been retired for good')
      assert.equal(await turn([oddError]), 2)
      await openHealth(tab)
      const verdict = tab.settings.locator('details:visible').first()
      await verdict.locator('summary').first().click()
      await button(verdict, 'Make a rule').click()
      assert.equal(
        await verdict.getByRole('textbox', { name: 'Error contains' }).inputValue(),
        'has been retired for good',
      )
      await verdict.getByLabel('Cause').selectOption('model-not-found')
      await button(verdict, 'Add rule').click()
      await verdict.getByText(/^Rule added/).waitFor()
      await tab.closeSettings()
      assert.equal(await turn([oddError]), 1)
      assert.equal(await tab.cards.getAttribute('data-medic-cause'), 'model-not-found')

      await tab.openSettings()
      await tab.settings.getByRole('tab', { name: 'Plugin settings' }).click()
      await button(tab.settings, 'Remove entry 1').click()
      await button(tab.settings, 'Save').click()
      await tab.settings
        .getByRole('status')
        .filter({ hasText: /^Saved/ })
        .waitFor()
      await tab.closeSettings()
      assert.equal(await turn([oddError]), 2)
      await openHealth(tab)
    })

    test('a damaged history is named, in place of "No model calls"', async () => {
      await tab.close()
      await dsh.stop()
      const file = path.join(dsh.home, 'medic/history.db')
      for (const suffix of ['-wal', '-shm']) fs.rmSync(file + suffix, { force: true })
      fs.writeFileSync(file, 'not a database '.repeat(100))
      tab = await (await dsh.serve()).open(browser)
      await openHealth(tab)
      assert.match(await tab.settings.getByRole('alert').innerText(), /history\.db can't be used[^]*Move it away/)
      assert.doesNotMatch(await tab.settings.innerText(), /No model calls/)
    })
  })
}
