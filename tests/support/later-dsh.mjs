// Preloaded into dsh: adds a code to its default retry policy as the module loads, as a later release does.
import { registerHooks } from 'node:module'

const LIST = 'const DEFAULT_RETRYABLE_CODES = Object.freeze(['

registerHooks({
  load(url, context, nextLoad) {
    const loaded = nextLoad(url, context)
    if (!url.includes('/dsh-llm/')) return loaded
    return { ...loaded, source: String(loaded.source).replace(LIST, `${LIST}"INVALID_TOOL_ARGUMENTS",`) }
  },
})
