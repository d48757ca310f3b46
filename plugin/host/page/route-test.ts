// The page's test of a route: one tiny request with a system prompt and a tool, sent as an agent's step would be.
import type { Failure, Route } from '../../core.generated.js'
import type { Driver } from '../driver.js'
import type { CallOptions, Chunk } from '../dsh/types.js'
import { userMessage } from '../dsh/sessions.js'

/** Long enough for a local server to load its model. */
const TIME_LIMIT_MS = 120_000
const TOOL = {
  name: 'read',
  description: 'Reads a file.',
  parameters: { type: 'object', properties: { path: { type: 'string' } }, required: ['path'] },
}

export type Dispatch = (options: CallOptions) => AsyncIterable<Chunk>

async function failureOf(
  dispatch: Dispatch,
  route: Route,
  sessionId: string,
  signal: AbortSignal,
): Promise<Failure | undefined> {
  const options = {
    ...route,
    system: 'This is a connection test. Use no tools.',
    messages: [userMessage('Reply with OK.')],
    tools: [TOOL],
    sessionId,
    signal,
  }
  let failure: Failure | undefined
  try {
    for await (const chunk of dispatch(options)) {
      if (chunk.type === 'finish' && chunk.reason.kind === 'error') failure = chunk.reason.failure
    }
  } catch (error) {
    // dsh throws for a route that it can't send to at all.
    const { code, message } = Object(error) as Partial<Failure>
    if (!signal.aborted) failure = { code: String(code ?? 'UNKNOWN'), message: String(message ?? error) }
  }
  return failure
}

/** Sends the test, and again for as long as the engine has a repair to try. */
export async function testRoute(driver: Driver, dispatch: Dispatch, route: Route): Promise<void> {
  const session = driver.use((medic) => medic.beginTest())
  if (session === undefined) return
  const signal = AbortSignal.any([AbortSignal.timeout(TIME_LIMIT_MS), driver.lifetime])
  for (;;) {
    driver.use((medic) =>
      medic.observe(session, { kind: 'requesting', conversation: session, turn: 1, step: 1, route }),
    )
    const failure = await failureOf(dispatch, route, session, signal)
    if (!failure) break
    let recovery = driver.use((medic) => medic.recover(session, route.provider, failure))
    // No other plugin is asked about a test.
    if (recovery?.kind === 'offer') recovery = driver.use((medic) => medic.recover(session, route.provider, failure))
    if (recovery?.kind !== 'retry' || !(await driver.released(recovery.wait, signal))) break
  }
  driver.use((medic) => medic.endTest(session, route))
}
