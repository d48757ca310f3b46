/**
 * JSON that Rust reads as it was meant. YAML's `.inf` would otherwise become null, which passes for a setting left empty,
 * and half a surrogate pair, as in an error that was cut short, would be refused.
 */
export function toJson(value: unknown): string {
  return JSON.stringify(value ?? null, (_, item: unknown) => {
    if (typeof item === 'string') return item.replace(/\p{Surrogate}/gu, '\ufffd')
    return typeof item === 'number' && !Number.isFinite(item) ? String(item) : item
  })
}
