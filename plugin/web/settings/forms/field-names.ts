// Rust names a setting by its key, which suits the YAML. The forms name it by its label.
import type { PageReply, Problem, Text } from '../../../core.generated.js'
import { en, zh } from '../../labels.js'
import type { Label } from '../../labels.js'

/** `providers.<id>.models.<model>.<list>[<index>].<field>`, of which only the field is always there. */
const KEY = /^(?:providers\.(.+?)\.(?:models\.(.+?)\.)?)?(?:(rules|fallback)\[(\d+)\]\.)?(\w+)$/
const LABELS = { en, zh }

/** Chinese sets spaces around a key, but not around a label. */
const inBoth = (write: (lang: keyof Text) => string): Text => ({
  en: write('en'),
  zh: write('zh').replace(/ (?=[“第])|(?<=”) (?!\()/g, ''),
})

/** A setting's label, with the entry and the provider that it belongs to. */
export function fieldName(key: string, lang: keyof Text): string {
  const [, provider, model, list, index, field] = KEY.exec(key) ?? []
  const labels = LABELS[lang]
  if (!field || !Object.hasOwn(labels, field)) return key
  let name = `“${labels[field as Label]}”`
  if (list)
    name = labels[`${list as 'rules' | 'fallback'}.field`]
      .replace('{number}', String(Number(index) + 1))
      .replace('{field}', name)
  return provider ? `${name} (${model ? `${provider}/${model}` : provider})` : name
}

function labelled({ key, message }: Problem): Problem {
  // The first delay's message also names the longest.
  const write = (lang: keyof Text): string =>
    message[lang].replace(key, () => fieldName(key, lang)).replace('maxDelayMs', (other) => fieldName(other, lang))
  return { key, message: inBoth(write) }
}

/** The reply, with labels in place of keys. */
export function withFieldNames(reply: PageReply | undefined): PageReply | undefined {
  if (reply?.kind === 'invalid') return { ...reply, problems: reply.problems.map(labelled) }
  if (reply?.kind !== 'conflict') return reply
  return {
    ...reply,
    message: inBoth((lang) => reply.message[lang].replace(/`(\w+)`/g, (_, key: string) => fieldName(key, lang))),
  }
}
