// Mistakes in the settings, as real dsh names them at start and on the page.
import assert from 'node:assert/strict'
import fs from 'node:fs'
import path from 'node:path'
import { describe, test } from 'node:test'
import { Dsh, route } from '../support/dsh.mjs'
import { NEW, OLD } from '../support/hosts.mjs'
import { startProvider } from '../support/provider.mjs'
import { DshWeb, launchBrowser, unlessBrowser } from '../support/web.mjs'

const EXPECTED = [
  /The row "medic" has keys outside config, which dsh ignores: keep\./,
  /No plugin has the id "dsh-medic"/,
  /The row "turn-doctor" is left over from dsh-turn-doctor/,
  /2 rows have the id "medic"/,
  /strategy must be one of fill, boost, force/,
  /^retryableCodes lists "429".* Did you mean "RATE_LIMIT"\?/,
  /fallback\[0\] names the provider "bakup".* Did you mean "backup"\?/,
  /fallback\[1\] names the model "test-modle".* Did you mean "test-model"\?/,
  /rules\[0\] names the provider "locl".* Did you mean "local"\?/,
  /providers\.loca names the provider "loca"/,
  /backup\.retryPolicy\.retryableCodes lists "TIMOUT".* Did you mean "TIMEOUT"\?/,
]

function mistaken(provider) {
  return {
    routes: {
      local: route(provider),
      backup: route(provider, { retryPolicy: { mode: 'normal', retryableCodes: ['TIMOUT'] } }),
    },
    rows: [
      { id: 'medic', config: {}, keep: 3 },
      { id: 'dsh-medic', config: {} },
      { id: 'turn-doctor', config: { keep: 3 } },
    ],
    medic: {
      strategy: 'gentle',
      retryableCodes: ['SERVER', 429],
      fallback: [
        { provider: 'bakup', model: 'test-model' },
        { provider: 'backup', model: 'test-modle' },
      ],
      rules: [{ match: 'busy', cause: 'overloaded', provider: 'locl' }],
      providers: { loca: { maxConcurrent: 1 } },
    },
  }
}

/** What the plugin printed, besides each route's policy. */
const said = ({ stderr }) => [...stderr.matchAll(/^medic: (?!route=)(.*)$/gm)].map(([, line]) => line)

function assertAllNamed(lines) {
  assert.equal(lines.length, EXPECTED.length, lines.join('\n'))
  EXPECTED.forEach((pattern, index) => assert.match(lines[index], pattern))
}

for (const version of [OLD, NEW]) {
  describe(`mistakes on dsh ${version}`, () => {
    test('each is named once at start with its file, and the turn still runs', async () => {
      const dsh = new Dsh({ version, ...mistaken(await startProvider()) })
      const run = await dsh.turn()
      assert.equal(run.code, 0, run.stderr)
      assertAllNamed(said(run))
      assert.ok(said(run)[0].endsWith(`(in ${path.join(dsh.profileDir, 'cordis.patch.yml')})`))
      assert.ok(said(run).at(-1).endsWith(`(in ${dsh.settingsFile})`))
    })

    test('a correct set-up prints nothing', async () => {
      const provider = await startProvider()
      const fallback = [
        { provider: 'backup', model: 'test-model' },
        { provider: 'deepseek-official', model: 'unlisted' },
      ]
      const medic = {
        fallback,
        retryableCodes: ['SERVER', 'GATE_QUEUE_TIMEOUT'],
        providers: { LOCAL: { maxConcurrent: 1 } },
      }
      const run = await new Dsh({ version, routes: { local: route(provider), backup: route(provider) }, medic }).turn()
      assert.deepEqual([run.code, said(run)], [0, []])
    })

    test('beside another plugin, a provider that registers late is no mistake, and one that never does is', async () => {
      const medic = {
        fallback: [
          { provider: 'local2', model: 'any' },
          { provider: 'never', model: 'any' },
        ],
      }
      const dsh = new Dsh({ version, routes: { local: route(await startProvider()) }, medic })
      const run = await dsh.inside(async ({ ctx, sleep }) => {
        await sleep(1000)
        ctx.get('llm').registerAdapter(['local2'], {
          providerInfo: (id) => ({ id, name: id }),
          providerRetryPolicy: () => undefined,
        })
        await sleep(5000)
      })
      assert.equal(said(run).length, 1, run.stderr)
      assert.match(
        said(run)[0],
        /^fallback\[1\] names the provider "never", which dsh doesn't have\. Choose from .*local2/,
      )
    })

    test('the page lists them, and drops one that has been mended', { skip: unlessBrowser }, async (t) => {
      const dsh = await new DshWeb({ version, ...mistaken(await startProvider()) }).serve()
      const browser = await launchBrowser()
      t.after(() => Promise.all([browser.close(), dsh.stop()]))
      const tab = await dsh.open(browser)
      const listed = async () => {
        await tab.openSettings()
        const items = tab.settings.getByRole('region', { name: 'Mistakes in your settings' }).getByRole('listitem')
        await items.first().waitFor()
        return items.allInnerTexts()
      }
      assertAllNamed(await listed())
      assert.equal(await tab.settings.getByText('strategy must be').count(), 1)
      assertAllNamed(said(dsh.server.output))

      await tab.closeSettings()
      const file = path.join(dsh.profileDir, 'cordis.patch.yml')
      fs.writeFileSync(file, fs.readFileSync(file, 'utf8').replace('- id: dsh-medic\n  config: {}\n', ''))
      assert.deepEqual(
        (await listed()).filter((text) => text.includes('No plugin has the id')),
        [],
      )
      assert.deepEqual(tab.errors, [])
    })
  })
}
