// Commits the package to the branch `release`, which users install by its git URL.
import { run } from './run.mjs'

const BRANCH = 'refs/heads/release'
const CONFIG = ['user.name=dsh-medic release', 'user.email=release@dsh-medic.invalid', 'core.autocrlf=false'].flatMap(
  (setting) => ['-c', setting],
)

/** Works in the new folder `gitDir`, so that no built file enters the checkout's own repository. Returns what it did. */
export function commitToBranch(packageDir, gitDir, repository, version) {
  run('git', ['init', '--bare', gitDir])
  const git = (...args) =>
    run('git', [...CONFIG, '--git-dir', gitDir, '--work-tree', packageDir, ...args], { cwd: packageDir })

  // Users' lockfiles name earlier commits, so the branch only grows.
  const parent = []
  if (git('ls-remote', repository, BRANCH) !== '') {
    git('fetch', '--depth=1', repository, BRANCH)
    const released = JSON.parse(git('show', 'FETCH_HEAD:package.json')).version
    if (released.localeCompare(version, 'en', { numeric: true }) >= 0) {
      return `The release branch already has ${released}`
    }
    parent.push('-p', 'FETCH_HEAD')
  }
  git('add', '--all', '--force')
  const commit = git('commit-tree', git('write-tree'), ...parent, '-m', `Release ${version}`)
  git('push', repository, `${commit}:${BRANCH}`)
  return `Committed ${version} to the release branch`
}
