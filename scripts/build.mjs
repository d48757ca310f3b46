// Builds the addon and bundles the plugin into dist/.
// usage: build.mjs [--debug] [--target TRIPLE] [--cross-compile] [--no-addon]
import { fileURLToPath } from 'node:url'
import { parseArgs } from 'node:util'
import { NapiCli } from '@napi-rs/cli'
import { build } from 'esbuild'

const root = fileURLToPath(new URL('..', import.meta.url))
const flag = { type: 'boolean' }
const { values } = parseArgs({
  options: { debug: flag, target: { type: 'string' }, 'cross-compile': flag, 'no-addon': flag },
})

if (!values['no-addon']) {
  const { task } = await new NapiCli().build({
    cwd: root,
    package: 'medic-node',
    outputDir: 'dist',
    platform: true,
    noJsBinding: true,
    dts: 'native.d.cts',
    release: !values.debug,
    target: values.target,
    crossCompile: values['cross-compile'],
  })
  await task
}

const common = { absWorkingDir: root, bundle: true, target: 'es2022', charset: 'utf8', logLevel: 'warning' }
await build({
  ...common,
  platform: 'node',
  format: 'esm',
  entryPoints: { host: 'plugin/host/index.ts', cli: 'plugin/cli.ts' },
  outdir: 'dist',
})

// dsh loads a browser half as one classic script, and supplies React. If ours throws as it loads, dsh gets an idle plugin.
await build({
  ...common,
  format: 'cjs',
  entryPoints: { client: 'plugin/web/index.ts' },
  outdir: 'dist',
  minify: true,
  external: ['react', 'react-dom'],
  loader: { '.css': 'text' },
  banner: { js: 'window.__ModuleLoader__.load({id:"dsh-medic",factory(require){const module={};try{' },
  footer: { js: 'return module.exports}catch(error){console.error("dsh-medic:",error);return{apply(){}}}}})' },
})
