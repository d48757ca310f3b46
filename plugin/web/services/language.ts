// Text in dsh's current language.
import { useState, useSyncExternalStore } from 'react'
import type { Text } from '../../core.generated.js'
import { NAMESPACE } from '../labels.js'
import type { Label } from '../labels.js'
import { useServices } from './services.js'

interface Language {
  lang: keyof Text
  t: (label: Label, values?: Record<string, string | number>) => string
  say: (text: Text) => string
}

/** `t` gives a label, and `say` a sentence from Rust, in dsh's current language. */
export function useLanguage(): Language {
  const { locale } = useServices().ctx
  const [subscribe] = useState(() => (listener: () => void) => locale.subscribe(listener))
  useSyncExternalStore(subscribe, () => locale.getSnapshot())
  const t = locale.bind(NAMESPACE)
  const lang = t('lang') as keyof Text
  return { t, lang, say: (text) => text[lang] }
}
