// Puts a reply together from its chunks. It sees every chunk of every reply, so it keeps as little as it can.
import type { ReplyShape } from '../../core.generated.js'
import type { Block, Chunk } from '../dsh/types.js'

type ContentChunk = Exclude<Chunk, { type: 'finish' | 'usage' }>

/** The words of a reply that is to be continued. */
export interface KeptReply {
  readonly text: string
  readonly reasoning: string
}

export class ReplyReader {
  readonly #blocks: Block[] = []
  /** The pieces of each block's text. They matter only if the reply is cut off, since a block's end holds all of it. */
  readonly #pieces: (string[] | undefined)[] = []

  add(chunk: ContentChunk): void {
    switch (chunk.type) {
      case 'text-delta':
      case 'reasoning-delta':
        this.#pieces[chunk.index]?.push(chunk.text)
        return
      case 'block-start':
        this.#blocks[chunk.index] = { type: chunk.blockType }
        this.#pieces[chunk.index] = []
        return
      case 'block-end':
        this.#blocks[chunk.index] = chunk.block
        this.#pieces[chunk.index] = undefined
        return
      case 'tool-call-delta': {
        const block = this.#blocks[chunk.index]
        const isOpen = this.#pieces[chunk.index] !== undefined
        if (block && isOpen) this.#blocks[chunk.index] = { ...block, id: chunk.id, name: chunk.name ?? block.name }
      }
    }
  }

  get hasToolCall(): boolean {
    return this.#blocks.some((block) => block.type === 'tool-call')
  }

  #textOf(type: string): string {
    const texts = this.#blocks.map((block, index) =>
      block.type === type ? (this.#pieces[index]?.join('') ?? block.text) : '',
    )
    return texts.join('')
  }

  /** `earlier` is the reply that this one continues. Its text was in the chunks too, and isn't this call's own. */
  read(earlier: KeptReply | undefined): { shape: ReplyShape; kept: KeptReply } {
    const [text, reasoning] = [this.#textOf('text'), this.#textOf('reasoning')]
    const calls = this.#blocks.filter((block) => block.type === 'tool-call')
    const shape = {
      hasText: /\S/.test(text.slice(earlier?.text.length)),
      hasReasoning: /\S/.test(reasoning),
      toolCalls: calls.length,
      hasUnnamedCall: calls.some((call) => !call.name),
      hasCallWithoutId: calls.some((call) => !call.id),
    }
    return { shape, kept: { text, reasoning: (earlier?.reasoning ?? '') + reasoning } }
  }
}
