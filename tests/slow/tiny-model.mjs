// Writes a GGUF model small enough to make on the spot. It is a lookup table from each token to the next.
import fs from 'node:fs'

const WIDTH = 64
const ALIGNMENT = 32
const [UINT32, INT32, FLOAT32, STRING, ARRAY] = [4, 5, 6, 8, 9]
const [NORMAL, UNKNOWN, CONTROL, BYTE] = [1, 2, 3, 6]

const byteTokens = Array.from({ length: 256 }, (_, byte) => `<0x${byte.toString(16).toUpperCase().padStart(2, '0')}>`)
const TOKENS = ['<unk>', '<s>', '</s>', ...byteTokens, '▁The▁end.', 'All▁done.']
const [END, CUE, CLOSING, WORD] = ['</s>', '<0x21>', '▁The▁end.', 'All▁done.'].map((token) => TOKENS.indexOf(token))

const bytesOf = (typed) => Buffer.from(typed.buffer)
const u32 = (value) => bytesOf(Uint32Array.of(value))
const u64 = (value) => bytesOf(BigUint64Array.of(BigInt(value)))
const string = (text) => Buffer.concat([u64(Buffer.byteLength(text)), Buffer.from(text)])
const padded = (bytes) => Buffer.concat([bytes], Math.ceil(bytes.length / ALIGNMENT) * ALIGNMENT)
const ENCODERS = {
  [UINT32]: u32,
  [INT32]: u32,
  [FLOAT32]: (value) => bytesOf(Float32Array.of(value)),
  [STRING]: string,
}

function field(key, type, value) {
  const encoded = Array.isArray(value)
    ? [u32(ARRAY), u32(type), u64(value.length), ...value.map(ENCODERS[type])]
    : [u32(type), ENCODERS[type](value)]
  return Buffer.concat([string(key), ...encoded])
}

const matrix = (rows, cell = () => 0) => ({
  shape: [WIDTH, rows],
  data: Float32Array.from({ length: WIDTH * rows }, (_, at) => cell(Math.floor(at / WIDTH), at % WIDTH)),
})
const ones = { shape: [WIDTH], data: new Float32Array(WIDTH).fill(1) }

/** The model answers "All done." once, or without end. One that `closes` answers " The end." if it has spoken before. */
export function writeTinyModel(file, { endless = false, closes = false } = {}) {
  const successors = [WORD, endless ? WORD : END, CLOSING, END]
  const stateAfter = (token) => 1 + [WORD, CUE, CLOSING].indexOf(token)
  const lastByte = closes
    ? "{% if messages | selectattr('role', 'equalto', 'assistant') | list %}!{% else %}>{% endif %}"
    : '>'
  const tensors = {
    token_embd: matrix(TOKENS.length, (token, column) => Number(column === stateAfter(token))),
    output: matrix(TOKENS.length, (token, column) => 100 * Number(token === successors[column])),
    output_norm: ones,
    'blk.0.attn_norm': ones,
    'blk.0.ffn_norm': ones,
    ...Object.fromEntries(
      ['attn_q', 'attn_k', 'attn_v', 'attn_output', 'ffn_gate', 'ffn_up', 'ffn_down'].map((name) => [
        `blk.0.${name}`,
        matrix(WIDTH),
      ]),
    ),
  }
  const sizes = {
    context_length: 65_536,
    embedding_length: WIDTH,
    feed_forward_length: WIDTH,
    block_count: 1,
    'attention.head_count': 1,
  }
  const fields = [
    field('general.architecture', STRING, 'llama'),
    ...Object.entries(sizes).map(([key, size]) => field(`llama.${key}`, UINT32, size)),
    field('llama.attention.layer_norm_rms_epsilon', FLOAT32, 1e-5),
    field('tokenizer.ggml.model', STRING, 'llama'),
    field('tokenizer.ggml.tokens', STRING, TOKENS),
    field(
      'tokenizer.ggml.scores',
      FLOAT32,
      TOKENS.map(() => 0),
    ),
    field('tokenizer.ggml.token_type', INT32, [
      UNKNOWN,
      CONTROL,
      CONTROL,
      ...byteTokens.map(() => BYTE),
      NORMAL,
      NORMAL,
    ]),
    // Every byte is a token, so dsh's long system prompt is left out.
    field(
      'tokenizer.chat_template',
      STRING,
      "{% for m in messages %}{% if m.role != 'system' and m.role != 'developer' %}{{ m.content }}{% endif %}{% endfor %}" +
        lastByte,
    ),
  ]
  let offset = 0
  const directory = Object.entries(tensors).map(([name, { shape, data }]) => {
    const entry = Buffer.concat([string(`${name}.weight`), u32(shape.length), ...shape.map(u64), u32(0), u64(offset)])
    offset += data.byteLength
    return entry
  })
  const head = Buffer.concat([
    Buffer.from('GGUF'),
    u32(3),
    u64(directory.length),
    u64(fields.length),
    ...fields,
    ...directory,
  ])
  fs.writeFileSync(file, Buffer.concat([padded(head), ...Object.values(tensors).map(({ data }) => bytesOf(data))]))
  return file
}
