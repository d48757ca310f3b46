// One colour for each cause, on every card.
import { useState } from 'react'
import type { Cause, RouteHealth } from '../../../core.generated.js'

/** The number of a `data-colour` in the style sheet. */
export type ColourOf = (cause: Cause) => number

/** People can't tell more colours apart, so all further causes share this last one, a grey. */
const LAST_COLOUR = 7

/** Gives out colours in the order of `routes`. A cause then keeps its colour, even if that order changes. */
export function useCauseColours(routes: RouteHealth[]): ColourOf {
  const [colours] = useState(() => new Map<Cause, number>())
  for (const { cause } of routes.flatMap((route) => route.causes)) {
    if (!colours.has(cause)) colours.set(cause, Math.min(colours.size, LAST_COLOUR))
  }
  return (cause) => colours.get(cause) ?? LAST_COLOUR
}
