// `persist: true` and the state file, on real dsh.
import assert from 'node:assert/strict'
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import fs from 'node:fs'
import path from 'node:path'
import { describe, test } from 'node:test'
import { Dsh, route } from '../support/dsh.mjs'
import { NEW, OLD } from '../support/hosts.mjs'
import { unless } from '../support/programs.mjs'
import { startProvider } from '../support/provider.mjs'
import { DshWeb, handEdit, written } from '../support/web.mjs'

const OWN = { mode: 'normal', maxRetries: 2 }
const stateFile = (dsh) => path.join(dsh.home, 'medic', 'state.json')
const retries = (dsh, ...ids) => ids.map((id) => written(dsh, id).retryPolicy?.maxRetries)

for (const version of [OLD, NEW]) {
  describe(`persist on dsh ${version}`, () => {
    async function headless(medic) {
      const provider = await startProvider()
      return new Dsh({ version, medic, routes: { local: route(provider), own: route(provider, { retryPolicy: OWN }) } })
    }

    test('a headless run writes the policy once, and it still counts as ours', async () => {
      const dsh = await headless({ persist: true })
      const first = await dsh.turn()
      assert.equal(first.code, 0, first.stderr)
      assert.deepEqual(retries(dsh, 'local', 'deepseek-official', 'own'), [50, 50, 2])

      const modified = () => [dsh.settingsFile, stateFile(dsh)].map((file) => fs.statSync(file).mtimeMs)
      const before = modified()
      const second = await dsh.turn()
      assert.deepEqual(modified(), before)
      assert.match(second.stderr, /route=local .* source=medic/)
      assert.match(second.stderr, /route=deepseek-official .* source=medic/)
    })

    test('a policy edited or removed by hand stays so, even under force', async () => {
      const dsh = await headless({ persist: true, strategy: 'force' })
      await dsh.turn()
      assert.deepEqual(retries(dsh, 'local', 'own'), [50, 50])
      handEdit(dsh, 'local', 'retryPolicy', undefined)
      handEdit(dsh, 'own', 'retryPolicy', { ...OWN, maxRetries: 4 })
      await dsh.turn()
      assert.deepEqual(retries(dsh, 'local', 'own'), [undefined, 4])
    })

    test('nothing is written when persist or recover is off', async () => {
      for (const medic of [{ persist: false }, { persist: true, recover: false }]) {
        const dsh = await headless(medic)
        const file = fs.readFileSync(dsh.settingsFile, 'utf8')
        assert.equal((await dsh.turn()).code, 0)
        assert.deepEqual([fs.readFileSync(dsh.settingsFile, 'utf8'), fs.existsSync(stateFile(dsh))], [file, false])
      }
    })

    test('a damaged state file gets one line, is left as it is, and costs no turn', async () => {
      const dsh = await headless({ persist: true })
      fs.mkdirSync(path.dirname(stateFile(dsh)), { recursive: true })
      fs.writeFileSync(stateFile(dsh), '{ "version": 1, "edi')
      const { code, stderr } = await dsh.turn()
      assert.deepEqual([code, stderr.match(/state\.json/g).length], [0, 1])
      assert.deepEqual(
        [fs.readFileSync(stateFile(dsh), 'utf8'), ...retries(dsh, 'local')],
        ['{ "version": 1, "edi', undefined],
      )
    })

    test(
      'a provider added while dsh runs gets the policy, and removal restores what force replaced',
      { timeout: 120_000 },
      async (t) => {
        const provider = await startProvider()
        const routes = { own: route(provider, { retryPolicy: OWN }) }
        const dsh = await new DshWeb({ version, routes, medic: { persist: true, strategy: 'force' } }).serve()
        t.after(() => dsh.stop())
        await dsh.server.until(/Wrote the policy for .*own/)
        handEdit(dsh, 'added', null, route(provider))
        await dsh.server.until(/Wrote the policy for added/)
        assert.deepEqual(retries(dsh, 'own', 'added'), [50, 50])

        const login = await fetch(dsh.url, { redirect: 'manual' })
        await dsh.postToPlugin(
          { kind: 'act', action: { kind: 'unpersist' } },
          { cookie: login.headers.getSetCookie()[0]?.split(';')[0] ?? '' },
        )
        assert.deepEqual([written(dsh, 'own'), written(dsh, 'added')], [routes.own, route(provider)])
      },
    )

    test(
      'dsh goes on answering while a change waits for the lock on the state file',
      { skip: unless('flock') },
      async (t) => {
        const dsh = await new DshWeb({ version, routes: { local: route(await startProvider()) } }).serve()
        t.after(() => dsh.stop())
        const login = await fetch(dsh.url, { redirect: 'manual' })
        const headers = { cookie: login.headers.getSetCookie()[0]?.split(';')[0] ?? '' }
        const ask = async (request) => (await (await dsh.postToPlugin(request, headers)).json()).result.value.kind
        assert.equal(await ask({ kind: 'overview' }), 'overview')

        // `cat` echoes a line once it holds the lock, and lets go when its input ends.
        const holder = spawn('flock', [path.join(dsh.home, 'medic', 'state.lock'), 'cat'])
        t.after(() => holder.stdin.end())
        holder.stdin.write('locked\n')
        await once(holder.stdout, 'data')
        const change = ask({ kind: 'act', action: { kind: 'addRule', rule: { match: 'wallet', cause: 'auth' } } })
        // If the change blocked dsh, these answers would come only after it had given up.
        for (let count = 0; count < 3; count++) assert.equal(await ask({ kind: 'wait', session: 'none' }), 'wait')
        assert.equal(fs.existsSync(stateFile(dsh)), false)
        holder.stdin.end()
        assert.equal(await change, 'done')
        assert.match(fs.readFileSync(stateFile(dsh), 'utf8'), /wallet/)
      },
    )
  })
}
