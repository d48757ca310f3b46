//! The two token counts in an error about size.

use super::Tokens;
use super::body::Body;
use super::words::Words;

/// Smaller numbers are indices, versions or statuses.
const MIN_COUNT: u64 = 100;
/// How many words before a number may say what it counts.
const LEAD_WORDS: usize = 7;

const LIMIT_LEADS: &str =
    "limit maximum max context ctx than allowed exceeds exceed exceeded most only length 最大 上限 限制";
const REQUEST_LEADS: &str = "requested request resulted prompt input inputs messages has have contains given got keep \
    passed current count total";
const LIMIT_MARKS: &str = "limit|max*|context|ctx|allowed|range|上限|限制|最大";

pub(super) fn read(body: &Body) -> Tokens {
    let field = |keys| body.values(keys).find_map(|value| value.parse().ok());
    let stated = in_prose(&body.message);
    Tokens { requested: field("nprompttokens").or(stated.requested), limit: field("nctx").or(stated.limit) }
}

fn in_prose(message: &str) -> Tokens {
    let words = Words::without_links(&join_digit_groups(message));
    let words: Vec<&str> = words.as_str().split(' ').collect();
    let mut tokens = Tokens::default();
    let mut lead_start = 0;
    for (at, word) in words.iter().enumerate() {
        let Some(count) = word.parse().ok().filter(|&count: &u64| count >= MIN_COUNT) else { continue };
        let lead = &words[lead_start.max(at.saturating_sub(LEAD_WORDS))..at];
        lead_start = at + 1;
        let slot = match role(lead, &words[at + 1..]) {
            Some(Role::Limit) => &mut tokens.limit,
            Some(Role::Requested) => &mut tokens.requested,
            None => continue,
        };
        slot.get_or_insert(count);
    }
    tokens
}

enum Role {
    Requested,
    Limit,
}

/// What a number counts, from the nearest word that tells.
fn role(lead: &[&str], rest: &[&str]) -> Option<Role> {
    let is_in = |list: &str, word: &str| list.split(' ').any(|listed| listed == word);
    if matches!(rest, ["maximum"] | ["maximum", "context" | "tokens", ..]) {
        return Some(Role::Limit);
    }
    if matches!(lead.last(), Some(&("used" | "id" | "code" | "status"))) || matches!(rest, ["bytes" | "characters", ..])
    {
        return None;
    }
    let names_limit = Words::new(&lead.join(" ")).has(LIMIT_MARKS);
    let nearest = lead.iter().rev().find_map(|&word| match word {
        // "input length" is the request's, and "maximum input length" is the limit.
        "length" | "input" | "prompt" | "count" | "total" if names_limit => Some(Role::Limit),
        "length" => None,
        _ if is_in(REQUEST_LEADS, word) => Some(Role::Requested),
        _ => is_in(LIMIT_LEADS, word).then_some(Role::Limit),
    });
    nearest.or(names_limit.then_some(Role::Limit))
}

/// `128,000` becomes `128000`.
fn join_digit_groups(text: &str) -> String {
    let digits = |part: &str| part.bytes().take_while(u8::is_ascii_digit).count();
    let mut joined = String::with_capacity(text.len());
    for part in text.split(',') {
        if digits(part) != 3 || !joined.ends_with(|letter: char| letter.is_ascii_digit()) {
            joined.push(',');
        }
        joined.push_str(part);
    }
    joined
}
