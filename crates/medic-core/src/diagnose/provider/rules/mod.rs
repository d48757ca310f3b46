//! The rule table. The first rule whose tests all pass names the cause.
//!
//! Order is strength of evidence: faults that only one thing causes, vendors' numeric codes, then meaning (size,
//! money, windows, access, load), then vague error types, and the status last. Wording alone doesn't stop a turn when
//! both the status and the message say that the trouble will pass.

mod access;
mod gateway;
mod last_resort;
mod limits;
mod local;
mod moderation;
mod request;
mod size;
mod vendor;

use super::SHORT_WAIT_MS;
use super::facts::Facts;
use crate::cause::{Cause, Certainty, Layer, Retry};
use crate::text::Text;

const TABLE: [&[Rule]; 14] = [
    gateway::OWN_STORE,
    local::RULES,
    vendor::RULES,
    access::CLIENT_CHECKS,
    gateway::NO_BACKEND,
    size::RULES,
    moderation::RULES,
    limits::MONEY_AND_WINDOWS,
    access::RULES,
    limits::LOAD,
    size::LOOSE,
    request::RULES,
    gateway::FAULTS,
    last_resort::RULES,
];
const NO_MATCH: Rule = Rule::new(Cause::Unknown, &[], "").guess();

const TEMPORARY: &str = "temporar*|try again later|retry later|稍后";
const WILL_PASS: &str = "again later|retry later|again shortly|retry shortly|again in a|retry in a|稍后|稍候";
const TOO_FAST_OR_FULL: &str = "too many requests|too quickly|too frequent*|slow down|throttled|at a time|\
    request limit exceeded|overload*|in .. queue|request rate|rate too high|rate is too high|too fast|\
    raise your limit*|raise your rate limit*|higher rate limit*|频繁|过快|繁忙";
const PLEASE_RETRY: &str = "please retry|please try again|retry the request|retry your request|请重试";
/// The retry that is asked for is one after a change.
const CHANGE_FIRST: &str = "reduce|lower|smaller|shorter|restart|free up|after|with a|减少|降低|重启|释放";

const HTTP: &str = "developer.mozilla.org/en-US/docs/Web/HTTP/Reference/Status";
const KIMI_ERRORS: &str = "kimi.com/code/docs, \"Error Reference\"";
const LOBEHUB_PATTERNS: &str = "lobehub/lobehub:packages/model-runtime/src/errors/patterns.ts";
const QIANFAN_CODES: &str = "cloud.baidu.com/doc/qianfan-api/s/Om9b4yj3w";
const TENCENT_CODES: &str = "cloud.tencent.com/document/product/1823/131595";
const NGINX_PAGES: &str = "nginx/nginx:src/http/ngx_http_special_response.c";

/// One condition on a reply. Phrases are written as `Words::has` describes.
enum Test {
    /// The message or a code has one of these phrases.
    Says(&'static str),
    /// One sentence has a phrase of each class, close together and in this order.
    Then(&'static [&'static str]),
    /// The same for two classes in either order: usually a thing, and what is wrong with it.
    Near(&'static str, &'static str),
    /// Neither the message nor a code has any of these phrases.
    Lacks(&'static str),
    /// One of these `|`-separated codes is given exactly.
    Code(&'static str),
    /// The route, the `server` header, the message or a link in it has one of these phrases.
    Via(&'static str),
    /// The status is one of these.
    Status(&'static [u16]),
    /// The header has this value.
    Header(&'static str, &'static str),
    /// Anything else.
    Is(fn(&Facts<'_>) -> bool),
}

impl Test {
    fn passes(&self, facts: &Facts<'_>) -> bool {
        match *self {
            Self::Says(phrases) => facts.words.has(phrases),
            Self::Then(classes) => facts.words.has_in_order(classes),
            Self::Near(one, other) => facts.words.has_near(one, other),
            Self::Lacks(phrases) => !facts.words.has(phrases),
            Self::Code(codes) => facts.body.codes().any(|given| codes.split('|').any(|code| code == given)),
            Self::Via(phrases) => facts.origin.has(phrases),
            Self::Status(statuses) => facts.status.is_some_and(|status| statuses.contains(&status)),
            Self::Header(name, value) => facts.headers.get(name).is_some_and(|given| given == value),
            Self::Is(holds) => holds(facts),
        }
    }

    fn is_met_by_code(&self, facts: &Facts<'_>) -> bool {
        match *self {
            Self::Says(phrases) => facts.codes.has(phrases),
            Self::Near(one, other) => facts.codes.has_near(one, other),
            Self::Code(_) | Self::Header(..) => true,
            _ => false,
        }
    }
}

pub(super) struct Rule {
    pub(super) cause: Cause,
    pub(super) also: Option<Cause>,
    pub(super) advice: Option<fn() -> Text>,
    tests: &'static [Test],
    retry: Option<Retry>,
    certainty: Option<Certainty>,
    /// Where one example of the rule is found; its other phrases are synonyms. A web page, a `repository:path`, or
    /// `seen:` and the provider, status and gist of a publicly reported failure. `case:` names a model-labelled case in
    /// the tests' `cases.jsonl`, and claims no outside source.
    #[cfg_attr(not(test), expect(dead_code, reason = "for readers; a test checks that it is given"))]
    source: &'static str,
}

impl Rule {
    const fn new(cause: Cause, tests: &'static [Test], source: &'static str) -> Self {
        Self { cause, also: None, advice: None, tests, retry: None, certainty: None, source }
    }

    /// Names a second cause that fits.
    const fn or(mut self, cause: Cause) -> Self {
        self.also = Some(cause);
        self
    }

    const fn advise(mut self, advice: fn() -> Text) -> Self {
        self.advice = Some(advice);
        self
    }

    /// Overrides both the cause's usual answer and any stated wait.
    const fn always(mut self, retry: Retry) -> Self {
        self.retry = Some(retry);
        self
    }

    /// For wording that has only one meaning.
    const fn certain(mut self) -> Self {
        self.certainty = Some(Certainty::Certain);
        self
    }

    /// For codes too vague to be sure of.
    const fn likely(mut self) -> Self {
        self.certainty = Some(Certainty::Likely);
        self
    }

    const fn guess(mut self) -> Self {
        self.certainty = Some(Certainty::Guess);
        self
    }

    pub(super) fn retry(&self, facts: &Facts<'_>, wait_ms: Option<u64>) -> Retry {
        self.retry.unwrap_or_else(|| match (self.cause.usual_retry(), wait_ms) {
            (Retry::No, _) if self.is_said_to_pass(facts) => Retry::Yes,
            (usual @ Retry::No, _) | (usual, None) => usual,
            (_, Some(..=SHORT_WAIT_MS)) => Retry::Yes,
            (_, Some(_)) => Retry::Later,
        })
    }

    /// Whether the reply asks for a retry soon, although its cause usually lasts.
    fn is_said_to_pass(&self, facts: &Facts<'_>) -> bool {
        // Routers add their own cooldown to every error, but no wait mends the request itself.
        if self.cause.layer() == Layer::Request && self.cause != Cause::ModelNotFound {
            return false;
        }
        // The same goes for a refused key or account, unless the status also says that the trouble will pass.
        let is_server_fault = self.cause.layer() == Layer::Server;
        if !is_server_fault && is_refusal(facts) {
            return false;
        }
        if let Some(wait_ms) = facts.wait_ms {
            return wait_ms <= SHORT_WAIT_MS;
        }
        // Said of an account, "please retry" means after paying.
        let asks_in_words = is_server_fault && facts.prose.has(PLEASE_RETRY) && !facts.prose.has(CHANGE_FIRST);
        asks_in_words || is_marked_retryable(facts)
    }

    /// Whether this would end the turn with neither a code nor wording of only one meaning to go on.
    fn stops_on_wording(&self, facts: &Facts<'_>) -> bool {
        self.retry.is_none()
            && self.cause.usual_retry() == Retry::No
            && self.certainty != Some(Certainty::Certain)
            && !self.tests.iter().any(|test| test.is_met_by_code(facts))
    }

    /// Certain when a code names the cause, and likely when wording or the status does.
    ///
    /// A stop that rests on wording alone is only a guess if the reply also calls the trouble temporary.
    pub(super) fn certainty(&self, facts: &Facts<'_>) -> Certainty {
        let is_coded = || match self.cause {
            // A certain overflow is compacted, which can't be undone, so a code that only resembles one won't do.
            Cause::ContextOverflow => size::has_overflow_code(facts),
            _ => self.also.is_none() && self.tests.iter().any(|test| test.is_met_by_code(facts)),
        };
        let usual_retry = self.retry.unwrap_or(self.cause.usual_retry());
        match self.certainty.unwrap_or_else(|| if is_coded() { Certainty::Certain } else { Certainty::Likely }) {
            Certainty::Likely if usual_retry == Retry::No && facts.words.has(TEMPORARY) => Certainty::Guess,
            certainty => certainty,
        }
    }
}

pub(super) fn first_match(facts: &Facts<'_>) -> &'static Rule {
    let mut fitting = all().filter(|rule| rule.tests.iter().all(|test| test.passes(facts)));
    fitting.find(|rule| !(rule.stops_on_wording(facts) && looks_passing(facts))).unwrap_or(&NO_MATCH)
}

/// Throttles and outages come with upsells and asides that read like refusals: "top up", "restricted to".
fn looks_passing(facts: &Facts<'_>) -> bool {
    // "Too Many Requests" may be only the status's name, in front of a plain "no money".
    let is_throttled = || facts.prose.has(TOO_FAST_OR_FULL) && !facts.prose.has(limits::NO_MONEY);
    !is_refusal(facts) && (facts.prose.has(WILL_PASS) || is_throttled())
}

fn all() -> impl Iterator<Item = &'static Rule> {
    TABLE.into_iter().flatten()
}

fn is_html(facts: &Facts<'_>) -> bool {
    facts.body.is_html
}

/// The status doesn't suggest a passing fault, so loose wording may be taken as final.
fn is_refusal(facts: &Facts<'_>) -> bool {
    !matches!(facts.status, Some(408 | 429 | 500..))
}

fn is_marked_retryable(facts: &Facts<'_>) -> bool {
    let header = facts.headers.get("x-should-retry").map(String::as_str);
    header.into_iter().chain(facts.body.values("retryable isretryable shouldretry")).any(|flag| flag == "true")
}

/// Under a 5xx, the account or key in question may be a relay's own.
fn is_about_the_caller(facts: &Facts<'_>) -> bool {
    !matches!(facts.status, Some(500..))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnose::provider::words::Words;

    #[test]
    fn every_rule_has_a_source() {
        let cases = include_str!("../../../../tests/provider/cases.jsonl");
        for rule in all() {
            if let Some(id) = rule.source.strip_prefix("case:") {
                assert!(cases.contains(&format!("\"{id}\"")), "there is no case {id}");
            }
            assert!(rule.source.contains([':', '/']), "a {} rule has no source", rule.cause);
        }
    }

    #[test]
    fn every_phrase_is_written_so_that_it_can_match() {
        for test in all().flat_map(|rule| rule.tests) {
            let (lists, allows_gaps) = match *test {
                Test::Says(phrases) | Test::Lacks(phrases) | Test::Via(phrases) => (vec![phrases], true),
                Test::Then(classes) => (classes.to_vec(), false),
                Test::Near(one, other) => (vec![one, other], false),
                _ => continue,
            };
            for phrase in lists.iter().flat_map(|phrases| phrases.split('|')) {
                assert!(allows_gaps || !phrase.contains(".."), "`{phrase}` is in a class, so it can't have a gap");
                assert!(Words::new(phrase).has(phrase), "write `{phrase}` as `{}`", Words::new(phrase).as_str());
            }
        }
    }
}
