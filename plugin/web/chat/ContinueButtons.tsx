// The buttons that go on after a failed turn: Continue, and Keep trying or Resume at.
import { useState } from 'react'
import type { ReactNode } from 'react'
import type { KeepTrying, PageReply } from '../../core.generated.js'
import { Button } from '../controls/Button.js'
import { Outcome } from '../controls/messages.js'
import { useIsComposerEmpty } from '../dsh.js'
import type { SessionProps } from '../dsh.js'
import { useLanguage } from '../services/language.js'
import { useServices } from '../services/services.js'
import { clockTime } from '../times.js'

const MINUTE_MS = 60_000

/** The time that the provider gave, unless it is past or less than a minute away. */
function laterResetMs(offer: KeepTrying | null): number | null {
  if (!offer?.resetAtMs || offer.resetAtMs <= Date.now() + MINUTE_MS) return null
  return offer.resetAtMs
}

/** dsh continues a turn only when it gets a message. The host sends that message, so the user's draft stays. */
export function ContinueButtons({ offer, ...props }: SessionProps & { offer: KeepTrying | null }): ReactNode {
  const services = useServices()
  const { t, lang } = useLanguage()
  const [outcome, setOutcome] = useState<PageReply | 'asking'>()
  const isComposerEmpty = useIsComposerEmpty(props)
  const resetAtMs = laterResetMs(offer)
  async function continueTurn(keepTrying: KeepTrying | null): Promise<void> {
    setOutcome('asking')
    const reply = await services.ask({ kind: 'continue', session: props.sessionId, message: t('continue'), keepTrying })
    setOutcome(reply)
    // After a restart, only a message from the composer makes dsh load the conversation.
    if (reply.kind === 'continued' && !reply.isRunning && isComposerEmpty) {
      props.inputActions.setDraft(t('continue'))
      props.inputActions.submit()
    }
  }
  const reply = outcome === 'asking' ? undefined : outcome
  return (
    <>
      {offer && (
        <Button
          small
          title={t('keepTryingHint')}
          disabled={outcome === 'asking'}
          onClick={() => void continueTurn({ resetAtMs })}
        >
          {resetAtMs
            ? t('resumeAt', { time: clockTime(Math.ceil(resetAtMs / MINUTE_MS) * MINUTE_MS, lang) })
            : t('keepTrying')}
        </Button>
      )}
      <Button small disabled={outcome === 'asking'} onClick={() => void continueTurn(null)}>
        {t('continue')}
      </Button>
      {reply?.kind === 'continued' && !reply.isRunning && !isComposerEmpty && (
        <span className="medic-hint">{t('draftFirst')}</span>
      )}
      {reply?.kind === 'refused' && <Outcome of={reply} />}
    </>
  )
}
