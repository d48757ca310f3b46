// What the page ships and writes, checked with no browser.
import assert from 'node:assert/strict'
import fs from 'node:fs'
import { createRequire } from 'node:module'
import path from 'node:path'
import { test } from 'node:test'
import { pathToFileURL } from 'node:url'
import { builtAddon, scratchDir } from '../support/dsh.mjs'
import { NEW, OLD, dshDir } from '../support/hosts.mjs'
import { MAX_BUNDLE_BYTES, gzippedBundleBytes } from '../support/web.mjs'

const { Medic } = createRequire(import.meta.url)(builtAddon())

/** What people might type into each field, from sensible to absurd. */
const TYPED = {
  mode: ['normal', 'always'],
  maxRetries: [null, '0', '-1', '2.5', '9007199254740991', '9007199254740992'],
  retryableCodes: [null, [], [' '], ['server', 'SERVER, mine，，x']],
  initialDelayMs: [null, '0', '1.5', '50000', '2147483647', 'Infinity'],
  maxDelayMs: [null, '1', '2147483647', '2147483648'],
  jitterRatio: [null, '0', '1', '1.01'],
}
const FORMS = Object.entries(TYPED).reduce(
  (forms, [key, values]) => forms.flatMap((form) => values.map((value) => ({ ...form, [key]: value }))),
  [{}],
)

/** The policy that saving each form would write to deepseek-official, for the forms that are accepted. */
function acceptedPolicies() {
  const medic = new Medic('null', scratchDir(), scratchDir())
  medic.setDshSettings({
    providers: [{ id: 'deepseek-official', settingsNs: 'llm-deepseek' }],
    namespaces: [{ ns: 'llm-deepseek' }],
  })
  const policies = FORMS.flatMap((policy) => {
    const action = { kind: 'savePolicy', provider: 'deepseek-official', policy, seen: null }
    const mutations = JSON.parse(medic.planAction(JSON.stringify({ kind: 'act', action })).runBlocking())
    medic.finishAction([]).runBlocking()
    return mutations.map(({ ops }) => ops[0].value)
  })
  medic.close().runBlocking()
  return policies
}

for (const version of [OLD, NEW]) {
  test(`every policy that we would write passes the schema and the resolver of dsh ${version} unchanged`, async () => {
    const file = fs.realpathSync(
      path.join(dshDir(version), 'node_modules/@deepseek-ai/dsh-llm/lib/types/retry-policy.js'),
    )
    const { RetryPolicySchema, resolveRetryPolicy } = await import(pathToFileURL(file))
    const policies = acceptedPolicies()
    assert.ok(policies.length > 0 && policies.length < FORMS.length)
    for (const { backoff, ...rest } of policies) {
      assert.deepEqual(resolveRetryPolicy(RetryPolicySchema(structuredClone({ ...rest, backoff })), 'retryPolicy'), {
        ...rest,
        ...backoff,
      })
    }
  })
}

test('the browser bundle stays under 60 KB gzipped', () => {
  assert.ok(gzippedBundleBytes() < MAX_BUNDLE_BYTES)
})
