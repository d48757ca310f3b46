// Times the settings page in Chromium on real dsh, with 100,000 attempts in history, and weighs its bundle.
import os from 'node:os'
import path from 'node:path'
import { route } from '../tests/support/dsh.mjs'
import { NEW, OLD, nodeBinary, run } from '../tests/support/hosts.mjs'
import { startProvider } from '../tests/support/provider.mjs'
import { refuse } from '../tests/support/replies.mjs'
import { DshWeb, MAX_BUNDLE_BYTES, gzippedBundleBytes, launchBrowser } from '../tests/support/web.mjs'

const ATTEMPTS = 100_000
const OPENINGS = 15
const LIMIT_MS = 200
const ROUTES = ['local', 'relay', 'backup']

/** Multiplies the one real failure in history. One attempt in ten fails, and all lie in the period that the page shows first. */
const FILL_HISTORY = `
  WITH RECURSIVE counter(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM counter WHERE n < ${ATTEMPTS} - 1)
  INSERT INTO attempts (at_ms, session, conversation, turn, provider, model, step, attempt, purpose, origin, status,
                        headers_ms, first_byte_ms, first_content_ms, longest_silence_ms, total_ms, cause)
  SELECT at_ms - (${ATTEMPTS} - n) * 5000, session || (n / 100), session || (n / 100), n % 100,
         '${JSON.stringify(ROUTES)}' ->> (n % ${ROUTES.length}), model, 1, 1, 'step', origin, 200,
         300, abs(random()) % 9000, 900, abs(random()) % 30000, 40000,
         CASE n % 30 WHEN 0 THEN 'rate-limit' WHEN 10 THEN 'overloaded' WHEN 20 THEN 'server-closed' END
  FROM counter, (SELECT * FROM attempts LIMIT 1);
  INSERT INTO verdicts SELECT id, verdict, next FROM attempts, (SELECT * FROM verdicts LIMIT 1) WHERE cause IS NOT NULL AND id != attempt_id;
  INSERT INTO turns (at_ms, session, conversation, turn, provider, model, outcome, cause, waited_ms)
  SELECT at_ms, session, conversation, turn, provider, model, 'saved', cause, 1000 FROM attempts WHERE cause IS NOT NULL;`

function fillHistory(dsh) {
  const script = `const db = new (require('node:sqlite').DatabaseSync)(process.argv[1]); db.exec(process.argv[2])
    console.log(db.prepare('SELECT count(*) AS n FROM attempts').get().n)`
  return Number(run(nodeBinary(), ['-e', script, path.join(dsh.home, 'medic', 'history.db'), FILL_HISTORY]))
}

/** Runs in the page: from a click until the frame that shows `selector` has been drawn. */
async function clickUntilDrawn(element, selector) {
  const { document, MutationObserver, requestAnimationFrame } = element.ownerDocument.defaultView
  const began = performance.now()
  await new Promise((resolve) => {
    const observer = new MutationObserver(() => document.querySelector(selector) && resolve(observer.disconnect()))
    observer.observe(document.body, { childList: true, subtree: true })
    element.click()
  })
  await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)))
  return performance.now() - began
}

async function measure(browser, version) {
  const provider = await startProvider([refuse(401, 'Invalid API key')])
  const dsh = await new DshWeb({
    version,
    routes: Object.fromEntries(ROUTES.map((id) => [id, route(provider)])),
  }).serve()
  const first = await dsh.open(browser)
  await first.send('hello')
  await first.cards.waitFor()
  await first.close()
  await dsh.stop()
  const attempts = fillHistory(dsh)

  const tab = await (await dsh.serve()).open(browser)
  const times = { 'settings page': [], 'Health tab': [] }
  for (let opening = 0; opening < OPENINGS; opening++) {
    const section = await tab.openDshSettings()
    // A person's next click comes after the dialog has settled.
    await tab.page.waitForTimeout(500)
    times['settings page'].push(await section.evaluate(clickUntilDrawn, '[data-medic-provider]'))
    times['Health tab'].push(
      await tab.settings.getByRole('tab', { name: 'Health' }).evaluate(clickUntilDrawn, '[data-medic-health]'),
    )
    await tab.closeSettings()
  }
  await tab.close()
  await dsh.stop()
  return Object.entries(times).map(([view, all]) => {
    const sorted = all.map(Math.round).sort((a, b) => a - b)
    return {
      dsh: version,
      view,
      attempts,
      firstMs: Math.round(all[0]),
      medianMs: sorted[OPENINGS >> 1],
      worstMs: sorted.at(-1),
    }
  })
}

const browser = await launchBrowser()
const rows = [...(await measure(browser, OLD)), ...(await measure(browser, NEW))]
console.log(
  `${os.cpus().length} x ${os.cpus()[0].model}, Chromium ${browser.version()}, ${OPENINGS} openings, limit ${LIMIT_MS} ms`,
)
await browser.close()
console.table(rows)
console.log(`bundle: ${gzippedBundleBytes()} bytes gzipped, limit ${MAX_BUNDLE_BYTES}`)
if (rows.some(({ medianMs }) => medianMs >= LIMIT_MS) || gzippedBundleBytes() >= MAX_BUNDLE_BYTES) process.exitCode = 1
