// Converts between a setting's value and the text in its field.

const UNITS = [
  ['h', 3_600_000],
  ['m', 60_000],
  ['s', 1000],
  ['ms', 1],
] as const

/** A time with units, such as `1h 30m`. Nothing is rounded, so it reads back as the same number. */
function withUnits(ms: number): string {
  if (ms === 0 || !Number.isInteger(ms)) return String(ms)
  const parts = []
  let rest = ms
  for (const [unit, size] of UNITS) {
    if (rest >= size) parts.push(`${Math.floor(rest / size)}${unit}`)
    rest %= size
  }
  return parts.join(' ')
}

/** A setting's number as the user might type it. */
export const fieldText = (key: string, value: number): string => (key.endsWith('Ms') ? withUnits(value) : String(value))

/** An empty field becomes null, which tells Rust to use the default. */
export const textOrNull = (text: string): string | null => text.trim() || null
