// Preloaded into dsh: answers each lookup of a .test name with the next of TEST_DNS_ANSWERS, "ok" or an error code.
import dns from 'node:dns'

const answers = process.env.TEST_DNS_ANSWERS.split(',')
const { lookup } = dns

dns.lookup = (hostname, options, callback) => {
  if (!hostname.endsWith('.test')) return lookup(hostname, options, callback)
  const code = answers.length > 1 ? answers.shift() : answers[0]
  if (code === 'ok') return lookup('127.0.0.1', options, callback)
  setImmediate(callback, Object.assign(new Error(`getaddrinfo ${code} ${hostname}`), { code }))
}
