// Puts every model call through a `ModelCall`.
import { ModelCall, type CallServices } from './model-call.js'
import type { CallOptions, Chunk, Context } from '../dsh/types.js'

/** dsh never repeats a compaction's call, so we do. We hold each call's chunks back until we know that it is the last. */
async function* repeated(services: CallServices, options: CallOptions, first: ModelCall): AsyncGenerator<Chunk> {
  for (let call = first; ; call = new ModelCall(services, options, () => services.dispatch(options), false)) {
    const chunks: Chunk[] = []
    for await (const chunk of call) chunks.push(chunk)
    if (!(await call.retryWait)) return yield* chunks
  }
}

export function watchCalls(ctx: Context, services: CallServices, refreshSettings: () => void): void {
  const listener = (options: CallOptions, next: () => AsyncIterable<Chunk>): AsyncIterable<Chunk> => {
    const outer = services.httpWatcher.current
    // We or another plugin may send a call through the listeners again. We know it by its messages, and don't count it twice.
    if (!services.driver.isRunning || outer?.options.messages === options.messages) return next()
    refreshSettings()
    const call = new ModelCall(services, options, next, outer !== undefined && options.purpose === undefined)
    return options.purpose === 'compaction' ? repeated(services, options, call) : call
  }
  ctx.on('llm/stream', listener, { prepend: true })
}
