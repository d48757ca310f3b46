// A button in the style of dsh's settings.
import type { ButtonHTMLAttributes, ReactNode } from 'react'

interface ButtonProps extends ButtonHTMLAttributes<HTMLButtonElement> {
  look?: 'primary' | 'quiet'
  small?: boolean
}

/** A disabled button stays focusable, so that the keyboard doesn't lose its place after a click. */
export function Button({ look, small, disabled, onClick, ...rest }: ButtonProps): ReactNode {
  return (
    <button
      type="button"
      className="medic-button"
      data-look={look}
      data-small={small}
      aria-disabled={disabled}
      onClick={disabled ? (event) => event.preventDefault() : onClick}
      {...rest}
    />
  )
}
