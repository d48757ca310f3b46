// The call that goes to a fallback in place of the user's own route.
import type { Route } from '../core.generated.js'
import type { CallOptions, Message } from './dsh.js'

/**
 * dsh files a fallback's reply under the chosen route, and replays reasoning only to the route that it is filed under.
 * So we give the fallback's own replies their true name, or it would lose its reasoning, which some providers refuse.
 */
function underTrueName(message: Message, fallback: Route): Message {
  const author = message.source?.replayState?.response
  const isFallbacksOwn =
    author?.model === fallback.model && (author.provider ?? fallback.provider) === fallback.provider
  return isFallbacksOwn ? { ...message, source: { ...message.source, ...fallback } } : message
}

export function forFallback(options: CallOptions, fallback: Route): CallOptions {
  return {
    ...options,
    ...fallback,
    messages: options.messages.map((message) => underTrueName(message, fallback)),
    // The chosen model's effort and output limit may not suit this one. A summary or a title has a limit of its own.
    reasoningEffort: undefined,
    maxTokens: options.purpose ? options.maxTokens : undefined,
  }
}
