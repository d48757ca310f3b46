// Our own faults never harm dsh.
import assert from 'node:assert/strict'
import { spawnSync } from 'node:child_process'
import fs from 'node:fs'
import path from 'node:path'
import { DatabaseSync } from 'node:sqlite'
import { describe, test } from 'node:test'
import zlib from 'node:zlib'
import { root, run as runCommand } from '../support/hosts.mjs'
import { ANSWER, httpError, ok, refuse } from '../support/replies.mjs'
import { VERSIONS, assertSaved, scene } from '../support/scenes.mjs'

const zeros = Buffer.alloc(400e6)
const BOMBS = {
  gzip: zlib.gzipSync(zeros),
  br: zlib.brotliCompressSync(zeros, { params: { [zlib.constants.BROTLI_PARAM_QUALITY]: 2 } }),
}

const flaky = (call) => (call.index % 2 === 0 ? refuse(503, 'Overloaded') : ok())
const SNIPPET = /^ {2}paste: .*\n(?:(?!medic: ).*\n)*/gm
const notices = (run) =>
  run.stderr
    .replace(SNIPPET, '')
    .split('\n')
    .filter((line) => line && !/^(medic: (route|session)=| {2}(verdict|evidence|fix|next):)/.test(line))
const historyOf = (dsh) => path.join(dsh.home, 'medic/history.db')

function addonOf(dsh) {
  const dist = path.join(dsh.profileDir, 'node_modules/dsh-medic/dist')
  return path.join(
    dist,
    fs.readdirSync(dist).find((file) => file.endsWith('.node')),
  )
}

function panickingAddon() {
  const messages = runCommand(
    'cargo',
    ['build', '-p', 'medic-node', '--features', 'panic-on-5xx', '--message-format', 'json'],
    { cwd: root, maxBuffer: 1 << 26 },
  )
  const built = messages
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line))
    .findLast((message) => message.target?.name === 'medic_node')
  return built.filenames.find((file) => /\.(so|dylib|dll)$/.test(file))
}

function query(dsh, sql) {
  const database = new DatabaseSync(historyOf(dsh))
  try {
    return Object.values(database.prepare(sql).get() ?? {})[0]
  } finally {
    database.close()
  }
}

function assertOneNotice(run, pattern) {
  assert.deepEqual([run.code, run.stdout.trim(), notices(run).length], [0, ANSWER, 1], run.stderr)
  assert.match(notices(run)[0], pattern)
}

for (const version of VERSIONS) {
  describe(`dsh ${version}`, () => {
    for (const [what, damage, reason] of [
      ['a missing addon', (file) => fs.rmSync(file), /no working addon/],
      ['an addon for another platform', (file) => fs.writeFileSync(file, 'MZ'.padEnd(4096, '\0')), /no working addon/],
      ['a panic', (file) => fs.copyFileSync(panickingAddon(), file), /a panic for the test/],
    ]) {
      test(`${what}: one line is printed, and dsh's own retry saves the turn`, async () => {
        const { dsh } = await scene(flaky, { version })
        damage(addonOf(dsh))
        assertOneNotice(await dsh.turn(), reason)
      })
    }

    test("a panic during another turn's wait fails neither turn", async () => {
      const models = [{ id: 'test-model' }, { id: 'other-model' }]
      const { dsh } = await scene(
        [refuse(429, 'Slow down', {}, { 'retry-after': '600' }), refuse(500, 'Internal error'), ok()],
        { version, settings: { models } },
      )
      fs.copyFileSync(panickingAddon(), addonOf(dsh))
      const run = await dsh.inside(async ({ open, next }) => {
        const [countdown, waiting] = [next('llm/retry'), (await open()).say('hello')]
        await countdown
        return Promise.all([waiting, (await open({ provider: 'local', model: 'other-model' })).say('hello')])
      })
      assert.deepEqual([run.result, notices(run).length], [[{ kind: 'completed' }, { kind: 'completed' }], 1])
    })

    test("a state folder that can't be made: one line, and recovery still works", async () => {
      const { dsh } = await scene(flaky, { version })
      fs.writeFileSync(path.join(dsh.home, 'medic'), '')
      assertOneNotice(await dsh.turn(), /history.*free space and permissions/)
    })

    test('a full disk: one line, and the history so far is kept', async (t) => {
      const { dsh } = await scene(flaky, { version })
      const state = path.dirname(historyOf(dsh))
      fs.mkdirSync(state)
      if (spawnSync('mount', ['-t', 'tmpfs', '-o', 'size=1m', 'tmpfs', state]).status !== 0) {
        return t.skip('needs the right to mount a small disk')
      }
      t.after(() => spawnSync('umount', [state]))
      await dsh.turn()
      query(dsh, 'PRAGMA wal_checkpoint(TRUNCATE)')
      assert.throws(() => fs.writeFileSync(path.join(state, 'filler'), Buffer.alloc(2 << 20)), { code: 'ENOSPC' })
      assertOneNotice(await dsh.turn(), /history.*free space/)
      fs.rmSync(path.join(state, 'filler'))
      assert.equal(query(dsh, 'SELECT count(*) FROM verdicts'), 1)
    })

    for (const [what, damage, remedy] of [
      ['corrupt', (dsh) => fs.writeFileSync(historyOf(dsh), 'garbage '.repeat(999), { flag: 'r+' }), /Move it away/],
      ['newer', (dsh) => query(dsh, 'PRAGMA user_version = 99'), /format 99.*Update dsh-medic/],
    ]) {
      test(`a ${what} database: one line, and the file is untouched`, async () => {
        const { dsh } = await scene(flaky, { version })
        await dsh.turn()
        query(dsh, 'PRAGMA wal_checkpoint(TRUNCATE)')
        damage(dsh)
        const before = fs.readFileSync(historyOf(dsh))
        const run = await dsh.turn()
        assertOneNotice(run, remedy)
        assertSaved(run, ['overloaded'])
        assert.deepEqual(fs.readFileSync(historyOf(dsh)), before)
      })
    }

    test('a locked database: one line, and the history so far is kept', async () => {
      const { dsh } = await scene(flaky, { version })
      await dsh.turn()
      const holder = new DatabaseSync(historyOf(dsh))
      holder.exec('BEGIN EXCLUSIVE')
      assertOneNotice(await dsh.turn(), /history.*locked/)
      holder.close()
      assert.equal(query(dsh, 'SELECT count(*) FROM verdicts'), 1)
    })

    test('four processes on one home, killed while they write, lose no committed verdict', async () => {
      const { dsh } = await scene([refuse(402, 'Insufficient Balance')], { version })
      await dsh.turn()
      // /why reads from the file after all earlier writes, so a verdict that it shows is committed.
      const failForever = async ({ open }) => {
        for (let count = 1; ; count++) {
          const chat = await open()
          await chat.say('hello')
          if ((await chat.command('/why')).text.includes('[balance-exhausted]')) {
            console.log(`committed ${chat.id} ${count}`)
          }
        }
      }
      // dsh rewrites a file in the profile as it starts, so one that starts at the same moment can find it empty.
      const processes = []
      while (processes.length < 4) {
        processes.push(dsh.startInside(failForever))
        await processes.at(-1).until(/committed/)
      }
      const runs = []
      for (const running of processes) {
        await processes.at(-1).until(new RegExp(`committed \\S+ ${10 + 5 * runs.length}\n`))
        runs.push(await running.stop('SIGKILL'))
      }
      const committed = runs.flatMap((run) => run.stdout.match(/session-\S+(?= \d+\n)/g))
      assert.deepEqual(runs.flatMap(notices), [])
      assert.equal(query(dsh, 'PRAGMA integrity_check'), 'ok')
      const stored = query(dsh, 'SELECT group_concat(session) FROM attempts JOIN verdicts ON attempt_id = id')
      assert.deepEqual(
        committed.filter((session) => !stored.includes(session)),
        [],
      )
    })

    test('unloading during a wait ends it and leaves nothing behind, and reloading works', async () => {
      const { dsh } = await scene(
        [ok(), refuse(429, 'Slow down', {}, { 'retry-after': '600' }), refuse(503, 'Overloaded'), ok()],
        { version },
      )
      const { result } = await dsh.inside(async ({ open, next, sleep, setPluginLoaded }) => {
        const { hasSubscribers } = await import('node:diagnostics_channel')
        const [ourTimers, { setTimeout }] = [[], globalThis]
        globalThis.setTimeout = (...args) => {
          const timer = setTimeout(...args)
          if (new Error().stack.split('\n')[2].includes('dsh-medic')) ourTimers.push(timer)
          return timer
        }
        const dispatcher = () => globalThis[Symbol.for('undici.globalDispatcher.1')]
        const chat = await open()
        await chat.say('warm up')
        // dsh 0.1 applies its patch files once more just after booting, which would load the plugin again.
        await sleep(2000)
        await setPluginLoaded(false)
        const [firstDispatcher, firstFetch] = [dispatcher(), fetch]
        const traces = async () => {
          await sleep(500)
          return {
            timers: ourTimers.filter((timer) => !timer._destroyed).length,
            exitListeners: process.listenerCount('exit'),
            listening: hasSubscribers('undici:request:create'),
            untouched: dispatcher() === firstDispatcher && fetch === firstFetch,
          }
        }
        const before = await traces()
        await setPluginLoaded(true)
        const [countdown, turn] = [next('llm/retry'), chat.say('hello')]
        await countdown
        const during = await traces()
        await setPluginLoaded(false)
        const ends = [(await turn).kind]
        const after = await traces()
        await setPluginLoaded(true)
        return {
          before,
          during,
          after,
          ends: [...ends, (await chat.say('again')).kind],
          why: (await chat.command('/why')).text,
        }
      })
      const { exitListeners } = result.before
      assert.ok(result.during.timers > 0)
      assert.deepEqual(result.during, {
        timers: result.during.timers,
        exitListeners: exitListeners + 1,
        listening: true,
        untouched: true,
      })
      assert.deepEqual(result.after, { timers: 0, exitListeners, listening: false, untouched: true })
      assert.deepEqual(result.ends, ['error', 'completed'])
      assert.match(result.why, /\[overloaded\].*\[rate-limit\]/s)
    })

    for (const node of [22, 24]) {
      test(`Node ${node}: an endless body, compression bombs and deep JSON are cut off in bounded memory`, async () => {
        let sentBytes = 0
        const endless = (response) => {
          const pour = () => {
            do sentBytes += 65_536
            while (response.write('x'.repeat(65_536)))
          }
          response.writeHead(503).on('drain', pour)
          pour()
        }
        const bombs = Object.entries(BOMBS).map(([encoding, bomb]) =>
          httpError(503, bomb, { 'content-encoding': encoding }),
        )
        const deep = httpError(503, `{"error":${'{"a":'.repeat(10_000)}1${'}'.repeat(10_000)}}`)
        const { dsh } = await scene([endless, ...bombs, deep, ok()], { version, node })
        const run = await dsh.inside(async ({ open }) => {
          const before = process.resourceUsage().maxRSS
          return {
            end: (await (await open()).say('hello')).kind,
            grewMb: (process.resourceUsage().maxRSS - before) / 1024,
          }
        })
        assert.deepEqual(
          run.blocks.map((block) => block.evidence.includes('cut off')),
          [true, true, true, false],
          run.stderr,
        )
        assert.ok(
          run.result.end === 'completed' && run.result.grewMb < 150 && sentBytes < 50e6,
          JSON.stringify([run.result, sentBytes]),
        )
        assert.ok(run.blocks.every((block) => block.evidence.length < 1000))
      })
    }
  })
}
