// Many turns on one provider, and moving to another.
import assert from 'node:assert/strict'
import { describe, test } from 'node:test'
import { Dsh, route } from '../support/dsh.mjs'
import { startProvider } from '../support/provider.mjs'
import { limited, ok, refuse, spawnSubagents, subtaskOf, useTools } from '../support/replies.mjs'
import { QUICK, VERSIONS, assertLost, causesOf, play, scene } from '../support/scenes.mjs'

const withSubagents = (count, child) => (call) =>
  call.index === 0 ? spawnSubagents(count) : subtaskOf(call) ? child(call) : ok()

async function withFallback(version, steps, spareSteps = [ok()]) {
  const [main, spare] = [await startProvider(steps), await startProvider(spareSteps)]
  const routes = {
    local: route(main),
    spare: route(spare, { api: 'anthropic-messages', models: [{ id: 'other-model', maxTokens: 999 }] }),
  }
  return {
    main,
    spare,
    dsh: new Dsh({ version, routes, medic: { ...QUICK, fallback: [{ provider: 'spare', model: 'other-model' }] } }),
  }
}

for (const version of VERSIONS) {
  describe(`dsh ${version}`, () => {
    test("one conversation's cooldown is its own, and its countdown leaves a log that loads without the plugin", async () => {
      const { dsh, provider } = await scene([refuse(429, 'Slow down', {}, { 'retry-after': '2' }), ok()], { version })
      const run = await dsh.inside(async ({ open, next }) => {
        const [first, second] = [await open(), await open()]
        const [refused, turn] = [next('llm/retry'), first.say('hello')]
        await refused
        const ends = await Promise.all([turn, second.say('hello')])
        return {
          ends: ends.map((end) => end.kind),
          countdowns: [first, second].map((chat) => chat.events('llm/retry').length),
          id: first.id,
        }
      })
      assert.deepEqual(
        [run.result.ends, run.result.countdowns, causesOf(run)],
        [['completed', 'completed'], [1, 0], ['rate-limit']],
      )
      assert.ok(provider.steps.at(-1).at - provider.steps[0].at >= 2000)

      dsh.plugin('remove', 'dsh-medic')
      dsh.configure({ routes: { local: route(provider) } })
      assert.equal(
        (await dsh.inside(async ({ resume }, id) => (await resume(id)).say('again'), run.result.id)).result.kind,
        'completed',
      )
    })

    test('eight subagents learn that the provider serves two at a time', async () => {
      const script = limited(
        2,
        withSubagents(8, () => ok('Done', { overMs: 700 })),
      )
      const run = await play(script, { version })
      assert.equal(run.code, 0, run.stderr)
      assert.equal(new Set(run.provider.steps.map(subtaskOf).filter(Boolean)).size, 8)
      assert.ok(script.stats.refusals <= 9, `${script.stats.refusals} refusals`)
    })

    test("maxConcurrent: 1 never deadlocks a parent, and the queue doesn't count against the watchdog", async () => {
      const script = limited(
        1,
        withSubagents(6, () => ok('Done', { overMs: 500 })),
      )
      const medic = { providers: { local: { maxConcurrent: 1 } } }
      const run = await play(script, { version, medic, settings: { streamIdleTimeoutMs: 2000 } })
      assert.deepEqual([run.code, run.blocks, script.stats], [0, [], { refusals: 0, peak: 1 }], run.stderr)
    })

    test('/why lists a conversation with its subagents, folded, also after a restart', async () => {
      let childCalls = 0
      const child = () => (childCalls++ < 3 ? refuse(500, 'Oops') : ok())
      const script = (call) =>
        call.raw.includes('second turn') ? refuse(402, 'Insufficient Balance') : withSubagents(1, child)(call)
      const { dsh, provider } = await scene(script, { version })
      const { result: id } = await dsh.inside(async ({ ctx, open }) => {
        const chat = await open()
        const childEnded = new Promise((resolve) =>
          ctx.on('session/event', (session, { type }) => type === 'turn/end' && session.id !== chat.id && resolve()),
        )
        await chat.say('first turn')
        await childEnded
        await chat.say('second turn')
        await (await open()).say('second turn of another conversation')
        return chat.id
      })
      const why = async () =>
        (await dsh.inside(async ({ resume }, id) => (await resume(id)).command('/why'), id)).result.text
      const text = await why()
      assert.deepEqual(
        text.match(/\[[a-z-]+\]$|\d attempts failed/gm),
        ['[balance-exhausted]', '6 attempts failed', '[server-error]', '3 attempts failed'],
        text,
      )
      dsh.configure({ routes: { local: route(provider) }, medic: { keep: 1 } })
      assert.deepEqual((await why()).match(/\[[a-z-]+\]$/gm), ['[balance-exhausted]'])
    })

    test("a turn finishes on the fallback and says so, and the user's model stays their choice", async () => {
      const spareSteps = [useTools(['glob', { pattern: '*' }]), ok()]
      const { dsh, main, spare } = await withFallback(version, [refuse(402, 'Insufficient Balance'), ok()], spareSteps)
      const run = await dsh.inside(async ({ open }) => {
        const chat = await open()
        const end = await chat.say('hello')
        return {
          id: chat.id,
          end: end.kind,
          chosen: chat.events('request/header').map(({ header }) => header.config.provider),
        }
      })
      assert.deepEqual([run.result.end, run.result.chosen, main.steps.length], ['completed', ['local'], 1])
      assert.deepEqual(
        spare.steps.map(({ body }) => [body.model, body.max_tokens]),
        Array(2).fill(['other-model', 999]),
      )
      assert.match(run.blocks[0].next, /fall back to spare\/other-model/)

      const restarted = await dsh.inside(async ({ resume }, id) => (await resume(id)).say('again'), run.result.id)
      assert.deepEqual([restarted.result.kind, main.steps.length, spare.steps.length], ['completed', 2, 2])
    })

    test("a long wait is spent on the fallback, and the next turn asks the user's own route once", async () => {
      const { dsh, main, spare } = await withFallback(version, [refuse(429, 'Slow down', {}, { 'retry-after': '600' })])
      const run = await dsh.inside(async ({ open }) => {
        const chat = await open()
        return [(await chat.say('one')).kind, (await chat.say('two')).kind]
      })
      assert.deepEqual([run.result, main.steps.length, spare.steps.length], [['completed', 'completed'], 2, 2])
    })

    test('refused content never goes to the fallback', async () => {
      const { dsh, spare } = await withFallback(version, [refuse(400, 'Content Exists Risk')])
      assertLost(await dsh.turn(), ['content-filter'])
      assert.equal(spare.calls.length, 0)
    })
  })
}
