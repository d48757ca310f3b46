//! Describes settings in words, for error messages and for the views.

use super::policy::{Growth, Mode, Policy};
use crate::text;
use crate::text::Text;

/// A length of time in round figures, for settings rather than measurements.
pub fn span(ms: u64) -> Text {
    let seconds = ms.saturating_add(500) / 1000;
    let minutes = seconds.saturating_add(30) / 60;
    match ms {
        ..10_000 if !ms.is_multiple_of(1000) => Text::duration(ms),
        ..59_500 => text!("{seconds} s", "{seconds} 秒"),
        59_500..3_599_500 => {
            let (whole, rest) = (seconds / 60, seconds % 60);
            if rest == 0 {
                text!("{whole} min", "{whole} 分钟")
            } else {
                text!("{whole} min {rest} s", "{whole} 分 {rest} 秒")
            }
        }
        _ => {
            let (whole, rest) = (minutes / 60, minutes % 60);
            if rest == 0 {
                text!("{whole} h", "{whole} 小时")
            } else {
                text!("{whole} h {rest} min", "{whole} 小时 {rest} 分")
            }
        }
    }
}

/// A policy in one line.
pub fn summary(policy: &Policy) -> Text {
    let first = span(policy.delay_ms(1, Growth::Doubling, 0.5));
    let delays = text!(
        "{first} to {last} apart",
        "间隔 {first}至 {last}",
        first = first,
        last = span(policy.longest_delay_ms())
    );
    match (policy.mode, policy.max_retries) {
        (Mode::Always, _) => {
            text!("Retries everything without end, {delays}", "无限重试所有失败，{delays}", delays = delays)
        }
        (Mode::Normal, 0) => text!("No retries", "不重试"),
        (Mode::Normal, 1) => text!("1 retry, after {first}", "重试 1 次，间隔 {first}", first = first),
        (Mode::Normal, count) => {
            text!("Up to {count} retries, {delays}", "最多重试 {count} 次，{delays}", delays = delays)
        }
    }
}

/// Provider ids as a list in a sentence.
pub fn names(ids: &[&str]) -> Text {
    Text { en: ids.join(", "), zh: ids.join("、") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spans_are_round() {
        let cases = [
            (0, "0 s"),
            (500, "500 ms"),
            (1500, "1.5 s"),
            (15_400, "15 s"),
            (59_600, "1 min"),
            (905_000, "15 min 5 s"),
            (3_599_700, "1 h"),
            (5_400_000, "1 h 30 min"),
        ];
        assert_eq!(cases.map(|(ms, _)| span(ms).en), cases.map(|(_, words)| words));
    }
}
