// The plugin's entry point in the browser. It sets up each part separately, so that one failure doesn't stop the rest.
import type { ReactNode } from 'react'
import {
  NOTES_KIND,
  STOPPED_KIND,
  TURN_KIND,
  failedTurns,
  retriedTurns,
  routeChanges,
  stoppedWaits,
  waitChanges,
} from './chat/events.js'
import { TurnCard } from './chat/TurnCard.js'
import { TurnNotes } from './chat/TurnNotes.js'
import { WaitLine } from './chat/WaitLine.js'
import { WhyCards, WhyText } from './chat/WhyCards.js'
import { withEventDefinitions } from './dsh.js'
import type { Context, SlotOptions } from './dsh.js'
import { NAMESPACE, en, zh } from './labels.js'
import { watchForNotices } from './notifications.js'
import { Services } from './services/services.js'
import { forSlot } from './services/slot.js'
import { PageError, SettingsPage } from './settings/SettingsPage.js'
import css from './style.css'

/** Puts our page just after Models in dsh's settings. */
const SETTINGS_PAGE_ORDER = 12
const WAIT_LINE_ORDER = 5

export const inject = ['slots', 'locale', 'connection']

/** Logs an error instead of throwing it, because an error of ours must not stop dsh. */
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
  function addToSlot<Props>(options: SlotOptions, component: (props: Props) => ReactNode): void {
    const doNothing = (): void => undefined
    const register = (): (() => void) => safely(() => ctx.slots.register(options, component)) ?? doNothing
    safely(() => ctx.slots.inject(options.name, register))
  }

  safely(() => ctx.effect(addStyles))
  safely(() => ctx.effect(() => watchForNotices(services)))
  safely(() => ctx.effect(() => ctx.locale.register(NAMESPACE, { en, zh })))

  const label = (): string => safely(() => ctx.locale.bind(NAMESPACE)('title')) ?? en.title
  addToSlot(
    { name: 'settings.section', id: 'medic', order: SETTINGS_PAGE_ORDER, label },
    forSlot(services, SettingsPage, PageError),
  )
  addToSlot({ name: 'conversation.chat.node', key: TURN_KIND }, forSlot(services, TurnCard))
  addToSlot({ name: 'conversation.chat.node', key: STOPPED_KIND }, forSlot(services, TurnCard))
  addToSlot({ name: 'conversation.chat.node', key: NOTES_KIND }, forSlot(services, TurnNotes))
  addToSlot({ name: 'conversation.chat.commandview', key: 'why' }, forSlot(services, WhyCards, WhyText))
  addToSlot({ name: 'conversation.input.dock', id: 'medic', order: WAIT_LINE_ORDER }, forSlot(services, WaitLine))

  safely(() =>
    withEventDefinitions(ctx, (definitions) =>
      safely(() => {
        definitions.register(routeChanges)
        definitions.register(failedTurns)
        definitions.register(stoppedWaits)
        definitions.register(retriedTurns)
        definitions.register(waitChanges(services.waitMayHaveChanged))
      }),
    ),
  )
  const askAgain = (): void => void services.settingsChanged.emit()
  safely(() => ctx.on('connection/reset', askAgain))
  safely(() =>
    ctx.inject(['remote'], (inner) => {
      for (const event of ['settings/document-updated', 'llm/adapters-updated']) {
        safely(() => inner.effect(() => inner.remote.$on(event, askAgain)))
      }
    }),
  )
}
