import type { ReactNode } from 'react'
import type { Overview, ProviderView } from '../../../core.generated.js'
import { Button } from '../../controls/Button.js'
import { Outcome } from '../../controls/messages.js'
import { useWords } from '../../services/language.js'
import { useReply } from '../../services/requests.js'
import { useDraft } from '../forms/draft.js'
import { withFieldNames } from '../forms/field-names.js'
import { PolicyFields, policyForm, typedPolicy } from '../forms/PolicyFields.js'
import type { PolicyForm } from '../forms/PolicyFields.js'
import { PREVIEW_DELAY_MS } from '../forms/preview.js'
import { problemsIn } from '../forms/problems.js'
import { ScheduleChart } from '../forms/ScheduleChart.js'

export function PolicyEditor({ route, overview }: { route: ProviderView; overview: Overview }): ReactNode {
  const { t } = useWords()
  const provider = route.id
  const writtenIn = ({ providers }: Overview): unknown => providers.find(({ id }) => id === provider)?.written ?? null
  const { edits, seen, busy, outcome, edit, discard, submit } = useDraft<PolicyForm, unknown>(
    ['providers', provider, 'policy'],
    overview,
    writtenIn,
  )
  const form = { ...policyForm(route.form, overview.codes), ...edits }
  const policy = typedPolicy(form)
  const preview = useReply(edits ? { kind: 'schedule', provider, policy } : null, { delayMs: PREVIEW_DELAY_MS })
  return (
    <form
      className="medic-editor"
      aria-label={t('editProvider', { name: route.name })}
      onSubmit={(event) => {
        event.preventDefault()
        void submit({ kind: 'savePolicy', provider, policy, seen })
      }}
    >
      <PolicyFields
        form={form}
        defaults={route.defaultPolicy}
        codes={overview.codes}
        problem={problemsIn(outcome, withFieldNames(preview))}
        onChange={edit}
      />
      <ScheduleChart reply={preview ?? { kind: 'schedule', ...route.schedule }} />
      <Outcome of={outcome} />
      <div className="medic-row">
        <Button
          disabled={busy || route.written === null}
          onClick={() => void submit({ kind: 'restorePolicy', provider, seen })}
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
