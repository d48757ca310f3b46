// Lists the settings that were edited on the page, and deletes those edits once the user confirms.
import { useId, useRef, useState } from 'react'
import type { ReactNode } from 'react'
import type { EditView } from '../../../core.generated.js'
import { Button } from '../../controls/Button.js'
import { Outcome } from '../../controls/messages.js'
import { useLanguage } from '../../services/language.js'
import { useAction } from '../../services/requests.js'
import { fieldName } from '../forms/field-names.js'

export function ResetSettings({ edited }: { edited: EditView[] }): ReactNode {
  const { t, say, lang } = useLanguage()
  const { run, busy, outcome, clear } = useAction()
  const [isAsking, setAsking] = useState(false)
  const section = useRef<HTMLDivElement>(null)
  const questionId = useId()
  // The message says that the edits are gone, which is no longer true once the user saves a new one.
  const isOutcomeOutdated = outcome?.kind === 'done' && edited.length > 0
  function closeQuestion(): void {
    setAsking(false)
    section.current?.querySelector('button')?.focus()
  }
  function toggleQuestion(): void {
    clear()
    setAsking(!isAsking)
  }
  return (
    <div ref={section} className="medic-stack">
      {edited.length > 0 && (
        <p className="medic-hint">
          {t('edited', { keys: edited.map(({ key }) => fieldName(key, lang)).join(lang === 'zh' ? '、' : ', ') })}
        </p>
      )}
      <Button disabled={edited.length === 0} aria-expanded={isAsking} onClick={toggleQuestion}>
        {t('reset')}
      </Button>
      {isAsking && (
        <div role="group" className="medic-editor" aria-labelledby={questionId}>
          <p id={questionId}>{t('reset.question')}</p>
          <ul className="medic-stack">
            {edited.map(({ key, values }) => (
              <li key={key}>
                <strong>{fieldName(key, lang)}</strong>
                <p className="medic-dim medic-lines">{values.map(say).join('\n')}</p>
              </li>
            ))}
          </ul>
          <div className="medic-row">
            <Button autoFocus onClick={closeQuestion}>
              {t('reset.cancel')}
            </Button>
            <Button disabled={busy} onClick={() => void run({ kind: 'resetSettings' }).then(closeQuestion)}>
              {t('reset.confirm')}
            </Button>
          </div>
        </div>
      )}
      {!isOutcomeOutdated && <Outcome of={outcome} />}
    </div>
  )
}
