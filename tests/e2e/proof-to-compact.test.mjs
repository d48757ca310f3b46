// Compaction destroys a conversation, so it happens only on proof, and always where dsh alone would do it.
import assert from 'node:assert/strict'
import { describe, test } from 'node:test'
import { FALSE_OVERFLOWS, FREE_TIER_OVERFLOW } from '../support/passing-faults.mjs'
import { VERSIONS } from '../support/scenes.mjs'
import { assertOutcome, playScenes, shared } from '../support/tasks.mjs'

describe('compacting needs proof', { concurrency: true }, () => {
  for (const version of VERSIONS) {
    for (const plugin of [false, true]) {
      describe(`dsh ${version} ${plugin ? 'with dsh-medic' : 'alone'}`, { concurrency: true }, () => {
        const played = shared(() => playScenes([...FALSE_OVERFLOWS, FREE_TIER_OVERFLOW], { version, plugin }))

        for (const scene of FALSE_OVERFLOWS) {
          test(`${scene.name} leaves a 5,000-word chat whole`, async () => {
            const outcome = (await played()).get(scene)
            assertOutcome(outcome, { end: 'completed', compactions: 0 })
            assert.ok(outcome.provider.steps.length > scene.prompts.length, 'the fault was never met')
            assert.ok(outcome.provider.steps.at(-1).raw.includes(scene.prompts[0].trim()), 'the first prompt is gone')
          })
        }

        test(`${FREE_TIER_OVERFLOW.name} is compacted, after one more try at most`, async () => {
          const outcome = (await played()).get(FREE_TIER_OVERFLOW)
          assertOutcome(outcome, { end: 'completed', compactions: 1 })
          const refused = outcome.provider.steps.length - FREE_TIER_OVERFLOW.prompts.length
          assert.ok(refused <= 2, `refused ${refused} times`)
        })
      })
    }
  }
})
