// Sends the tarball to GitHub and npm. Each function returns what it did.
import { finds, run } from './run.mjs'

export function attachToGitHub(tarball, repository, tag) {
  const release = (...args) => ['release', ...args, '--repo', repository]
  if (finds('gh', release('view', tag))) {
    // A run that failed may have left a draft, or part of the upload.
    run('gh', release('upload', tag, tarball, '--clobber'))
    run('gh', release('edit', tag, '--draft=false'))
  } else {
    run('gh', release('create', tag, tarball, '--verify-tag', '--generate-notes'))
  }
  return `Attached the tarball to ${tag}`
}

export function publishToNpm(tarball, nameAndVersion) {
  if (finds('npm', ['view', nameAndVersion, 'version'])) return `npm already has ${nameAndVersion}`
  run('npm', ['publish', tarball])
  return `Published ${nameAndVersion}`
}
