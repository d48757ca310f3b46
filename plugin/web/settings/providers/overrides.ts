// Converts between the settings of a provider or model and the text of their form. An empty field is inherited.
import type { Overrides, Route } from '../../../core.generated.js'
import { fieldText, textOrNull } from '../forms/field-text.js'

export type TextKey = Exclude<keyof Overrides, 'fallback' | 'models'>
export type OverridesForm = Record<TextKey, string> & { fallback: Route[] | null }

export const EMPTY_FORM: OverridesForm = {
  recover: '',
  unattended: '',
  repair: '',
  stopWhenHopeless: '',
  maxWaitMs: '',
  maxConcurrent: '',
  maxPaidRetries: '',
  maxContinues: '',
  strategy: '',
  mode: '',
  maxRetries: '',
  retryableCodes: '',
  initialDelayMs: '',
  maxDelayMs: '',
  jitterRatio: '',
  undiciTimeoutMs: '',
  streamIdleTimeoutMs: '',
  timeoutMs: '',
  fallback: null,
}

const TEXT_KEYS = Object.keys(EMPTY_FORM).filter((key) => key !== 'fallback') as TextKey[]

function textOf(key: TextKey, value: Overrides[TextKey] | undefined): string {
  if (Array.isArray(value)) return value.join(', ')
  return typeof value === 'number' ? fieldText(key, value) : String(value ?? '')
}

export function overridesForm(given: Overrides | null): OverridesForm {
  const texts = Object.fromEntries(TEXT_KEYS.map((key) => [key, textOf(key, given?.[key])]))
  return { ...EMPTY_FORM, ...texts, fallback: given?.fallback ?? null }
}

export function overridesValues({ fallback, ...texts }: Partial<OverridesForm>): Record<string, unknown> {
  const values = Object.fromEntries(Object.entries(texts).map(([key, text]) => [key, textOrNull(text)]))
  if (fallback === undefined) return values
  return { ...values, fallback: fallback?.map((route) => ({ ...route, model: textOrNull(route.model) })) ?? null }
}

export const countSet = (form: OverridesForm): number =>
  Object.values(form).filter((value) => value !== '' && value !== null).length

export const sameId = (a: string, b: string): boolean => a.toLowerCase() === b.toLowerCase()

/** The settings of a provider, or of one of its models. The user's file may spell the model in another letter case. */
export function overridesFor(provider: Overrides | undefined, model: string | null): Overrides | null {
  if (model === null) return provider ?? null
  const models = Object.entries(provider?.models ?? {})
  const entry = models.find(([id]) => id === model) ?? models.find(([id]) => sameId(id, model))
  return entry?.[1] ?? null
}
