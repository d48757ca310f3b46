// Lists the mistakes in the user's settings, at the top of the page.
import type { ReactNode } from 'react'
import type { Text } from '../../core.generated.js'
import { Warnings } from '../controls/messages.js'
import { useLanguage } from '../services/language.js'
import { useReply } from '../services/requests.js'

/** Also shows `warnings`, except those that repeat a mistake. */
export function Mistakes({ warnings }: { warnings: Text[] }): ReactNode {
  const { t, say } = useLanguage()
  const reply = useReply({ kind: 'mistakes' })
  const mistakes = reply?.kind === 'mistakes' ? reply.mistakes : []
  return (
    <>
      {mistakes.length > 0 && (
        <section className="medic-mistakes" aria-label={t('mistakes')}>
          <strong className="medic-error">{t('mistakes')}</strong>
          <ul>
            {mistakes.map(({ kind, file, problem, fix }, index) => (
              <li key={index} data-medic-mistake={kind}>
                {say(problem)} {fix && <strong>{say(fix)}</strong>}
                <p className="medic-hint">{file}</p>
              </li>
            ))}
          </ul>
        </section>
      )}
      <Warnings of={warnings.filter((warning) => mistakes.every(({ problem }) => problem.en !== warning.en))} />
    </>
  )
}
