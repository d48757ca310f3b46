//! The period that a limit is counted over.

use super::wait::{DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS, lengths_named};
use super::words::Words;

/// Windows up to this long are throttles. Longer ones are allowances.
pub(super) const LONGEST_SHORT_MS: u64 = 10 * MINUTE_MS;

const SECOND: &str = "per second|per sec|qps|rps|tps|requests second|每秒";
const MINUTE: &str = "per min*|by minute|minute limit|minute quota|rpm|tpm|qpm|itpm|otpm|calls minute|requests min*|\
    tokens min*|每分钟";
const HOUR: &str = "per hour|hourly|by hour|five hour|hour allocated|hour quota|rph|tph|requests hour|每小时|五小时";
const DAY: &str = "per day|daily|by day|day quota|today|tomorrow|rpd|tpd|requests day|每日|每天|今日|今天|当日|当天|\
    单日|明日|明天|日限额|日额度|日流控";
const WEEK: &str = "per week|weekly|this week|seven day|week allocated|week quota|每周|本周|周限额|周额度";
const MONTH: &str = "per month|monthly|this month|calls month|month allocated|month quota|billing cycle|\
    billing period|每月|本月|当月|月度|月限额|月额度";
const NAMES: [(u64, &str); 6] = [
    (SECOND_MS, SECOND),
    (MINUTE_MS, MINUTE),
    (HOUR_MS, HOUR),
    (DAY_MS, DAY),
    (7 * DAY_MS, WEEK),
    (30 * DAY_MS, MONTH),
];

/// The window of the limit that was hit.
pub(super) fn named(message: &str, words: &Words, codes: &Words) -> Option<u64> {
    // Codes list every limit that was hit, and the longest decides. In prose, later windows are upsells.
    let in_codes = NAMES.iter().rev().find(|(_, names)| codes.has(names)).map(|&(ms, _)| ms);
    let in_prose = || NAMES.iter().filter_map(|&(ms, names)| Some((words.position(names)?, ms))).min();
    in_codes.or_else(|| in_prose().map(|(_, ms)| ms)).or_else(|| lengths_named(message).next())
}

/// Whether the error says that refused requests use up the allowance too.
pub(super) fn counts_refusals(words: &Words) -> bool {
    words.has(
        "包括失败|包含失败|含失败|失败 .. 计入|including failed|includes failed|including failures|failed requests .. count*|\
         unsuccessful requests .. count*|unsuccessful requests contribute|rejected requests .. count*",
    )
}
