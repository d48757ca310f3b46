// The form for a provider's `retryPolicy` in dsh's settings.
import type { ReactNode } from 'react'
import type { Overview, ProviderView } from '../../../core.generated.js'
import { Button } from '../../controls/Button.js'
import { Outcome } from '../../controls/messages.js'
import { useLanguage } from '../../services/language.js'
import { useReply } from '../../services/requests.js'
import { useDraft } from '../forms/draft.js'
import { withFieldNames } from '../forms/field-names.js'
import { PolicyFields, policyForm, policyValues } from '../forms/PolicyFields.js'
import type { PolicyForm } from '../forms/PolicyFields.js'
import { PREVIEW_DELAY_MS } from '../forms/preview.js'
import { problemsIn } from '../forms/problems.js'
import { ScheduleChart } from '../forms/ScheduleChart.js'

export function PolicyEditor({ provider, overview }: { provider: ProviderView; overview: Overview }): ReactNode {
  const { t } = useLanguage()
  const writtenIn = ({ providers }: Overview): unknown =>
    providers.find(({ id }) => id === provider.id)?.written ?? null
  const { edits, seen, busy, outcome, edit, discard, submit } = useDraft<PolicyForm, unknown>(
    ['providers', provider.id, 'policy'],
    overview,
    writtenIn,
  )
  const form = { ...policyForm(provider.form, overview.codes), ...edits }
  const policy = policyValues(form)
  const preview = useReply(edits ? { kind: 'schedule', provider: provider.id, policy } : null, {
    delayMs: PREVIEW_DELAY_MS,
  })
  return (
    <form
      className="medic-editor"
      aria-label={t('editProvider', { name: provider.name })}
      onSubmit={(event) => {
        event.preventDefault()
        void submit({ kind: 'savePolicy', provider: provider.id, policy, seen })
      }}
    >
      <PolicyFields
        form={form}
        defaults={provider.defaultPolicy}
        codes={overview.codes}
        problem={problemsIn(outcome, withFieldNames(preview))}
        onChange={edit}
      />
      <ScheduleChart reply={preview ?? { kind: 'schedule', ...provider.schedule }} />
      <Outcome of={outcome} />
      <div className="medic-row">
        <Button
          disabled={busy || provider.written === null}
          onClick={() => void submit({ kind: 'restorePolicy', provider: provider.id, seen })}
        >
          {t('restore')}
        </Button>
        <span className="medic-spacer" />
        <Button disabled={!edits} onClick={discard}>
          {t('discard')}
        </Button>
        <Button type="submit" look="primary" disabled={busy}>
          {t('save')}
        </Button>
      </div>
    </form>
  )
}
