// The plugin's entry. It exports no `Config` schema: the engine validates, so that a bad setting can't stop dsh booting.
import { loadAddon, reportFault } from './addon.js'
import { watchCalls } from './calls/listener.js'
import { Driver } from './driver.js'
import type { CallOptions, Chunk, Context } from './dsh/types.js'
import { contextWindowOf, profileFolder } from './dsh/settings.js'
import { toJson } from './json.js'
import { nameMistakes } from './mistakes.js'
import { servePage } from './page/requests.js'
import { followSettings } from './settings.js'
import { followTurns } from './turns.js'
import { offerWhy } from './why.js'
import { HttpWatcher } from './http/watcher.js'
import { Writer } from './page/writer.js'

export const name = 'dsh-medic'
export const inject = ['llm']

function start(ctx: Context, config: unknown): void {
  const [llm, homePath] = [ctx.get('llm'), ctx.get('dshHomePath')]
  if (!llm || !homePath) throw new Error('this dsh offers no llm or dshHomePath service')
  const addon = loadAddon(homePath('medic'))
  const medic = new addon.Medic(toJson(config), homePath(), profileFolder(ctx) ?? homePath())
  const driver = new Driver(medic, (route) => contextWindowOf(ctx, route))
  const httpWatcher = new HttpWatcher(addon)
  ctx.effect(() => {
    const saveAtExit = (): void => driver.saveAtExit()
    const stopListening = httpWatcher.listen((error) => driver.fault(error))
    process.on('exit', saveAtExit)
    return () => {
      process.off('exit', saveAtExit)
      stopListening()
      return driver.unload()
    }
  })
  const writer = new Writer(ctx, driver)
  const refreshSettings = followSettings(ctx, driver, writer.persist)
  nameMistakes(ctx, driver, refreshSettings)
  const dispatch = (options: CallOptions): AsyncIterable<Chunk> => llm.stream(options)
  watchCalls(ctx, { driver, httpWatcher, dispatch, servedBodies: new Map() }, refreshSettings)
  followTurns(ctx, driver)
  offerWhy(ctx, driver)
  servePage(ctx, { driver, writer, dispatch }, refreshSettings)
}

export function apply(ctx: Context, config: unknown): void {
  try {
    start(ctx, config)
  } catch (error) {
    reportFault(error)
  }
}
