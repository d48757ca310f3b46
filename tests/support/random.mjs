/** Numbers in [0, 1) that are the same for the same whole-number seed. */
export function seededRandom(seed) {
  return () => (seed = (Math.imul(seed, 1_664_525) + 1_013_904_223) >>> 0) / 2 ** 32
}
