// Carries Rust's writes to dsh's settings.
import type { Mutation, WriteError } from '../../core.generated.js'
import type { Medic, Task } from '../addon.js'
import type { Driver } from '../driver.js'
import type { Context } from '../dsh/types.js'
import { writeSettings } from '../dsh/versions.js'
import { copySettings } from '../settings.js'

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
    return this.#afterOthers(async () => {
      // dsh may not have announced a change yet, and the check for conflicts must see it.
      copySettings(this.#ctx, this.#driver, 'write')
      const reply = await this.#write(
        (medic) => medic.planAction(request),
        (medic, errors) => medic.finishAction(errors),
      )
      await this.#persist()
      return reply
    })
  }

  /** Brings the written policies up to date, if `persist` is on. */
  readonly persist = (): void => {
    if (!this.#persists()) return
    void this.#afterOthers(async () => {
      if (copySettings(this.#ctx, this.#driver, 'write')) await this.#persist()
    })
  }

  #persists(): boolean {
    return this.#driver.use((medic) => medic.persists()) ?? false
  }

  async #persist(): Promise<void> {
    if (this.#persists()) {
      await this.#write(
        (medic) => medic.planPersist(),
        (medic, errors) => medic.finishPersist(errors),
      )
    }
  }

  #afterOthers<T>(job: () => Promise<T>): Promise<T> {
    const done = this.#queue.then(job)
    this.#queue = done.catch(() => undefined)
    return done
  }

  async #write(
    plan: (medic: Medic) => Task,
    finish: (medic: Medic, errors: WriteError[]) => Task,
  ): Promise<string | undefined> {
    const mutations = JSON.parse((await this.#driver.run(plan)) ?? '[]') as Mutation[]
    const errors: WriteError[] = []
    for (const mutation of mutations) {
      try {
        await writeSettings(this.#ctx, mutation)
      } catch (error) {
        const { code, message } = Object(error) as { code?: unknown; message?: unknown }
        errors.push({
          ns: mutation.ns,
          code: typeof code === 'string' ? code : null,
          message: String(message ?? error),
        })
      }
    }
    if (mutations.length > 0) copySettings(this.#ctx, this.#driver, 'write')
    const reply = await this.#driver.run((medic) => finish(medic, errors))
    this.#driver.use((medic) => medic.reloadSettings())
    return reply
  }
}
