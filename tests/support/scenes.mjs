// What most end-to-end tests begin and end with.
import assert from 'node:assert/strict'
import { Dsh, route } from './dsh.mjs'
import { NEW, OLD } from './hosts.mjs'
import { startProvider } from './provider.mjs'
import { ANSWER, cut, ok, refuse } from './replies.mjs'

export const VERSIONS = [OLD, NEW]

/** Short delays, for tests of what is retried rather than when. */
export const QUICK = { initialDelayMs: 20, maxDelayMs: 100 }

/**
 * A scripted provider, and a dsh whose route `local` leads to it.
 * `api` may be `deepseek`, for dsh's own adapter. `settings` go on the route, and `scripts` to the provider.
 */
export async function scene(steps, { api, settings = {}, scripts, medic = QUICK, ...options } = {}) {
  const provider = await startProvider(steps, scripts)
  const routing =
    api === 'deepseek'
      ? { deepseek: { url: provider.url, ...settings } }
      : { routes: { local: route(provider, { ...(api && { api }), ...settings }) } }
  return { provider, dsh: new Dsh({ ...routing, medic: options.plugin === false ? undefined : medic, ...options }) }
}

/** Runs one turn in a new scene. */
export async function play(steps, options) {
  const { provider, dsh } = await scene(steps, options)
  return { provider, dsh, ...(await dsh.turn()) }
}

export const causesOf = (run) => run.blocks.map((block) => block.cause)

/** The causes of a refusal that had to come six times to be believed. */
export const confirmed = (cause) => Array(6).fill(cause)

export function assertSaved(run, causes) {
  assert.deepEqual(
    { causes: causesOf(run), code: run.code, answer: run.stdout.trim() },
    { causes, code: 0, answer: ANSWER },
    run.stderr,
  )
}

export function assertLost(run, causes) {
  assert.deepEqual({ causes: causesOf(run), code: run.code }, { causes, code: 1 }, run.stderr)
}

/** Installs into a new home, and plays a turn that dsh alone loses. */
export async function assertMainJobRuns(version, install) {
  const { dsh } = await scene([refuse(429, 'Rate limit reached: 403 requests per minute'), cut(), ok()], {
    version,
    plugin: false,
  })
  install(dsh)
  assertSaved(await dsh.turn(), ['rate-limit', 'server-closed'])
  return dsh
}
