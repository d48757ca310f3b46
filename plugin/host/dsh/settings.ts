// Reads dsh's settings, plugins and models.
import { fileURLToPath } from 'node:url'
import type { DshSnapshot, Namespace, Route } from '../../core.generated.js'
import type { Context, Row } from './types.js'
import { liveNamespace } from './versions.js'

/** The plugins of dsh's whose config a fix may change. */
const ROWS_IN_FIXES = /^(compaction-basic|tool-web|tool-fs-search|(bash|pwsh)-sandbox)$/

const isDshPlugin = (name = ''): boolean => /^(@deepseek-ai\/|cordis:)/.test(name)

const rowsOf = (ctx: Context): Row[] => [...(ctx.get('loader')?.entries() ?? [])]

function readRows(ctx: Context): Pick<DshSnapshot, 'interface' | 'rows'> {
  const rows = rowsOf(ctx).map(({ options: { id = '', name = '', config } }) => ({
    id,
    name,
    config,
  }))
  const isHeadless = rows.some(({ id }) => id === 'headless-runner')
  const hasPresets = rows.some(({ name }) => name.startsWith('@deepseek-ai/dsh-agent-preset'))
  return {
    interface: isHeadless ? 'headless' : hasPresets ? 'web' : null,
    rows: Object.fromEntries(
      rows.filter(({ id }) => ROWS_IN_FIXES.test(id)).map(({ id, config }) => [id, config ?? {}]),
    ),
  }
}

function describedNamespaces(ctx: Context, names: string[]): Namespace[] {
  const described = ctx.get('settings')?.describe({ redactSecrets: true }) ?? []
  // Rust reads only these, and copying the others would make dsh start later.
  const needed = described.filter(({ ns }) => ns === 'locale' || names.includes(ns))
  return needed.map(({ ns, value, user, revision }) => ({ ns, value, user, revision }))
}

/** Undefined unless all are dsh's own adapters. Another plugin's settings may hold secrets, which only `describe` hides. */
function liveNamespaces(ctx: Context, names: string[]): Namespace[] | undefined {
  const adapters = rowsOf(ctx).filter(({ options }) => isDshPlugin(options.name) && names.includes(options.id ?? ''))
  const found = adapters.flatMap((row) => liveNamespace(row) ?? [])
  return found.length === names.length ? found : undefined
}

/** A write must use `'write'`, which gives the revisions that dsh checks it against. */
export function readSettings(ctx: Context, purpose: 'read' | 'write'): DshSnapshot {
  const [llm, settings] = [ctx.get('llm'), ctx.get('settings')]
  const configurable = llm?.listConfigurableProviders() ?? []
  const providers = (llm?.listProviders() ?? []).map(({ id, name }) => {
    const entry = configurable.find(({ provider }) => provider === id)
    return {
      id,
      name,
      settingsNs: entry?.settingsNs,
      settingsPath: entry?.settingsPath ?? [],
      policy: llm?.providerRetryPolicy(id),
    }
  })
  const names = [...new Set(providers.flatMap(({ settingsNs }) => settingsNs ?? []))]
  const rows = readRows(ctx)
  // In dsh 0.2, `describe` parses every settings file again, which would delay a headless task's first request.
  const live = purpose === 'read' && rows.interface === 'headless' ? liveNamespaces(ctx, names) : undefined
  return {
    providers,
    namespaces: live ?? describedNamespaces(ctx, names),
    files: {
      settings: settings?.documentPath,
      patch: ctx.baseUrl && fileURLToPath(new URL('cordis.patch.yml', ctx.baseUrl)),
    },
    ...rows,
  }
}

export function profileFolder(ctx: Context): string | undefined {
  return ctx.baseUrl && fileURLToPath(ctx.baseUrl)
}

/** Whether any plugin is loaded besides dsh's own and this one. */
export function hasOtherPlugins(ctx: Context): boolean {
  return rowsOf(ctx).some(({ options }) => !isDshPlugin(options.name) && options.name !== 'dsh-medic')
}

/** A model's context window, unless dsh doesn't know the model. */
export async function contextWindowOf(ctx: Context, { provider, model }: Route): Promise<number | undefined> {
  const info = await ctx
    .get('llm')
    ?.resolveModelInfo(provider, model)
    .catch(() => undefined)
  return info?.context?.contextWindow
}

export async function modelsOf(ctx: Context, provider: string): Promise<string[]> {
  const models = await ctx
    .get('llm')
    ?.listModels(provider)
    .catch(() => undefined)
  return models?.map(({ id }) => id) ?? []
}
