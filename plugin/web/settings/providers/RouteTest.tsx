// The Test button, which sends one tiny request to a model that the user picks.
import { useState } from 'react'
import type { ReactNode } from 'react'
import type { PageReply, Route } from '../../../core.generated.js'
import { VerdictCard } from '../../card/VerdictCard.js'
import { Button } from '../../controls/Button.js'
import { Outcome } from '../../controls/messages.js'
import { useLanguage } from '../../services/language.js'
import { useReply } from '../../services/requests.js'
import { useServices } from '../../services/services.js'

/** Asks the host for the result again after Apply, so that the card shows the current settings. */
function Result({ route }: { route: Route }): ReactNode {
  const { say } = useLanguage()
  const reply = useReply({ kind: 'testResult', route })
  if (reply?.kind !== 'testResult') return null
  return (
    <>
      <p role="status" className={reply.hasPassed ? 'medic-success' : 'medic-error'}>
        {say(reply.summary)}
      </p>
      {reply.card && <VerdictCard card={reply.card} />}
    </>
  )
}

export function RouteTest({ providerId }: { providerId: string }): ReactNode {
  const services = useServices()
  const { t } = useLanguage()
  const listed = useReply({ kind: 'models', provider: providerId })
  const models = listed?.kind === 'models' ? listed.models : []
  const [picked, setPicked] = useState<string>()
  const [test, setTest] = useState<{ route: Route; reply?: PageReply }>()
  const model = picked ?? models[0]
  if (model === undefined) return null
  const isTesting = test !== undefined && test.reply === undefined
  async function run(route: Route): Promise<void> {
    setTest({ route })
    setTest({ route, reply: await services.ask({ kind: 'test', route }) })
  }
  return (
    <div className="medic-stack" data-medic-test={providerId}>
      <div className="medic-row">
        <span className="medic-select">
          <select
            className="medic-input"
            aria-label={t('testModel')}
            value={model}
            onChange={(event) => setPicked(event.target.value)}
          >
            {models.map((id) => (
              <option key={id}>{id}</option>
            ))}
          </select>
        </span>
        <Button small disabled={isTesting} onClick={() => void run({ provider: providerId, model })}>
          {t(isTesting ? 'testing' : 'test')}
        </Button>
        <span className="medic-hint">{t('testHint')}</span>
      </div>
      {test?.reply?.kind === 'testResult' ? <Result route={test.route} /> : <Outcome of={test?.reply} />}
    </div>
  )
}
