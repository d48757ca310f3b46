// Reads dsh's settings, plugins and models.
import { fileURLToPath } from 'node:url'
import type { DshSnapshot, Route } from '../../core.generated.js'
import type { Context } from './types.js'

/** The plugins of dsh's whose config a fix may change. */
const ROWS_IN_FIXES = /^(compaction-basic|tool-web|tool-fs-search|(bash|pwsh)-sandbox)$/

function readRows(ctx: Context): Pick<DshSnapshot, 'interface' | 'rows'> {
  const rows = [...(ctx.get('loader')?.entries() ?? [])].map(({ options: { id = '', name = '', config } }) => ({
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

export function readSettings(ctx: Context): DshSnapshot {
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
  // Rust reads only these, and copying the others would make dsh start later.
  const needed = new Set(['locale', ...providers.map(({ settingsNs }) => settingsNs)])
  const described = settings?.describe({ redactSecrets: true }).filter(({ ns }) => needed.has(ns)) ?? []
  return {
    providers,
    namespaces: described.map(({ ns, value, user, revision }) => ({ ns, value, user, revision })),
    files: {
      settings: settings?.documentPath,
      patch: ctx.baseUrl && fileURLToPath(new URL('cordis.patch.yml', ctx.baseUrl)),
    },
    ...readRows(ctx),
  }
}

export function profileFolder(ctx: Context): string | undefined {
  return ctx.baseUrl && fileURLToPath(ctx.baseUrl)
}

/** Whether any plugin is loaded besides dsh's own and this one. */
export function hasOtherPlugins(ctx: Context): boolean {
  const entries = [...(ctx.get('loader')?.entries() ?? [])]
  return entries.some(({ options }) => !/^(@deepseek-ai\/|cordis:|dsh-medic$)/.test(options.name ?? ''))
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
