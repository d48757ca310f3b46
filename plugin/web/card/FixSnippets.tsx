// A fix as YAML to paste, with the place where it goes.
import { useState } from 'react'
import type { ReactNode } from 'react'
import type { Card, Text } from '../../core.generated.js'
import { Button } from '../controls/Button.js'
import { useWords } from '../services/language.js'
import { useCopy } from './copy.js'

function Snippet({ how, yaml }: { how: Text; yaml: string }): ReactNode {
  const { t, say } = useWords()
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

/** Folded where Apply does the same, and gone once the settings have been changed. */
export function FixSnippets({ card: { verdict, fix } }: { card: Card }): ReactNode {
  const { t } = useWords()
  const [isUnfolded, setUnfolded] = useState(false)
  if (!verdict.snippets || (fix && fix.state !== 'open' && verdict.snippets.length === 1)) return null
  return (
    <div className="medic-snippet">
      {fix && (
        <Button small aria-expanded={isUnfolded} onClick={() => setUnfolded(!isUnfolded)}>
          {t('asYaml')}
        </Button>
      )}
      {(isUnfolded || !fix) && verdict.snippets.map(({ how, yaml }) => <Snippet key={how.en} how={how} yaml={yaml} />)}
    </div>
  )
}
