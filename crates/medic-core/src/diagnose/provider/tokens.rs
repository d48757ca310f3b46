//! The two token counts in an error about size.
//!
//! We treat a request above its limit as proof of an overflow. So we ignore any number that may count something else.

use super::body::Body;
use super::words::Words;

/// Smaller numbers are indices or versions.
const MIN_COUNT: u64 = 100;
/// How many words before a number may say what it counts.
const LEAD_WORDS: usize = 7;

/// Without one of these, a message's numbers aren't tokens.
const ABOUT_TOKENS: &str = "token*|tpm|itpm|tpd|context|ctx|input length|prompt length|current length|sequence length|\
    seq len|model len*|上下文|输入长度";
/// With one of these, a number counts only if "tokens" follows it.
const ABOUT_OTHER_SIZES: &str = "bytes|characters|chars|queue*|字节|字符|队列";
/// After a number, these name another unit.
const OTHER_UNITS: &str = "ms|s|sec*|millisecond*|minute*|byte*|kb|kib|mb|mib|char*|words|requests|items|images|tools|\
    messages|pixels|毫秒|秒|字|次|条";
/// Before a number, these name something other than the size of this request.
const OTHER_LEADS: &str = "used|id|code|status|http|error|line|column|index|port|timeout|after|took|错误码|状态码";

const LIMIT_LEADS: &str = "limit|maximum|max|context|ctx|than|allowed|exceeds|exceed|exceeded|most|only|above|bound|\
    最大|最多|上限|限制|超过|超出";
const REQUEST_LEADS: &str = "requested|request|resulted|messages|has|have|contains|given|got|keep|passed|sent|current|\
    requires|needs|当前|实际|请求|共";
/// These words can name either count: "input length" is the request's size, and "maximum input length" is the limit.
const EITHER_LEADS: &str = "prompt|input|inputs|count|total|输入|提示词";
const LIMIT_MARKS: &str = "limit|max*|context|ctx|allowed|range|上限|限制|最大|最多";

/// The two token counts that an error compares.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Tokens {
    /// The size of the request.
    pub requested: Option<u64>,
    /// The most that is allowed.
    pub limit: Option<u64>,
}

pub(super) fn read(body: &Body) -> Tokens {
    let field = |keys| body.values(keys).find_map(|value| value.parse().ok());
    let stated = in_message(body);
    Tokens { requested: field("nprompttokens").or(stated.requested), limit: field("nctx").or(stated.limit) }
}

fn in_message(body: &Body) -> Tokens {
    let text = Words::without_links(&spell_out_signs(&without_names(&join_digit_groups(&body.message))));
    if !text.has(ABOUT_TOKENS) {
        return Tokens::default();
    }
    let needs_unit = text.has(ABOUT_OTHER_SIZES);
    let words: Vec<&str> = text.as_str().split(' ').collect();
    let (mut requested, mut output, mut limit) = (None, None, None);
    let mut lead_start = 0;
    for (at, &word) in words.iter().enumerate() {
        let Some(count) = word.parse().ok().filter(|&count: &u64| count >= MIN_COUNT) else { continue };
        let lead = &words[lead_start.max(at.saturating_sub(LEAD_WORDS))..at];
        let rest = &words[at + 1..];
        lead_start = at + 1;
        let has_unit = rest.iter().take(2).any(|word| word.starts_with("token"));
        // A number in brackets at the end of a message may be an error code or a context window. We take a round number
        // for a window.
        let is_round = count.is_multiple_of(256) || count.is_multiple_of(1000);
        let is_code = !is_round && body.codes().any(|code| code == word);
        if counts_something_else(lead, rest) || (!has_unit && (needs_unit || is_code)) {
            continue;
        }
        let slot = match count_kind(lead, rest, requested.is_some()) {
            Some(CountKind::Requested) => &mut requested,
            Some(CountKind::Output) => &mut output,
            Some(CountKind::Limit) => &mut limit,
            None => continue,
        };
        slot.get_or_insert(count);
    }
    // If the input fits by itself, the overflow comes from the output that the request reserves.
    if let (Some(input), Some(output), Some(limit)) = (requested, output, limit)
        && input <= limit
    {
        requested = Some(input.saturating_add(output));
    }
    Tokens { requested, limit }
}

enum CountKind {
    Requested,
    Output,
    Limit,
}

fn counts_something_else(lead: &[&str], rest: &[&str]) -> bool {
    let has_other_unit = rest.first().is_some_and(|word| Words::new(word).position(OTHER_UNITS) == Some(0));
    has_other_unit || lead.last().is_some_and(|word| Words::new(word).ends_with(OTHER_LEADS))
}

/// What a number counts, from the words around it.
fn count_kind(lead: &[&str], rest: &[&str], follows_input: bool) -> Option<CountKind> {
    match (lead, rest) {
        (_, ["output" | "completion", "tokens", ..] | ["max", "new", "tokens", ..])
        | ([.., "tokens", "is", "too", "large"], _) => Some(CountKind::Output),
        _ if follows_input && lead.contains(&"plus") => Some(CountKind::Output),
        (_, ["plus" | "above", ..] | ["tokens", "plus" | "above", ..] | ["input" | "inputs", "tokens", ..])
            if !lead.contains(&"bound") =>
        {
            Some(CountKind::Requested)
        }
        (_, ["maximum"] | ["maximum", "context" | "tokens", ..] | ["token", "limit" | "context", ..]) => {
            Some(CountKind::Limit)
        }
        _ => kind_by_nearest_word(lead),
    }
}

fn kind_by_nearest_word(lead: &[&str]) -> Option<CountKind> {
    let lead = Words::new(&lead.join(" "));
    let names_limit = lead.has(LIMIT_MARKS);
    let either = if names_limit { CountKind::Limit } else { CountKind::Requested };
    let kinds = [(LIMIT_LEADS, CountKind::Limit), (REQUEST_LEADS, CountKind::Requested), (EITHER_LEADS, either)];
    let found = kinds.into_iter().filter_map(|(leads, kind)| Some((lead.last_position(leads)?, kind)));
    match found.max_by_key(|&(at, _)| at) {
        Some((_, kind)) => Some(kind),
        None if names_limit => Some(CountKind::Limit),
        None => None,
    }
}

/// Removes ids, dates, model names and decimals, so that we don't read their digits as counts.
fn without_names(text: &str) -> String {
    let is_in_name = |letter: char| letter.is_ascii_alphanumeric() || "-_./".contains(letter);
    let mut kept = String::with_capacity(text.len());
    for piece in text.replace("-token", " token").split_inclusive(|letter| !is_in_name(letter)) {
        let name = piece.trim_end_matches(|letter| letter == '.' || !is_in_name(letter));
        let digits = name.bytes().filter(u8::is_ascii_digit).count();
        kept.push_str(if digits == 0 || digits == name.len() { piece } else { &piece[name.len()..] });
    }
    kept
}

/// `Words` drops punctuation, so we first turn the signs in `900 + 200 > 1000` into words.
fn spell_out_signs(text: &str) -> String {
    text.replace(" + ", " plus ").replace(" > ", " above ").replace(" >= ", " above ")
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
