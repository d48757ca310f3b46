// Plays a few faults through a throwaway real dsh, without the plugin and with it.
import { OLD } from '../tests/support/hosts.mjs'
import { REASONING, hasDeveloperRole } from '../tests/support/refused-requests.mjs'
import { cut, ok, refuse, silent, streamError } from '../tests/support/replies.mjs'
import { scene } from '../tests/support/scenes.mjs'

const isChinese = Intl.DateTimeFormat().resolvedOptions().locale.startsWith('zh')
const say = (en, zh) => (isChinese ? zh : en)

const noDeveloperRole = refuse(
  400,
  "Invalid value: 'developer'. Supported values are: 'system', 'user', 'assistant' and 'tool'.",
)

const FAULTS = [
  {
    title: say('A request that is refused every time, until it is repaired', '每次都被拒绝、修复后才能通过的请求'),
    steps: (call) => (hasDeveloperRole(call.body) ? noDeveloperRole : ok()),
    settings: REASONING,
  },
  {
    title: say('A throttle worded like an empty account', '措辞像欠费的限流'),
    steps: [
      refuse(429, 'Allocated quota exceeded, please increase your quota limit.', {
        type: 'invalid_request_error',
        code: 'insufficient_quota',
      }),
      ok(),
    ],
  },
  {
    title: say('A rate limit whose text holds "403"', '错误信息里带有“403”的限流'),
    steps: [refuse(429, 'Rate limit reached: 403 requests per minute. Please try again in 2s.'), ok()],
  },
  {
    title: say('A cut connection, then an overload in mid-reply', '连接被切断，随后回复中途过载'),
    steps: [cut(), streamError({ message: 'Overloaded' }), ok()],
  },
  {
    title: say('A local server that stays silent', '一直没有响应的本地服务器'),
    steps: [silent()],
    scripts: { probe: [silent()] },
    settings: { streamIdleTimeoutMs: 2000, retryPolicy: { mode: 'normal', maxRetries: 0 } },
  },
  {
    title: say('An empty account, which no retry refills', '重试也无济于事的余额不足'),
    steps: [refuse(402, 'Insufficient Balance')],
  },
]

async function play({ steps, settings, scripts }, plugin) {
  const env = isChinese ? { LANG: 'zh_CN.UTF-8' } : {}
  const { dsh, provider } = await scene(steps, { version: OLD, plugin, settings, scripts, medic: {}, env })
  const { code, stderr } = await dsh.turn()
  const outcome = code === 0 ? say('turn saved', '本轮已挽回') : say('turn lost', '本轮失败')
  const cost = `${say('requests', '请求数')}: ${provider.steps.length}`
  const output = stderr
    .replace(/^medic: route=.*\n/gm, '')
    .trimEnd()
    .replace(/^/gm, '    ')
  return `  ${plugin ? say('with dsh-medic', '使用 dsh-medic') : say('dsh alone', '仅 dsh')}: ${outcome} (${cost})\n${output}`
}

const playing = FAULTS.map((fault) => Promise.all([play(fault, false), play(fault, true)]))
for (const [index, { title }] of FAULTS.entries()) {
  console.log(`\n${index + 1}. ${title}\n${(await playing[index]).join('\n')}`)
}
process.exit(0)
