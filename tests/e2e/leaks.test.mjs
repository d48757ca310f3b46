// Keys and tokens that a provider echoes must reach no output and no file of ours.
import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import fs from 'node:fs'
import path from 'node:path'
import { describe, it } from 'node:test'
import { Dsh, route } from '../support/dsh.mjs'
import { NEW, OLD, nodeBinary, root } from '../support/hosts.mjs'
import { startProvider } from '../support/provider.mjs'
import { httpError, refuse } from '../support/replies.mjs'
import { DshWeb } from '../support/web.mjs'

const KEY = 'house/Zq81+xLk4Tn07Rw2'
const TOKEN = 'sesame'
const env = { TEST_API_KEY: KEY }
const medic = { maxRetries: 0 }

function assertHides(text, secrets) {
  for (const secret of secrets) assert.ok(!text.includes(secret), `${secret} is in ${text}`)
}

const stateDir = (dsh) => path.join(dsh.home, 'medic')
const stateFiles = (dsh) => fs.readdirSync(stateDir(dsh)).map((name) => path.join(stateDir(dsh), name))
const stored = (dsh) =>
  stateFiles(dsh)
    .map((file) => fs.readFileSync(file, 'latin1'))
    .join()

/** Runs the command in a shell that doesn't hold the key. */
function command(dsh, ...args) {
  const { cwd, env } = dsh.spawnOptions
  return execFileSync(nodeBinary(), [path.join(root, 'dist/cli.js'), ...args], {
    cwd,
    env: { ...env, TEST_API_KEY: '' },
    encoding: 'utf8',
  })
}

/** Fails one turn, and gives the answer to `/why`. */
async function failAndAskWhy({ open }) {
  const chat = await open()
  await chat.say('hello')
  return chat.command('/why')
}

for (const version of [NEW, OLD]) {
  describe(`dsh ${version}`, () => {
    it('a token in the baseURL and encoded echoes of the key reach neither the terminal, history nor /why', async () => {
      const echoes = [
        encodeURIComponent(KEY),
        Buffer.from(`Bearer ${KEY}`).toString('base64url'),
        Buffer.from(KEY).toString('hex'),
      ]
      const provider = await startProvider([
        refuse(402, `Insufficient balance for tenant ${TOKEN}: ${echoes.join(' ')}`),
      ])
      const dsh = new Dsh({
        version,
        env,
        medic,
        routes: { local: route(provider, { baseURL: `${provider.url}/${TOKEN}/v1` }) },
      })
      const run = await dsh.inside(failAndAskWhy)
      assert.match(run.blocks[0].evidence, /\/\[redacted\]\/v1\/chat\/completions/)
      assert.match(JSON.stringify(run.result), /balance-exhausted/)
      for (const text of [run.stderr, JSON.stringify(run.result), stored(dsh), command(dsh, 'why')]) {
        assertHides(text, [TOKEN, ...echoes])
      }
    })

    it('a redirect is shown without its query', async () => {
      // fetch doesn't follow a 300, so the verdict is about the redirect itself.
      const provider = await startProvider([
        httpError(300, 'Go to /login?ticket=plainwords', { location: '/login?ticket=plainwords' }),
      ])
      const dsh = new Dsh({ version, medic, routes: { local: route(provider) } })
      const run = await dsh.inside(failAndAskWhy)
      assert.match(run.blocks[0].evidence, /location: \/login;/)
      for (const text of [run.stderr, JSON.stringify(run.result), stored(dsh)]) assertHides(text, ['plainwords'])
    })

    it('the query of a redirect that was followed is hidden where the next error echoes it', async () => {
      const provider = await startProvider([
        httpError(307, '', { location: '/login?ticket=plainwords' }),
        refuse(403, 'The ticket plainwords has expired'),
      ])
      const dsh = new Dsh({ version, medic, routes: { local: route(provider) } })
      const run = await dsh.inside(failAndAskWhy)
      assert.match(run.blocks[0].evidence, /The ticket \[redacted\] has expired/)
      for (const text of [run.stderr, JSON.stringify(run.result), stored(dsh)]) assertHides(text, ['plainwords'])
    })

    it('a card and the command hide a key that only the log holds, and a report hides the provider and hosts', async (t) => {
      const provider = await startProvider([
        refuse(402, `Insufficient balance on ${KEY} for gpt-4o-2024-08-06 at billing.corp.example`),
      ])
      const routes = { acme: route(provider) }
      const alone = new Dsh({ version, env, plugin: false, routes })
      await alone.turn()
      const logged = command(alone, 'why')
      assert.match(logged, /gpt-4o-2024-08-06/)
      assertHides(logged, ['xLk4Tn07Rw2', 'Zq81'])
      assert.match(command(alone, 'report', '--markdown'), /provider-1\/test-model/)

      // A branch copies the failed turn under a new session id, of which history knows nothing.
      const web = await new DshWeb({ version, env, routes }).serve()
      t.after(() => web.stop())
      const failure = {
        code: 'QUOTA',
        message: `402 Insufficient balance on ${KEY} for gpt-4o-2024-08-06 at billing.corp.example`,
      }
      const end = {
        atMs: Date.now(),
        session: 'branch',
        conversation: 'branch',
        turn: 1,
        provider: 'acme',
        model: 'test-model',
        failure,
      }
      const login = await fetch(web.url, { redirect: 'manual' })
      const cookie = login.headers
        .getSetCookie()
        .map((line) => line.split(';')[0])
        .join('; ')
      const reply = await (await web.postToPlugin({ kind: 'card', end }, { cookie })).json()
      const [card] = reply.result.value.cards
      assertHides(JSON.stringify(card), ['xLk4Tn07Rw2', 'Zq81'])
      assert.match(card.report.en, /gpt-4o-2024-08-06[^]*route: provider-1\/test-model/)
      assertHides(card.report.en + card.report.zh, ['acme', 'corp.example'])
    })

    it(
      'our folder and files are for their owner alone, even those of an earlier version',
      { skip: process.platform === 'win32' },
      async () => {
        const dsh = new Dsh({ version, routes: { local: route(await startProvider()) } })
        const openToOthers = () => [stateDir(dsh), ...stateFiles(dsh)].filter((file) => fs.statSync(file).mode & 0o077)
        await dsh.turn()
        assert.deepEqual(openToOthers(), [])

        fs.writeFileSync(path.join(stateDir(dsh), 'state.json'), '{ "version": 1 }')
        for (const file of stateFiles(dsh)) fs.chmodSync(file, 0o644)
        fs.chmodSync(stateDir(dsh), 0o755)
        await dsh.turn()
        assert.deepEqual(openToOthers(), [])
      },
    )
  })
}
