// An attempt that the provider accepted costs money, and has a small budget of its own.
import assert from 'node:assert/strict'
import { describe, test } from 'node:test'
import { atStep } from '../support/passing-faults.mjs'
import {
  cut,
  empty,
  garbled,
  notStreamed,
  onlyStreamError,
  refuse,
  streamError,
  truncated,
} from '../support/replies.mjs'
import { VERSIONS } from '../support/scenes.mjs'
import { assertOutcome, playScenes, shared } from '../support/tasks.mjs'

const DEFAULT_BUDGET = 10
// Ten doublings stay below this maximum, past which delays triple.
const SHORT = { initialDelayMs: 1, maxDelayMs: 1000 }

const overloaded = { message: 'Overloaded' }
const PAID = [
  ['is cut', cut()],
  ['ends with no final event', truncated()],
  ['is empty', empty()],
  ['is garbled', garbled()],
  ['breaks off with an error after some output', streamError(overloaded)],
].map(([what, reply]) => ({ name: `a reply that ${what} every time`, fault: atStep(1, reply) }))
const [ALWAYS_CUT] = PAID

const ONLY_AN_ERROR = {
  name: 'a stream of nothing but an error',
  fault: atStep(1, onlyStreamError(overloaded), DEFAULT_BUDGET + 4),
}
const NOT_STREAMED = {
  name: "a whole answer that wasn't streamed",
  fault: atStep(1, notStreamed()),
  title: notStreamed(),
}
const CUT_OR_REFUSED = {
  name: 'cuts between refusals',
  fault: () => (call) => (call.index % 2 ? cut() : refuse(503, 'Overloaded')),
}
const CUT_IN_EACH_STEP = {
  name: 'three cuts in each step',
  steps: 3,
  fault: () => (call) => (call.index % 4 < 3 ? cut() : undefined),
}

const outcomeOf = async (played, scene) => {
  const outcome = (await played()).get(scene)
  return { ...outcome, sent: outcome.provider.steps.length }
}

describe('paid attempts have a budget', { concurrency: true }, () => {
  for (const version of VERSIONS) {
    describe(`dsh ${version}`, { concurrency: true }, () => {
      const byDefault = shared(() =>
        playScenes([...PAID, ONLY_AN_ERROR, NOT_STREAMED], { version, medic: SHORT, limitMs: 40_000 }),
      )
      const medic = { initialDelayMs: 20, maxDelayMs: 20, maxPaidRetries: 4 }
      const withFour = shared(() =>
        playScenes([ALWAYS_CUT, CUT_OR_REFUSED, CUT_IN_EACH_STEP], { version, medic, limitMs: 40_000 }),
      )

      for (const scene of PAID) {
        test(`${scene.name} is sent ${1 + DEFAULT_BUDGET} times`, async () => {
          assertOutcome(await outcomeOf(byDefault, scene), { end: 'error', sent: 1 + DEFAULT_BUDGET })
        })
      }

      test(`${ONLY_AN_ERROR.name} isn't counted as paid`, async () => {
        assertOutcome(await outcomeOf(byDefault, ONLY_AN_ERROR), { end: 'completed', sent: DEFAULT_BUDGET + 5 })
      })

      test(`${NOT_STREAMED.name} stops by the third request`, async () => {
        const outcome = await outcomeOf(byDefault, NOT_STREAMED)
        assert.ok(outcome.sent <= 3, `sent ${outcome.sent} times`)
        assertOutcome(outcome, { end: 'error' })
      })

      test('maxPaidRetries sets the budget, and its delays grow past maxDelayMs', async () => {
        const outcome = await outcomeOf(withFour, ALWAYS_CUT)
        assertOutcome(outcome, { end: 'error', sent: 5 })
        assert.ok(outcome.delays.at(-1) > 5 * medic.maxDelayMs, `waited ${outcome.delays.join(', ')} ms`)
      })

      test('refusals between paid attempts neither spend the budget nor renew it', async () => {
        assertOutcome(await outcomeOf(withFour, CUT_OR_REFUSED), { end: 'error', sent: 10 })
      })

      test('each step has a budget of its own', async () => {
        assertOutcome(await outcomeOf(withFour, CUT_IN_EACH_STEP), { end: 'completed', sent: 12 })
      })
    })
  }
})
