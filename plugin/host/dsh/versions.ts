// All that the host does differently on different versions of dsh. It looks for features, never at version numbers.
import type { Mutation, Namespace } from '../../core.generated.js'
import type { Context, Row, Session, StoredEvent } from './types.js'

/** Calls back with the name of each key that the user stores. dsh 0.2 split the one event of 0.1 in two. */
export function onKeyStored(ctx: Context, listener: (name: string) => void): void {
  for (const event of ['credentials/updated', 'credentials/reference-updated', 'credentials/record-updated'] as const) {
    ctx.on(event, listener)
  }
}

function isLiveSetting(field: unknown): field is { get(): unknown } {
  return typeof (field as { get?: unknown } | null | undefined)?.get === 'function'
}

/** dsh 0.2 keeps a plugin's settings in its config, each behind a `get`. It has no revision, so it can't be used to write. */
export function liveNamespace({ options, fiber }: Row): Namespace | undefined {
  const settings = Object.entries(fiber?.config ?? {}).flatMap(([key, field]): [string, unknown][] =>
    isLiveSetting(field) ? [[key, field.get()]] : [],
  )
  if (!options.id || settings.length === 0) return undefined
  const value = Object.fromEntries(settings.filter(([, setting]) => setting !== undefined))
  return { ns: options.id, value, user: options.config ?? {}, revision: 0 }
}

/** dsh 0.2 refuses a write from code that one of its reloads started, even much later. So we leave that context first. */
export async function writeSettings(ctx: Context, { ns, ops, revision }: Mutation): Promise<void> {
  const write = (): Promise<void> | undefined => ctx.get('settings')?.mutate(ns, ops, revision)
  const reloading = ctx.get('hmr')?.executing
  await (reloading ? reloading.exit(write) : write())
}

/** Answers the Web page, behind dsh's checks of host, origin and login. A plain `webServer` handler would have none. */
export function serveBrowser(ctx: Context, answer: (payload: unknown) => Promise<unknown>): void {
  const result = async (payload: unknown): Promise<unknown> => ({ ok: true, value: await answer(payload) })
  ctx.inject(['connection'], ({ connection }) => {
    if (!connection.fetch) {
      return void connection.rpc.handle('/medic', (_, payload) => result(payload), { authority: 'loopback' })
    }
    connection.fetch.register({
      path: '/api/medic/page',
      methods: ['POST'],
      requestBody: 'buffered',
      async fetch(request) {
        // Another site can't send this type without asking first, and dsh's own channels insist on it too.
        if (!request.headers.get('content-type')?.startsWith('application/json')) {
          return new Response(null, { status: 415 })
        }
        const call = (await request.json().catch(() => null)) as { rpcId?: unknown; payload?: unknown } | null
        if (!call) return new Response(null, { status: 400 })
        return Response.json({ type: 'server-response', rpcId: call.rpcId, result: await result(call.payload) })
      },
    })
  })
}

/** A session's log. dsh 0.2 offers a method in place of the list. */
export function eventsOf(session: Session): readonly StoredEvent[] {
  return session.snapshotEvents?.() ?? session.events ?? []
}
