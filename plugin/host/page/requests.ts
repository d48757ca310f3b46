// Carries the Web page's requests to Rust, and does the parts of them that need dsh.
import type { PageReply, PageRequest } from '../../core.generated.js'
import type { Driver } from '../driver.js'
import type { Context } from '../dsh/types.js'
import { modelsOf } from '../dsh/settings.js'
import { serveBrowser } from '../dsh/versions.js'
import { startTurn, turnsOfBranch } from '../dsh/sessions.js'
import { toJson } from '../json.js'
import { type Dispatch, testRoute } from './route-test.js'
import type { Writer } from './writer.js'

interface Parts {
  readonly driver: Driver
  readonly writer: Writer
  readonly dispatch: Dispatch
}

async function askRust({ driver, writer }: Parts, payload: unknown): Promise<PageReply | null> {
  const json = toJson(payload)
  const isAction = (payload as { kind?: unknown } | null)?.kind === 'act'
  const answer = isAction ? await writer.act(json) : driver.use((medic) => medic.answerPage(json))
  const reply = typeof answer === 'object' ? await answer.run() : answer
  return reply === undefined ? null : (JSON.parse(reply) as PageReply)
}

async function answer(ctx: Context, parts: Parts, payload: unknown): Promise<PageReply | null> {
  const reply = await askRust(parts, payload)
  if (reply === null || reply.kind === 'refused') return reply
  // Rust has read the request, so it has this shape.
  const request = payload as PageRequest
  if (request.kind === 'models') return { kind: 'models', models: await modelsOf(ctx, request.provider) }
  if (request.kind === 'why') {
    const inherited = turnsOfBranch(ctx.get('sessions')?.get(request.session))
    return inherited.length > 0 ? askRust(parts, { ...request, inherited }) : reply
  }
  if (request.kind === 'continue' && reply.kind === 'continued' && !reply.isRunning) {
    return { kind: 'continued', isRunning: startTurn(ctx, request.session, request.message) }
  }
  if (request.kind !== 'test') return reply
  await testRoute(parts.driver, parts.dispatch, { provider: request.route.provider, model: request.route.model })
  return askRust(parts, payload)
}

export function servePage(ctx: Context, parts: Parts, refreshSettings: () => void): void {
  serveBrowser(ctx, (payload) => {
    refreshSettings()
    return answer(ctx, parts, payload)
  })
}
