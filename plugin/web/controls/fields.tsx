// Form controls in the style of dsh's settings. Few of dsh's own are the same from one version to the next.
import { useId } from 'react'
import type { ReactNode } from 'react'
import type { Text } from '../../core.generated.js'
import { useWords } from '../services/language.js'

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

type FrameProps = Omit<FieldProps<never>, 'value' | 'onChange'> & {
  children: (attributes: ControlAttributes) => ReactNode
}

function Frame({ label, name, hint, problem, disabled, children }: FrameProps): ReactNode {
  const id = useId()
  const { say } = useWords()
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

/** Numbers are typed as text too: Rust judges them, and says what is allowed. */
export function TextField({
  value,
  onChange,
  placeholder,
  list,
  ...frame
}: FieldProps<string> & { placeholder?: string; list?: string }): ReactNode {
  return (
    <Frame {...frame}>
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
    </Frame>
  )
}

/** A number that takes `fallback` when left empty. */
export function NumberField({
  fallback,
  ...field
}: Omit<FieldProps<string>, 'hint'> & { fallback: number | string }): ReactNode {
  const { t } = useWords()
  return <TextField {...field} placeholder={String(fallback)} hint={t('default', { value: fallback })} />
}

export function SelectField<Value extends string>({
  value,
  onChange,
  options,
  ...frame
}: FieldProps<Value> & { options: [Value, string][] }): ReactNode {
  // A value from the config may name a provider that isn't active.
  const all = options.some(([option]) => option === value) ? options : [...options, [value, value]]
  return (
    <Frame {...frame}>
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
    </Frame>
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
