// A fix as YAML to paste, with the place where it goes.
import { useState } from 'react'
import type { ReactNode } from 'react'
import type { Card, Text } from '../../core.generated.js'
import { Button } from '../controls/Button.js'
import { useLanguage } from '../services/language.js'
import { useCopy } from './copy.js'

function Snippet({ how, yaml }: { how: Text; yaml: string }): ReactNode {
  const { t, say } = useLanguage()
  const { state, copy } = useCopy(`${yaml}\n`)
  return (
    <>
      <p className="medic-hint">{say(how)}</p>
      <div className="medic-row">
        <pre>{yaml}</pre>
        <Button small onClick={() => void copy()}>
          {t('copy')}
        </Button>
        {state !== 'idle' && (
          <span role="status" className={state === 'copied' ? 'medic-success' : 'medic-hint'}>
            {t(state === 'copied' ? 'copied' : 'copyByHand')}
          </span>
        )}
      </div>
    </>
  )
}

/** If the card has an Apply button, the YAML stays hidden until the user asks for it. */
export function FixSnippets({ card: { verdict, fix } }: { card: Card }): ReactNode {
  const { t } = useLanguage()
  const [isOpen, setOpen] = useState(false)
  if (!verdict.snippets) return null
  // The only change has been made already, so nothing is left to paste.
  if (fix && fix.state !== 'open' && verdict.snippets.length === 1) return null
  return (
    <div className="medic-snippet">
      {fix && (
        <Button small aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
          {t('asYaml')}
        </Button>
      )}
      {(isOpen || !fix) && verdict.snippets.map(({ how, yaml }) => <Snippet key={how.en} how={how} yaml={yaml} />)}
    </div>
  )
}
