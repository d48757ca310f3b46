// What each cause of failure cost a route. A click on a cause shows its verdicts.
import { Fragment, useState } from 'react'
import type { ReactNode } from 'react'
import type { Cause, Overview, Period, Route, RouteHealth } from '../../../core.generated.js'
import { Outcome } from '../../controls/messages.js'
import { useLanguage } from '../../services/language.js'
import type { ColourOf } from './colours.js'
import { useLiveReply } from './live.js'
import { VerdictList } from './VerdictList.js'

const COLUMNS = ['cause', 'failures', 'turnsLost', 'turnsSaved', 'timeLost'] as const

function CauseVerdicts({
  overview,
  ...about
}: {
  route: Route
  cause: Cause
  period: Period
  overview: Overview
}): ReactNode {
  const { t } = useLanguage()
  const { answer, refusal } = useLiveReply({ kind: 'verdicts', ...about })
  return (
    <div className="medic-stack">
      <Outcome of={refusal} />
      {answer?.verdicts.length === 0 && <p className="medic-hint">{t('noVerdicts')}</p>}
      {answer && <VerdictList verdicts={answer.verdicts} overview={overview} />}
    </div>
  )
}

export function CauseTable({
  figures,
  colourOf,
  period,
  overview,
}: {
  figures: RouteHealth
  colourOf: ColourOf
  period: Period
  overview: Overview
}): ReactNode {
  const { t, say, lang } = useLanguage()
  const [opened, setOpened] = useState<Cause>()
  return (
    <table className="medic-table medic-causes" aria-label={t('failuresByCause')}>
      <thead>
        <tr>
          {COLUMNS.map((column) => (
            <th key={column} scope="col">
              {t(column)}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {figures.causes.map(({ cause, title, failures, turnsLost, turnsSaved, timeLost }) => (
          <Fragment key={cause}>
            <tr>
              <th scope="row">
                <button
                  type="button"
                  aria-expanded={cause === opened}
                  onClick={() => setOpened(cause === opened ? undefined : cause)}
                >
                  <span className="medic-swatch" data-colour={colourOf(cause)} />
                  {say(title)}
                </button>
              </th>
              <td>{failures.toLocaleString(lang)}</td>
              <td data-turns={turnsLost > 0 ? 'lost' : 'none'}>{turnsLost.toLocaleString(lang)}</td>
              <td data-turns={turnsSaved > 0 ? 'saved' : 'none'}>{turnsSaved.toLocaleString(lang)}</td>
              <td>{say(timeLost)}</td>
            </tr>
            {cause === opened && (
              <tr className="medic-cause-verdicts">
                <td colSpan={COLUMNS.length}>
                  <CauseVerdicts route={figures.route} cause={cause} period={period} overview={overview} />
                </td>
              </tr>
            )}
          </Fragment>
        ))}
      </tbody>
    </table>
  )
}
