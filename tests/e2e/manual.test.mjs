// The manual says the same in both languages, covers the whole product, and has no broken link or example.
import assert from 'node:assert/strict'
import { spawnSync } from 'node:child_process'
import fs from 'node:fs'
import os from 'node:os'
import path from 'node:path'
import { test } from 'node:test'
import { root } from '../support/hosts.mjs'

const PAGES_FOR_DEVELOPERS = ['architecture.md', 'contributing.md', 'performance.md']
const PAGE_IN_BOTH_LANGUAGES = 'causes.md'
const FENCE = /^( *)```(\w*)\n(.*?)^\1```$/gms

const pagesIn = (folder) => fs.readdirSync(path.join(root, folder)).filter((name) => name.endsWith('.md'))
const userPages = pagesIn('docs').filter(
  (name) => name !== PAGE_IN_BOTH_LANGUAGES && !PAGES_FOR_DEVELOPERS.includes(name),
)
const allFiles = ['.', 'docs', 'docs/zh-CN'].flatMap((folder) =>
  pagesIn(folder).map((name) => path.posix.join(folder, name)),
)
const captures = (text, pattern) => [...text.matchAll(pattern)].map((match) => match[1])

/** The anchors that GitHub gives to these headings. A repeated heading gets a number. */
function anchorsOf(headings) {
  const slugs = headings.map((heading) =>
    heading
      .toLowerCase()
      .replace(/[^\p{L}\p{N} _-]/gu, '')
      .replaceAll(' ', '-'),
  )
  return slugs.map((slug, index) => {
    const earlier = slugs.slice(0, index).filter((other) => other === slug).length
    return earlier > 0 ? `${slug}-${earlier}` : slug
  })
}

function readPage(file) {
  const text = fs.readFileSync(path.join(root, file), 'utf8')
  const prose = text.replace(FENCE, '')
  const blocks = [...text.matchAll(FENCE)].map(([, indent, language, body]) => ({
    language,
    body: body.replace(new RegExp(`^${indent}`, 'gm'), ''),
  }))
  return {
    text,
    blocks,
    code: new Set(captures(prose, /`([^`\n]+)`/g)),
    anchors: anchorsOf(captures(prose, /^#+ (.+)$/gm)),
    tableLines: captures(prose, /^ *(\|)/gm).length,
    links: captures(prose.replace(/`[^`\n]+`/g, ''), /(?:\]\(|(?:src|href)=")([^)"\s]+)/g),
  }
}

/** Runs the command in a new dsh home, whose one profile has these settings. */
function run(args, settings = '[]\n') {
  const home = fs.mkdtempSync(path.join(os.tmpdir(), 'medic-manual-'))
  try {
    const profile = path.join(home, 'profiles', 'web')
    fs.mkdirSync(profile, { recursive: true })
    fs.writeFileSync(path.join(profile, 'cordis.patch.yml'), settings)
    const command = [path.join(root, 'dist', 'cli.js'), ...args, '--lang', 'en']
    return spawnSync(process.execPath, command, { encoding: 'utf8', env: { ...process.env, DSH_HOME: home } }).stdout
  } finally {
    fs.rmSync(home, { recursive: true })
  }
}

function assertBothLanguagesHave(name, words) {
  assert.ok(words.length > 0, 'the product listed nothing')
  for (const file of [`docs/${name}`, `docs/zh-CN/${name}`]) {
    const code = [...readPage(file).code]
    const missing = words.filter((word) => !code.some((span) => span === word || span.startsWith(`${word} `)))
    assert.deepEqual(missing, [], `missing from ${file}`)
  }
}

test('every page for users has a Chinese version, and no Chinese page is left over', () => {
  assert.deepEqual(pagesIn('docs/zh-CN'), userPages)
})

for (const name of userPages) {
  test(`${name} has the same code, examples, sections and tables in both languages`, () => {
    const [english, chinese] = [readPage(`docs/${name}`), readPage(`docs/zh-CN/${name}`)]
    // A `text` block shows the product's output, which is translated.
    const examples = (page) => page.blocks.map((block) => (block.language === 'text' ? 'output' : block))
    const codeOnlyIn = (page, other) => [...page.code].filter((span) => !other.code.has(span))

    assert.deepEqual(
      { english: codeOnlyIn(english, chinese), chinese: codeOnlyIn(chinese, english) },
      { english: [], chinese: [] },
    )
    assert.deepEqual(examples(chinese), examples(english))
    assert.equal(chinese.anchors.length, english.anchors.length, 'the number of headings')
    assert.equal(chinese.tableLines, english.tableLines, 'the number of lines in tables')
  })

  test(`${name} links to its translation, and the Chinese page links on to Chinese pages`, () => {
    assert.equal(readPage(`docs/${name}`).links[0], `zh-CN/${name}`)
    const [first, ...others] = readPage(`docs/zh-CN/${name}`).links
    assert.equal(first, `../${name}`)
    const toEnglishPages = others.filter((link) => userPages.some((page) => link.startsWith(`../${page}`)))
    assert.deepEqual(toEnglishPages, [])
  })
}

test('both languages name every setting', () => {
  // `check` answers an unknown key with the keys that are allowed in its place.
  const answer = run(['check'], '- id: medic\n  config: { wrong: 1, providers: { deepseek-official: { wrong: 1 } } }\n')
  const lists = captures(answer, /The settings here are ([\w, ]+)\./g)
  assert.equal(lists.length, 2, answer)
  // `models` only groups settings, and appears as part of a path.
  const settings = lists
    .flatMap((list) => list.split(', '))
    .map((key) => (key === 'models' ? 'providers.<id>.models.<model>' : key))
  assertBothLanguagesHave('settings.md', settings)
})

test('both languages name every command and option', () => {
  const [commandList] = captures(run(['--help']), /^Commands:\n(.*?)\n\n/gms)
  const commands = captures(commandList, /^ {2}(\w+)/gm)
  const options = commands.flatMap((command) => captures(run([command, '--help']), /^ +(?:-\w, )?(--[\w-]+)/gm))
  const ownOptions = options.filter((option) => option !== '--help' && option !== '--version')
  assertBothLanguagesHave('cli.md', [...commands.map((command) => `dsh-medic ${command}`), ...ownOptions])
})

test('the page of causes lists every cause once in each language', () => {
  const causes = run(['explain', '--help'])
    .split(/^Cause ids:$/im)[1]
    .trim()
    .split(/\s+/)
  const listed = captures(readPage(`docs/${PAGE_IN_BOTH_LANGUAGES}`).text, /^\| `([\w-]+)` \|/gm)
  assert.deepEqual(listed.sort(), [...causes, ...causes].sort())
})

test('check accepts every YAML example as the whole settings file of a new profile', () => {
  const blocks = allFiles.flatMap((file) => readPage(file).blocks)
  const examples = new Set(blocks.filter((block) => block.language === 'yaml').map((block) => block.body))
  assert.ok(examples.size > 0)
  for (const example of examples) assert.match(run(['check'], example), /^No mistakes found/, example)
})

test('every relative link leads to a file, and to a heading if it names one', () => {
  const broken = []
  for (const file of allFiles) {
    for (const link of readPage(file).links) {
      if (URL.canParse(link)) continue
      const [relativePath, anchor] = decodeURI(link).split('#')
      const target = relativePath ? path.join(path.dirname(file), relativePath) : file
      const resolves = fs.existsSync(path.join(root, target)) && (!anchor || readPage(target).anchors.includes(anchor))
      if (!resolves) broken.push(`${file}: ${link}`)
    }
  }
  assert.deepEqual(broken, [])
})
