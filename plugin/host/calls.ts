// Puts every model call through a `ModelCall`.
import { ModelCall, type Surroundings } from './model-call.js'
import type { CallOptions, Chunk, Context } from './dsh.js'

/** dsh never repeats a compaction request, so its chunks are held back until an attempt is the last. */
async function* repeated(around: Surroundings, options: CallOptions, first: ModelCall): AsyncGenerator<Chunk> {
  for (let call = first; ; call = new ModelCall(around, options, () => around.dispatch(options), false)) {
    const chunks: Chunk[] = []
    for await (const chunk of call) chunks.push(chunk)
    if (!(await call.retryWait)) return yield* chunks
  }
}

export function watchCalls(ctx: Context, around: Surroundings, refreshSettings: () => void): void {
  const listener = (options: CallOptions, next: () => AsyncIterable<Chunk>): AsyncIterable<Chunk> => {
    const outer = around.wiretap.current
    // The same messages inside a call are that call, sent anew by us or by another plugin.
    if (!around.driver.isRunning || outer?.options.messages === options.messages) return next()
    refreshSettings()
    const call = new ModelCall(around, options, next, outer !== undefined && options.purpose === undefined)
    return options.purpose === 'compaction' ? repeated(around, options, call) : call
  }
  ctx.on('llm/stream', listener, { prepend: true })
}
