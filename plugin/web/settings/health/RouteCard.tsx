// The card of one route: its figures, what to change, and its failures by cause.
import { useState } from 'react'
import type { ReactNode } from 'react'
import type { AdviceView, Overview, Period, RouteHealth } from '../../../core.generated.js'
import { FixBox } from '../../card/FixBox.js'
import { Button } from '../../controls/Button.js'
import { Warnings } from '../../controls/messages.js'
import { useLanguage } from '../../services/language.js'
import { CauseTable } from './CauseTable.js'
import type { ColourOf } from './colours.js'
import { FailureChart } from './FailureChart.js'
import type { Scale } from './FailureChart.js'
import { SpeedTable } from './SpeedTable.js'

function Figures({ figures }: { figures: RouteHealth }): ReactNode {
  const { t, say, lang } = useLanguage()
  const all = [
    { label: 'turnsLost', value: figures.turnsLost, turns: figures.turnsLost > 0 ? 'lost' : 'none' },
    { label: 'turnsSaved', value: figures.turnsSaved, turns: figures.turnsSaved > 0 ? 'saved' : 'none' },
    { label: 'timeLost', value: say(figures.timeLost), turns: undefined },
    { label: 'calls', value: figures.calls, turns: undefined },
    { label: 'successRate', value: figures.successRate ?? '–', turns: undefined },
  ] as const
  return (
    <dl className="medic-figures">
      {all.map(({ label, value, turns }) => (
        <div key={label}>
          <dt className="medic-hint">{t(label)}</dt>
          <dd data-turns={turns}>{value.toLocaleString(lang)}</dd>
        </div>
      ))}
    </dl>
  )
}

/** If Apply can make the change, the steps to make it by hand stay hidden until the user asks for them. */
function Advice({ advice: { cost, card } }: { advice: AdviceView }): ReactNode {
  const { t, say } = useLanguage()
  const [isOpen, setOpen] = useState(false)
  return (
    <li>
      <div className="medic-row">
        <strong>{t('changeFor', { cause: say(card.title) })}</strong>
        <span className="medic-hint">{say(cost)}</span>
        <span className="medic-spacer" />
        {card.fix && (
          <Button small look="quiet" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
            {t('details')}
          </Button>
        )}
      </div>
      {(isOpen || !card.fix) && <p className="medic-lines">{say(card.verdict.fix)}</p>}
      {card.fix && <FixBox view={card.fix} />}
    </li>
  )
}

interface Props {
  figures: RouteHealth
  scale: Scale
  colourOf: ColourOf
  period: Period
  overview: Overview
}

export function RouteCard({ figures, scale, colourOf, period, overview }: Props): ReactNode {
  const { t } = useLanguage()
  const { route, advice, causes, warning } = figures
  const name = `${route.provider}/${route.model}`
  return (
    <li className="medic-card medic-route" data-medic-health={name} aria-label={name}>
      <div className="medic-row">
        <h3>
          {route.model} <span className="medic-dim">{route.provider}</span>
        </h3>
        <span className="medic-spacer" />
        {advice.length === 0 && !warning && <span className="medic-success">{t('nothingToChange')}</span>}
      </div>
      <Figures figures={figures} />
      {advice.length > 0 && (
        <ol className="medic-advice" aria-label={t('whatToChange')}>
          {advice.map((entry) => (
            <Advice key={entry.card.verdict.cause} advice={entry} />
          ))}
        </ol>
      )}
      <Warnings of={[warning]} />
      {causes.length > 0 && (
        <>
          <FailureChart causes={causes} scale={scale} colourOf={colourOf} />
          <CauseTable figures={figures} colourOf={colourOf} period={period} overview={overview} />
        </>
      )}
      <SpeedTable figures={figures} />
    </li>
  )
}
