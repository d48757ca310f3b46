// Requests that a strict server refuses for as long as the fault is in them, as scenes for `playScenes`.
// `byHand` holds the route settings that cure a scene in dsh alone. `from` is the first step that has the fault.
import fs from 'node:fs'
import path from 'node:path'
import { scratchDir } from './dsh.mjs'
import { atStep } from './passing-faults.mjs'
import { httpError, refuse, thinkAndUse, useTools } from './replies.mjs'
import { allParts, hasImage, itemsOf, limitOf, partsOf, tokensIn } from './requests.mjs'
import { words } from './tasks.mjs'

export const model = (fields) => ({
  models: [{ id: 'test-model', contextWindow: 200_000, maxTokens: 4096, ...fields }],
})

export const REASONING = {
  reasoning: 'high',
  ...model({ reasoningEfforts: { off: null, medium: 'medium', high: 'high' } }),
}
const RESPONSES = { api: 'openai-responses' }
const MESSAGES = { api: 'anthropic-messages' }

/** A gate from rules, each `[isFaulty(body, raw), reply]`. The first that applies answers. */
export const strict =
  (...rules) =>
  () =>
  (call) =>
    rules.find(([isFaulty]) => isFaulty(call.body, call.raw))?.[1]

const bad = (message, fields) => refuse(400, message, { type: 'invalid_request_error', ...fields })
const has = (field) => (body) => field in body
const above = (most) => (body) => limitOf(body) > most
export const hasDeveloperRole = (body) => itemsOf(body).some((item) => item.role === 'developer')

export const NO_DEVELOPER = [
  hasDeveloperRole,
  bad(
    'Failed to deserialize the JSON body into the target type: messages[0].role: unknown variant `developer`, ' +
      'expected one of `system`, `user`, `assistant`, `tool` at line 1 column 61',
  ),
]
const NO_STORE = [has('store'), bad('Invalid JSON payload received. Unknown name "store": Cannot find field.')]
const NO_STREAM_OPTIONS = [
  has('stream_options'),
  httpError(422, {
    detail: [{ type: 'extra_forbidden', loc: ['body', 'stream_options'], msg: 'Extra inputs are not permitted' }],
  }),
]
const OLD_LIMIT_NAME = [has('max_completion_tokens'), bad('不支持的参数：max_completion_tokens，请改用 max_tokens')]

const scene = (name, rules, more) => ({ name, steps: 4, from: 1, gate: strict(...rules), ...more })
const compat = (flags) => ({ byHand: { compat: flags } })

export const DEVELOPER_ROLE = scene('the developer role', [NO_DEVELOPER], {
  settings: REASONING,
  ...compat({ supportsDeveloperRole: false }),
})

export const STACKED = scene(
  'four faults, named one at a time',
  [NO_DEVELOPER, NO_STORE, NO_STREAM_OPTIONS, OLD_LIMIT_NAME],
  {
    settings: REASONING,
    ...compat({
      supportsDeveloperRole: false,
      supportsStore: false,
      supportsUsageInStreaming: false,
      maxTokensField: 'max_tokens',
    }),
  },
)

const FIELDS = [
  DEVELOPER_ROLE,
  scene('the developer role on Responses', [[hasDeveloperRole, bad('角色信息不正确：不支持 developer')]], {
    settings: { ...REASONING, ...RESPONSES },
    ...compat({ supportsDeveloperRole: false }),
  }),
  scene('`store`', [NO_STORE], compat({ supportsStore: false })),
  scene('`stream_options`', [NO_STREAM_OPTIONS], compat({ supportsUsageInStreaming: false })),
  scene(
    '`strict` on a tool',
    [
      [
        (body) => body.tools?.some((tool) => 'strict' in tool.function),
        bad('tools.0.function.strict: Extra inputs are not permitted'),
      ],
    ],
    { settings: { compat: { supportsStrictMode: true } }, ...compat({ supportsStrictMode: false }) },
  ),
  scene(
    'any reasoning effort',
    [[has('reasoning_effort'), bad('Unrecognized request argument supplied: reasoning_effort')]],
    {
      settings: REASONING,
      ...compat({ supportsReasoningEffort: false }),
    },
  ),
  scene(
    'one reasoning effort on Responses',
    [
      [
        (body) => body.reasoning?.effort === 'high',
        bad("Unsupported value: 'high' is not supported with this model. Supported values are: 'medium'.", {
          param: 'reasoning.effort',
        }),
      ],
    ],
    { settings: { ...REASONING, ...RESPONSES }, byHand: { reasoning: 'medium' } },
  ),
  scene(
    '`prompt_cache_key` on Responses',
    [[has('prompt_cache_key'), bad("property 'prompt_cache_key' is unsupported")]],
    {
      settings: RESPONSES,
    },
  ),
  scene('the name `max_completion_tokens`', [OLD_LIMIT_NAME], compat({ maxTokensField: 'max_tokens' })),
  scene(
    'the name `max_tokens`',
    [
      [
        has('max_tokens'),
        bad(
          "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.",
        ),
      ],
    ],
    { settings: { compat: { maxTokensField: 'max_tokens' } }, ...compat({ maxTokensField: 'max_completion_tokens' }) },
  ),
  STACKED,
]

const LIMITS = [
  scene(
    'an output limit above a stated maximum on Messages',
    [
      [
        above(8192),
        bad('max_tokens: 32000 > 8192, which is the maximum allowed number of output tokens for test-model'),
      ],
    ],
    { settings: { ...MESSAGES, ...model({ maxTokens: 32_000 }) }, byHand: model({ maxTokens: 8192 }) },
  ),
  scene(
    'an output limit outside a stated range on deepseek-official',
    [[above(8192), bad('Invalid max_tokens value, the valid range of max_tokens is [1, 8192]')]],
    { official: true, byHand: { maxTokens: 8192 } },
  ),
  scene(
    'an output limit above an unstated maximum on Responses',
    [[above(5000), bad('max_output_tokens 参数过大，请调小后重试')]],
    {
      settings: { ...RESPONSES, ...model({ maxTokens: 16_384 }) },
      byHand: model({ maxTokens: 4096 }),
    },
  ),
]

/** Refuses as vLLM does. `windowFor` gives the server's window from the first step's request. */
const vllm = (windowFor) => () => {
  let window
  return ({ kind, body }) => {
    if (kind === 'step') window ??= windowFor(body)
    const [input, output] = [tokensIn(body), limitOf(body) ?? 0]
    if (!(input + output > window)) return undefined
    const message =
      `This model's maximum context length is ${window} tokens. However, you requested ${input + output} tokens ` +
      `(${input} in the messages, ${output} in the completion). Please reduce the length of the messages or completion.`
    return httpError(400, { object: 'error', message, type: 'BadRequestError', param: null, code: 400 })
  }
}

export const INPUT_PLUS_OUTPUT = {
  name: 'input plus output limit above the window',
  steps: 4,
  from: 1,
  gate: vllm(() => 32_768),
  settings: model({ maxTokens: 32_000 }),
  byHand: model({ maxTokens: 4096 }),
}

/** The second prompt overflows the window, and the summary's own output limit then does so too. */
export const REFUSED_COMPACTION = {
  name: "input plus output limit above the window, in the compaction's request",
  prompts: [words(8000), words(6000)],
  gate: vllm((body) => tokensIn(body) + 6000),
}

const FIRST_CALL = ['glob', { pattern: 'task-step-1' }]
const replies = (body) => itemsOf(body).filter((item) => item.role === 'assistant')

const REPLAYED_REASONING = [
  scene(
    'replayed reasoning',
    [
      [
        (body) => replies(body).some((item) => 'reasoning_content' in item),
        bad(
          "'messages.3' : for 'role:assistant' the following must be satisfied" +
            "[('messages.3' : property 'reasoning_content' is unsupported)]",
        ),
      ],
    ],
    { from: 2, settings: REASONING, fault: atStep(1, thinkAndUse('Let me look.', '', FIRST_CALL)) },
  ),
  scene(
    'a tool call with no reasoning',
    [
      [
        (body) => replies(body).some((item) => item.tool_calls && typeof item.reasoning_content !== 'string'),
        bad('thinking is enabled but reasoning_content is missing in assistant tool call message at index 3'),
      ],
    ],
    { from: 2, settings: REASONING, ...compat({ requiresReasoningContentOnAssistantMessages: true }) },
  ),
  scene(
    "reasoning with another model's signature on Messages",
    [
      [
        (body) => allParts(body).some((part) => part.type === 'thinking'),
        bad('messages.1.content.0: Invalid `signature` in `thinking` block'),
      ],
    ],
    {
      from: 2,
      settings: { ...REASONING, ...MESSAGES },
      fault: atStep(1, thinkAndUse('Let me look.', 'b3RoZXI=', FIRST_CALL)),
    },
  ),
]

const picture = path.join(scratchDir(), 'dot.png')
fs.writeFileSync(
  picture,
  'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==',
  'base64',
)

const imageScene = (name, message, settings) =>
  scene(name, [[hasImage, bad(message)]], {
    from: 2,
    fault: atStep(1, useTools(['read_image', { file_path: picture }], FIRST_CALL)),
    settings: { ...settings, ...model({ input: ['text', 'image'] }) },
    byHand: model({ input: ['text'] }),
  })

export const IMAGE = imageScene('an image', 'Invalid content type. image_url is only supported by certain models.')
const IMAGES = [
  IMAGE,
  imageScene('an image on Messages', '该模型不支持图片输入', MESSAGES),
  imageScene('an image on Responses', 'test-model is not a multimodal model', RESPONSES),
]

const damaged = (name, damage, rule, more) =>
  scene(name, [rule], {
    from: 2,
    prompts: [`hello [damage: ${damage}]`],
    preload: new URL('damage.mjs', import.meta.url).href,
    ...more,
  })

const chatCalls = (body) => itemsOf(body).flatMap((item) => item.tool_calls ?? [])
const callIds = (body) => [
  ...chatCalls(body).map((call) => call.id),
  ...allParts(body).flatMap((part) => (part.type === 'tool_use' ? part.id : [])),
  ...itemsOf(body).flatMap((item) => (item.type === 'function_call' ? item.call_id : [])),
]
const resultIds = (body) => [
  ...itemsOf(body).flatMap((item) => item.tool_call_id ?? (item.type === 'function_call_output' ? item.call_id : [])),
  ...allParts(body).flatMap((part) => part.tool_use_id ?? []),
]
const lacksResult = (body) => callIds(body).some((id) => !resultIds(body).includes(id))
const lacksCall = (body) => resultIds(body).some((id) => !callIds(body).includes(id))

function isJson(text) {
  try {
    JSON.parse(text)
    return true
  } catch {
    return false
  }
}

const HISTORY = [
  damaged('an empty assistant message', 'empty-reply', [
    (body) => replies(body).some((item) => !item.tool_calls && !partsOf(item).some((part) => part.text)),
    bad("Invalid request: the message at position 3 with role 'assistant' must not be empty"),
  ]),
  damaged('a tool call without its result', 'no-result', [
    lacksResult,
    bad("An assistant message with 'tool_calls' must be followed by tool messages responding to each 'tool_call_id'."),
  ]),
  damaged(
    'a tool call without its result on Messages',
    'no-result-block',
    [
      lacksResult,
      bad('messages.2: `tool_use` ids were found without `tool_result` blocks immediately after: call_old.'),
    ],
    { settings: MESSAGES },
  ),
  damaged('a tool result without its call', 'no-call', [
    lacksCall,
    bad("invalid params, tool result's tool id(call_old) not found (2013)"),
  ]),
  damaged(
    'a tool result without its call on Responses',
    'no-call-item',
    [lacksCall, bad('No tool call found for function call output with call_id call_old.', { param: 'input' })],
    { settings: RESPONSES },
  ),
  damaged("arguments that aren't JSON", 'bad-arguments', [
    (body) => chatCalls(body).some((call) => !isJson(call.function.arguments)),
    bad(
      '<400> InternalError.Algo.InvalidParameter: The "function.arguments" parameter of the code model must be in JSON format.',
    ),
  ]),
  scene(
    'a lone surrogate on Messages',
    [
      [
        (_, raw) => /(?<!\\)\\ud83d(?!\\ud[c-f])/i.test(raw),
        bad('The request body is not valid JSON: no low surrogate in string: line 1 column 412 (char 411)'),
      ],
    ],
    { from: 2, settings: MESSAGES, fault: atStep(1, useTools(['glob', { pattern: 'task-step-1 \ud83d' }])) },
  ),
]

const SCHEMA = damaged(
  "a tool schema that the server's grammar can't compile",
  'schema',
  [(_, raw) => /"maxLength":\d|"pattern":"\^/.test(raw), bad('Failed to initialize samplers: failed to parse grammar')],
  { from: 1 },
)

/** Refusals whose text points at the fault. */
export const POINTED = [...FIELDS, ...LIMITS, INPUT_PLUS_OUTPUT, ...REPLAYED_REASONING, ...IMAGES, ...HISTORY, SCHEMA]

/** Refusals that name nothing. `needed` lists what must differ, in `shapeOf`, from dsh's own request. */
export const UNEXPLAINED = [
  scene('`store`, as "invalid parameter"', [[has('store'), bad('invalid parameter')]], {
    settings: REASONING,
    needed: ['store'],
    ...compat({ supportsStore: false }),
  }),
  scene(
    'the developer role and `stream_options`, as "参数有误"',
    [
      [
        (body) => hasDeveloperRole(body) || 'stream_options' in body,
        refuse(400, 'API 调用参数有误，请检查文档。', { code: '1210' }),
      ],
    ],
    {
      settings: REASONING,
      needed: ['firstRole', 'stream_options'],
      ...compat({ supportsDeveloperRole: false, supportsUsageInStreaming: false }),
    },
  ),
  scene('`include` on Responses, with no body', [[has('include'), httpError(400, '')]], {
    settings: { ...REASONING, ...RESPONSES },
    needed: ['include'],
  }),
]

export const REFUSED_REQUESTS = [...POINTED, ...UNEXPLAINED, REFUSED_COMPACTION]
