// Shows one failure: its cause, evidence and fix. A provider's words are untrusted, so never render them as HTML.
import type { ReactNode } from 'react'
import type { Card, Text } from '../../core.generated.js'
import { Button } from '../controls/Button.js'
import { Tag } from '../controls/Tag.js'
import type { Label } from '../labels.js'
import { useLanguage } from '../services/language.js'
import { useCopy } from './copy.js'
import { FixBox } from './FixBox.js'
import { FixSnippets } from './FixSnippets.js'
import { TimingBars } from './TimingBars.js'
import { WithCode } from './WithCode.js'

export function VerdictHeading({ card, children }: { card: Card; children?: ReactNode }): ReactNode {
  const { say } = useLanguage()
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

/** Shows the timing bars and the provider's words. A click on the words opens the rest of the evidence. */
function Evidence({ card: { timings, verdict } }: { card: Card }): ReactNode {
  const { t, say } = useLanguage()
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
  const { t, say } = useLanguage()
  const { state, copy } = useCopy(say(card.report))
  const facts: [Label, Text | null][] = [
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
        {facts.map(
          ([label, text]) =>
            text && (
              <div key={label}>
                <dt>{t(label)}</dt>
                <dd>{label === 'fix' ? say(text) : <WithCode text={say(text)} />}</dd>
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
      {state === 'failed' && (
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
  const { say } = useLanguage()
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
