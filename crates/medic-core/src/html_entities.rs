//! Decodes HTML entities, in an error page and in the echo of a key.

use quick_xml::escape::{resolve_xml_entity, unescape_with};

const MAX_ENTITY_BYTES: usize = 20;

/// HTML has over 2,000 names, and a table of them all adds 190 KB to the addon. A key is ASCII, so we need only these.
const NAMES: [(&str, &str); 35] = [
    ("nbsp", " "),
    ("excl", "!"),
    ("num", "#"),
    ("dollar", "$"),
    ("percnt", "%"),
    ("lpar", "("),
    ("rpar", ")"),
    ("ast", "*"),
    ("midast", "*"),
    ("plus", "+"),
    ("comma", ","),
    ("period", "."),
    ("sol", "/"),
    ("colon", ":"),
    ("semi", ";"),
    ("equals", "="),
    ("quest", "?"),
    ("commat", "@"),
    ("lsqb", "["),
    ("lbrack", "["),
    ("bsol", "\\"),
    ("rsqb", "]"),
    ("rbrack", "]"),
    ("Hat", "^"),
    ("lowbar", "_"),
    ("UnderBar", "_"),
    ("grave", "`"),
    ("DiacriticalGrave", "`"),
    ("lbrace", "{"),
    ("lcub", "{"),
    ("vert", "|"),
    ("verbar", "|"),
    ("VerticalLine", "|"),
    ("rbrace", "}"),
    ("rcub", "}"),
];

fn resolve(name: &str) -> Option<&'static str> {
    match NAMES.iter().find(|(known, _)| *known == name) {
        Some((_, text)) => Some(text),
        None => resolve_xml_entity(&name.to_ascii_lowercase()),
    }
}

/// The meaning and the length of the entity that `text` begins with.
pub(crate) fn at_start(text: &[u8]) -> Option<(String, usize)> {
    let end = text.iter().take(MAX_ENTITY_BYTES).position(|byte| *byte == b';')?;
    let entity = str::from_utf8(&text[..=end]).ok()?;
    if entity.rfind('&') != Some(0) {
        return None;
    }
    Some((unescape_with(entity, resolve).ok()?.into_owned(), entity.len()))
}

/// Decodes the entities that we know, and leaves the rest as they are.
pub(crate) fn decode(mut text: &str) -> String {
    let mut decoded = String::new();
    while let Some(start) = text.find('&') {
        let (meaning, length) = at_start(&text.as_bytes()[start..]).unwrap_or(("&".into(), 1));
        decoded.extend([&text[..start], &meaning]);
        text = &text[start + length..];
    }
    decoded + text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_name_for_an_ascii_character_is_known() {
        let mut checked = 0;
        for (name, text) in html_escape::NAMED_ENTITIES {
            if text.len() == 1 && text.as_bytes()[0].is_ascii_graphic() {
                assert_eq!(decode(&format!("&{};", str::from_utf8(name).unwrap())), text);
                checked += 1;
            }
        }
        assert!(checked > 40);
    }

    #[test]
    fn only_whole_entities_are_decoded_and_only_once() {
        assert_eq!(decode("A & B &lt;&#39;&#x4E2D;&amp;lt; &copy; &#xD800; &"), "A & B <'中&lt; &copy; &#xD800; &");
    }
}
