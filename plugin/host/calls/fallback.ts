// Builds the call that goes to a fallback in place of the route that the user chose.
import type { FallbackPlan, Route } from '../../core.generated.js'
import type { CallOptions, Message } from '../dsh/types.js'

/**
 * dsh stores a fallback's reply as if the chosen route had written it, and sends reasoning back only to its author.
 * So we name the fallback as the author of its own replies. Some providers refuse a request that lacks the reasoning.
 */
function withRealAuthor(message: Message, fallback: Route): Message {
  const author = message.source?.replayState?.response
  const isByFallback = author?.model === fallback.model && (author.provider ?? fallback.provider) === fallback.provider
  return isByFallback ? { ...message, source: { ...message.source, ...fallback } } : message
}

export function forFallback(options: CallOptions, fallback: FallbackPlan): CallOptions {
  return {
    ...options,
    ...fallback.route,
    messages: options.messages.map((message) => withRealAuthor(message, fallback.route)),
    reasoningEffort: fallback.keepsReasoningEffort ? options.reasoningEffort : undefined,
    maxTokens: fallback.keepsMaxTokens ? options.maxTokens : undefined,
  }
}
