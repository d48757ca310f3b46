// What all components share: dsh's context, the connection to the host, and two signals.
import { createContext, useContext } from 'react'
import type { PageReply, PageRequest } from '../../core.generated.js'
import { callHost } from '../dsh.js'
import type { Context } from '../dsh.js'
import { en, zh } from '../labels.js'
import { Signal } from './signal.js'

export class Services {
  readonly settingsChanged = new Signal()
  readonly waitMayHaveChanged = new Signal()
  readonly ctx: Context

  constructor(ctx: Context) {
    this.ctx = ctx
  }

  /** Sends a request to the host. It never rejects: if the host can't be reached, the reply is `refused`. */
  async ask(request: PageRequest): Promise<PageReply> {
    try {
      return (await callHost(this.ctx, request)) as PageReply
    } catch {
      return { kind: 'refused', message: { en: en.unreachable, zh: zh.unreachable } }
    }
  }
}

export const ServicesContext = createContext<Services | null>(null)

export function useServices(): Services {
  const services = useContext(ServicesContext)
  if (!services) throw new Error('dsh-medic: a component was rendered outside `forSlot`')
  return services
}
