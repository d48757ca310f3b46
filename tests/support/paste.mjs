// Follows a block's `paste:` lines as a person would: by their words, and as text.
import assert from 'node:assert/strict'
import fs from 'node:fs'
import YAML from 'yaml'

/** The snippets in dsh's standard error. */
export function snippetsIn(stderr) {
  return [...stderr.matchAll(/^ {2}paste: (.*)\n((?:(?!medic: |dsh: | {2}paste: ).+\n)+)/gm)].map(([, how, yaml]) => ({
    how,
    yaml,
  }))
}

function child(node, step) {
  if (YAML.isMap(node)) return node.get(step, true)
  const fields = step.split(', ').map((field) => field.split(': '))
  return node.items.findLast((item) => fields.every(([key, value]) => item.get(key) === value))
}

/** Puts the lines at the end of a mapping or list, and takes out the keys that they replace. */
function putUnder(text, place, yaml) {
  const node = place.split(' > ').reduce(child, YAML.parseDocument(text).contents)
  const lines = text.split('\n')
  const lineOf = (offset) => text.slice(0, offset).split('\n').length - 1
  const indent = ' '.repeat(node.range[0] - text.lastIndexOf('\n', node.range[0]) - 1)
  lines[lineOf(node.range[1] - 1)] += `\n${yaml.trimEnd().replaceAll(/^/gm, indent)}`
  const replaced = YAML.isMap(node) ? node.items.filter(({ key }) => key.value in YAML.parse(yaml)) : []
  for (const { key, value } of replaced) {
    for (let line = lineOf(key.range[0]); line <= lineOf(value.range[1] - 1); line++) {
      lines[line] = lines[line].replace(/^.*/, '')
    }
  }
  return lines.join('\n')
}

export function paste({ how, yaml }) {
  const atEnd = /^Add this at the end of (.+?), and delete the line (\S+) /.exec(how)
  const inside = /^In (.+?), (?:put this under|add this to the list at) (.+), indented/.exec(how)
  assert.ok(atEnd ?? inside, how)
  const [, file, detail] = atEnd ?? inside
  const text = fs.existsSync(file) ? fs.readFileSync(file, 'utf8') : ''
  fs.writeFileSync(
    file,
    atEnd
      ? `${text
          .split('\n')
          .filter((line) => line !== detail)
          .join('\n')}\n${yaml}`
      : putUnder(text, detail, yaml),
  )
}
