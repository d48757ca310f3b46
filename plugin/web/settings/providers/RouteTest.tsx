import { useState } from 'react'
import type { ReactNode } from 'react'
import type { PageReply, Route } from '../../../core.generated.js'
import { VerdictCard } from '../../card/VerdictCard.js'
import { Button } from '../../controls/Button.js'
import { Outcome } from '../../controls/messages.js'
import { useWords } from '../../services/language.js'
import { useReply } from '../../services/requests.js'
import { useServices } from '../../services/services.js'

/** It asks again after Apply, so that the card shows what is set now. */
function Result({ route }: { route: Route }): ReactNode {
  const { say } = useWords()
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

/** Sends one tiny request through a route, at the user's click. */
export function RouteTest({ provider }: { provider: string }): ReactNode {
  const services = useServices()
  const { t } = useWords()
  const listed = useReply({ kind: 'models', provider })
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
    <div className="medic-stack" data-medic-test={provider}>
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
        <Button small disabled={isTesting} onClick={() => void run({ provider, model })}>
          {t(isTesting ? 'testing' : 'test')}
        </Button>
        <span className="medic-hint">{t('testHint')}</span>
      </div>
      {test?.reply?.kind === 'testResult' ? <Result route={test.route} /> : <Outcome of={test?.reply} />}
    </div>
  )
}
