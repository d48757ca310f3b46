// Real nginx in front of the scripted provider, and a real forward proxy.
import assert from 'node:assert/strict'
import fs from 'node:fs'
import path from 'node:path'
import { describe, test } from 'node:test'
import { Dsh, route, scratchDir } from '../support/dsh.mjs'
import { NEW } from '../support/hosts.mjs'
import { PROXIED_HOST, certificate, freePort, resolverEnv } from '../support/network.mjs'
import { serve, unless } from '../support/programs.mjs'
import { startProvider } from '../support/provider.mjs'
import { ok, refuse, reset, silent, stall } from '../support/replies.mjs'
import { QUICK, VERSIONS, assertLost, assertSaved, causesOf, confirmed } from '../support/scenes.mjs'

const tls = await certificate()

async function nginx(t, provider, { listen = '', directives = '' } = {}) {
  const [dir, port] = [scratchDir(), await freePort()]
  const temporaries = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi']
    .map((kind) => `${kind}_temp_path ${dir};`)
    .join(' ')
  const config = `daemon off; master_process off; pid ${dir}/pid; events {}
    http { ${temporaries} log_format protocol $server_protocol; access_log ${dir}/access.log protocol;
      server { listen 127.0.0.1:${port} ${listen}; ssl_certificate ${tls.certFile}; ssl_certificate_key ${tls.keyFile}; ${directives}
        location / { proxy_pass ${provider.url}; proxy_http_version 1.1; proxy_buffering off; proxy_read_timeout 1s; } } }`
  fs.writeFileSync(path.join(dir, 'nginx.conf'), config)
  t.after((await serve('nginx', ['-e', 'stderr', '-c', path.join(dir, 'nginx.conf')], port)).kill)
  return {
    url: `${listen ? 'https' : 'http'}://127.0.0.1:${port}`,
    protocols: () => new Set(fs.readFileSync(`${dir}/access.log`, 'utf8').trim().split('\n')),
  }
}

const through = (gateway, options) => new Dsh({ routes: { local: route(gateway) }, medic: QUICK, ...options })
const BACKEND_FAULTS = [
  reset(),
  silent(),
  stall(),
  refuse(429, 'Too many requests', {}, { 'retry-after-ms': '10' }),
  ok(),
]
const AS_SEEN_THROUGH_NGINX = ['upstream-unavailable', 'gateway-timeout', 'server-closed', 'rate-limit']

describe('nginx', { skip: unless('nginx') }, () => {
  for (const version of VERSIONS) {
    test(`dsh ${version}: 502, 504 and a read timeout in mid-stream are named and outlasted`, async (t) => {
      const run = await through(await nginx(t, await startProvider(BACKEND_FAULTS)), { version }).turn()
      assertSaved(run, AS_SEEN_THROUGH_NGINX)
      for (const block of run.blocks.slice(1, 3)) assert.match(block.fix, /proxy_read_timeout/)
    })

    test(`dsh ${version}: 413 stops the turn and names the directive`, async (t) => {
      const run = await through(await nginx(t, await startProvider(), { directives: 'client_max_body_size 1k;' }), {
        version,
      }).turn()
      assertLost(run, ['request-too-large'])
      assert.match(run.blocks[0].fix, /client_max_body_size/)
    })

    test(`dsh ${version}: an untrusted certificate stops the turn`, async (t) => {
      assertLost(
        await through(await nginx(t, await startProvider(), { listen: 'ssl' }), { version }).turn(),
        confirmed('tls'),
      )
    })
  }

  // Before Node 26, `fetch` speaks only HTTP/1.1.
  test(`dsh ${NEW} on Node 26: the same faults over HTTP/2`, async (t) => {
    const gateway = await nginx(t, await startProvider(BACKEND_FAULTS), { listen: 'ssl http2' })
    const run = await through(gateway, { node: 26, env: { NODE_EXTRA_CA_CERTS: tls.certFile } }).turn()
    assertSaved(run, AS_SEEN_THROUGH_NGINX)
    assert.deepEqual(gateway.protocols(), new Set(['HTTP/2.0']))
    assert.match(run.blocks[3].evidence, /"Too many requests"; retry-after-ms: 10; server: nginx/)
  })
})

test(
  'tinyproxy: a proxy that is down is named, and the turn goes on through it once it is up',
  { skip: unless('tinyproxy') },
  async (t) => {
    const [provider, port] = [await startProvider([refuse(503, 'Overloaded'), ok()]), await freePort()]
    const config = path.join(scratchDir(), 'tinyproxy.conf')
    // As an upstream the provider gets every request, so the proxy looks up no name.
    fs.writeFileSync(
      config,
      `Listen 127.0.0.1\nPort ${port}\nTimeout 30\nMaxClients 10\nUpstream http 127.0.0.1:${provider.port}\n`,
    )
    const env = { HTTP_PROXY: `http://127.0.0.1:${port}`, ...resolverEnv(['ENOTFOUND']) }
    const running = through(
      { url: `http://${PROXIED_HOST}` },
      { env, medic: { initialDelayMs: 200, maxDelayMs: 500 } },
    ).start(['hello'])
    await running.until(/\[proxy\]/)
    t.after((await serve('tinyproxy', ['-d', '-c', config], port)).kill)
    const run = await running.done
    assert.deepEqual([run.code, [...new Set(causesOf(run))]], [0, ['proxy', 'overloaded']], run.stderr)
  },
)
