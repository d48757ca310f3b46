// What the benchmarks share.
export const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length

export const median = (values) => values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)]

/** Prints a Markdown table, ready for the docs. */
export function printTable(header, rows) {
  console.log(`${[header, header.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n')}\n`)
}
