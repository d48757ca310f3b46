// Loaded into dsh, this spoils the requests of a conversation whose prompt says `[damage: NAME]`.
// pi-ai mends these defects itself, and a wrapper of fetch would run after the plugin's. So it acts as the body is serialised.
const call = (args) => ({
  role: 'assistant',
  content: null,
  tool_calls: [{ id: 'call_old', type: 'function', function: { name: 'glob', arguments: args } }],
})
const result = { role: 'tool', tool_call_id: 'call_old', content: 'No files found' }

/** Puts `added` before the model's first reply, once there is one. */
const inHistory =
  (...added) =>
  (body) => {
    const items = body.messages ?? body.input
    const at = items.findIndex((item) => item.role === 'assistant' || item.type === 'function_call')
    if (at >= 0) items.splice(at, 0, ...added)
  }

const DAMAGE = {
  'empty-reply': inHistory({ role: 'assistant', content: '' }),
  'no-result': inHistory(call('{}')),
  'no-result-block': inHistory(
    { role: 'assistant', content: [{ type: 'tool_use', id: 'call_old', name: 'glob', input: {} }] },
    { role: 'user', content: [{ type: 'text', text: 'Go on.' }] },
  ),
  'no-call': inHistory(result),
  'no-call-item': inHistory({ type: 'function_call_output', call_id: 'call_old', output: 'No files found' }),
  'bad-arguments': inHistory(call('{"pattern": "src/'), result),
  // As an MCP server's tool might have it.
  schema(body) {
    const { properties } = body.tools.find((tool) => tool.function.name === 'read').function.parameters
    Object.assign(properties.file_path, { pattern: '^(?!\\.)\\S+$', maxLength: 100_000 })
  },
}

const { stringify } = JSON
JSON.stringify = (value, ...rest) => {
  const text = stringify(value, ...rest)
  const damage = value?.stream === true && value.tools?.length > 0 && DAMAGE[/\[damage: ([a-z-]+)\]/.exec(text)?.[1]]
  if (!damage) return text
  const body = JSON.parse(text)
  damage(body)
  return stringify(body, ...rest)
}
