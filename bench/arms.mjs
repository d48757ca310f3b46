// What the benchmarks compare. `settings` go on every route.
const BOOST_POLICY = {
  mode: 'normal',
  maxRetries: 50,
  retryableCodes: ['EMPTY_RESPONSE', 'RATE_LIMIT', 'QUOTA', 'SERVER', 'TIMEOUT', 'TRANSPORT', 'PI_AI_ERROR', 'UNKNOWN'],
  backoff: { initialDelayMs: 1000, maxDelayMs: 60_000, jitterRatio: 0.2 },
}

export const ARMS = [
  { name: 'dsh alone', plugin: false, settings: {} },
  { name: "dsh-retry-boost's policy", plugin: false, settings: { retryPolicy: BOOST_POLICY } },
  { name: 'dsh-medic', plugin: true, settings: {} },
]
