import { useState } from 'react'
import type { ReactNode } from 'react'
import { Checkbox } from '../../controls/fields.js'
import { canNotify, notifies, setNotifying } from '../../notifications.js'
import { useWords } from '../../services/language.js'

/** It takes effect at once, since it is kept in the browser and not with the plugin's settings. */
export function NotifySwitch(): ReactNode {
  const { t } = useWords()
  const [isOn, setOn] = useState(notifies)
  const [isBlocked, setBlocked] = useState(!canNotify())
  async function change(isWanted: boolean): Promise<void> {
    const result = await setNotifying(isWanted)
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
