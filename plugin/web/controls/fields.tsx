// Form fields in the style of dsh's settings. We don't use dsh's own, because they change between its versions.
import { useId } from 'react'
import type { ReactNode } from 'react'
import type { Text } from '../../core.generated.js'
import { useLanguage } from '../services/language.js'

interface FieldProps<Value> {
  label: string
  value: Value
  onChange: (value: Value) => void
  /** The key in dsh's or the plugin's settings. */
  name?: string
  hint?: string
  problem?: Text | undefined
  disabled?: boolean
}

interface ControlAttributes {
  id: string
  name: string | undefined
  disabled: boolean | undefined
  'aria-invalid': boolean
  'aria-describedby': string
}

type FieldFrameProps = Omit<FieldProps<never>, 'value' | 'onChange'> & {
  children: (attributes: ControlAttributes) => ReactNode
}

/** Puts the label above a control, and the hint or error message below it. */
function FieldFrame({ label, name, hint, problem, disabled, children }: FieldFrameProps): ReactNode {
  const id = useId()
  const { say } = useLanguage()
  const note = problem ? say(problem) : hint
  return (
    <div className="medic-field">
      <label htmlFor={id} title={name}>
        {label}
      </label>
      {children({ id, name, disabled, 'aria-invalid': Boolean(problem), 'aria-describedby': `${id}-note` })}
      {note && (
        <p id={`${id}-note`} className={problem ? 'medic-error' : 'medic-hint'}>
          {note}
        </p>
      )}
    </div>
  )
}

/** Also used for numbers. Rust checks the text, and says which values are allowed. */
export function TextField({
  value,
  onChange,
  placeholder,
  list,
  ...frame
}: FieldProps<string> & { placeholder?: string; list?: string }): ReactNode {
  return (
    <FieldFrame {...frame}>
      {(attributes) => (
        <input
          {...attributes}
          className="medic-input"
          autoComplete="off"
          spellCheck={false}
          value={value}
          placeholder={placeholder}
          list={list}
          onChange={(event) => onChange(event.target.value)}
        />
      )}
    </FieldFrame>
  )
}

/** A number that takes `defaultValue` when left empty. */
export function NumberField({
  defaultValue,
  ...field
}: Omit<FieldProps<string>, 'hint'> & { defaultValue: number | string }): ReactNode {
  const { t } = useLanguage()
  return <TextField {...field} placeholder={String(defaultValue)} hint={t('default', { value: defaultValue })} />
}

export function SelectField<Value extends string>({
  value,
  onChange,
  options,
  ...frame
}: FieldProps<Value> & { options: [Value, string][] }): ReactNode {
  // Always list the current value. The user's file may name a provider that isn't active.
  const all = options.some(([option]) => option === value) ? options : [...options, [value, value]]
  return (
    <FieldFrame {...frame}>
      {(attributes) => (
        <span className="medic-select">
          <select
            {...attributes}
            className="medic-input"
            value={value}
            onChange={(event) => onChange(event.target.value as Value)}
          >
            {all.map(([option, text]) => (
              <option key={option} value={option}>
                {text}
              </option>
            ))}
          </select>
        </span>
      )}
    </FieldFrame>
  )
}

export function Checkbox({
  label,
  value,
  onChange,
  name,
  hint,
}: Omit<FieldProps<boolean>, 'problem' | 'disabled'>): ReactNode {
  const id = useId()
  return (
    <div className="medic-check">
      <input
        id={id}
        type="checkbox"
        name={name}
        checked={value}
        aria-describedby={hint && `${id}-note`}
        onChange={(event) => onChange(event.target.checked)}
      />
      <div>
        <label htmlFor={id}>{label}</label>
        {hint && (
          <p id={`${id}-note`} className="medic-hint">
            {hint}
          </p>
        )}
      </div>
    </div>
  )
}
