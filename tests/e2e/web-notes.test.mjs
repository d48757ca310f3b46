// The line that a repair leaves in the chat, in Chromium on real dsh. The tests of one version share a dsh.
import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import fs from 'node:fs'
import path from 'node:path'
import { DatabaseSync } from 'node:sqlite'
import { after, afterEach, before, describe, test } from 'node:test'
import { route } from '../support/dsh.mjs'
import { NEW, OLD, root } from '../support/hosts.mjs'
import { startProvider } from '../support/provider.mjs'
import { ANSWER, ok, refuse } from '../support/replies.mjs'
import { DshWeb, launchBrowser, screenshot, unlessBrowser, written } from '../support/web.mjs'

const NO_STORE = {
  remedy: { en: 'dsh-medic sent the request without `store`.', zh: 'dsh-medic 发送请求时去掉了 `store`。' },
  changes: [{ scope: 'model', key: 'compat.supportsStore', from: null, to: false }],
}
const LOWER_LIMIT = {
  remedy: {
    en: 'dsh-medic lowered the output limit to 1000 tokens.',
    zh: 'dsh-medic 把输出上限降到了 1000 个 token。',
  },
  changes: [{ scope: 'model', key: 'maxTokens', from: 4096, to: 1000, lowers: true }],
}
const button = (scope, name) => scope.getByRole('button', { name, exact: true })
const asksForNotes = (request) => request.postData()?.includes('"kind":"notes"') ?? false

/** Lays fields over the stored verdicts, oldest first. */
function editVerdicts(dsh, edits) {
  const history = new DatabaseSync(path.join(dsh.home, 'medic/history.db'), { timeout: 5000 })
  const rows = history.prepare('SELECT attempt_id, verdict FROM verdicts ORDER BY attempt_id').all()
  assert.equal(rows.length, edits.length)
  const update = history.prepare('UPDATE verdicts SET verdict = ? WHERE attempt_id = ?')
  rows.forEach((row, index) =>
    update.run(JSON.stringify({ ...JSON.parse(row.verdict), ...edits[index] }), row.attempt_id),
  )
  history.close()
}

for (const version of [OLD, NEW]) {
  describe(`the line for a repair on dsh ${version}`, { skip: unlessBrowser }, () => {
    const models = [
      { id: 'test-model', contextWindow: 200_000, maxTokens: 4096, compat: { maxTokensField: 'max_tokens' } },
      { id: 'other' },
    ]
    const replies = []
    const asked = []
    let browser, provider, dsh, tab
    const lines = (of = tab) => of.page.locator('[data-medic-note]')

    before(async () => {
      provider = await startProvider(() => replies.shift() ?? ok())
      dsh = await new DshWeb({
        version,
        routes: { local: route(provider, { models }) },
        medic: { initialDelayMs: 10 },
      }).serve()
      browser = await launchBrowser()
      tab = await dsh.open(browser, {
        prepare: (page) => page.on('request', (request) => asksForNotes(request) && asked.push(request)),
      })
    })
    afterEach(() => assert.deepEqual(tab.errors, []))
    after(() => Promise.all([browser?.close(), dsh?.stop()]))

    /** Plays a turn, and returns the body of its last request. */
    async function turn(answer, ...failures) {
      replies.push(...failures, ok(answer))
      await tab.send('hello')
      await tab.page.getByText(answer, { exact: true }).waitFor()
      await tab.page
        .locator('[data-chat-flow-kind]:has-text("' + answer + '") ~ [data-chat-flow-kind=turn-tail]')
        .first()
        .waitFor({ state: 'attached' })
      return provider.steps.at(-1).body
    }

    test('a turn with no retry asks the host nothing', async () => {
      const { store, max_tokens } = await turn(ANSWER)
      assert.deepEqual([store, max_tokens, asked.length], [false, 4096, 0])
    })

    test('each remedy has one line, in either language, and a retry alone has none', async () => {
      const failure = refuse(503, 'The server is overloaded')
      const answered = tab.page.waitForResponse((response) => asked.includes(response.request()))
      await turn('Second answer', failure, failure, failure)
      await answered
      assert.equal(await lines().count(), 0)

      editVerdicts(dsh, [NO_STORE, NO_STORE, LOWER_LIMIT])
      await tab.page.reload()
      await lines().nth(1).waitFor()
      assert.deepEqual(await lines().locator('p').allInnerTexts(), [
        'dsh-medic sent the request without store. 2 times',
        LOWER_LIMIT.remedy.en,
      ])
      // dsh offers no branch from a turn that has a row after its last message.
      assert.equal(
        await tab.page
          .getByRole('button', { name: /branch/i, includeHidden: true })
          .last()
          .getAttribute('aria-disabled'),
        null,
      )

      const chinese = await dsh.open(browser, { locale: 'zh-CN' })
      await chinese.openLatestSession()
      await button(lines(chinese).filter({ hasText: '去掉了 store。 2 次' }), '详情').click()
      assert.match(
        await chinese.page.locator('[data-medic-cause]').locator('.medic-fix').innerText(),
        /compat\.supportsStore 未设置 → false/,
      )
      await chinese.close()
    })

    test('Apply changes what dsh sends, also after a restart, and Undo takes it back', async () => {
      const file = fs.readFileSync(dsh.settingsFile, 'utf8')
      for (const line of await lines().all()) {
        await button(line, 'Apply').click()
        await button(line, 'Undo').waitFor()
      }
      assert.deepEqual(written(dsh, 'local').models, [
        { ...models[0], maxTokens: 1000, compat: { maxTokensField: 'max_tokens', supportsStore: false } },
        models[1],
      ])
      const body = await turn('Third answer')
      assert.deepEqual(
        [body.store, body.max_tokens, JSON.stringify(body).includes(NO_STORE.remedy.en)],
        [undefined, 1000, false],
      )

      await tab.close()
      await dsh.stop()
      tab = await (await dsh.serve()).open(browser)
      await tab.openLatestSession()
      await lines().nth(1).waitFor()
      const { store, max_tokens } = await turn('Fourth answer')
      assert.deepEqual([store, max_tokens], [undefined, 1000])
      for (const line of await lines().all()) {
        await button(line, 'Undo').click()
        await button(line, 'Apply').waitFor()
      }
      assert.equal(fs.readFileSync(dsh.settingsFile, 'utf8'), file)
    })

    test('/why shows each remedy', async () => {
      const cards = await tab.why()
      assert.match(
        (await cards.allInnerTexts()).join('\n'),
        /What worked\s+dsh-medic lowered[^]*What worked\s+dsh-medic sent/,
      )
    })

    test('the command shows each remedy, as text and as JSON', () => {
      const why = (...args) =>
        execFileSync(process.execPath, [path.join(root, 'dist/cli.js'), 'why', dsh.home, '--lang', 'en', ...args], {
          env: dsh.spawnOptions.env,
          encoding: 'utf8',
        })
      assert.ok(why().includes(`\n  remedy: ${NO_STORE.remedy.en}\n`))
      const verdicts = why('--json')
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line))
      assert.deepEqual(
        verdicts.map(({ remedy, changes }) => [remedy, changes]),
        [LOWER_LIMIT, NO_STORE].map(({ remedy, changes }) => [remedy.en, changes]),
      )
    })

    test('repair and maxContinues are edited on the page', async () => {
      await tab.openSettings()
      await tab.settings.getByRole('tab', { name: 'Plugin settings' }).click()
      await tab.settings.getByLabel('Repair requests').uncheck()
      await tab.settings.getByLabel('Continuations of a reply').fill('5')
      await button(tab.settings, 'Save').click()
      await tab.settings.getByText(/^Set here(?=.*Repair requests)(?=.*Continuations of a reply)/).waitFor()
    })
  })

  test(`a catalog provider is fixed through modelOverrides on dsh ${version}`, { skip: unlessBrowser }, async (t) => {
    const model = 'openai/gpt-oss-120b'
    const provider = await startProvider([refuse(503, 'The server is overloaded'), ok('First answer'), ok()])
    const routes = { groq: { baseURL: `${provider.url}/v1`, apiKeyEnv: 'TEST_API_KEY' } }
    const dsh = await new DshWeb({
      version,
      routes,
      settings: { 'agent-default-model': { provider: 'groq', model } },
      medic: { initialDelayMs: 10 },
    }).serve()
    const browser = await launchBrowser()
    t.after(() => Promise.all([browser.close(), dsh.stop()]))
    const tab = await dsh.open(browser)
    const asked = tab.page.waitForResponse((response) => asksForNotes(response.request()))
    await tab.send('hello')
    await asked
    editVerdicts(dsh, [{ ...NO_STORE, changes: [...NO_STORE.changes, ...LOWER_LIMIT.changes] }])
    await tab.page.reload()

    const line = tab.page.locator('[data-medic-note]')
    await button(line, 'Apply').click()
    await button(line, 'Undo').waitFor()
    assert.deepEqual(written(dsh, 'groq'), {
      ...routes.groq,
      modelOverrides: { [model]: { compat: { supportsStore: false }, maxTokens: 1000 } },
    })
    await tab.send('hello')
    await tab.page.getByText(ANSWER).waitFor()
    const { store, max_tokens, max_completion_tokens } = provider.steps.at(-1).body
    assert.deepEqual([store, max_tokens ?? max_completion_tokens], [undefined, 1000])
    await button(line, 'Undo').click()
    await button(line, 'Apply').waitFor()
    assert.deepEqual(written(dsh, 'groq'), routes.groq)
  })
}

for (const version of [OLD, NEW]) {
  test(
    `dsh ${version}: a real repair and continuation each leave a line, and Apply ends the refusals`,
    { skip: unlessBrowser },
    async (t) => {
      const noStore = refuse(400, "Unknown parameter: 'store'")
      const answer = (call) =>
        call.raw.includes('First half') ? ok(' and the rest.') : ok('First half', { reason: 'length' })
      const provider = await startProvider((call) => ('store' in call.body ? noStore : answer(call)))
      const [dsh, browser] = [
        await new DshWeb({ version, routes: { local: route(provider) }, medic: {} }).serve(),
        await launchBrowser(),
      ]
      t.after(() => Promise.all([browser.close(), dsh.stop()]))
      const tab = await dsh.open(browser)
      await tab.send('hello')
      await tab.page.getByText('First half and the rest.', { exact: true }).waitFor()
      const lines = tab.page.locator('[data-medic-note]')
      await lines.nth(1).waitFor()
      assert.match((await lines.allInnerTexts()).join('|'), /no store field.*\|.*continue the reply/s)
      await screenshot(tab, 'repair')

      await button(lines.first(), 'Apply').click()
      await button(lines.first(), 'Undo').waitFor()
      const sentBefore = provider.steps.length
      await tab.send('again')
      await tab.page.getByText('and the rest.', { exact: true }).waitFor()
      assert.deepEqual(
        [written(dsh, 'local').models[0].compat, provider.steps.length - sentBefore],
        [{ supportsStore: false }, 1],
      )
    },
  )
}
