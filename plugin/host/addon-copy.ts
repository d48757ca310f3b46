// Windows can't delete or replace a loaded addon, so an update would fail halfway while dsh runs. We load a copy instead.
// The copies are in dsh's home, like the plugins themselves, and never in a shared temporary folder.
import { existsSync, mkdirSync, readFileSync, readdirSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'

// Another profile may have another version, and should not have to copy it again at each start.
const KEEP_OTHER_COPIES_MS = 7 * 24 * 3600 * 1000

/** Names the copy without reading the addon, which would slow every start. */
function copyName(file: string): string {
  const { size, mtimeNs, ino } = statSync(file, { bigint: true })
  return `medic-${size}-${mtimeNs}-${ino}.node`
}

function removeUnlessLoaded(file: string): void {
  try {
    rmSync(file, { force: true })
  } catch {
    // Another dsh has it loaded. A later update removes it.
  }
}

function removeOldCopies(dir: string): void {
  for (const name of readdirSync(dir)) {
    const file = join(dir, name)
    const stats = statSync(file, { throwIfNoEntry: false })
    if (stats && Date.now() - stats.mtimeMs > KEEP_OTHER_COPIES_MS) removeUnlessLoaded(file)
  }
}

function writeCopy(file: string, copy: string): void {
  mkdirSync(dirname(copy), { recursive: true, mode: 0o700 })
  removeOldCopies(dirname(copy))
  // The copy gets its name only when it is whole, since another dsh may start at the same time.
  const partial = `${copy}.${process.pid}.tmp`
  try {
    writeFileSync(partial, readFileSync(file), { flush: true })
    renameSync(partial, copy)
  } catch (error) {
    removeUnlessLoaded(partial)
    const anotherDshWroteIt = existsSync(copy)
    if (!anotherDshWroteIt) throw error
  }
}

/** Loads a copy of `file` that is kept in `stateDir`, or `file` itself if no copy can be written or loaded. */
export function loadCopy<Addon>(file: string, stateDir: string, load: (file: string) => Addon): Addon {
  const copy = join(stateDir, 'addons', copyName(file))
  try {
    if (!existsSync(copy)) writeCopy(file, copy)
    return load(copy)
  } catch {
    // If the copy is damaged, the next start writes it again.
    removeUnlessLoaded(copy)
    return load(file)
  }
}
