// Stand-ins for the network between dsh and a provider, all on loopback.
import { once } from 'node:events'
import fs from 'node:fs'
import http from 'node:http'
import net from 'node:net'
import path from 'node:path'
import selfsigned from 'selfsigned'
import { scratchDir } from './dsh.mjs'

/** dsh sends loopback addresses past any proxy, so a proxied route needs a name. Only our own proxies know this one. */
export const PROXIED_HOST = 'provider.test'

export async function listening(server) {
  await once(server.unref().listen(0, '127.0.0.1'), 'listening')
  return server.address().port
}

export async function freePort() {
  const server = net.createServer()
  const port = await listening(server)
  await once(server.close(), 'close')
  return port
}

/** A self-signed certificate, as `key` and `cert` and as files. */
export async function certificate() {
  const altNames = [
    { type: 7, ip: '127.0.0.1' },
    { type: 2, value: PROXIED_HOST },
  ]
  const pems = await selfsigned.generate([{ name: 'commonName', value: 'test' }], {
    algorithm: 'sha256',
    extensions: [{ name: 'subjectAltName', altNames }],
  })
  const dir = scratchDir()
  const [keyFile, certFile] = [path.join(dir, 'key.pem'), path.join(dir, 'cert.pem')]
  fs.writeFileSync(keyFile, pems.private)
  fs.writeFileSync(certFile, pems.cert)
  return { key: pems.private, cert: pems.cert, keyFile, certFile }
}

/** A forward proxy that sends everything to one loopback port, or refuses tunnels with `refuseWith`. */
export async function startProxy(port, { refuseWith } = {}) {
  const seen = []
  const server = http.createServer((request, response) => {
    seen.push(request.url)
    const onward = {
      host: '127.0.0.1',
      port,
      method: request.method,
      path: new URL(request.url).pathname,
      headers: request.headers,
    }
    request.pipe(http.request(onward, (reply) => reply.pipe(response.writeHead(reply.statusCode, reply.headers))))
  })
  server.on('connect', (request, client) => {
    seen.push(request.url)
    client.unref().on('error', () => {})
    if (refuseWith) return client.end(`HTTP/1.1 ${refuseWith} No\r\n\r\n`)
    client.write('HTTP/1.1 200 OK\r\n\r\n')
    client
      .pipe(
        net
          .connect(port, '127.0.0.1')
          .unref()
          .on('error', () => client.destroy()),
      )
      .pipe(client)
  })
  return { url: `http://127.0.0.1:${await listening(server)}`, seen }
}

/** The environment in which dsh resolves names by `resolver.mjs`, and sends no query. */
export const resolverEnv = (answers) => ({
  NODE_OPTIONS: `--import=${new URL('resolver.mjs', import.meta.url)}`,
  TEST_DNS_ANSWERS: answers.join(),
})
