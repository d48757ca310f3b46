//! Retry policies, and the choice between the user's and ours.

use std::fmt;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};
use ts_rs::TS;

/// The longest delay that a Node timer, and so dsh, accepts.
pub const MAX_TIMER_MS: u64 = 2_147_483_647;

/// Each of our delays is this many times the last. After an outage ends, we then wait about an eighth of its length.
const GENTLE_GROWTH: f64 = 1.25;
const DOUBLING: f64 = 2.0;
const NO_JITTER: f64 = 0.5;
/// After this many doublings every delay has reached its maximum, even one that began at 1 ms.
const MAX_DOUBLINGS: u32 = 32;

const DSH_CODES: [&str; 5] = ["EMPTY_RESPONSE", "RATE_LIMIT", "SERVER", "TIMEOUT", "TRANSPORT"];
const MEDIC_CODES: [&str; 8] =
    ["EMPTY_RESPONSE", "RATE_LIMIT", "QUOTA", "SERVER", "TIMEOUT", "TRANSPORT", "PI_AI_ERROR", "UNKNOWN"];

/// Whether retries are bounded.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, Display, EnumString, VariantNames, TS)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Mode {
    /// Retry the listed codes, a limited number of times.
    Normal,
    /// Retry everything without end.
    Always,
}

/// How we combine our policy with a provider's own.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, EnumString, VariantNames, TS)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Strategy {
    /// Use ours only for providers that have none.
    Fill,
    /// Also add missing codes to a provider's own, and raise its limits.
    Boost,
    /// Ours everywhere.
    Force,
}

/// A retry policy in dsh's resolved, flat form. What is missing takes dsh's default.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase", default = "Policy::dsh_default")]
pub struct Policy {
    /// Whether retries are bounded.
    pub mode: Mode,
    /// Retries for one step, in `normal` mode.
    pub max_retries: u64,
    /// The failure codes to retry, in `normal` mode.
    pub retryable_codes: Vec<String>,
    /// The first delay.
    pub initial_delay_ms: f64,
    /// The longest delay.
    pub max_delay_ms: f64,
    /// Each delay varies by up to this share.
    pub jitter_ratio: f64,
}

/// How fast delays grow.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Growth {
    /// For attempts that cost nothing.
    Gentle,
    /// dsh's own growth: for attempts that cost tokens, and for a policy that the user wrote.
    Doubling,
}

impl Policy {
    /// What dsh does for a provider with no `retryPolicy`.
    pub fn dsh_default() -> Self {
        Self {
            mode: Mode::Normal,
            max_retries: 5,
            retryable_codes: DSH_CODES.map(String::from).into(),
            initial_delay_ms: 500.0,
            max_delay_ms: 10_000.0,
            jitter_ratio: 0.1,
        }
    }

    /// Whether this is dsh's default, or that with the codes that a later dsh added.
    pub fn may_be_dsh_default(&self) -> bool {
        let known = Self::dsh_default();
        known.retryable_codes.iter().all(|code| self.covers(code))
            && *self == Self { retryable_codes: self.retryable_codes.clone(), ..known }
    }

    /// What we do with no settings.
    pub fn medic_default() -> Self {
        Self {
            mode: Mode::Normal,
            max_retries: 50,
            retryable_codes: MEDIC_CODES.map(String::from).into(),
            initial_delay_ms: 1000.0,
            max_delay_ms: 60_000.0,
            jitter_ratio: 0.2,
        }
    }

    /// The delay before retry number `retry`, from 1. `random` lies in `0..=1`, and 0.5 means no jitter.
    #[expect(clippy::cast_possible_truncation, clippy::cast_sign_loss, reason = "a float cast saturates")]
    pub fn delay_ms(&self, retry: u32, growth: Growth, random: f64) -> u64 {
        let factor = if growth == Growth::Gentle { GENTLE_GROWTH } else { DOUBLING };
        let grown = (self.initial_delay_ms * factor.powf(f64::from(retry.saturating_sub(1)))).min(self.max_delay_ms);
        let jittered = grown * (1.0 + self.jitter_ratio * (2.0 * random - 1.0));
        (jittered.min(self.max_delay_ms).round() as u64).min(MAX_TIMER_MS)
    }

    /// The delay before paid retry number `retry`, from 1. It doubles up to the longest delay and then triples, so that
    /// few attempts outlast a long fault.
    pub fn paid_delay_ms(&self, retry: u32, random: f64) -> u64 {
        let longest_ms = self.longest_delay_ms();
        let reaches_longest = |number: &u32| self.delay_ms(*number, Growth::Doubling, NO_JITTER) >= longest_ms;
        match (1..retry).find(reaches_longest) {
            Some(number) => longest_ms.saturating_mul(3u64.saturating_pow(retry - number)).min(MAX_TIMER_MS),
            None => self.delay_ms(retry, Growth::Doubling, random),
        }
    }

    /// The sum of all the delays that dsh itself would make under this policy, at most.
    pub fn span_ms(&self) -> u64 {
        let counted = u32::try_from(self.max_retries).unwrap_or(u32::MAX).min(MAX_DOUBLINGS);
        let growing_ms: u64 = (1..=counted).map(|retry| self.delay_ms(retry, Growth::Doubling, 1.0)).sum();
        (self.max_retries - u64::from(counted)).saturating_mul(self.longest_delay_ms()).saturating_add(growing_ms)
    }

    /// The longest delay, in whole ms.
    pub fn longest_delay_ms(&self) -> u64 {
        self.delay_ms(u32::MAX, Growth::Doubling, 1.0)
    }

    /// Whether the policy retries a failure with this code.
    pub fn covers(&self, code: &str) -> bool {
        self.mode == Mode::Always || self.retryable_codes.iter().any(|listed| listed.eq_ignore_ascii_case(code))
    }

    /// This policy, also retrying those of `codes` that it doesn't yet.
    #[must_use]
    pub fn with_codes<'a>(&self, codes: impl IntoIterator<Item = &'a String>) -> Self {
        let mut policy = self.clone();
        for code in codes {
            if !policy.covers(code) {
                policy.retryable_codes.push(code.clone());
            }
        }
        policy
    }

    fn boosted_by(&self, ours: &Self) -> Self {
        Self {
            mode: if ours.mode == Mode::Always { Mode::Always } else { self.mode },
            max_retries: self.max_retries.max(ours.max_retries),
            max_delay_ms: self.max_delay_ms.max(ours.max_delay_ms),
            ..self.with_codes(&ours.retryable_codes)
        }
    }
}

impl fmt::Display for Policy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let backoff = format!("backoff={}ms->{}ms", self.initial_delay_ms, self.max_delay_ms);
        match self.mode {
            Mode::Normal => {
                write!(f, "mode=normal retries={} {backoff} codes={}", self.max_retries, self.retryable_codes.len())
            }
            Mode::Always => write!(f, "mode=always retries=unlimited {backoff} codes=all"),
        }
    }
}

/// Whether the user's policy, ours or dsh's applies.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Display, TS)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Source {
    /// The provider's own, as the user wrote it.
    User,
    /// The provider's own, widened by `boost`.
    Boosted,
    /// Ours.
    Medic,
    /// dsh's default, because `recover` is off.
    Dsh,
}

/// The policy in force for a route.
#[derive(Debug, Clone, PartialEq, Serialize, TS)]
pub struct Plan {
    /// The policy.
    pub policy: Policy,
    /// Whose it is.
    pub source: Source,
}

impl Plan {
    /// Combines a provider's own policy, if it has one, with ours.
    pub fn new(own: Option<&Policy>, ours: &Policy, strategy: Strategy) -> Self {
        match (own, strategy) {
            (None, _) | (_, Strategy::Force) => Self { policy: ours.clone(), source: Source::Medic },
            (Some(own), Strategy::Fill) => Self { policy: own.clone(), source: Source::User },
            (Some(own), Strategy::Boost) => Self { policy: own.boosted_by(ours), source: Source::Boosted },
        }
    }

    /// How delays grow after attempts that cost no tokens.
    pub fn growth(&self) -> Growth {
        if self.source == Source::Medic { Growth::Gentle } else { Growth::Doubling }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_strategy_treats_a_providers_own_policy_as_documented() {
        let own =
            Policy { max_retries: 2, retryable_codes: vec!["MINE".into(), "server".into()], ..Policy::dsh_default() };
        let line = |own, strategy| Plan::new(own, &Policy::medic_default(), strategy).policy.to_string();
        let ours = "mode=normal retries=50 backoff=1000ms->60000ms codes=8";
        assert_eq!(line(None, Strategy::Fill), ours);
        assert_eq!(line(Some(&own), Strategy::Fill), "mode=normal retries=2 backoff=500ms->10000ms codes=2");
        assert_eq!(line(Some(&own), Strategy::Boost), "mode=normal retries=50 backoff=500ms->60000ms codes=9");
        assert_eq!(line(Some(&own), Strategy::Force), ours);
    }

    #[test]
    fn boost_never_lowers_a_limit() {
        let own = Policy { mode: Mode::Always, max_retries: 99, max_delay_ms: 90_000.0, ..Policy::dsh_default() };
        assert_eq!(Plan::new(Some(&own), &Policy::medic_default(), Strategy::Boost).policy, own);
    }

    #[test]
    fn ten_paid_retries_outlast_forty_minutes() {
        let seconds: Vec<_> = (1..=10).map(|retry| Policy::medic_default().paid_delay_ms(retry, 0.5) / 1000).collect();
        assert_eq!(seconds, [1, 2, 4, 8, 16, 32, 60, 180, 540, 1620]);
        assert_eq!(Policy::medic_default().paid_delay_ms(u32::MAX, 0.5), MAX_TIMER_MS);
    }

    #[test]
    fn dsh_alone_waits_for_seventeen_seconds_at_most() {
        assert_eq!(Policy::dsh_default().span_ms(), 17_050);
        assert_eq!(Policy { max_retries: u64::MAX, ..Policy::dsh_default() }.span_ms(), u64::MAX);
    }

    #[test]
    fn delays_grow_to_the_cap_and_stay_there() {
        let policy = Policy::medic_default();
        let delays = |growth| [1, 2, 3, 8, u32::MAX].map(|retry| policy.delay_ms(retry, growth, 0.5));
        assert_eq!(delays(Growth::Gentle), [1000, 1250, 1563, 4768, 60_000]);
        assert_eq!(delays(Growth::Doubling), [1000, 2000, 4000, 60_000, 60_000]);
        assert_eq!([0.0, 1.0].map(|random| policy.delay_ms(1, Growth::Gentle, random)), [800, 1200]);
    }
}
