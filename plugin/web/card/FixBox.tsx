// The settings that a fix changes, and its Apply and Undo buttons.
import type { ReactNode } from 'react'
import type { FixView } from '../../core.generated.js'
import { Button } from '../controls/Button.js'
import { Outcome } from '../controls/messages.js'
import { useLanguage } from '../services/language.js'
import { useAction } from '../services/requests.js'

/** The Apply or Undo button. If the host refuses, its message goes on a line below. */
export function FixControls({ view: { fix, state }, title }: { view: FixView; title?: string }): ReactNode {
  const { t } = useLanguage()
  const { run, busy, outcome } = useAction()
  const applied = state === 'applied'
  return (
    <>
      {state !== 'open' && <span className="medic-success">{t(applied ? 'applied' : 'alreadySet')}</span>}
      {state !== 'met' && (
        <Button
          small
          disabled={busy}
          title={title}
          {...(!applied && { look: 'primary' })}
          onClick={() => void run(applied ? { kind: 'undoFix', id: fix.id } : { kind: 'applyFix', fix })}
        >
          {t(applied ? 'undo' : 'applyFix')}
        </Button>
      )}
      {outcome && outcome.kind !== 'done' && (
        <div className="medic-last-line">
          <Outcome of={outcome} />
        </div>
      )}
    </>
  )
}

export function FixBox({ view }: { view: FixView }): ReactNode {
  const { t, say } = useLanguage()
  return (
    <div className="medic-fix medic-row" role="group" aria-label={t('change')}>
      <ul>
        {view.lines.map(({ key, from, to }) => (
          <li key={key}>
            <code>{key}</code> <span className="medic-dim">{say(from)} →</span> {say(to)}
          </li>
        ))}
      </ul>
      <FixControls view={view} />
    </div>
  )
}
