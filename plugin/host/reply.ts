// Reads what a reply held from its chunks. It runs once, at the reply's end.
import type { ReplyShape } from '../core.generated.js'
import type { Block, Chunk } from './dsh.js'

/** The words of a reply that is to be continued. */
export interface KeptReply {
  readonly text: string
  readonly reasoning: string
}

export const beginsToolCall = (chunk: Chunk): boolean => chunk.type === 'block-start' && chunk.blockType === 'tool-call'

/** Puts the blocks together as dsh does: a block's end holds all of it, and only one that was cut off needs its pieces. */
function blocksOf(chunks: readonly Chunk[]): Block[] {
  const blocks = new Map<number, Block>()
  const ended = new Set<number>()
  for (const chunk of chunks) {
    if (chunk.type === 'block-start') blocks.set(chunk.index, { type: chunk.blockType })
    if (chunk.type !== 'block-end') continue
    blocks.set(chunk.index, chunk.block)
    ended.add(chunk.index)
  }
  if (ended.size === blocks.size) return [...blocks.values()]
  for (const chunk of chunks) {
    if (!('index' in chunk) || ended.has(chunk.index)) continue
    const block = blocks.get(chunk.index)
    if (block && 'text' in chunk) blocks.set(chunk.index, { ...block, text: (block.text ?? '') + chunk.text })
    if (block && chunk.type === 'tool-call-delta')
      blocks.set(chunk.index, { ...block, id: chunk.id, name: chunk.name ?? block.name })
  }
  return [...blocks.values()]
}

/** `earlier` is the reply that this one continues. Its text is in the chunks too, and isn't this attempt's own. */
export function readReply(
  chunks: readonly Chunk[],
  earlier: KeptReply | undefined,
): { shape: ReplyShape; kept: KeptReply } {
  const blocks = blocksOf(chunks)
  const joined = (type: string): string =>
    blocks.map((block) => (block.type === type ? (block.text ?? '') : '')).join('')
  const [text, reasoning] = [joined('text'), joined('reasoning')]
  const calls = blocks.filter((block) => block.type === 'tool-call')
  const shape = {
    hasText: /\S/.test(text.slice(earlier?.text.length)),
    hasReasoning: /\S/.test(reasoning),
    toolCalls: calls.length,
    hasUnnamedCall: calls.some((call) => !call.name),
    hasCallWithoutId: calls.some((call) => !call.id),
  }
  return { shape, kept: { text, reasoning: (earlier?.reasoning ?? '') + reasoning } }
}
