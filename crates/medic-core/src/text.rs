//! Sentences in both languages.
//!
//! Every sentence is made in English and Chinese at once, so history and the page can switch language later.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

/// A language that the product speaks.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "lowercase")]
pub enum Lang {
    /// English.
    #[default]
    En,
    /// Simplified Chinese.
    Zh,
}

impl Lang {
    /// Reads a locale such as `zh-CN` or `zh_TW.UTF-8`. Any locale that isn't Chinese gets English.
    pub fn from_locale(locale: &str) -> Self {
        match locale.trim().get(..2) {
            Some(prefix) if prefix.eq_ignore_ascii_case("zh") => Self::Zh,
            _ => Self::En,
        }
    }
}

/// One sentence in both languages.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct Text {
    /// English.
    pub en: String,
    /// Simplified Chinese.
    pub zh: String,
}

/// Formats a [`Text`]. Arguments named after the two templates are `Text`s, and each template gets its own language.
#[macro_export]
macro_rules! text {
    ($en:literal, $zh:literal $(, $name:ident = $part:expr)* $(,)?) => {{
        $(let $name: &$crate::text::Text = &$part;)*
        $crate::text::Text { en: format!($en $(, $name = $name.en)*), zh: format!($zh $(, $name = $name.zh)*) }
    }};
}

impl Text {
    /// Text that is the same in both languages, such as an error code.
    pub fn same(text: impl Into<String>) -> Self {
        let en = text.into();
        Self { zh: en.clone(), en }
    }

    /// The sentence in one language.
    pub fn get(&self, lang: Lang) -> &str {
        match lang {
            Lang::En => &self.en,
            Lang::Zh => &self.zh,
        }
    }

    /// Appends another sentence.
    #[must_use]
    pub fn then(&self, next: &Self) -> Self {
        text!("{first} {second}", "{first}{second}", first = self, second = next)
    }

    /// Joins clauses with semicolons.
    pub fn list(parts: &[Self]) -> Self {
        let join = |lang, separator| parts.iter().map(|part| part.get(lang)).collect::<Vec<_>>().join(separator);
        Self { en: join(Lang::En, "; "), zh: join(Lang::Zh, "；") }
    }

    /// A length of time, as precise as a reader needs.
    pub fn duration(ms: u64) -> Self {
        let (seconds, minutes, hours) = (ms / 1000, ms / 60_000, ms / 3_600_000);
        match ms {
            ..1000 => text!("{ms} ms", "{ms} 毫秒"),
            1000..1_000_000 => {
                let tenths = (ms + 50) / 100;
                let (whole, tenth) = (tenths / 10, tenths % 10);
                text!("{whole}.{tenth} s", "{whole}.{tenth} 秒")
            }
            1_000_000..7_200_000 => {
                let rest = seconds % 60;
                text!("{minutes} min {rest} s", "{minutes} 分 {rest} 秒")
            }
            _ => {
                let rest = minutes % 60;
                text!("{hours} h {rest} min", "{hours} 小时 {rest} 分")
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_pick_a_readable_unit() {
        let cases = [
            (4, "4 ms"),
            (1000, "1.0 s"),
            (300_560, "300.6 s"),
            (3_600_000, "60 min 0 s"),
            (97_919_000, "27 h 11 min"),
        ];
        for (ms, expected) in cases {
            assert_eq!(Text::duration(ms).en, expected);
        }
    }

    #[test]
    fn locales_are_read_as_people_write_them() {
        for locale in ["zh", "zh-CN", "ZH_tw.UTF-8", " zh-Hans"] {
            assert_eq!(Lang::from_locale(locale), Lang::Zh);
        }
        for locale in ["", "C", "en-US", "中文"] {
            assert_eq!(Lang::from_locale(locale), Lang::En);
        }
    }
}
