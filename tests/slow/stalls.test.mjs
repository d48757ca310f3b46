// A silence in mid-reply is ended after a minute, on a route that is known to be quick.
import assert from 'node:assert/strict'
import { describe, test } from 'node:test'
import { atStep } from '../support/passing-faults.mjs'
import { pausing, stall } from '../support/replies.mjs'
import { VERSIONS } from '../support/scenes.mjs'
import { STALL } from '../support/slow-routes.mjs'
import { assertFinished, playScenes, sentFor, shared, stepOf } from '../support/tasks.mjs'

const PAUSE_MS = 75_000
const LAST = STALL.steps

const slowText = (options) =>
  pausing(
    PAUSE_MS,
    (dialect) => dialect.text('All '),
    (dialect) => dialect.text('done.') + dialect.finish('stop'),
    options,
  )

const slowCall = pausing(
  PAUSE_MS,
  (dialect) => dialect.tool(0, 'glob', '{"pattern":'),
  (dialect) => dialect.moreArguments(0, `"task-step-${LAST}"}`) + dialect.finish('tool_calls'),
)

const LEFT_ALONE = [
  { name: 'with keep-alives', steps: LAST, at: LAST, fault: atStep(LAST, slowText({ keepAliveMs: 5000 })) },
  { name: 'inside a tool call', steps: LAST + 1, at: LAST, fault: atStep(LAST, slowCall) },
  { name: 'on a route with few replies on record', steps: 5, at: 5, fault: atStep(5, slowText()) },
]

const SLOW_RETRY = {
  steps: LAST,
  fault() {
    const replies = [stall()]
    return (call) => (stepOf(call) === LAST ? (replies.pop() ?? slowText()) : undefined)
  },
}

describe('stalls', { concurrency: true }, () => {
  for (const version of VERSIONS) {
    describe(`dsh ${version}`, () => {
      // Below dsh's own 300 s, so a task that finishes wasn't saved by dsh's timer.
      const played = shared(() => playScenes([STALL, SLOW_RETRY, ...LEFT_ALONE], { version, limitMs: 280_000 }))

      test(`${STALL.name} is ended after a minute and sent again`, async () => {
        const outcome = (await played()).get(STALL)
        assertFinished(STALL, outcome)
        const [first, second] = sentFor(outcome, LAST)
        assert.ok(second.at - first.at >= 59_000)
        assert.deepEqual(
          outcome.blocks.map((block) => block.cause),
          ['stalled'],
        )
      })

      test('the retry gets the full time', async () => {
        const outcome = (await played()).get(SLOW_RETRY)
        assertFinished(SLOW_RETRY, outcome)
        assert.equal(sentFor(outcome, LAST).length, 2)
      })

      for (const scene of LEFT_ALONE) {
        test(`a silence ${scene.name} is left alone`, async () => {
          const outcome = (await played()).get(scene)
          assertFinished(scene, outcome)
          assert.equal(sentFor(outcome, scene.at).length, 1)
        })
      }
    })
  }
})
