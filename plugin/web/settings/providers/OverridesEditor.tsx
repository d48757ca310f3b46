// The form for the plugin's settings at one level: a provider, or one of its models.
import type { ComponentProps, ReactNode } from 'react'
import type { Overrides, Overview, ProviderView, Text } from '../../../core.generated.js'
import { Button } from '../../controls/Button.js'
import { SelectField, TextField } from '../../controls/fields.js'
import { Outcome } from '../../controls/messages.js'
import type { Label } from '../../labels.js'
import { useLanguage } from '../../services/language.js'
import { useDraft } from '../forms/draft.js'
import { EMPTY_FORM, countSet, overridesFor, overridesForm, overridesValues, sameId } from './overrides.js'
import type { OverridesForm, TextKey } from './overrides.js'
import { OwnFallback } from './OwnFallback.js'

const SWITCH: Record<string, Label> = { true: 'on', false: 'off' }
const STRATEGIES: Record<string, Label> = { fill: 'strategy.fill', boost: 'strategy.boost', force: 'strategy.force' }
const MODES: Record<string, Label> = { normal: 'mode.normal', always: 'mode.always' }

export function OverridesEditor({
  provider,
  model,
  overview,
}: {
  provider: ProviderView
  /** Null for the provider itself. */
  model: string | null
  overview: Overview
}): ReactNode {
  const { t } = useLanguage()
  const { id: providerId, levels } = provider
  const overridesIn = ({ providers }: Overview): Overrides | null =>
    overridesFor(providers.find(({ id }) => id === providerId)?.levels.given, model)
  const { edits, seen, busy, outcome, edit, discard, submit } = useDraft<OverridesForm, Overrides | null>(
    ['providers', providerId, 'overrides', model ?? ''],
    overview,
    overridesIn,
  )
  const form = { ...overridesForm(overridesIn(overview)), ...edits }
  const inherited = overridesForm(model === null ? levels.providerInherits : levels.modelInherits)
  const sharedLimit = model === null ? null : levels.given.maxConcurrent

  const path = model === null ? `providers.${providerId}` : `providers.${providerId}.models.${model}`
  const problems = outcome?.kind === 'invalid' ? outcome.problems : []
  const problem = (key: string): Text | undefined => problems.find((it) => sameId(it.key, `${path}.${key}`))?.message
  const fieldProps = (key: TextKey): ComponentProps<typeof TextField> => ({
    name: key,
    label: t(key),
    value: form[key],
    problem: problem(key),
    onChange: (value: string) => edit({ [key]: value }),
  })
  const textField = (key: TextKey, placeholder = t('inherited', { value: inherited[key] || t('none') })): ReactNode => (
    <TextField {...fieldProps(key)} placeholder={placeholder} />
  )
  function selectField(key: TextKey, labels: Record<string, Label>): ReactNode {
    const options = Object.entries(labels).map(([value, label]): [string, string] => [value, t(label)])
    const value = labels === SWITCH ? t(inherited[key] === 'true' ? 'on' : 'off') : inherited[key]
    return <SelectField {...fieldProps(key)} options={[['', t('inherited', { value })], ...options]} />
  }

  return (
    <form
      className="medic-editor"
      aria-label={t('overrides.form', { name: model === null ? providerId : `${providerId}/${model}` })}
      onSubmit={(event) => {
        event.preventDefault()
        if (edits) {
          void submit({ kind: 'saveOverrides', provider: providerId, model, values: overridesValues(edits), seen })
        }
      }}
    >
      <div className="medic-columns">
        {selectField('recover', SWITCH)}
        {selectField('unattended', SWITCH)}
        {selectField('repair', SWITCH)}
        {selectField('stopWhenHopeless', SWITCH)}
        {textField('maxWaitMs')}
        {textField(
          'maxConcurrent',
          sharedLimit === null ? t('maxConcurrent.none') : t('maxConcurrent.shared', { count: sharedLimit }),
        )}
        {textField('maxPaidRetries')}
        {textField('maxContinues')}
      </div>
      <OwnFallback
        own={form.fallback}
        inherited={inherited.fallback ?? []}
        providers={overview.providers}
        problem={problem}
        onChange={(fallback) => edit({ fallback })}
      />
      <h3>{t('defaultPolicy')}</h3>
      {provider.source === 'user' && <p className="medic-hint">{t('overrides.policyHint')}</p>}
      <div className="medic-columns">
        {selectField('strategy', STRATEGIES)}
        {selectField('mode', MODES)}
        {textField('maxRetries')}
        {textField('jitterRatio')}
        {textField('initialDelayMs')}
        {textField('maxDelayMs')}
      </div>
      {/* The inherited list is too long for a placeholder. */}
      <TextField
        {...fieldProps('retryableCodes')}
        placeholder={t('otherCodes.hint')}
        hint={t('inherited', { value: inherited.retryableCodes })}
      />
      <h3>{t('timers')}</h3>
      <div className="medic-columns">
        {textField('undiciTimeoutMs')}
        {textField('streamIdleTimeoutMs')}
        {textField('timeoutMs')}
      </div>
      <p className="medic-hint">
        {t('timers.hint')} {t('times.hint')}
      </p>
      <Outcome of={outcome} />
      <div className="medic-row">
        <Button disabled={busy || countSet(form) === 0} onClick={() => edit(EMPTY_FORM)}>
          {t('inheritAll')}
        </Button>
        <span className="medic-spacer" />
        <Button disabled={!edits} onClick={discard}>
          {t('discard')}
        </Button>
        <Button type="submit" look="primary" disabled={busy || !edits}>
          {t('save')}
        </Button>
      </div>
    </form>
  )
}
