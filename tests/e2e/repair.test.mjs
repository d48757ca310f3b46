// A request that is refused every time is repaired, and the repair is remembered.
import assert from 'node:assert/strict'
import { describe, test } from 'node:test'
import { isDeepStrictEqual } from 'node:util'
import { NEW, OLD } from '../support/hosts.mjs'
import * as refused from '../support/refused-requests.mjs'
import { hasImage, limitOf, shapeOf, textsOf, toolNames } from '../support/requests.mjs'
import {
  assertFinished,
  assertOutcome,
  playScenes,
  sentFor,
  setByHand,
  shared,
  stepOf,
  storyOf,
} from '../support/tasks.mjs'

const {
  DEVELOPER_ROLE,
  IMAGE,
  INPUT_PLUS_OUTPUT,
  POINTED,
  REFUSED_COMPACTION,
  REFUSED_REQUESTS,
  STACKED,
  UNEXPLAINED,
} = refused

const NO_RETRIES = { retryPolicy: { mode: 'normal', maxRetries: 0 } }
const BY_HAND = REFUSED_REQUESTS.filter((scene) => scene.byHand && !scene.official).map(setByHand)

const laterRefusals = ({ provider }, scene) =>
  provider.steps.filter((call) => stepOf(call) > scene.from && call.refused).length

function assertUserStands({ provider }) {
  const [first] = provider.steps
  for (const { body } of provider.steps) {
    assert.deepEqual([body.model, toolNames(body)], [first.body.model, toolNames(first.body)])
    for (const text of textsOf(first.body, 'user')) assert.ok(textsOf(body, 'user').includes(text), `"${text}" is gone`)
  }
}

function assertSaid({ blocks, why }) {
  assert.ok(blocks.length > 0 && blocks.every((block) => block.next.length > 0), 'no block was printed')
  assert.ok(
    blocks.some((block) => why.includes(block.verdict)),
    why,
  )
}

describe('repairing a request', { concurrency: true }, () => {
  for (const version of [OLD, NEW]) {
    describe(`dsh ${version}`, () => {
      const alone = shared(() =>
        playScenes([...REFUSED_REQUESTS, ...BY_HAND], { version, plugin: false, settings: NO_RETRIES }),
      )
      const withMedic = shared(() => playScenes(REFUSED_REQUESTS, { version, askWhy: true }))
      const outcomeOf = async (scene) => (await withMedic()).get(scene)

      test('dsh alone dies of each refusal, at the step that has the fault', async () => {
        for (const scene of REFUSED_REQUESTS) {
          const outcome = { ...(await alone()).get(scene), name: scene.name }
          assertOutcome(outcome, { name: scene.name, end: 'error', reached: scene.from ?? 1 })
          assert.ok(outcome.provider.steps.at(-1).refused, scene.name)
        }
      })

      test('dsh alone finishes when the matching setting is set by hand', async () => {
        const outcomes = await alone()
        assert.deepEqual(
          BY_HAND.filter((scene) => outcomes.get(scene).end !== 'completed').map((scene) => scene.name),
          [],
        )
      })

      for (const scene of POINTED) {
        test(`a task outlasts the refusal of ${scene.name}, and later steps meet none`, async () => {
          const outcome = await outcomeOf(scene)
          assertFinished(scene, outcome)
          assertOutcome(
            { ...outcome, later: laterRefusals(outcome, scene) },
            { reached: scene.steps, compactions: 0, later: 0 },
          )
          assertUserStands(outcome)
          assertSaid(outcome)
        })
      }

      for (const scene of UNEXPLAINED) {
        test(`the refusal of ${scene.name} is found by experiment, and only the needed change stays`, async () => {
          const outcome = await outcomeOf(scene)
          assertFinished(scene, outcome)
          assert.ok(sentFor(outcome, 1).length <= 12 && laterRefusals(outcome, scene) <= 6, storyOf(outcome))
          const [before, after] = [0, -1].map((at) => shapeOf(outcome.provider.steps.at(at).body))
          const changed = Object.keys({ ...before, ...after }).filter(
            (key) => !isDeepStrictEqual(before[key], after[key]),
          )
          assert.deepEqual(changed.sort(), scene.needed)
          assertUserStands(outcome)
          assertSaid(outcome)
        })
      }

      test('a refused request is sent once more unchanged, and then repaired', async () => {
        const outcome = await outcomeOf(DEVELOPER_ROLE)
        const [first, second, third] = sentFor(outcome, 1)
        assert.deepEqual(
          [second.raw === first.raw, third.refused, third.body.messages[0].role],
          [true, false, 'system'],
        )
        assert.match(outcome.blocks.map((block) => block.fix).join('\n'), /supportsDeveloperRole/)
      })

      test('an output limit is lowered to what is left, and no further than is useful', async () => {
        const accepted = (await outcomeOf(INPUT_PLUS_OUTPUT)).provider.steps.filter((call) => !call.refused)
        for (const { body } of accepted) assert.ok(limitOf(body) >= 8192, `only ${limitOf(body)} tokens were asked for`)
      })

      test("the compaction's own output limit is lowered", async () => {
        const outcome = await outcomeOf(REFUSED_COMPACTION)
        assertFinished(REFUSED_COMPACTION, outcome)
        assert.ok(outcome.provider.calls.some((call) => call.kind === 'compaction' && !call.refused))
      })

      test('a note takes the place of an image', async () => {
        const { body } = (await outcomeOf(IMAGE)).provider.steps.at(-1)
        assert.equal(hasImage(body), false)
        assert.ok(body.messages.every((message) => message.role !== 'user' || message.content.length > 0))
      })
    })
  }

  test('repairs work on Node 22', async () => {
    const scenes = [STACKED, IMAGE, INPUT_PLUS_OUTPUT, ...UNEXPLAINED, POINTED.find((scene) => scene.official)]
    for (const [scene, outcome] of await playScenes(scenes, { node: 22 })) assertFinished(scene, outcome)
  })
})
