// Input that isn't saved yet. It is kept outside the forms, because dsh closes its dialog without asking us.
import { useSyncExternalStore } from 'react'
import type { ReactNode } from 'react'
import { Tag } from '../../controls/Tag.js'
import { useLanguage } from '../../services/language.js'

/** Identifies a form by its tab and the sections around it, such as `['providers', 'local', 'policy']`. */
export type FormPath = string[]

let drafts: ReadonlyMap<string, unknown> = new Map()
const listeners = new Set<() => void>()

function subscribe(listener: () => void): () => void {
  listeners.add(listener)
  return () => void listeners.delete(listener)
}

const askBeforeLeaving = (event: BeforeUnloadEvent): void => event.preventDefault()

/** Like `useState`, but the value outlives the component. `undefined` means that nothing is unsaved. */
export function useUnsaved<Draft>(
  path: FormPath,
): [Draft | undefined, (change: (before: Draft | undefined) => Draft | undefined) => void] {
  const key = JSON.stringify(path)
  const read = (): Draft | undefined => drafts.get(key) as Draft | undefined
  function update(change: (before: Draft | undefined) => Draft | undefined): void {
    const [next, draft] = [new Map(drafts), change(read())]
    if (draft === undefined) next.delete(key)
    else next.set(key, draft)
    drafts = next
    if (drafts.size > 0) window.addEventListener('beforeunload', askBeforeLeaving)
    else window.removeEventListener('beforeunload', askBeforeLeaving)
    for (const listener of listeners) listener()
  }
  return [useSyncExternalStore(subscribe, read), update]
}

/** The forms within `outer` that have unsaved input. */
export function useUnsavedForms(outer: FormPath): FormPath[] {
  const paths = [...useSyncExternalStore(subscribe, () => drafts).keys()].map((key) => JSON.parse(key) as FormPath)
  return paths.filter((path) => outer.every((part, index) => path[index] === part))
}

export function UnsavedTag({ within }: { within: FormPath }): ReactNode {
  const { t } = useLanguage()
  return useUnsavedForms(within).length > 0 && <Tag>{t('unsaved')}</Tag>
}
