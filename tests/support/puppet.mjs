// A dsh plugin that stands in for the headless runner and plays a test's scenario inside the real host.
import { randomUUID } from 'node:crypto'
import fs from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'

export const name = 'puppet'

const TIMED_OUT = { kind: 'timed-out' }

/** What `work` gives, or `TIMED_OUT` after `ms`. */
function within(ms, work) {
  const timer = new AbortController()
  return Promise.race([work, sleep(ms, TIMED_OUT, { signal: timer.signal })]).finally(() => timer.abort())
}

function conversation(ctx, { agent, dispose }) {
  const events = (type) =>
    (agent.session.snapshotEvents?.() ?? agent.session.events)
      .filter((event) => event.type === type)
      .map((event) => event.data)
  return {
    id: agent.session.id,
    events,
    /** Runs a turn, and gives dsh's reason for its end. */
    async say(text) {
      agent.followup({ id: randomUUID(), role: 'user', content: [{ type: 'text', text }], source: { kind: 'user' } })
      await agent.whenIdle()
      await ctx.get('sessions').flush(agent.session)
      return events('turn/end').at(-1).reason
    },
    /** The same, but a turn that outlasts `ms` is cancelled and ends as `timed-out`. */
    async sayWithin(ms, text) {
      const turn = this.say(text)
      const end = await within(ms, turn)
      if (end === TIMED_OUT) this.cancel()
      await turn
      return end
    },
    cancel: () => agent.cancel({ kind: 'user' }),
    command: async (line) => (await ctx.get('commands').execute(agent, line, [], new AbortController().signal)).result,
    dispose,
  }
}

async function play(ctx, { source, input }) {
  await ctx.get('loader').await()
  const agents = ctx.get('agents')
  const { provider, model } = ctx.get('agentDefaultModel').currentSelection()
  const plugin = [...ctx.get('loader').entries()].find((entry) => entry.options.id === 'medic')
  const stage = {
    ctx,
    sleep,
    within,
    open: async (agentOptions = { provider, model }) =>
      conversation(
        ctx,
        await agents.create({ sessionId: `session-${randomUUID()}`, meta: { cwd: process.cwd() }, agentOptions }),
      ),
    resume: async (id) =>
      conversation(ctx, await agents.resume({ resumeSessionId: id, agentOptions: { provider, model } })),
    /** Resolves at the next event of a type, in any session. */
    next: (type) =>
      new Promise((resolve) => {
        const stop = ctx.on(
          'session/event',
          (_, event) => event.type === type && (stop(), setImmediate(resolve, event.data)),
        )
      }),
    async setPluginLoaded(loaded) {
      await plugin.update({ disabled: !loaded })
      await ctx.get('loader').await()
    },
  }
  const scenario = (await import(`data:text/javascript,export default ${encodeURIComponent(source)}`)).default
  console.log(`puppet:${JSON.stringify((await scenario(stage, input)) ?? null)}`)
}

export function apply(ctx) {
  const exit = ctx.get('appExit')
  play(ctx, JSON.parse(fs.readFileSync(process.env.PUPPET_SCENARIO, 'utf8'))).then(
    () => exit(0),
    (error) => (console.error(error), exit(1)),
  )
}
