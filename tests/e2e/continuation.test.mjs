// A reply that ends before the work is done is continued, or asked for again.
import assert from 'node:assert/strict'
import { describe, test } from 'node:test'
import { atStep } from '../support/passing-faults.mjs'
import { REASONING } from '../support/refused-requests.mjs'
import { refuse } from '../support/replies.mjs'
import { itemsOf, textsOf } from '../support/requests.mjs'
import { VERSIONS } from '../support/scenes.mjs'
import { assertFinished, assertOutcome, isFinished, playScenes, sentFor, shared } from '../support/tasks.mjs'
import * as unfinished from '../support/unfinished-replies.mjs'

const {
  BROKEN_CALLS,
  CUT_CALLS,
  EOS_TOKEN,
  FAILED_FINISHES,
  LONG_ANSWER,
  LONG_ANSWERS,
  PARTS,
  REASONING_ALONE,
  TINY_CAP,
} = unfinished

const TOO_LONG = { name: 'an answer of five parts', steps: 3, fault: unfinished.inParts(5) }
const REFUSED_CONTINUATION = {
  ...LONG_ANSWER,
  gate: () => (call) => (call.raw.includes(PARTS[0]) ? refuse(400, 'Content Exists Risk') : undefined),
}
const NEVER_ANSWERS = { steps: 3, fault: atStep(2, unfinished.onlyReasoning('stop')), settings: REASONING }

const CONTINUED = [...LONG_ANSWERS, ...CUT_CALLS, ...REASONING_ALONE]
const NO_RETRIES = { retryPolicy: { mode: 'normal', maxRetries: 0 } }

describe('continuing a reply', { concurrency: true }, () => {
  for (const version of VERSIONS) {
    describe(`dsh ${version}`, () => {
      const scenes = [...unfinished.UNFINISHED_REPLIES, TOO_LONG, REFUSED_CONTINUATION, NEVER_ANSWERS]
      const played = shared(() => playScenes(scenes, { version, askWhy: true }))
      const outcomeOf = async (scene) => (await played()).get(scene)

      test('dsh alone leaves these tasks unfinished', async () => {
        const dying = [...CONTINUED, TINY_CAP, ...FAILED_FINISHES, EOS_TOKEN]
        const outcomes = await playScenes(dying, { version, plugin: false, settings: NO_RETRIES })
        assert.deepEqual(
          dying.filter((scene) => isFinished(scene, outcomes.get(scene))).map((scene) => scene.name),
          [],
        )
      })

      for (const scene of CONTINUED) {
        test(`a task outlasts ${scene.name}, and each continuation is shown`, async () => {
          const outcome = await outcomeOf(scene)
          const { blocks, provider, why } = outcome
          const continuations = scene.answer ? 2 : 1
          assertFinished(scene, outcome)
          assert.deepEqual([provider.steps.length, blocks.length], [scene.steps + continuations, continuations])
          assert.ok(blocks.every((block) => block.next.length > 0) && why.includes(blocks.at(-1).verdict), why)
        })
      }

      test('a continuation is the same conversation, the text so far and a note', async () => {
        const [first, , last] = sentFor(await outcomeOf(LONG_ANSWER), 3).map((call) => call.body)
        assert.deepEqual({ ...last, messages: itemsOf(last).slice(0, -2) }, first)
        assert.deepEqual(
          itemsOf(last)
            .slice(-2)
            .map((item) => item.role),
          ['assistant', 'user'],
        )
        assert.equal(textsOf(last, 'assistant').join(''), PARTS[0] + PARTS[1])
      })

      for (const scene of CUT_CALLS) {
        test(`after ${scene.name}, the cut arguments never run and the model is told`, async () => {
          const outcome = await outcomeOf(scene)
          assert.deepEqual(
            outcome.toolCalls.map((call) => call.name),
            ['glob', 'glob'],
          )
          const [cut, told] = sentFor(outcome, 2).map((call) => textsOf(call.body, 'user'))
          assert.equal(told.length, cut.length + 1)
        })
      }

      test(`${TINY_CAP.name} leads to a compaction`, async () => {
        const outcome = await outcomeOf(TINY_CAP)
        assertFinished(TINY_CAP, outcome)
        assert.ok(outcome.compactions > 0)
      })

      test('after maxContinues the turn ends at the cap, with all the text so far', async () => {
        const outcome = await outcomeOf(TOO_LONG)
        const expected = { end: 'max-tokens', answer: PARTS.slice(0, 4).join(''), sent: 4 }
        assertOutcome({ ...outcome, sent: sentFor(outcome, 3).length }, expected)
      })

      test('when a continuation is refused for good, the turn ends at the cap with its text', async () => {
        assertOutcome(await outcomeOf(REFUSED_CONTINUATION), { end: 'max-tokens', answer: PARTS[0] })
      })

      test('a model that only ever reasons is asked once', async () => {
        const outcome = await outcomeOf(NEVER_ANSWERS)
        assert.equal(sentFor(outcome, 2).length, 2)
        assert.ok(outcome.blocks.length > 0)
      })

      for (const scene of BROKEN_CALLS) {
        test(`a task outlasts ${scene.name}, and dsh stores only whole calls`, async () => {
          const outcome = await outcomeOf(scene)
          assertFinished(scene, outcome)
          assert.deepEqual(
            outcome.toolCalls.map((call) => call.name),
            ['glob', 'glob'],
          )
          assert.equal(new Set(outcome.toolCalls.map((call) => call.callId).filter(Boolean)).size, 2)
        })
      }

      for (const scene of [...FAILED_FINISHES, EOS_TOKEN]) {
        test(`${scene.name} is ${scene === EOS_TOKEN ? 'accepted' : 'retried'}`, async () => {
          const outcome = await outcomeOf(scene)
          assertFinished(scene, outcome)
          assert.equal(sentFor(outcome, 3).length, scene === EOS_TOKEN ? 1 : 2)
        })
      }
    })
  }
})
