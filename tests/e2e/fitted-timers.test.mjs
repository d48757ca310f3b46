// A prompt that takes longer than the idle timer gets the time that it needs.
import assert from 'node:assert/strict'
import { describe, test } from 'node:test'
import { VERSIONS } from '../support/scenes.mjs'
import { NO_SIGN_OF_LIFE, SLOW_PROMPTS, VISIBLY_ALIVE } from '../support/slow-routes.mjs'
import { assertFinished, assertOutcome, playScenes, sentFor, setByHand, shared, storyOf } from '../support/tasks.mjs'

const NO_RETRIES = { retryPolicy: { mode: 'normal', maxRetries: 0 } }

describe('fitting the timers', { concurrency: true }, () => {
  for (const version of VERSIONS) {
    describe(`dsh ${version}`, { concurrency: true }, () => {
      const played = shared(() => playScenes(SLOW_PROMPTS, { version }))

      test('dsh alone dies of a slow prompt, unless its timer is raised by hand', async () => {
        const byHand = SLOW_PROMPTS.map(setByHand)
        const outcomes = await playScenes([...SLOW_PROMPTS, ...byHand], {
          version,
          plugin: false,
          settings: NO_RETRIES,
        })
        for (const scene of SLOW_PROMPTS) assert.equal(outcomes.get(scene).error?.code, 'TIMEOUT', scene.name)
        for (const scene of byHand) assertFinished(scene, outcomes.get(scene))
      })

      for (const scene of VISIBLY_ALIVE) {
        test(`${scene.name} need not fail first`, async () => {
          const outcome = (await played()).get(scene)
          assertFinished(scene, outcome)
          assertOutcome({ ...outcome, sent: outcome.provider.steps.length }, { sent: scene.steps })
        })
      }

      test(`${NO_SIGN_OF_LIFE.name} gets a doubled timer, which the next step keeps`, async () => {
        const outcome = (await played()).get(NO_SIGN_OF_LIFE)
        assertFinished(NO_SIGN_OF_LIFE, outcome)
        const [first, second] = [1, 2].map((step) => sentFor(outcome, step).length)
        assert.ok(first >= 3 && first <= 6 && second === 1, `sent ${first} and ${second} times: ${storyOf(outcome)}`)
        assert.match(outcome.blocks.at(-1).fix, /streamIdleTimeoutMs/)
      })
    })
  }
})
