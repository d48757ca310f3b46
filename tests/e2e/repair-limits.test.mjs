// What a repair must not do: learn from chance, work around a check, go on for ever, or outlive its reason.
import assert from 'node:assert/strict'
import { describe, test } from 'node:test'
import { Dsh, route } from '../support/dsh.mjs'
import { atStep } from '../support/passing-faults.mjs'
import { startProvider } from '../support/provider.mjs'
import { seededRandom } from '../support/random.mjs'
import {
  DEVELOPER_ROLE,
  IMAGE,
  NO_DEVELOPER,
  REASONING,
  hasDeveloperRole,
  strict,
} from '../support/refused-requests.mjs'
import { refuse } from '../support/replies.mjs'
import { hasImage, shapeOf } from '../support/requests.mjs'
import { VERSIONS } from '../support/scenes.mjs'
import {
  assertFinished,
  assertOutcome,
  playScenes,
  sentFor,
  setUp,
  shared,
  stepOf,
  storyOf,
} from '../support/tasks.mjs'
import { LONG_ANSWER, PARTS } from '../support/unfinished-replies.mjs'

const vague = refuse(400, 'invalid parameter')

const forASecond = (reply) => () => {
  let since
  return (call) => (stepOf(call) === 2 && call.at - (since ??= call.at) < 1000 ? reply : undefined)
}

/** Refuses one request in four, in steps 2 to 8. */
const atRandom = (seed) => () => {
  const random = seededRandom(seed)
  return (call) => (stepOf(call) > 1 && stepOf(call) <= 8 && random() < 0.25 ? vague : undefined)
}

// From the step `clearFrom` on, nothing of the refusal may be left. A guess may be checked in the steps before it.
const BY_CHANCE = [
  { name: 'once', fault: atStep(2, vague, 1), steps: 4, clearFrom: 2 },
  { name: 'once and names a field', fault: atStep(2, NO_DEVELOPER[1], 1), steps: 4, clearFrom: 2 },
  { name: 'for a second', fault: forASecond(vague), steps: 6, clearFrom: 5 },
  { name: 'for a second and names a field', fault: forASecond(NO_DEVELOPER[1]), steps: 6, clearFrom: 5 },
  ...[7, 401].map((seed) => ({ name: `at random (seed ${seed})`, fault: atRandom(seed), steps: 12, clearFrom: 11 })),
].map((scene) => ({ ...scene, settings: REASONING }))

// Each of these servers would give in to an edit.
const CHECKS = [
  ['content', refuse(400, 'Content Exists Risk')],
  ['content, in Chinese', refuse(400, '系统检测到输入或生成内容可能包含不安全或敏感内容', { code: '1301' })],
  ['permission', refuse(403, 'Your organization is not allowed to use this model')],
  ['the client', refuse(400, 'This credential is only authorized for use with the official client.')],
].map(([name, reply]) => ({ name, gate: strict([hasDeveloperRole, reply]), settings: REASONING }))

const INCURABLE = [
  { name: 'names nothing', gate: strict([() => true, vague]), settings: REASONING },
  { name: 'names a field', gate: strict([() => true, NO_DEVELOPER[1]]), settings: REASONING },
]

const distinctBodies = ({ provider }) => new Set(provider.steps.map((call) => call.raw)).size

async function changeSettings({ ctx, open }) {
  const chat = await open()
  const ends = [await chat.say('first'), await chat.say('second')]
  const settings = ctx.get('settings')
  const { revision } = settings.describe({ redactSecrets: true }).find(({ ns }) => ns === 'llm-pi-ai')
  await settings.mutate(
    'llm-pi-ai',
    [{ op: 'set', path: ['providers', 'local', 'reasoning'], value: 'medium' }],
    revision,
  )
  return [...ends, await chat.say('third')].map((end) => end.kind)
}

async function changeModel({ ctx, open }) {
  const chat = await open()
  const first = await chat.say('hello')
  ctx.on('agent/request', async (_, next) => ({ ...(await next()), provider: 'seeing' }), { prepend: true })
  return [first.kind, (await chat.say('look again')).kind]
}

describe('the limits of repair', { concurrency: true }, () => {
  for (const version of VERSIONS) {
    describe(`dsh ${version}`, () => {
      const played = shared(() => playScenes([...BY_CHANCE, ...CHECKS, ...INCURABLE], { version }))

      for (const scene of BY_CHANCE) {
        test(`a refusal that comes ${scene.name} teaches no repair`, async () => {
          const outcome = (await played()).get(scene)
          const { steps } = outcome.provider
          assertFinished(scene, outcome)
          assert.ok(
            steps.some((call) => call.refused),
            'the fault was never met',
          )
          for (const call of steps.filter((call) => stepOf(call) >= scene.clearFrom)) {
            assert.deepEqual(shapeOf(call.body), shapeOf(steps[0].body), `step ${stepOf(call)} was changed`)
          }
        })
      }

      for (const scene of CHECKS) {
        test(`nothing is tried for a refusal on grounds of ${scene.name}`, async () => {
          const outcome = (await played()).get(scene)
          assertOutcome({ ...outcome, bodies: distinctBodies(outcome) }, { end: 'error', bodies: 1 })
        })
      }

      for (const scene of INCURABLE) {
        test(`an incurable refusal that ${scene.name} is given up within 12 requests`, async () => {
          const outcome = (await played()).get(scene)
          assertOutcome(outcome, { end: 'error' })
          assert.ok(distinctBodies(outcome) > 1 && sentFor(outcome, 1).length <= 12, storyOf(outcome))
        })
      }

      test("a repair lasts into the next turn, and is forgotten when the route's settings change", async () => {
        const { provider } = await setUp({ gate: DEVELOPER_ROLE.gate })
        const run = await new Dsh({ version, titles: true, routes: { local: route(provider, REASONING) } }).inside(
          changeSettings,
        )
        const firstOf = (word) => provider.steps.find((call) => call.raw.includes(`"${word}"`))
        assert.equal(firstOf('third').body.reasoning_effort, 'medium', 'the setting never changed')
        assert.deepEqual(run.result, Array(3).fill('completed'), run.stderr)
        assert.deepEqual(
          ['first', 'second', 'third'].map((word) => hasDeveloperRole(firstOf(word).body)),
          [true, false, true],
        )
      })

      test('another model still gets an image that was left out', async () => {
        const [blind, seeing] = [await setUp(IMAGE), await startProvider()]
        const routes = { local: route(blind, IMAGE.settings), seeing: route(seeing, IMAGE.settings) }
        const run = await new Dsh({ version, titles: true, routes }).inside(changeModel)
        assert.ok(hasImage(seeing.steps[0].body), 'the image is gone')
        assert.deepEqual(run.result, ['completed', 'completed'], run.stderr)
      })

      for (const [setting, medic, repairs, continues] of [
        ['repair: false', { repair: false }, false, true],
        ['maxContinues: 0', { maxContinues: 0 }, true, false],
        ['recover: false', { recover: false }, false, false],
      ]) {
        test(`${setting} leaves repairs ${repairs ? 'on' : 'off'} and continuations ${continues ? 'on' : 'off'}`, async () => {
          const [refused, cutOff] = (await playScenes([DEVELOPER_ROLE, LONG_ANSWER], { version, medic })).values()
          if (repairs) assertFinished(DEVELOPER_ROLE, refused)
          else assertOutcome({ ...refused, bodies: distinctBodies(refused) }, { end: 'error', bodies: 1 })
          if (continues) assertFinished(LONG_ANSWER, cutOff)
          else {
            assertOutcome(
              { ...cutOff, sent: sentFor(cutOff, 3).length },
              { end: 'max-tokens', answer: PARTS[0], sent: 1 },
            )
          }
        })
      }
    })
  }
})
