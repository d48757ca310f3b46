// Faults below HTTP: refused connections, names, TLS and forward proxies.
import assert from 'node:assert/strict'
import net from 'node:net'
import { describe, test } from 'node:test'
import { Dsh, route } from '../support/dsh.mjs'
import { NEW } from '../support/hosts.mjs'
import { PROXIED_HOST, certificate, freePort, listening, resolverEnv, startProxy } from '../support/network.mjs'
import { startProvider } from '../support/provider.mjs'
import { ok, refuse, silent, streamError } from '../support/replies.mjs'
import { QUICK, VERSIONS, assertLost, assertSaved, confirmed, play } from '../support/scenes.mjs'

const tls = await certificate()
const NO_RETRIES = { maxRetries: 0 }
const dshAt = (url, options) => new Dsh({ routes: { local: route({ url }) }, medic: QUICK, ...options })

for (const version of VERSIONS) {
  describe(`dsh ${version}`, () => {
    test('a server that was never reached is named, with its address', async () => {
      const url = `http://localhost:${await freePort()}`
      const run = await dshAt(url, { version, medic: NO_RETRIES }).turn()
      assertLost(run, ['server-unreachable'])
      assert.ok(run.blocks[0].verdict.includes(url))
      assert.match(run.blocks[0].evidence, /ECONNREFUSED/)
    })

    test('a name that never worked stops the turn, and one that worked in an earlier run is retried', async () => {
      const provider = await startProvider()
      const dsh = dshAt(`http://${PROXIED_HOST}:${provider.port}`, { version })
      const turn = (...answers) => dsh.turn('hello', { env: resolverEnv(answers) })
      assertLost(await turn('ENOTFOUND'), confirmed('dns'))
      assertSaved(await turn('EAI_AGAIN', 'ok'), ['dns'])
      assertSaved(await turn('ENOTFOUND', 'ok'), ['dns'])
    })

    test('an untrusted certificate stops the turn, and the fix works', async () => {
      const run = await play([ok()], { version, scripts: { tls } })
      assertLost(run, confirmed('tls'))
      assert.match(run.blocks[0].fix, /NODE_EXTRA_CA_CERTS/)
      assertSaved(await run.dsh.turn('hello', { env: { NODE_EXTRA_CA_CERTS: tls.certFile } }), [])
    })

    test('a reset during the TLS handshake is retried', async () => {
      const provider = await startProvider([ok()], { tls })
      let connections = 0
      const front = net.createServer((socket) => {
        if (connections++ === 0) socket.once('data', () => socket.resetAndDestroy())
        else {
          socket
            .on('error', () => {})
            .pipe(net.connect(provider.port, '127.0.0.1'))
            .pipe(socket)
        }
      })
      const run = await dshAt(`https://127.0.0.1:${await listening(front)}`, {
        version,
        env: { NODE_EXTRA_CA_CERTS: tls.certFile },
      }).turn()
      assertSaved(run, ['tls'])
    })

    test('https to a plain port says to use http', async () => {
      const run = await dshAt(`https://127.0.0.1:${(await startProvider()).port}`, { version }).turn()
      assertLost(run, ['tls'])
      assert.match(run.blocks[0].fix, /http:\/\/ instead of https/)
    })

    test('a handshake that never ends is a connect timeout', async () => {
      const mute = net.createServer((socket) => socket.unref().on('error', () => {}))
      assertLost(await dshAt(`https://127.0.0.1:${await listening(mute)}`, { version, medic: NO_RETRIES }).turn(), [
        'connect-timeout',
      ])
    })
  })
}

// dsh 0.1.0 has no proxy support.
for (const node of [22, 24]) {
  describe(`behind the proxy dispatcher of dsh ${NEW} on Node ${node}`, () => {
    const behind = (proxyUrl, scheme, medic) =>
      dshAt(`${scheme}://${PROXIED_HOST}`, {
        node,
        medic,
        env: {
          HTTP_PROXY: proxyUrl,
          HTTPS_PROXY: proxyUrl,
          NODE_EXTRA_CA_CERTS: tls.certFile,
          ...resolverEnv(['ENOTFOUND']),
        },
      })

    for (const scheme of ['http', 'https']) {
      test(`${scheme}: the wire is seen, Node's timers are set, and the proxy stays in use`, async () => {
        const faults = [refuse(429, 'Too many requests'), streamError({ message: 'Overloaded' }), silent()]
        const provider = await startProvider([...faults, ok()], scheme === 'https' ? { tls } : {})
        const proxy = await startProxy(provider.port)
        const run = await behind(proxy.url, scheme, {
          ...QUICK,
          providers: { local: { undiciTimeoutMs: 1000 } },
        }).turn()
        assertSaved(run, ['rate-limit', 'overloaded', 'node-headers-timeout'])
        assert.ok(
          run.blocks[0].evidence.includes(`${scheme}://${PROXIED_HOST}/v1/chat/completions`),
          run.blocks[0].evidence,
        )
        assert.ok(proxy.seen.length > 0)
      })

      test(`${scheme}: a proxy that is down is blamed, not the provider`, async () => {
        const port = await freePort()
        const run = await behind(`http://me:proxy-password@127.0.0.1:${port}`, scheme, NO_RETRIES).turn()
        assertLost(run, ['proxy'])
        assert.ok(run.blocks[0].evidence.includes(`through the proxy http://127.0.0.1:${port}`), run.blocks[0].evidence)
        assert.doesNotMatch(run.stderr, /proxy-password/)
      })
    }

    test('a proxy that wants credentials stops the turn', async () => {
      const run = await behind((await startProxy(0, { refuseWith: 407 })).url, 'https', QUICK).turn()
      assertLost(run, confirmed('proxy'))
      assert.match(run.blocks[0].evidence, /CONNECT with 407/)
    })
  })
}
