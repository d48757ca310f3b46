// Faults that pass, as scenes for `playScenes`. `savedAlone` says whether dsh finishes the task with no plugin.
import { PROXIED_HOST, certificate, resolverEnv } from './network.mjs'
import { seededRandom } from './random.mjs'
import { httpError, refuse } from './replies.mjs'
import { compactionsOf, stepOf, words } from './tasks.mjs'

/** A fault that answers one step with `reply`, the first `times` that it is asked. */
export const atStep =
  (step, reply, times = Infinity) =>
  () => {
    let given = 0
    return (call) => (stepOf(call) === step && given++ < times ? reply : undefined)
  }

const later = (ms, action) => setTimeout(action, ms).unref()

const FINAL_SOUNDING = [
  ['503 "Out of memory, please retry"', refuse(503, 'Out of memory, please retry', {}, { 'retry-after': '1' })],
  ['500 "OOM command not allowed"', refuse(500, "OOM command not allowed when used memory > 'maxmemory'.")],
  ['500 "Failed to fetch credit balance"', refuse(500, 'Failed to fetch credit balance: deadline exceeded')],
  ['503 "无可用渠道"', refuse(503, '当前分组 default 下对于模型 test-model 无可用渠道')],
  ['429 "Add credits to raise your limit"', refuse(429, 'Request rate too high. Add credits to raise your limit.')],
]

/** Refusals that read as final. Where the first request fails the title does too, so that the route has never worked. */
export const REFUSALS = FINAL_SOUNDING.flatMap(([what, reply]) => [
  { name: `${what} at the first request`, steps: 3, fault: atStep(1, reply, 1), title: reply, savedAlone: true },
  { name: `${what} four times in mid-task`, steps: 5, fault: atStep(3, reply, 4), savedAlone: true },
])

const gpuFault = refuse(500, 'llama runner process has terminated: CUDA error: unspecified launch failure')

const crashFor = (ms) => (provider) =>
  atStep(
    3,
    (response) => {
      response.on('finish', () => provider.down().then(() => later(ms, provider.up)))
      gpuFault(response)
    },
    1,
  )()

const [trusted, portal] = [await certificate(), await certificate()]

/** After step 2 another certificate is shown, until 3 s after the first client meets it. */
const captivePortal = (provider, healthy) =>
  atStep(
    2,
    (response, dialect, call) => {
      const { server } = provider
      server.setSecureContext(portal)
      server.once('connection', () => later(3000, () => server.setSecureContext(trusted)))
      server.closeIdleConnections()
      healthy(call)(response.setHeader('connection', 'close'), dialect)
    },
    1,
  )()

export const OUTAGES = [
  { name: 'a GPU fault whose server is restarted 10 s later', steps: 5, fault: crashFor(10_000), savedAlone: true },
  { name: 'a GPU fault whose server stays down for 28 s', steps: 5, fault: crashFor(28_000), savedAlone: false },
  {
    name: 'a GPU fault that is repeated for 12 s from the first request',
    steps: 3,
    fault: (provider) => (call) => (call.at - provider.steps[0].at < 12_000 ? gpuFault : undefined),
    title: gpuFault,
    savedAlone: true,
  },
  {
    name: 'ENOTFOUND while the network comes up',
    steps: 3,
    url: ({ port }) => `http://${PROXIED_HOST}:${port}`,
    env: resolverEnv([...Array(4).fill('ENOTFOUND'), 'ok']),
    savedAlone: true,
  },
  {
    name: "a captive portal's certificate on a route that has just worked",
    steps: 5,
    tls: trusted,
    fault: captivePortal,
    env: { NODE_EXTRA_CA_CERTS: trusted.certFile },
    savedAlone: true,
  },
]

const badKey = refuse(401, 'Incorrect API key provided')

export const LISTED_AUTH = {
  name: 'a 401 on a route whose own retryPolicy lists AUTH',
  steps: 3,
  settings: { retryPolicy: { mode: 'normal', maxRetries: 3, retryableCodes: ['AUTH', 'SERVER'] } },
  fault: atStep(1, badKey, 2),
  title: badKey,
  savedAlone: true,
}

/** One request in five, never the first, meets a bad upstream and gets one of `replies`, each in turn. */
const relay = (seed, replies) => () => {
  const random = seededRandom(seed)
  let given = 0
  return (call) => (call.index > 0 && random() < 0.2 ? replies[given++ % replies.length] : undefined)
}

// Under each seed a task meets both kinds of reply.
export const RELAYS = [
  [400, 'Invalid request: unsupported parameter', 404],
  [401, 'Incorrect API key provided', 401],
  [403, 'Your account is not allowed to use this model', 403],
  [404, 'The model `test-model` does not exist', 404],
].map(([status, message, seed]) => ({
  name: `a relay that passes on a ${status}, with or without a body, at one request in five`,
  steps: 15,
  fault: relay(seed, [refuse(status, message), httpError(status, '')]),
  savedAlone: false,
}))

const LONG_CHAT = [words(5000), 'second turn']
const inSecondTurn = (reply, times) => () => (call) => (call.index >= 1 && call.index <= times ? reply : undefined)

/** Errors that only sound like an overflow, in a chat that fills little of its window. */
export const FALSE_OVERFLOWS = [
  ['504 "Processing the prompt took too long"', refuse(504, 'Processing the prompt took too long')],
  ['500 "Request queue length exceeded"', refuse(500, 'Request queue length exceeded')],
].flatMap(([what, reply]) => [
  { name: `${what} once`, prompts: LONG_CHAT, fault: inSecondTurn(reply, 1), savedAlone: true },
  { name: `${what} three times`, prompts: LONG_CHAT, fault: inSecondTurn(reply, 3), savedAlone: true },
])

const freeTier = refuse(400, 'Prompt is too long: 9000 tokens > 8192 maximum on the free tier. Add credits')

export const FREE_TIER_OVERFLOW = {
  name: 'an overflow whose text asks for credits',
  prompts: LONG_CHAT,
  fault: (provider) => (call) => (call.index > 0 && compactionsOf(provider) === 0 ? freeTier : undefined),
  savedAlone: true,
}

/** Names a reset time in Beijing, with no zone, as Chinese providers do. */
const resetASecondAgo = (response) => {
  const time = new Date(Date.now() - 1000 + 8 * 3_600_000).toISOString().slice(0, 19).replace('T', ' ')
  refuse(429, `Rate limit reached. Your limit will reset at ${time}`)(response)
}

export const PAST_RESET = {
  name: 'a reset time that passed a second ago',
  steps: 3,
  fault: atStep(2, resetASecondAgo, 1),
  savedAlone: true,
}

export const PASSING_FAULTS = [
  ...REFUSALS,
  ...OUTAGES,
  LISTED_AUTH,
  ...RELAYS,
  ...FALSE_OVERFLOWS,
  FREE_TIER_OVERFLOW,
  PAST_RESET,
]
