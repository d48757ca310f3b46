// The plugin's browser half. Each part is set up apart, so that one which fails takes nothing else with it.
import type { ReactNode } from 'react'
import {
  NOTES_KIND,
  STOPPED_KIND,
  TURN_KIND,
  failedTurns,
  retriedTurns,
  retries,
  routes,
  stoppedWaits,
} from './chat/events.js'
import { TurnCard } from './chat/TurnCard.js'
import { TurnNotes } from './chat/TurnNotes.js'
import { WaitLine } from './chat/WaitLine.js'
import { WhyCards, WhyText } from './chat/WhyCards.js'
import { withDefinitions } from './dsh.js'
import type { Context, SlotOptions } from './dsh.js'
import { NAMESPACE, en, zh } from './labels.js'
import { watchForNotices } from './notifications.js'
import { Services } from './services/services.js'
import { mounted } from './services/slot.js'
import { BrokenPage, SettingsPage } from './settings/SettingsPage.js'
import css from './style.css'

/** Just after Models. */
const SECTION_ORDER = 12
const DOCK_ORDER = 5

export const inject = ['slots', 'locale', 'connection']

function safely<T>(setUp: () => T): T | undefined {
  try {
    return setUp()
  } catch (error) {
    console.error('dsh-medic:', error)
    return undefined
  }
}

function addStyles(): () => void {
  const style = document.head.appendChild(document.createElement('style'))
  style.textContent = css
  return () => style.remove()
}

export function apply(ctx: Context): void {
  const services = new Services(ctx)
  const fill = <Props>(options: SlotOptions, component: (props: Props) => ReactNode): void =>
    safely(() =>
      ctx.slots.inject(options.name, () => safely(() => ctx.slots.register(options, component)) ?? (() => undefined)),
    )

  safely(() => ctx.effect(addStyles))
  safely(() => ctx.effect(() => watchForNotices(services)))
  safely(() => ctx.effect(() => ctx.locale.register(NAMESPACE, { en, zh })))

  const label = (): string => safely(() => ctx.locale.bind(NAMESPACE)('title')) ?? en.title
  fill(
    { name: 'settings.section', id: 'medic', order: SECTION_ORDER, label },
    mounted(services, SettingsPage, BrokenPage),
  )
  fill({ name: 'conversation.chat.node', key: TURN_KIND }, mounted(services, TurnCard))
  fill({ name: 'conversation.chat.node', key: STOPPED_KIND }, mounted(services, TurnCard))
  fill({ name: 'conversation.chat.node', key: NOTES_KIND }, mounted(services, TurnNotes))
  fill({ name: 'conversation.chat.commandview', key: 'why' }, mounted(services, WhyCards, WhyText))
  fill({ name: 'conversation.input.dock', id: 'medic', order: DOCK_ORDER }, mounted(services, WaitLine))

  safely(() =>
    withDefinitions(ctx, (definitions) =>
      safely(() => {
        definitions.register(routes)
        definitions.register(failedTurns)
        definitions.register(stoppedWaits)
        definitions.register(retriedTurns)
        definitions.register(retries(services.waitMayHaveChanged))
      }),
    ),
  )
  const askAgain = (): void => void services.settingsChanged.raise()
  safely(() => ctx.on('connection/reset', askAgain))
  safely(() =>
    ctx.inject(['remote'], (inner) => {
      for (const event of ['settings/document-updated', 'llm/adapters-updated']) {
        safely(() => inner.effect(() => inner.remote.$on(event, askAgain)))
      }
    }),
  )
}
