// The six fields of a retry policy, for a provider's and for the plugin's own.
import type { ReactNode } from 'react'
import type { Mode, Policy, Text } from '../../../core.generated.js'
import { Checkbox, NumberField, SelectField, TextField } from '../../controls/fields.js'
import { useWords } from '../../services/language.js'
import { asTyped, orUnset } from './field-text.js'

type NumberKey = 'maxRetries' | 'initialDelayMs' | 'maxDelayMs' | 'jitterRatio'

export interface PolicyForm extends Record<NumberKey, string> {
  mode: Mode
  retryableCodes: { ticked: string[]; typed: string }
}

export function policyForm(policy: Policy, knownCodes: string[]): PolicyForm {
  const isKnown = (code: string): boolean => knownCodes.includes(code)
  return {
    mode: policy.mode,
    maxRetries: String(policy.maxRetries),
    retryableCodes: {
      ticked: policy.retryableCodes.filter(isKnown),
      typed: policy.retryableCodes.filter((code) => !isKnown(code)).join(', '),
    },
    initialDelayMs: asTyped('initialDelayMs', policy.initialDelayMs),
    maxDelayMs: asTyped('maxDelayMs', policy.maxDelayMs),
    jitterRatio: String(policy.jitterRatio),
  }
}

export function typedPolicy(form: PolicyForm): Record<keyof PolicyForm, unknown> {
  const { ticked, typed } = form.retryableCodes
  return {
    mode: form.mode,
    maxRetries: orUnset(form.maxRetries),
    retryableCodes: typed.trim() ? [...ticked, typed] : ticked,
    initialDelayMs: orUnset(form.initialDelayMs),
    maxDelayMs: orUnset(form.maxDelayMs),
    jitterRatio: orUnset(form.jitterRatio),
  }
}

interface Props {
  form: PolicyForm
  defaults: Policy
  codes: string[]
  problem: (key: string) => Text | undefined
  onChange: (edits: Partial<PolicyForm>) => void
}

export function PolicyFields({ form, defaults, codes, problem, onChange }: Props): ReactNode {
  const { t } = useWords()
  const always = form.mode === 'always'
  const { ticked, typed } = form.retryableCodes
  const number = (key: NumberKey, disabled = false): ReactNode => (
    <NumberField
      name={key}
      label={t(key)}
      value={form[key]}
      fallback={asTyped(key, defaults[key])}
      problem={problem(key)}
      disabled={disabled}
      onChange={(value) => onChange({ [key]: value })}
    />
  )
  const tick = (code: string, on: boolean): void =>
    onChange({
      retryableCodes: { typed, ticked: codes.filter((known) => (known === code ? on : ticked.includes(known))) },
    })
  return (
    <>
      <div className="medic-columns">
        <SelectField<Mode>
          name="mode"
          label={t('mode')}
          value={form.mode}
          hint={t(`mode.${form.mode}.hint`)}
          options={[
            ['normal', t('mode.normal')],
            ['always', t('mode.always')],
          ]}
          onChange={(mode) => onChange({ mode })}
        />
        {number('maxRetries', always)}
      </div>
      <fieldset className="medic-stack" disabled={always}>
        <legend>{t('retryableCodes')}</legend>
        <div className="medic-codes">
          {codes.map((code) => (
            <Checkbox key={code} label={code} value={ticked.includes(code)} onChange={(on) => tick(code, on)} />
          ))}
        </div>
        <TextField
          name="retryableCodes"
          label={t('otherCodes')}
          value={typed}
          placeholder={t('otherCodes.hint')}
          problem={problem('retryableCodes')}
          onChange={(text) => onChange({ retryableCodes: { ticked, typed: text } })}
        />
      </fieldset>
      <div className="medic-columns">
        {number('initialDelayMs')}
        {number('maxDelayMs')}
        {number('jitterRatio')}
      </div>
      <p className="medic-hint">{t('times.hint')}</p>
    </>
  )
}
