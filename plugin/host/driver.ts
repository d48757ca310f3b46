// Runs the engine: asks it what to do after every event, and does it.
import type { Effect, Route } from '../core.generated.js'
import { type Medic, type Task, reportFault } from './addon.js'
import type { Session } from './dsh/types.js'
import { probe } from './http/probe.js'
import type { KeptReply } from './calls/reply.js'

/** What ends a wait. A wait that was cancelled, or outlived the plugin, ends with none. */
export type Release = Extract<Effect, { kind: 'admit' | 'wake' }> | undefined

function printLastLines(medic: Medic | undefined): void {
  for (const effect of medic?.poll().effects ?? []) {
    if (effect.kind === 'print') console.error('%s', effect.text)
  }
}

export class Driver {
  /** The sessions that countdowns may be appended to. */
  readonly sessions = new Map<string, Session>()
  /** Each session's unfinished reply, until its step ends. */
  readonly keptReplies = new Map<string, KeptReply>()
  readonly #waits = new Map<number, (release: Release) => void>()
  readonly #lifetime = new AbortController()
  readonly #refusedAppend = new WeakSet<Session>()
  #medic: Medic | undefined
  #timer: NodeJS.Timeout | undefined
  #pollQueued = false

  constructor(
    medic: Medic,
    private readonly contextWindowOf: (route: Route) => Promise<number | undefined>,
  ) {
    this.#medic = medic
    this.#queuePoll()
  }

  /** False once the engine has faulted or the plugin has unloaded. */
  get isRunning(): boolean {
    return this.#medic !== undefined
  }

  /** Aborts when the plugin stops. */
  get lifetime(): AbortSignal {
    return this.#lifetime.signal
  }

  /** Calls the engine. Any fault switches the plugin off for good, and gives `undefined` from then on. */
  use<T>(call: (medic: Medic) => T): T | undefined {
    this.#queuePoll()
    return this.#guarded(call)
  }

  /** Like `use`, for work that runs on Node's thread pool. */
  async run(call: (medic: Medic) => Task): Promise<string | undefined> {
    try {
      return await this.use(call)?.run()
    } catch (error) {
      this.fault(error)
      return undefined
    }
  }

  /** Waits until the engine releases `id`, or `signal` aborts. */
  released(id: number, signal: AbortSignal | undefined): Promise<Release> {
    if (!this.isRunning) return Promise.resolve(undefined)
    return new Promise((resolve) => {
      const end = (release?: Release): void => {
        signal?.removeEventListener('abort', abort)
        this.#waits.delete(id)
        resolve(release)
      }
      const abort = (): void => {
        this.use((medic) => medic.cancel(id))
        end()
      }
      signal?.addEventListener('abort', abort)
      this.#waits.set(id, end)
      if (signal?.aborted) abort()
    })
  }

  /** Ends every wait, and then saves the last records. */
  async unload(): Promise<void> {
    const medic = this.#medic
    this.#stop()
    try {
      await medic?.close().run()
      printLastLines(medic)
    } catch (error) {
      reportFault(error)
    }
  }

  /** Saves the last records as the process exits. No promise can settle by then, so this blocks. */
  saveAtExit(): void {
    this.#guarded((medic) => {
      medic.close().runBlocking()
      printLastLines(medic)
    })
    this.#stop()
  }

  /** Says once what went wrong, and switches the plugin off. */
  fault(error: unknown): void {
    if (this.isRunning) reportFault(error)
    // A turn that was waiting tries again at once. From then on, dsh decides on its retries.
    for (const [id, end] of this.#waits) end({ kind: 'wake', id })
    this.#stop()
  }

  #guarded<T>(call: (medic: Medic) => T): T | undefined {
    try {
      return this.#medic && call(this.#medic)
    } catch (error) {
      this.fault(error)
      return undefined
    }
  }

  #stop(): void {
    this.#medic = undefined
    clearTimeout(this.#timer)
    this.#lifetime.abort()
    this.sessions.clear()
    for (const end of this.#waits.values()) end(undefined)
  }

  // Deferred, because dsh refuses an append made from inside one of its own event listeners.
  #queuePoll(): void {
    if (this.#pollQueued) return
    this.#pollQueued = true
    queueMicrotask(() => {
      this.#pollQueued = false
      this.#guarded((medic) => {
        const { effects, pollInMs } = medic.poll()
        clearTimeout(this.#timer)
        if (pollInMs !== null) this.#timer = setTimeout(() => this.#queuePoll(), pollInMs)
        for (const effect of effects) this.#perform(effect)
      })
    })
  }

  #perform(effect: Effect): void {
    switch (effect.kind) {
      case 'print':
        return console.error('%s', effect.text)
      case 'countdown':
        return this.#append(effect.session, 'llm/retry', effect.data)
      case 'countdown-ended':
        return this.#append(effect.session, 'llm/retry-started', effect.data)
      case 'probe':
        return void probe(effect, this.#lifetime.signal).then((status) =>
          this.use((medic) => medic.probed(effect.id, status)),
        )
      case 'look-up-model':
        return void this.contextWindowOf(effect.route).then((window) =>
          this.use((medic) => medic.lookedUp(effect.route, window)),
        )
      default:
        return this.#waits.get(effect.id)?.(effect)
    }
  }

  #append(id: string, type: string, data: unknown): void {
    const session = this.sessions.get(id)
    if (!session || this.#refusedAppend.has(session)) return
    try {
      session.append(type, data)
    } catch {
      // A gap in a chain of retry events makes dsh refuse the whole log, so this session goes on without countdowns.
      this.#refusedAppend.add(session)
    }
  }
}
