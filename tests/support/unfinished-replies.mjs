// Replies that end before the work is done, as scenes for `playScenes`. `answer` is the whole answer, if not the usual one.
import { atStep } from './passing-faults.mjs'
import { REASONING, model } from './refused-requests.mjs'
import { ANSWER, ok, streamOf } from './replies.mjs'
import { limitOf, textsOf } from './requests.mjs'
import { stepOf } from './tasks.mjs'

export const PARTS = [
  'First the par',
  'ser, 然后是测试，',
  'then the docs,',
  ' then the release,',
  ' and last the notes.',
]

/** In step 3, gives the first of `count` parts that the request doesn't hold yet. All but the last end at the cap. */
export const inParts = (count) => () => (call) => {
  if (stepOf(call) < 3) return undefined
  const said = textsOf(call.body, 'assistant').join('')
  const next = PARTS.slice(0, count - 1).filter((_, index) => said.includes(PARTS.slice(0, index + 1).join(''))).length
  return ok(PARTS[next], { reason: next < count - 1 ? 'length' : 'stop' })
}

const longAnswer = (name, more) => ({ name, steps: 3, fault: inParts(3), answer: PARTS.slice(0, 3).join(''), ...more })

export const LONG_ANSWER = longAnswer('the output cap in text')
export const LONG_ANSWERS = [
  LONG_ANSWER,
  longAnswer('the output cap in text on Responses', { settings: { api: 'openai-responses' } }),
  longAnswer('the output cap in text on Messages', { settings: { api: 'anthropic-messages' } }),
  longAnswer('the output cap in text on deepseek-official', { official: true }),
]

/** Answers step 2 with `reply`, unless the request tells the model something that the first one didn't. */
export const untilTold = (reply) => (provider) => (call) => {
  const isTold = textsOf(call.body, 'user').length > textsOf(provider.steps[0].body, 'user').length
  return stepOf(call) === 2 && !isTold ? reply : undefined
}

export const onlyReasoning = (reason) => streamOf((dialect) => dialect.thinking('I should look at the', 'c2ln'), reason)
const cutCall = streamOf(
  (dialect) => dialect.tool(0, 'write', '{"file_path":"notes.txt","content":"half of the'),
  'length',
)

export const CUT_CALLS = [
  ['', 'openai-completions'],
  [' on Responses', 'openai-responses'],
  [' on Messages', 'anthropic-messages'],
].map(([on, api]) => ({
  name: `the output cap inside a tool call${on}`,
  steps: 3,
  fault: untilTold(cutCall),
  settings: { api },
}))

export const REASONING_ALONE = [
  { name: 'the output cap in reasoning', steps: 3, fault: untilTold(onlyReasoning('length')), settings: REASONING },
  { name: 'reasoning with no answer', steps: 3, fault: untilTold(onlyReasoning('stop')), settings: REASONING },
]

/** The first reply uses all the room that it is given, so that dsh leaves the next one a few tokens. */
export const TINY_CAP = {
  name: 'a tiny cap in a nearly full window',
  prompts: ['hello', 'second turn'],
  settings: model({ contextWindow: 15_000, maxTokens: 6000 }),
  gate: () => (call) => (call.kind !== 'title' && limitOf(call.body) < 32 ? ok('A', { reason: 'length' }) : undefined),
  fault: () => (call) => (call.index === 0 ? ok('abc '.repeat(limitOf(call.body))) : undefined),
}

const broken = (step, name, id) =>
  streamOf((dialect) => dialect.tool(0, name, { pattern: `task-step-${step}` }, id), 'tool_calls')

export const BROKEN_CALLS = [
  { name: 'a tool call with no name', steps: 3, fault: atStep(2, broken(2, ''), 1) },
  { name: 'a tool call with no id', steps: 3, fault: atStep(2, broken(2, 'glob', null), 1) },
  {
    name: 'a server that never gives a tool call an id',
    steps: 3,
    fault: () => (call) => (stepOf(call) < 3 ? broken(stepOf(call), 'glob', null) : undefined),
  },
]

export const FAILED_FINISHES = ['network_error', 'insufficient_system_resource'].map((reason) => ({
  name: `a finish_reason of ${reason}`,
  steps: 3,
  fault: atStep(3, ok('Partial ', { reason }), 1),
}))

export const EOS_TOKEN = {
  name: 'a finish_reason of eos_token',
  steps: 3,
  fault: atStep(3, ok(ANSWER, { reason: 'eos_token' })),
}

export const UNFINISHED_REPLIES = [
  ...LONG_ANSWERS,
  ...CUT_CALLS,
  ...REASONING_ALONE,
  TINY_CAP,
  ...BROKEN_CALLS,
  ...FAILED_FINISHES,
  EOS_TOKEN,
]
