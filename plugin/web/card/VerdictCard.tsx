// One failure: its cause, evidence and fix. Whatever a provider wrote arrives here as a string and stays a text node.
import type { ReactNode } from 'react'
import type { Card, Text } from '../../core.generated.js'
import { Button } from '../controls/Button.js'
import { Tag } from '../controls/Tag.js'
import type { Label } from '../labels.js'
import { useWords } from '../services/language.js'
import { useCopy } from './copy.js'
import { FixBox } from './FixBox.js'
import { FixSnippets } from './FixSnippets.js'
import { TimingBars } from './TimingBars.js'
import { WithCode } from './WithCode.js'

export function VerdictHeading({ card, children }: { card: Card; children?: ReactNode }): ReactNode {
  const { say } = useWords()
  const { provider, model } = card.place
  return (
    <>
      <span className="medic-dot" />
      <strong>{say(card.title)}</strong>
      {card.tags.map((tag) => (
        <Tag key={tag.en}>{say(tag)}</Tag>
      ))}
      <span className="medic-place">
        {[provider, model].filter(Boolean).join(' / ')}
        {children}
      </span>
    </>
  )
}

/** The bars, with the provider's own words. The rest of what was seen unfolds from those. */
function Evidence({ card: { timings, verdict } }: { card: Card }): ReactNode {
  const { t, say } = useWords()
  if (timings.length === 0) return say(verdict.evidence)
  return (
    <>
      <TimingBars bars={timings} />
      <details className="medic-evidence">
        <summary>{verdict.quote ? `“${verdict.quote}”` : t('details')}</summary>
        {say(verdict.evidence)}
      </details>
    </>
  )
}

/** `children` are further actions, shown before "Copy report". */
export function VerdictBody({ card, children }: { card: Card; children?: ReactNode }): ReactNode {
  const { t, say } = useWords()
  const { state, copy } = useCopy(say(card.report))
  const rows: [Label, Text | null][] = [
    ['fix', card.verdict.fix],
    ['next', card.next],
    ['remedy', card.verdict.remedy ?? null],
  ]
  return (
    <>
      <p>{say(card.verdict.verdict)}</p>
      <dl className="medic-facts">
        <div>
          <dt>{t('evidence')}</dt>
          <dd>
            <Evidence card={card} />
          </dd>
        </div>
        {rows.map(
          ([label, text]) =>
            text && (
              <div key={label}>
                <dt>{t(label)}</dt>
                <dd>{label !== 'fix' ? <WithCode text={say(text)} /> : say(text)}</dd>
              </div>
            ),
        )}
      </dl>
      {card.note && <p className="medic-hint">{say(card.note)}</p>}
      {card.fix && <FixBox view={card.fix} />}
      <FixSnippets card={card} />
      <div className="medic-row">
        {children}
        <Button small onClick={() => void copy()}>
          {t('copyReport')}
        </Button>
        <span role="status" className="medic-success">
          {state === 'copied' && t('copied')}
        </span>
      </div>
      {state === 'shown' && (
        <textarea
          className="medic-input"
          aria-label={t('report')}
          readOnly
          rows={8}
          value={say(card.report)}
          onFocus={(event) => event.target.select()}
        />
      )}
    </>
  )
}

export function VerdictCard({
  card,
  where,
  children,
}: {
  card: Card
  where?: ReactNode
  children?: ReactNode
}): ReactNode {
  const { say } = useWords()
  return (
    <section
      className="medic medic-card medic-verdict"
      data-medic-cause={card.verdict.cause}
      aria-label={say(card.title)}
    >
      <div className="medic-row">
        <VerdictHeading card={card}>{where}</VerdictHeading>
      </div>
      <VerdictBody card={card}>{children}</VerdictBody>
    </section>
  )
}
