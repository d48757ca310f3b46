// A turn is stopped only on proof: numbers, the protocol, or the same answer again.
import assert from 'node:assert/strict'
import { after, describe, test } from 'node:test'
import { setTimeout as sleep } from 'node:timers/promises'
import { LISTED_AUTH, OUTAGES, REFUSALS, RELAYS, atStep } from '../support/passing-faults.mjs'
import { httpError, refuse } from '../support/replies.mjs'
import { VERSIONS } from '../support/scenes.mjs'
import { assertOutcome, playScenes, shared, stepOf, storyOf } from '../support/tasks.mjs'

const PASSING = [...REFUSALS, ...OUTAGES, LISTED_AUTH, ...RELAYS]

const fromTheStart = (name, reply) => ({ name, fault: atStep(1, reply), title: reply, failsAt: 1 })
const inMidTask = (name, reply) => ({
  name: `${name} on a route that has just worked`,
  steps: 5,
  fault: atStep(3, reply),
  failsAt: 3,
})

const badKey = refuse(401, 'Incorrect API key provided')
const aboveLimit = refuse(429, 'Request too large on tokens per min (TPM): Limit 30000, Requested 31538.', {
  code: 'rate_limit_exceeded',
})
const webPage = httpError(200, '<!doctype html><html><title>Dashboard</title><body></body></html>', {
  'content-type': 'text/html',
})

const LASTING = [inMidTask('a lasting 401', badKey), inMidTask('a lasting 404 with no body', httpError(404, ''))]
const SENT_ONCE = [
  fromTheStart('a 401 on a route that has never worked', badKey),
  fromTheStart('a request above the whole limit', aboveLimit),
  fromTheStart('a web page in place of the API', webPage),
  inMidTask('a request above the whole limit', aboveLimit),
  inMidTask('a content refusal', refuse(400, 'Content Exists Risk')),
]
const PLAIN_PORT = { name: 'TLS to a plain port', url: ({ port }) => `https://127.0.0.1:${port}` }

const sent = ({ provider }, scene) => provider.steps.filter((call) => stepOf(call) === scene.failsAt).length

// So many results come at once that a forced exit would cut off the last of them.
after(() => sleep(500))

describe('stopping needs proof', { concurrency: true }, () => {
  for (const version of VERSIONS) {
    describe(`dsh ${version}`, { concurrency: true }, () => {
      const alone = shared(() => playScenes(PASSING, { version, plugin: false }))
      const withMedic = shared(() => playScenes([...PASSING, ...LASTING, ...SENT_ONCE, PLAIN_PORT], { version }))

      for (const scene of PASSING) {
        test(`dsh alone ${scene.savedAlone ? 'outlasts' : 'dies of'} ${scene.name}`, async () => {
          const outcome = (await alone()).get(scene)
          assertOutcome(outcome, { end: scene.savedAlone ? 'completed' : 'error' })
          if (scene.savedAlone) assert.ok(outcome.delays.length > 0, 'the fault was never met')
        })

        test(`a task outlasts ${scene.name}`, async () => {
          const outcome = (await withMedic()).get(scene)
          assertOutcome(outcome, { end: 'completed', reached: scene.steps, compactions: 0 })
          assert.ok(outcome.blocks.length > 0, 'the fault was never met')
        })
      }

      for (const scene of LASTING) {
        test(`${scene.name} is believed after about six requests, and the block says so`, async () => {
          const outcome = (await withMedic()).get(scene)
          const count = sent(outcome, scene)
          assertOutcome(outcome, { end: 'error' })
          assert.ok(count >= 5 && count <= 7, `sent ${count} times: ${storyOf(outcome)}`)
          const { verdict, next } = outcome.blocks.at(-1)
          assert.match(`${verdict}\n${next}`, new RegExp(`the same answer ${count} times in \\d+ s`, 'i'))
        })
      }

      for (const scene of SENT_ONCE) {
        test(`${scene.name} is sent once`, async () => {
          const outcome = (await withMedic()).get(scene)
          assertOutcome({ ...outcome, sent: sent(outcome, scene) }, { end: 'error', sent: 1 })
        })
      }

      test(`${PLAIN_PORT.name} is tried once`, async () => {
        const outcome = (await withMedic()).get(PLAIN_PORT)
        assertOutcome(
          { ...outcome, causes: outcome.blocks.map((block) => block.cause) },
          { end: 'error', delays: [], causes: ['tls'] },
        )
      })
    })
  }
})
