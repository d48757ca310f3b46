// One failure: its cause, evidence and fix. Whatever a provider wrote arrives here as a string and stays a text node.
import type { ReactNode } from 'react'
import type { Card, FixView, Text } from '../core.generated.js'
import { Button, Outcome, Tag } from './controls.js'
import { useCopy } from './copy.js'
import { FixSnippets } from './FixSnippets.js'
import type { Label } from './labels.js'
import { useAction, useWords } from './services.js'
import { TimingBars } from './TimingBars.js'

/** Draws the names that one of our own sentences puts in backticks as code. */
export function WithCode({ text }: { text: string }): ReactNode {
  return text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? <code key={index}>{part}</code> : part))
}

/** Apply or Undo, for a row. A refusal takes a line of its own at the row's end. */
export function FixControls({ view: { fix, state }, title }: { view: FixView; title?: string }): ReactNode {
  const { t } = useWords()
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
  const { t, say } = useWords()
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
