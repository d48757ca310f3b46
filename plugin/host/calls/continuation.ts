// Continues an unfinished reply. dsh has thrown the first part away, so we send it to the model and join the rest to it.
import { randomUUID } from 'node:crypto'
import type { CallOptions, Chunk, FinishChunk, Message } from '../dsh/types.js'
import type { KeptReply } from './reply.js'

/** Some servers refuse an assistant message with no text. */
const NOTHING_SAID = '…'

export function askingToContinue(options: CallOptions, kept: KeptReply, note: string): CallOptions {
  const message = (role: string, text: string, source: Message['source']): Message => ({
    id: randomUUID(),
    role,
    content: [{ type: 'text', text }],
    source,
  })
  // Adapters leave out a message that holds only reasoning, so that goes as text.
  const said = [kept.text, kept.reasoning].find((text) => /\S/.test(text)) ?? NOTHING_SAID
  const author = { kind: 'model', provider: options.provider, model: options.model }
  return {
    ...options,
    messages: [...options.messages, message('assistant', said, author), message('user', note, { kind: 'user' })],
  }
}

function* wholeBlock(index: number, type: 'text' | 'reasoning', text: string): Generator<Chunk> {
  yield { type: 'block-start', index, blockType: type }
  yield { type: `${type}-delta`, index, text }
  yield { type: 'block-end', index, block: { type, text } }
}

/** The kept reply as a stream of its own. */
export function* replayed({ text, reasoning }: KeptReply, isComplete: boolean): Generator<Chunk> {
  if (reasoning) yield* wholeBlock(0, 'reasoning', reasoning)
  if (text) yield* wholeBlock(reasoning ? 1 : 0, 'text', text)
  yield { type: 'finish', reason: { kind: isComplete ? 'stop' : 'max-tokens' } }
}

/** The adapter's state is matched to the reply block by block, so it needs an entry for a block that we added. */
function withTextBlockAt(index: number, finish: FinishChunk): FinishChunk {
  const blocks = finish.replayState?.blocks
  if (!blocks) return finish
  return {
    ...finish,
    replayState: {
      ...finish.replayState,
      blocks: [...blocks.slice(0, index), { type: 'text' }, ...blocks.slice(index)],
    },
  }
}

/** Puts `earlierText` at the start of the new reply's text. That is after its reasoning, which has to come first. */
export async function* joinedTo(earlierText: string, chunks: AsyncIterable<Chunk>): AsyncGenerator<Chunk> {
  let blockCount = 0
  // The index of the block that got the earlier text: one of the reply's own, or one that we added. -1 is none.
  let [joinedAt, addedAt] = [-1, -1]
  for await (const chunk of chunks) {
    const needsEarlierText = joinedAt < 0 && addedAt < 0
    if (needsEarlierText && chunk.type === 'block-start' && chunk.blockType === 'text') {
      joinedAt = chunk.index
      yield* [chunk, { type: 'text-delta', index: joinedAt, text: earlierText }]
      continue
    }
    // The new reply has no text to join to, so the earlier text gets a block of its own.
    const goesOnWithoutText =
      chunk.type === 'block-start'
        ? chunk.blockType !== 'reasoning'
        : chunk.type === 'finish' && (blockCount > 0 || chunk.reason.kind !== 'error')
    if (needsEarlierText && goesOnWithoutText) {
      addedAt = blockCount
      yield* wholeBlock(addedAt, 'text', earlierText)
    }
    if (chunk.type === 'block-start') blockCount++

    if (chunk.type === 'block-end' && chunk.index === joinedAt) {
      yield { ...chunk, block: { ...chunk.block, text: earlierText + (chunk.block.text ?? '') } }
    } else if (addedAt >= 0 && chunk.type === 'finish') yield withTextBlockAt(addedAt, chunk)
    else if (addedAt >= 0 && 'index' in chunk && chunk.index >= addedAt) yield { ...chunk, index: chunk.index + 1 }
    else yield chunk
  }
}
