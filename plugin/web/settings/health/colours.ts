// One colour for each cause, on every card.
import { useState } from 'react'
import type { Cause, RouteHealth } from '../../../core.generated.js'

/** The number of a `data-colour` in the style sheet. */
export type ColourOf = (cause: Cause) => number

/** More colours than these can't be told apart, so further causes share the last, a grey. */
const LAST_COLOUR = 7

/** The worst route's causes choose first. A cause keeps its colour when an update or another period changes the order. */
export function useCauseColours(routes: RouteHealth[]): ColourOf {
  const [colours] = useState(() => new Map<Cause, number>())
  for (const { cause } of routes.flatMap((route) => route.causes)) {
    if (!colours.has(cause)) colours.set(cause, Math.min(colours.size, LAST_COLOUR))
  }
  return (cause) => colours.get(cause) ?? LAST_COLOUR
}
