// Rust's messages name a setting by its key in the YAML. This file replaces each key with the label of its field.
import type { PageReply, Problem, Text } from '../../../core.generated.js'
import { en, zh } from '../../labels.js'
import type { Label } from '../../labels.js'

/** `providers.<id>.models.<model>.<list>[<index>].<field>`, of which only the field is always there. */
const KEY = /^(?:providers\.(.+?)\.(?:models\.(.+?)\.)?)?(?:(rules|fallback)\[(\d+)\]\.)?(\w+)$/
const LABELS = { en, zh }

/** Rust's Chinese puts spaces around a key. A label needs none, so remove them. */
const inBothLanguages = (write: (lang: keyof Text) => string): Text => ({
  en: write('en'),
  zh: write('zh').replace(/ (?=[“第])|(?<=”) (?!\()/g, ''),
})

/** A setting's label, with the entry and the provider that it belongs to. */
export function fieldName(key: string, lang: keyof Text): string {
  const [, provider, model, list, index, field] = KEY.exec(key) ?? []
  const labels = LABELS[lang]
  if (!field || !Object.hasOwn(labels, field)) return key
  let name = `“${labels[field as Label]}”`
  if (list) {
    const template = labels[`${list as 'rules' | 'fallback'}.field`]
    name = template.replace('{number}', String(Number(index) + 1)).replace('{field}', name)
  }
  if (model) return `${name} (${provider}/${model})`
  if (provider) return `${name} (${provider})`
  return name
}

function withLabel({ key, message }: Problem): Problem {
  // The message about `initialDelayMs` also names `maxDelayMs`.
  const write = (lang: keyof Text): string =>
    message[lang].replace(key, () => fieldName(key, lang)).replace('maxDelayMs', (other) => fieldName(other, lang))
  return { key, message: inBothLanguages(write) }
}

/** The reply, with labels in place of keys. */
export function withFieldNames(reply: PageReply | undefined): PageReply | undefined {
  if (reply?.kind === 'invalid') return { ...reply, problems: reply.problems.map(withLabel) }
  if (reply?.kind !== 'conflict') return reply
  return {
    ...reply,
    message: inBothLanguages((lang) =>
      reply.message[lang].replace(/`(\w+)`/g, (_, key: string) => fieldName(key, lang)),
    ),
  }
}
