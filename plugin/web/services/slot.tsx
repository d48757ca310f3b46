// Wraps our components for dsh's slots, which are the places where a plugin can add to dsh's interface.
import { Component } from 'react'
import type { ComponentType, ReactNode } from 'react'
import { ServicesContext } from './services.js'
import type { Services } from './services.js'

class Boundary extends Component<{ children: ReactNode; fallback: ReactNode }, { failed: boolean }> {
  override state = { failed: false }

  static getDerivedStateFromError(): { failed: boolean } {
    return { failed: true }
  }

  override render(): ReactNode {
    return this.state.failed ? this.props.fallback : this.props.children
  }
}

/** A component for one of dsh's slots. If it throws, `Fallback` or nothing takes its place. */
export function mounted<Props extends object>(
  services: Services,
  View: ComponentType<Props>,
  Fallback?: ComponentType<Props>,
): (props: Props) => ReactNode {
  return function Mounted(props: Props): ReactNode {
    return (
      <ServicesContext.Provider value={services}>
        <Boundary fallback={Fallback ? <Fallback {...props} /> : null}>
          <View {...props} />
        </Boundary>
      </ServicesContext.Provider>
    )
  }
}
