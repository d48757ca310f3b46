// The six fields of a retry policy. A provider's policy and dsh-medic's both use them.
import type { ReactNode } from 'react'
import type { Mode, Policy } from '../../../core.generated.js'
import { Checkbox, NumberField, SelectField, TextField } from '../../controls/fields.js'
import { useLanguage } from '../../services/language.js'
import { fieldText, textOrNull } from './field-text.js'
import type { ProblemOf } from './problems.js'

type NumberKey = 'maxRetries' | 'initialDelayMs' | 'maxDelayMs' | 'jitterRatio'

export interface PolicyForm extends Record<NumberKey, string> {
  mode: Mode
  /** The codes that have a checkbox, and the text of the field for other codes. */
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
    initialDelayMs: fieldText('initialDelayMs', policy.initialDelayMs),
    maxDelayMs: fieldText('maxDelayMs', policy.maxDelayMs),
    jitterRatio: String(policy.jitterRatio),
  }
}

export function policyValues(form: PolicyForm): Record<keyof PolicyForm, unknown> {
  const { ticked, typed } = form.retryableCodes
  return {
    mode: form.mode,
    maxRetries: textOrNull(form.maxRetries),
    retryableCodes: typed.trim() ? [...ticked, typed] : ticked,
    initialDelayMs: textOrNull(form.initialDelayMs),
    maxDelayMs: textOrNull(form.maxDelayMs),
    jitterRatio: textOrNull(form.jitterRatio),
  }
}

interface Props {
  form: PolicyForm
  defaults: Policy
  codes: string[]
  problem: ProblemOf
  onChange: (edits: Partial<PolicyForm>) => void
}

export function PolicyFields({ form, defaults, codes, problem, onChange }: Props): ReactNode {
  const { t } = useLanguage()
  const isAlwaysMode = form.mode === 'always'
  const { ticked, typed } = form.retryableCodes
  const numberField = (key: NumberKey, disabled = false): ReactNode => (
    <NumberField
      name={key}
      label={t(key)}
      value={form[key]}
      defaultValue={fieldText(key, defaults[key])}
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
        {numberField('maxRetries', isAlwaysMode)}
      </div>
      <fieldset className="medic-stack" disabled={isAlwaysMode}>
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
        {numberField('initialDelayMs')}
        {numberField('maxDelayMs')}
        {numberField('jitterRatio')}
      </div>
      <p className="medic-hint">{t('times.hint')}</p>
    </>
  )
}
