//! The period that a limit is counted over.

use super::wait::{DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS, lengths_named};
use super::words::Words;

/// A limit whose window is at most this long is a rate limit. A longer window means a usage allowance.
pub(super) const LONGEST_SHORT_MS: u64 = 10 * MINUTE_MS;

const SECOND: &str = "per second|per sec|qps|rps|tps|requests second|每秒|次 秒";
const MINUTE: &str = "per min*|by minute|minute limit|minute quota|rpm|tpm|qpm|itpm|otpm|calls minute|requests min*|\
    tokens min*|req min|fpm|this minute|每分钟|次 分钟";
const HOUR: &str = "per hour|hourly|by hour|five hour|hour allocated|hour quota|rph|tph|requests hour|hour limit|\
    this hour|每小时|五小时|次 小时";
const DAY: &str = "per day|daily|by day|day quota|tomorrow|rpd|tpd|requests day|today s|for today|limit* .. today|\
    quota .. today|used .. today|today .. limit*|day limit|tokens day|每日|每天|今日|今天|当日|当天|单日|明日|明天|\
    日限额|日额度|日流控|次 天|日消费|日费用|日配额|日用量|日请求|日调用|日上限|次日";
const WEEK: &str = "per week|weekly|this week|seven day|week allocated|week quota|week limit|每周|本周|周限额|周额度|\
    周消费|周费用|周配额|周用量|周使用|周上限|下周";
const MONTH: &str = "per month|monthly|this month|calls month|month allocated|month quota|billing cycle|billing period|\
    month limit|next month|每月|本月|当月|月度|月限额|月额度|月消费|月费用|月配额|月用量|月使用|月上限|下月";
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
    // The codes list every limit that was hit, so we take the longest window.
    if let Some(&(ms, _)) = NAMES.iter().rev().find(|(_, names)| codes.has(names)) {
        return Some(ms);
    }
    // In a message we take the first window, because a later one usually advertises a bigger plan.
    let first = NAMES.iter().filter_map(|&(ms, names)| Some((words.position(names)?, ms))).min();
    first.map(|(_, ms)| ms).or_else(|| lengths_named(message).next())
}

/// Whether the error says that refused requests use up the allowance too.
pub(super) fn counts_refusals(words: &Words) -> bool {
    words.has(
        "包括失败|包含失败|含失败|失败 .. 计入|including failed|includes failed|including failures|failed requests .. count*|\
         unsuccessful requests .. count*|unsuccessful requests contribute|rejected requests .. count*",
    )
}
