// Wraps our components for dsh's slots, which are the places where a plugin can add to dsh's interface.
import { Component } from 'react'
import type { ComponentType, ReactNode } from 'react'
import { ServicesContext } from './services.js'
import type { Services } from './services.js'

class ErrorBoundary extends Component<{ children: ReactNode; onError: ReactNode }, { failed: boolean }> {
  override state = { failed: false }

  static getDerivedStateFromError(): { failed: boolean } {
    return { failed: true }
  }

  override render(): ReactNode {
    return this.state.failed ? this.props.onError : this.props.children
  }
}

/** Gives `View` our services. If it throws, dsh shows `OnError` or nothing in its place. */
export function forSlot<Props extends object>(
  services: Services,
  View: ComponentType<Props>,
  OnError?: ComponentType<Props>,
): (props: Props) => ReactNode {
  return function SlotComponent(props: Props): ReactNode {
    return (
      <ServicesContext.Provider value={services}>
        <ErrorBoundary onError={OnError ? <OnError {...props} /> : null}>
          <View {...props} />
        </ErrorBoundary>
      </ServicesContext.Provider>
    )
  }
}
