// The /why command.
import type { Driver } from './driver.js'
import type { Context } from './dsh/types.js'
import { turnsOfBranch } from './dsh/sessions.js'

export function offerWhy(ctx: Context, driver: Driver): void {
  ctx.inject(['commands'], (scope) => {
    scope.effect(() =>
      scope.commands.register({
        name: 'why',
        description: 'Explain the failures in this conversation · 解释本对话中的失败',
        async handler({ agent }) {
          const text = await driver.use((medic) => medic.why(agent.session.id, turnsOfBranch(agent.session)))?.run()
          return text === undefined
            ? { kind: 'error', text: 'dsh-medic is switched off · dsh-medic 已停用' }
            : { kind: 'success', text }
        },
      }),
    )
  })
}
