// The Plugin settings tab: dsh-medic's general settings.
import type { ReactNode } from 'react'
import type { Overview, Route, Rule, Settings, Strategy } from '../../../core.generated.js'
import { Button } from '../../controls/Button.js'
import { Checkbox, NumberField, SelectField } from '../../controls/fields.js'
import { Outcome } from '../../controls/messages.js'
import { useLanguage } from '../../services/language.js'
import { useReply } from '../../services/requests.js'
import { useDraft } from '../forms/draft.js'
import { FallbackFields } from '../forms/FallbackFields.js'
import { withFieldNames } from '../forms/field-names.js'
import { fieldText, textOrNull } from '../forms/field-text.js'
import { ListEditor } from '../forms/ListEditor.js'
import { PolicyFields, policyForm, policyValues } from '../forms/PolicyFields.js'
import type { PolicyForm } from '../forms/PolicyFields.js'
import { PREVIEW_DELAY_MS } from '../forms/preview.js'
import { problemsIn } from '../forms/problems.js'
import { RuleFields } from '../forms/RuleFields.js'
import { ScheduleChart } from '../forms/ScheduleChart.js'
import { ResetSettings } from './ResetSettings.js'

type Flag = 'recover' | 'unattended' | 'repair' | 'stopWhenHopeless' | 'persist'
type Count = 'maxWaitMs' | 'maxPaidRetries' | 'maxContinues' | 'keep'
type Form = PolicyForm & Pick<Settings, Flag | 'strategy' | 'rules' | 'fallback'> & Record<Count, string>
/** `rulesSeen` holds the rules from before the user's edit. Rust uses it to keep a rule that was added elsewhere. */
type Edits = Form & { rulesSeen: Rule[] }

const STRATEGIES: Strategy[] = ['fill', 'boost', 'force']

export function PluginTab({ overview }: { overview: Overview }): ReactNode {
  const { t } = useLanguage()
  const { settings, defaults, codes, providers, edited } = overview
  const { edits, seen, busy, outcome, edit, discard, submit } = useDraft<Edits, Settings>(
    ['plugin'],
    overview,
    (latest) => latest.settings,
  )
  const form: Edits = {
    ...settings,
    rulesSeen: settings.rules,
    ...policyForm(settings, codes),
    maxWaitMs: fieldText('maxWaitMs', settings.maxWaitMs),
    maxPaidRetries: String(settings.maxPaidRetries),
    maxContinues: String(settings.maxContinues),
    keep: String(settings.keep),
    ...edits,
  }
  const policy = policyValues(form)
  const preview = useReply(
    {
      kind: 'schedule',
      provider: null,
      policy: { ...policy, maxWaitMs: textOrNull(form.maxWaitMs), unattended: form.unattended },
    },
    { delayMs: PREVIEW_DELAY_MS },
  )
  const problem = problemsIn(outcome, withFieldNames(preview))

  function save(): void {
    const rules = form.rules.map((rule) => ({ ...rule, match: textOrNull(rule.match) }))
    const fallback = form.fallback.map((route) => ({ ...route, model: textOrNull(route.model) }))
    const { rulesSeen, ...fields } = form
    const typed = {
      ...fields,
      ...policy,
      rules,
      fallback,
      maxWaitMs: textOrNull(form.maxWaitMs),
      maxPaidRetries: textOrNull(form.maxPaidRetries),
      maxContinues: textOrNull(form.maxContinues),
      keep: textOrNull(form.keep),
    }
    // Send only the fields that the user edited, so that the others still follow the settings file.
    const editedKeys = Object.keys(edits ?? {})
    const values = Object.fromEntries(Object.entries(typed).filter(([key]) => editedKeys.includes(key)))
    void submit({ kind: 'saveSettings', values, seen: { ...seen, rules: rulesSeen } })
  }
  const checkbox = (key: Flag): ReactNode => (
    <Checkbox
      name={key}
      label={t(key)}
      hint={t(`${key}.hint`)}
      value={form[key]}
      onChange={(on) => edit({ [key]: on })}
    />
  )
  const numberField = (key: Count): ReactNode => (
    <NumberField
      name={key}
      label={t(key)}
      value={form[key]}
      defaultValue={fieldText(key, defaults[key])}
      problem={problem(key)}
      onChange={(value) => edit({ [key]: value })}
    />
  )

  return (
    <form
      className="medic-sections"
      aria-label={t('plugin')}
      onSubmit={(event) => {
        event.preventDefault()
        save()
      }}
    >
      <div className="medic-form">
        {checkbox('recover')}
        {checkbox('unattended')}
        {checkbox('repair')}
        {checkbox('stopWhenHopeless')}
        {checkbox('persist')}
        <SelectField
          name="strategy"
          label={t('strategy')}
          value={form.strategy}
          hint={t(`strategy.${form.strategy}.hint`)}
          options={STRATEGIES.map((strategy) => [strategy, t(`strategy.${strategy}`)])}
          onChange={(strategy) => edit({ strategy })}
        />
        <div className="medic-columns">
          {numberField('maxWaitMs')}
          {numberField('maxPaidRetries')}
        </div>
        <div className="medic-columns">
          {numberField('maxContinues')}
          {numberField('keep')}
        </div>
      </div>
      <section className="medic-stack" aria-label={t('defaultPolicy')}>
        <h3>{t('defaultPolicy')}</h3>
        <div className="medic-editor">
          <PolicyFields form={form} defaults={defaults} codes={codes} problem={problem} onChange={edit} />
          <ScheduleChart reply={preview} />
        </div>
      </section>
      <ListEditor<Rule>
        kind="rules"
        items={form.rules}
        newItem={{ match: '', cause: 'overloaded' }}
        onChange={(rules) => edit({ rules, rulesSeen: form.rulesSeen })}
      >
        {(rule, index, onChange) => (
          <RuleFields
            rule={rule}
            overview={overview}
            problem={(key) => problem(`rules[${index}].${key}`)}
            onChange={onChange}
          />
        )}
      </ListEditor>
      <ListEditor<Route>
        kind="fallback"
        items={form.fallback}
        newItem={{ provider: providers[0]?.id ?? '', model: '' }}
        onChange={(fallback) => edit({ fallback })}
      >
        {(route, index, onChange) => (
          <FallbackFields
            route={route}
            providers={providers}
            problem={(key) => problem(`fallback[${index}].${key}`)}
            onChange={onChange}
          />
        )}
      </ListEditor>
      <div className="medic-stack">
        <Outcome of={outcome} />
        <div className="medic-row">
          <span className="medic-spacer" />
          <Button disabled={!edits} onClick={discard}>
            {t('discard')}
          </Button>
          <Button type="submit" look="primary" disabled={busy || !edits}>
            {t('save')}
          </Button>
        </div>
      </div>
      <ResetSettings edited={edited} />
    </form>
  )
}
