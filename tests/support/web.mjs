// Runs real `dsh web` and drives it with Chromium, which can reach loopback only.
import fs from 'node:fs'
import path from 'node:path'
import { gzipSync } from 'node:zlib'
import { chromium } from 'playwright-core'
import YAML from 'yaml'
import { Dsh } from './dsh.mjs'
import { NEW, root } from './hosts.mjs'

const BROWSERS = ['chromium', 'chromium-browser', 'google-chrome', 'chrome.exe']
const CHROMIUM_FLAGS = [
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
  '--disable-quic',
  '--no-first-run',
  '--no-proxy-server',
  '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
]
const ANALYTICS_ROWS = ['desktop-product-telemetry', 'product-analytics', 'session-telemetry-otel']
const OWN_NAMESPACES = { 'deepseek-official': ['llm-deepseek'], 'deepseek-account': ['llm-deepseek-account'] }
const PATIENCE_MS = 30_000
const SERVER_LIMIT_MS = 600_000

export const MAX_BUNDLE_BYTES = 60_000

export const gzippedBundleBytes = () => gzipSync(fs.readFileSync(path.join(root, 'dist/client.js'))).length

const onPath = process.env.PATH.split(path.delimiter).flatMap((dir) => BROWSERS.map((name) => path.join(dir, name)))
const executablePath =
  process.env.CHROMIUM_PATH ?? [...onPath, chromium.executablePath()].find((file) => fs.existsSync(file))
const NO_BROWSER =
  'Chromium is missing: put it on PATH, set CHROMIUM_PATH, or run `npx playwright-core install chromium`'

/** A reason to skip, if there is no browser. With MEDIC_TEST_ALL that fails instead. */
export const unlessBrowser = !executablePath && !process.env.MEDIC_TEST_ALL && NO_BROWSER

export function launchBrowser() {
  if (!executablePath) throw new Error(NO_BROWSER)
  return chromium.launch({ executablePath, args: CHROMIUM_FLAGS })
}

/** The web profile, with its welcome notice dismissed. It takes the options of `Dsh`. */
export class DshWeb extends Dsh {
  constructor({ version, plugin, env, settings, rows = [], ...rest }) {
    super({ version, plugin, env, profile: 'web' })
    const ownRows = [
      ...ANALYTICS_ROWS.map((id) => ({ id, disabled: true })),
      { id: 'workspace-controller', config: { documentsDirectory: this.cwd } },
    ]
    const welcomed =
      version === NEW
        ? { 'ui-settings-general': { welcomeNoticeVersion: '2026-09-28.1' } }
        : { 'ui-onboarding': { welcomeNoticeVersion: '2026-08-13.1' } }
    this.configure({
      ...rest,
      settings: { ...welcomed, ...settings },
      rows: version === NEW ? [...ownRows, ...rows] : rows,
    })
  }

  async serve(options) {
    this.server = this.start(['--no-open', '--port', '0'], { limitMs: SERVER_LIMIT_MS, ...options })
    ;[, this.url] = await this.server.until(/(http:\/\/127\.0\.0\.1:\S+)\s/)
    this.origin = new URL(this.url).origin
    // Later versions make a first workspace themselves.
    if (this.version !== NEW) await fetch(...this.call('/api', 'workspace.create', { path: this.cwd }))
    return this
  }

  stop() {
    return this.server?.stop()
  }

  /** The arguments for `fetch` with which dsh's own client would make a call. */
  call(channel, method, payload, headers = {}) {
    const body = JSON.stringify({ type: 'client-request', rpcId: crypto.randomUUID(), method, payload })
    return [
      `${this.origin}${channel}/${method}`,
      { method: 'POST', body, headers: { 'content-type': 'application/json', ...headers } },
    ]
  }

  pluginCall(request, headers) {
    return this.version === NEW
      ? this.call('/api', 'medic/page', request, headers)
      : this.call('/medic', 'page', request, headers)
  }

  /** Posts a request to the plugin from outside the page. */
  postToPlugin(request, headers) {
    return fetch(...this.pluginCall(request, headers))
  }

  /** Opens dsh's page. `prepare` sees it first; the other options are Playwright's. */
  async open(browser, { prepare, ...options } = {}) {
    const context = await browser.newContext({ viewport: { width: 1280, height: 900 }, locale: 'en-US', ...options })
    context.setDefaultTimeout(PATIENCE_MS)
    await context.grantPermissions(['clipboard-read', 'clipboard-write'])
    // dsh 0.2 won't connect on a machine that has no network interface.
    await context.addInitScript('Object.defineProperty(navigator, "onLine", { value: true })')
    const tab = new Tab(await context.newPage(), this.version)
    await prepare?.(tab.page)
    await tab.page.goto(this.url)
    await tab.composer.waitFor()
    return tab
  }
}

function sectionIn(document, dsh, provider) {
  const [namespace, ...inside] = OWN_NAMESPACES[provider] ?? ['llm-pi-ai', 'providers', provider]
  if (dsh.version !== NEW) return [namespace, ...inside]
  return [document.toJS().findLastIndex((row) => row.id === namespace), 'config', ...inside]
}

/** A provider's section, as the settings file has it. */
export function written(dsh, provider) {
  const document = YAML.parseDocument(fs.readFileSync(dsh.settingsFile, 'utf8'))
  return sectionIn(document, dsh, provider).reduce((node, key) => node?.[key], document.toJS()) ?? {}
}

/** Sets a key of a provider, or with no key its whole section, as an editor would. `undefined` removes it. */
export function handEdit(dsh, provider, key, value) {
  const document = YAML.parseDocument(fs.readFileSync(dsh.settingsFile, 'utf8'))
  const at = [...sectionIn(document, dsh, provider), ...(key ? [key] : [])]
  if (value === undefined) document.deleteIn(at)
  else document.setIn(at, value)
  fs.writeFileSync(dsh.settingsFile, document.toString())
}

/** dsh's page, in either language. */
class Tab {
  constructor(page, version) {
    Object.assign(this, { page, version, errors: [], logged: [] })
    page.on('console', (message) => this.logged.push(message.text()))
    page.on('pageerror', (error) => this.errors.push(error.message))
    this.composer = page
      .locator(version === NEW ? '[contenteditable=true][role=textbox]' : 'textarea:enabled:not([readonly])')
      .first()
    this.settings = page.locator('.medic-page')
    this.cards = page.locator('[data-chat-flow-kind=medic-verdict] [data-medic-cause]')
    this.whyCards = page.locator('[data-chat-flow-kind=command] [data-medic-cause]')
  }

  async send(text) {
    await this.composer.fill(text)
    await this.composer.press('Enter')
  }

  async newSession() {
    const rows = this.page.locator('[data-chat-flow-kind]')
    if ((await rows.count()) === 0) return
    await this.page
      .getByRole('button', { name: /^(New session|新建会话)$/i })
      .last()
      .click()
    await rows.first().waitFor({ state: 'detached' })
  }

  /** Runs `/why`, and returns the cards of its answer. */
  async why() {
    const answers = this.page.locator('[data-chat-flow-kind=command]')
    const count = await answers.count()
    await this.send('/why')
    await answers.nth(count).locator('.medic').first().waitFor()
    return answers.nth(count).locator('[data-medic-cause]')
  }

  async openLatestSession() {
    await this.page
      .getByRole('treeitem', { name: /^hello/ })
      .first()
      .click()
  }

  async openDshSettings() {
    const name = /^(Settings|设置)/
    if (this.version === NEW) await this.page.getByRole('button', { name: /^(Account menu|账[号户]菜单)$/ }).click()
    await this.page.getByRole(this.version === NEW ? 'menuitem' : 'button', { name }).click()
    return this.page.getByRole('dialog').getByRole('button', { name: /^(Model Retry Policy|模型重试策略)$/ })
  }

  async openSettings() {
    await (await this.openDshSettings()).click()
    await this.settings.getByRole('tablist').waitFor()
  }

  async closeSettings() {
    await this.page.keyboard.press('Escape')
    await this.page.getByRole('dialog').waitFor({ state: 'detached' })
  }

  provider(id) {
    return this.settings.locator(`[data-medic-provider="${id}"]`)
  }

  /** Opens a provider's form, and returns its row. */
  async edit(id) {
    await this.provider(id).getByRole('button', { expanded: false }).click()
    return this.provider(id)
  }

  close() {
    return this.page.context().close()
  }
}

/** Saves a picture of the page for a person to look at, if MEDIC_SCREENSHOTS names a folder. */
export async function screenshot(tab, name) {
  if (process.env.MEDIC_SCREENSHOTS) {
    await tab.page.screenshot({ path: path.join(process.env.MEDIC_SCREENSHOTS, `${name}-${tab.version}.png`) })
  }
}
