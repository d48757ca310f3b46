// An event that carries no data.

/** Tells components that something has happened. */
export class Signal {
  readonly #listeners = new Set<() => unknown>()

  subscribe(listener: () => unknown): () => void {
    this.#listeners.add(listener)
    return () => void this.#listeners.delete(listener)
  }

  /** Calls every listener, and resolves when all have finished. */
  async emit(): Promise<void> {
    await Promise.allSettled([...this.#listeners].map((listener) => Promise.resolve(listener())))
  }
}
