// Runs real dsh in a throwaway home, with telemetry off and every route on loopback.
import { spawn } from 'node:child_process'
import { createHash } from 'node:crypto'
import fs from 'node:fs'
import os from 'node:os'
import path from 'node:path'
import YAML from 'yaml'
import { MID, NEW, cache, dshEntry, nodeBinary, root, run, toolPath } from './hosts.mjs'

export const API_KEY = 'test-key-0123456789abcdefghij'
const RUN_LIMIT_MS = 120_000
const INHERITED =
  /^(HOME|USERPROFILE|APPDATA|LOCALAPPDATA|SYSTEMROOT|COMSPEC|PATHEXT|TE?MP|TMPDIR|NODE_EXTRA_CA_CERTS|CARGO_\w+|RUSTUP_\w+)$/i

export function scratchDir() {
  const dir = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), 'medic-')))
  scratch.push(dir)
  return dir
}
const scratch = []
const running = new Set()
process.on('exit', () => {
  for (const child of running) child.kill('SIGKILL')
  for (const dir of scratch) fs.rmSync(dir, { recursive: true, force: true, maxRetries: 3 })
})

/** Edits a file that a running dsh watches. After a plain write, dsh can read it while it is empty, and miss the rest. */
export function replaceFile(file, text) {
  fs.writeFileSync(`${file}.new`, text)
  fs.renameSync(`${file}.new`, file)
}

/** The addon that is built for this machine. */
export function builtAddon() {
  const dist = path.join(root, 'dist')
  return path.join(
    dist,
    fs.readdirSync(dist).find((file) => file.startsWith(`medic.${process.platform}-${process.arch}`)),
  )
}

let packed
/** Packs what is built, once for each build, and returns the tarball. */
export function tarball() {
  if (packed) return packed
  const hash = createHash('sha1').update(fs.readFileSync(path.join(root, 'package.json')))
  for (const file of fs.readdirSync(path.join(root, 'dist'))) {
    hash.update(fs.readFileSync(path.join(root, 'dist', file)))
  }
  const dir = path.join(cache, 'packed', hash.digest('hex').slice(0, 12))
  if (!fs.existsSync(dir)) {
    fs.rmSync(path.dirname(dir), { recursive: true, force: true })
    fs.mkdirSync(dir, { recursive: true })
    run('npm', ['pack', '--ignore-scripts', '--pack-destination', dir], { cwd: root })
  }
  packed = path.join(
    dir,
    fs.readdirSync(dir).find((file) => file.endsWith('.tgz')),
  )
  return packed
}

/** A home into which `dsh plugin add` has put the tarball. Tests copy it, since pnpm takes seconds. */
export function installedHome(version, profile) {
  const home = path.join(path.dirname(tarball()), `${version}-${profile}`)
  if (!fs.existsSync(home)) {
    const dsh = new Dsh({ version, profile, plugin: false })
    dsh.plugin('add', tarball())
    fs.cpSync(dsh.home, home, { recursive: true, verbatimSymlinks: true })
  }
  return home
}

/** A pi-ai route to a scripted provider. */
export function route(provider, settings = {}) {
  const api = settings.api ?? 'openai-completions'
  const baseURL = api === 'anthropic-messages' ? provider.url : `${provider.url}/v1`
  return {
    api,
    baseURL,
    apiKeyEnv: 'TEST_API_KEY',
    models: [{ id: 'test-model', contextWindow: 200_000, maxTokens: 4096 }],
    ...settings,
  }
}

/** The `medic:` blocks in dsh's standard error. */
export function blocks(stderr) {
  const block =
    /^medic: session=(\S+) turn (\d+) attempt (\d+) \[([a-z-]+)\]\n {2}verdict: (.*)\n {2}evidence: (.*)\n {2}fix: (.*)\n {2}next: (.*)$/gm
  return [...stderr.matchAll(block)].map(([, session, turn, attempt, cause, verdict, evidence, fix, next]) => ({
    session,
    turn: Number(turn),
    attempt: Number(attempt),
    cause,
    verdict,
    evidence,
    fix,
    next,
  }))
}

export class Dsh {
  /**
   * Options: `version`, `profile`, `node` (22 or 24), `plugin` (false for dsh alone), `env`, and those of `configure`.
   */
  constructor({ version = NEW, profile = 'headless', node = 24, plugin = true, env = {}, ...settings } = {}) {
    Object.assign(this, { version, profile, node, env, home: scratchDir(), cwd: scratchDir() })
    if (plugin) fs.cpSync(installedHome(version, profile), this.home, { recursive: true, verbatimSymlinks: true })
    if (Object.keys(settings).length > 0) this.configure(settings)
  }

  get profileDir() {
    return path.join(this.home, 'profiles', this.profile)
  }

  /** The file that holds the providers' settings on this version. */
  get settingsFile() {
    return this.version === NEW ? path.join(this.profileDir, 'cordis.patch.yml') : path.join(this.home, 'settings.yaml')
  }

  /**
   * Writes the settings where this version keeps them.
   * `routes`: pi-ai providers by id; the first is the default model. `deepseek`: `{ url, ...settings }`.
   * `medic`: the plugin's config. `settings`: other namespaces. `rows`: other patch rows. `titles`: ask the model for titles.
   */
  configure({ routes = {}, deepseek, medic, settings = {}, rows = [], titles = false }) {
    const { url, ...deepseekSettings } = deepseek ?? {}
    this.deepseekUrl = url
    const [first] = Object.keys(routes)
    const sections = {
      ...(first && {
        'llm-pi-ai': { providers: routes },
        'agent-default-model': { provider: first, model: 'test-model' },
      }),
      ...(Object.keys(deepseekSettings).length > 0 && { 'llm-deepseek': deepseekSettings }),
      ...settings,
    }
    const patch = [...rows]
    if (medic) patch.push({ id: 'medic', config: medic })
    if (!titles || this.version === MID) patch.push({ id: 'session-title-llm', disabled: true })
    const write = (file, value) => fs.writeFileSync(file, YAML.stringify(value, { aliasDuplicateObjects: false }))
    if (this.version === NEW) patch.push(...Object.entries(sections).map(([id, config]) => ({ id, config })))
    else write(this.settingsFile, sections)
    fs.mkdirSync(this.profileDir, { recursive: true })
    write(path.join(this.profileDir, 'cordis.patch.yml'), patch)
    return this
  }

  get spawnOptions() {
    const deepseekUrl = this.deepseekUrl ?? 'http://127.0.0.1:9'
    const env = {
      ...Object.fromEntries(Object.entries(process.env).filter(([name]) => INHERITED.test(name))),
      PATH: toolPath(this.node),
      LANG: 'en_US.UTF-8',
      DSH_HOME: this.home,
      DSH_TELEMETRY_DISABLED: '1',
      DEEPSEEK_BASE_URL: deepseekUrl,
      DEEPSEEK_SEARCH_BASE_URL: deepseekUrl,
      DEEPSEEK_API_KEY: API_KEY,
      TEST_API_KEY: API_KEY,
      ...this.env,
    }
    return { cwd: this.cwd, env }
  }

  /** Runs dsh to its end and returns its output. */
  command(...args) {
    return run(nodeBinary(this.node), [dshEntry(this.version), ...args], this.spawnOptions)
  }

  /** Runs `dsh plugin` on this profile. */
  plugin(...args) {
    return this.command('plugin', '--profile', this.profile, ...args)
  }

  /** Starts dsh. The handle has its output so far, `until(pattern)`, `stop(signal)` and the promise `done`. `launcher` is a command to run it under. */
  start(args, { limitMs = RUN_LIMIT_MS, env = {}, launcher = [] } = {}) {
    const startedAt = performance.now()
    const [program, ...programArgs] = [
      ...launcher,
      nodeBinary(this.node),
      dshEntry(this.version),
      '--profile',
      this.profile,
      ...args,
    ]
    const child = spawn(program, programArgs, {
      cwd: this.cwd,
      env: { ...this.spawnOptions.env, ...env },
      stdio: ['ignore', 'pipe', 'pipe'],
    })
    running.add(child)
    const limit = setTimeout(() => child.kill('SIGKILL'), limitMs)
    const output = { stdout: '', stderr: '' }
    for (const name of ['stdout', 'stderr']) {
      child[name].setEncoding('utf8').on('data', (text) => (output[name] += text))
    }
    const done = new Promise((resolve) => {
      child.on('close', (code) => {
        clearTimeout(limit)
        running.delete(child)
        resolve({ ...output, code, blocks: blocks(output.stderr), ms: performance.now() - startedAt })
      })
    })
    const until = (pattern) =>
      new Promise((resolve, reject) => {
        const look = () => {
          const match = pattern.exec(output.stdout + output.stderr)
          if (match) resolve(match)
        }
        child.stdout.on('data', look)
        child.stderr.on('data', look)
        look()
        done.then(() => reject(new Error(`dsh ended before printing ${pattern}:\n${output.stdout}${output.stderr}`)))
      })
    const stop = (signal = 'SIGTERM') => (child.kill(signal), done)
    return { output, done, until, stop, pid: child.pid }
  }

  /** Runs one headless turn. */
  turn(prompt = 'hello', options = {}) {
    return this.start([prompt], options).done
  }

  /** Starts `scenario(stage, input)` inside dsh. It is sent as source, so it can't close over anything. See puppet.mjs. */
  startInside(scenario, input, options = {}) {
    const patch = path.join(scratchDir(), 'puppet.yml')
    const puppet = { id: 'puppet', name: new URL('puppet.mjs', import.meta.url).href }
    fs.writeFileSync(patch, YAML.stringify([{ id: 'headless-runner', disabled: true }, { insert: [puppet] }]))
    // In a file, since a long prompt doesn't fit in the environment.
    const scenarioFile = path.join(path.dirname(patch), 'scenario.json')
    fs.writeFileSync(scenarioFile, JSON.stringify({ source: String(scenario), input }))
    return this.start(['--patch', patch, 'unused'], { ...options, env: { PUPPET_SCENARIO: scenarioFile } })
  }

  /** Runs a scenario inside dsh to its end. What it returns is in `result`. */
  async inside(scenario, input, options) {
    const run = await this.startInside(scenario, input, options).done
    const result = /^puppet:(.*)$/m.exec(run.stdout)
    if (!result) throw new Error(`the scenario failed:\n${run.stdout}${run.stderr}`)
    return { ...run, result: JSON.parse(result[1]) }
  }
}
