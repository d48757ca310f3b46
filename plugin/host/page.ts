// Carries the Web page's requests to Rust, and Rust's writes to dsh's settings.
import type { Mutation, WriteError } from '../core.generated.js'
import type { Medic } from './addon.js'
import type { Driver } from './driver.js'
import { type Context, readSettings, serveBrowser } from './dsh.js'

/** Writes to dsh's settings, one job at a time. */
export class Writer {
  readonly #ctx: Context
  readonly #driver: Driver
  #queue: Promise<unknown> = Promise.resolve()

  constructor(ctx: Context, driver: Driver) {
    this.#ctx = ctx
    this.#driver = driver
  }

  /** Carries out an action from the page, and gives its reply. */
  act(request: string): Promise<string | undefined> {
    return this.#inTurn(async () => {
      // dsh may not have announced a change yet, and the check for conflicts must see it.
      this.#reread()
      const reply = await this.#write((medic) => medic.pagePlan(request), (medic, errors) => medic.pageFinish(errors))
      await this.#persist()
      return reply
    })
  }

  /** Brings the written policies up to date, if `persist` is on. */
  readonly persist = (): void => {
    if (this.#persists()) void this.#inTurn(() => this.#persist())
  }

  #persists(): boolean {
    return this.#driver.use((medic) => medic.persists()) ?? false
  }

  async #persist(): Promise<void> {
    if (this.#persists()) await this.#write((medic) => medic.persistPlan(), (medic, errors) => medic.persistFinish(errors))
  }

  #inTurn<T>(job: () => Promise<T>): Promise<T> {
    const done = this.#queue.then(job)
    this.#queue = done.catch(() => undefined)
    return done
  }

  #reread(): void {
    this.#driver.use((medic) => medic.setHost(readSettings(this.#ctx)))
  }

  async #write<T>(plan: (medic: Medic) => Mutation[], finish: (medic: Medic, errors: WriteError[]) => T): Promise<T | undefined> {
    const mutations = this.#driver.use(plan) ?? []
    const errors: WriteError[] = []
    for (const { ns, ops, revision } of mutations) {
      try {
        await this.#ctx.get('settings')?.mutate(ns, ops, revision)
      } catch (error) {
        const { code, message } = Object(error) as { code?: unknown; message?: unknown }
        errors.push({ ns, code: typeof code === 'string' ? code : null, message: String(message ?? error) })
      }
    }
    if (mutations.length > 0) this.#reread()
    return this.#driver.use((medic) => finish(medic, errors))
  }
}

/** Half a surrogate pair, as in an error that was cut short, isn't JSON to Rust. */
function toJson(request: unknown): string {
  return JSON.stringify(request ?? null, (_, value: unknown) => (typeof value === 'string' ? value.replace(/\p{Surrogate}/gu, '\ufffd') : value))
}

export function servePage(ctx: Context, driver: Driver, writer: Writer, refreshSettings: () => void): void {
  serveBrowser(ctx, async (request) => {
    refreshSettings()
    const json = toJson(request)
    const isAction = (request as { kind?: unknown } | null)?.kind === 'act'
    const answer = isAction ? await writer.act(json) : driver.use((medic) => medic.pageView(json))
    const reply = typeof answer === 'object' ? await answer.text() : answer
    return reply === undefined ? null : (JSON.parse(reply) as unknown)
  })
}
