// Gives an id to each tool call that its server left without one.
import { randomUUID } from 'node:crypto'
import type { Chunk } from '../dsh/types.js'

export async function* withCallIds(chunks: AsyncIterable<Chunk>): AsyncGenerator<Chunk> {
  const stem = `call_${randomUUID().replaceAll('-', '').slice(0, 20)}`
  for await (const chunk of chunks) {
    if (chunk.type === 'tool-call-delta' && !chunk.id) yield { ...chunk, id: `${stem}_${chunk.index}` }
    else if (chunk.type === 'block-end' && chunk.block.type === 'tool-call' && !chunk.block.id) {
      yield { ...chunk, block: { ...chunk.block, id: `${stem}_${chunk.index}` } }
    } else yield chunk
  }
}
