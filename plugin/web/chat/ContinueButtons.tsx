// The buttons that go on after a failed turn: Continue, and Keep trying or Resume at.
import { useState } from 'react'
import type { ReactNode } from 'react'
import type { KeepTrying, PageReply } from '../../core.generated.js'
import { Button } from '../controls/Button.js'
import { Outcome } from '../controls/messages.js'
import { useIsComposerEmpty } from '../dsh.js'
import type { SessionProps } from '../dsh.js'
import { useWords } from '../services/language.js'
import { useServices } from '../services/services.js'
import { clockTime } from '../times.js'

const MINUTE_MS = 60_000

/** dsh can only go on through a message. The host sends it, so that whatever is in the composer stays there. */
export function ContinueButtons({ offer, ...props }: SessionProps & { offer: KeepTrying | null }): ReactNode {
  const services = useServices()
  const { t, lang } = useWords()
  const [outcome, setOutcome] = useState<PageReply | 'asking'>()
  const isComposerEmpty = useIsComposerEmpty(props)
  const resetAtMs = offer?.resetAtMs && offer.resetAtMs > Date.now() + MINUTE_MS ? offer.resetAtMs : null
  async function goOn(keepTrying: KeepTrying | null): Promise<void> {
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
          onClick={() => void goOn({ resetAtMs })}
        >
          {resetAtMs
            ? t('resumeAt', { time: clockTime(Math.ceil(resetAtMs / MINUTE_MS) * MINUTE_MS, lang) })
            : t('keepTrying')}
        </Button>
      )}
      <Button small disabled={outcome === 'asking'} onClick={() => void goOn(null)}>
        {t('continue')}
      </Button>
      {reply?.kind === 'continued' && !reply.isRunning && !isComposerEmpty && (
        <span className="medic-hint">{t('draftFirst')}</span>
      )}
      {reply?.kind === 'refused' && <Outcome of={reply} />}
    </>
  )
}
