// The stream events of the three APIs. Each function returns text to write.
const data = (value) => `data: ${JSON.stringify(value)}\n\n`
const event = (type, fields) => `event: ${type}\n${data({ type, ...fields })}`
let callIds = 0
const newId = () => `call_${++callIds}`
/** Arguments given as a string are sent as they are, so they can be cut short. */
const json = (args) => (typeof args === 'string' ? args : JSON.stringify(args))

const chunk = (delta, finish = null) =>
  data({
    id: 'chat-1',
    object: 'chat.completion.chunk',
    model: 'test-model',
    choices: [{ index: 0, delta, finish_reason: finish }],
  })

const chat = {
  open: () => chunk({ role: 'assistant' }),
  beginText: () => '',
  text: (content) => chunk({ content }),
  endText: () => '',
  thinking: (text) => chunk({ reasoning_content: text }),
  tool: (index, name, args, id = newId()) =>
    chunk({ tool_calls: [{ index, ...(id && { id }), type: 'function', function: { name, arguments: json(args) } }] }),
  moreArguments: (index, text) => chunk({ tool_calls: [{ index, function: { arguments: text } }] }),
  finish: (reason) => `${chunk({}, reason)}data: [DONE]\n\n`,
  error: (error) => data({ error }),
  keepAlive: () => ': keep-alive\n\n',
}

const STOP_REASONS = { stop: 'end_turn', length: 'max_tokens', tool_calls: 'tool_use', content_filter: 'refusal' }

const messages = {
  open: () =>
    event('message_start', {
      message: {
        id: 'msg_1',
        type: 'message',
        role: 'assistant',
        model: 'test-model',
        content: [],
        usage: { input_tokens: 10, output_tokens: 0 },
      },
    }),
  beginText: () => event('content_block_start', { index: 0, content_block: { type: 'text', text: '' } }),
  text: (text) => event('content_block_delta', { index: 0, delta: { type: 'text_delta', text } }),
  endText: () => event('content_block_stop', { index: 0 }),
  thinking: (thinking, signature) =>
    event('content_block_start', { index: 0, content_block: { type: 'thinking', thinking: '', signature: '' } }) +
    event('content_block_delta', { index: 0, delta: { type: 'thinking_delta', thinking } }) +
    event('content_block_delta', { index: 0, delta: { type: 'signature_delta', signature } }) +
    event('content_block_stop', { index: 0 }),
  tool: (index, name, args) =>
    event('content_block_start', { index, content_block: { type: 'tool_use', id: newId(), name, input: {} } }) +
    event('content_block_delta', { index, delta: { type: 'input_json_delta', partial_json: json(args) } }) +
    event('content_block_stop', { index }),
  finish: (reason) =>
    event('message_delta', { delta: { stop_reason: STOP_REASONS[reason] }, usage: { output_tokens: 5 } }) +
    event('message_stop'),
  error: (error) => event('error', { error }),
  keepAlive: () => event('ping'),
}

const item = { type: 'message', id: 'msg_1', role: 'assistant' }

const responses = {
  open: () => event('response.created', { response: { id: 'resp_1', status: 'in_progress', error: null } }),
  beginText: () =>
    event('response.output_item.added', { output_index: 0, item: { ...item, content: [] } }) +
    event('response.content_part.added', {
      output_index: 0,
      content_index: 0,
      part: { type: 'output_text', text: '' },
    }),
  text: (delta) => event('response.output_text.delta', { output_index: 0, content_index: 0, delta }),
  endText: (text) =>
    event('response.output_item.done', {
      output_index: 0,
      item: { ...item, content: [{ type: 'output_text', text }] },
    }),
  tool(index, name, args) {
    const id = newId()
    const call = { type: 'function_call', id: `fc_${id}`, call_id: id, name }
    return (
      event('response.output_item.added', { output_index: index, item: { ...call, arguments: '' } }) +
      event('response.function_call_arguments.delta', { output_index: index, item_id: call.id, delta: json(args) }) +
      event('response.output_item.done', { output_index: index, item: { ...call, arguments: json(args) } })
    )
  },
  finish: (reason) =>
    reason === 'length'
      ? event('response.incomplete', {
          response: { id: 'resp_1', status: 'incomplete', incomplete_details: { reason: 'max_output_tokens' } },
        })
      : event('response.completed', {
          response: { id: 'resp_1', status: 'completed', usage: { input_tokens: 10, output_tokens: 5 } },
        }),
  error: (error) => event('response.failed', { response: { id: 'resp_1', status: 'failed', error } }),
  keepAlive: chat.keepAlive,
}

export function dialectFor(path) {
  if (path.includes('/messages')) return messages
  return path.includes('/responses') ? responses : chat
}
