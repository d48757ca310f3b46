// The lines that say what dsh-medic changed in a turn.
import { useState } from 'react'
import type { ReactNode } from 'react'
import type { Note, TurnMark } from '../../core.generated.js'
import { FixControls } from '../card/FixBox.js'
import { VerdictCard } from '../card/VerdictCard.js'
import { WithCode } from '../card/WithCode.js'
import { Button } from '../controls/Button.js'
import { Tag } from '../controls/Tag.js'
import type { SessionProps } from '../dsh.js'
import { useLanguage } from '../services/language.js'
import { useReply } from '../services/requests.js'

function NoteLine({ note: { text, repeats, card } }: { note: Note }): ReactNode {
  const { t, say } = useLanguage()
  const [isOpen, setOpen] = useState(false)
  return (
    <>
      <div className="medic-row medic-note" data-medic-note={card.verdict.cause}>
        <span className="medic-dot" />
        <p>
          <WithCode text={say(text)} /> {repeats && <Tag>{say(repeats)}</Tag>}
        </p>
        {card.fix && !isOpen && <FixControls view={card.fix} title={say(card.verdict.fix)} />}
        <Button small look="quiet" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
          {t(isOpen ? 'close' : 'details')}
        </Button>
      </div>
      {isOpen && <VerdictCard card={card} />}
    </>
  )
}

export function TurnNotes({ sessionId, node }: SessionProps & { node: { data: TurnMark } }): ReactNode {
  const reply = useReply({ kind: 'notes', session: sessionId, end: node.data })
  if (reply?.kind !== 'notes' || reply.notes.length === 0) return null
  return (
    <div className="medic medic-stack">
      {reply.notes.map((note, index) => (
        <NoteLine key={index} note={note} />
      ))}
    </div>
  )
}
