// The checkbox that turns notifications on.
import { useState } from 'react'
import type { ReactNode } from 'react'
import { Checkbox } from '../../controls/fields.js'
import { areNotificationsOn, canNotify, setNotifications } from '../../notifications.js'
import { useLanguage } from '../../services/language.js'

/** It needs no Save, because the browser stores the choice and the plugin doesn't. */
export function NotifySwitch(): ReactNode {
  const { t } = useLanguage()
  const [isOn, setOn] = useState(areNotificationsOn)
  const [isBlocked, setBlocked] = useState(!canNotify())
  async function change(isWanted: boolean): Promise<void> {
    const result = await setNotifications(isWanted)
    setOn(result)
    setBlocked(isWanted && !result)
  }
  const hint = t(isBlocked ? 'notifyBlocked' : 'notifyHint')
  return (
    <Checkbox
      name="notify"
      label={t('notify')}
      hint={hint}
      value={isOn}
      onChange={(isWanted) => void change(isWanted)}
    />
  )
}
