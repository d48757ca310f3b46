// Builds the Windows addon on Linux, for the GNU target.
import fs from 'node:fs'
import path from 'node:path'
import { cache, root, run } from '../../support/hosts.mjs'

const TARGET = 'x86_64-pc-windows-gnu'

export const hasWindowsStd = () => fs.existsSync(run('rustc', ['--print', 'target-libdir', '--target', TARGET]).trim())

/** Where rustup can't add the target, the standard library is built from its source in RUST_SRC_PATH. */
function stdFromSource(libDir) {
  const source = process.env.RUST_SRC_PATH
  const env = {
    RUSTC_BOOTSTRAP: '1',
    __CARGO_TESTS_ONLY_SRC_ROOT: source,
    CARGO_TARGET_X86_64_PC_WINDOWS_GNU_RUSTFLAGS: `-Lnative=${libDir}`,
  }
  for (const name of ['rsbegin', 'rsend']) {
    const args = [
      '--target',
      TARGET,
      '--emit=obj',
      '-o',
      path.join(libDir, `${name}.o`),
      path.join(source, 'rtstartup', `${name}.rs`),
    ]
    run('rustc', args, { env: { ...process.env, ...env } })
  }
  return { env, args: ['-Zbuild-std'] }
}

export function buildWindowsAddon() {
  const [libDir, targetDir] = ['lib', 'target'].map((name) => path.join(cache, 'windows', name))
  // napi wants Node's library at link time, but looks its symbols up at run time, so empty files do.
  fs.mkdirSync(libDir, { recursive: true })
  fs.writeFileSync(path.join(libDir, 'libnode.dll'), '')
  fs.writeFileSync(path.join(libDir, 'libnode.a'), '!<arch>\n')
  const std = hasWindowsStd() ? { env: {}, args: [] } : stdFromSource(libDir)
  const args = ['build', '-p', 'medic-node', '--target', TARGET, '--target-dir', targetDir, ...std.args]
  run('cargo', args, { cwd: root, env: { ...process.env, ...std.env, LIBNODE_PATH: libDir } })
  return path.join(targetDir, TARGET, 'debug/medic_node.dll')
}
