// Finds the error message for each field of a form.
import type { PageReply, Text } from '../../../core.generated.js'

/** Gives the error message for the setting `key`, if it has one. */
export type ProblemOf = (key: string) => Text | undefined

/** Collects the error messages in these replies. The first message for a key wins. */
export function problemsIn(...replies: (PageReply | undefined)[]): ProblemOf {
  const problems = replies.flatMap((reply) => (reply?.kind === 'invalid' ? reply.problems : []))
  return (key: string) => problems.find((problem) => problem.key === key)?.message
}
