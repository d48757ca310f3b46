//! Nothing that a user made is lost.

use serde_json::{Value, json};

use crate::dsh::Dsh;

/// One rule for each letter.
fn rules(letters: &str) -> Value {
    letters.chars().map(|letter| json!({ "match": letter, "cause": "auth" })).collect()
}

impl Dsh {
    fn rules_under(&mut self, yaml: &str) -> String {
        self.active.config = json!({ "rules": rules(yaml) });
        self.active.settings().0.rules.into_iter().map(|rule| rule.text).collect()
    }
}

#[test]
fn the_pages_rules_and_the_yamls_are_both_kept() {
    // The YAML, the list saved on the page, the YAML later, and the rules in force.
    let cases = [
        ("", "p", "a", "pa"),
        ("a", "pa", "ba", "pba"),
        ("ab", "bpa", "ab", "bpa"),
        ("ab", "pab", "b", "pb"),
        ("ab", "pb", "abc", "pbc"),
        ("", "p", "p", "p"),
    ];
    for (yaml, saved, later, expected) in cases {
        let mut dsh = Dsh::new(json!({}), json!({ "rules": rules(yaml) }));
        dsh.save_settings(&json!({ "rules": rules(saved) }));
        assert_eq!(dsh.rules_under(later), expected, "{yaml} {saved} {later}");
    }
}

#[test]
fn a_bad_rule_in_the_yaml_is_named_beside_the_pages_rules() {
    let mut dsh = Dsh::new(json!({}), Value::Null);
    dsh.save_settings(&json!({ "rules": rules("p") }));
    dsh.active.config = json!({ "rules": [{ "match": "a" }] });
    let (settings, problems) = dsh.active.settings();
    assert_eq!((settings.rules.len(), problems[0].key.as_str()), (1, "rules[0].cause"));
    assert_eq!(dsh.save_settings(&json!({ "rules": rules("qp") }))["kind"], "done");
}

#[test]
fn rules_saved_in_one_profile_keep_what_was_done_in_another() {
    let mut dsh = Dsh::new(json!({}), json!({ "rules": rules("ab") }));
    dsh.save_settings(&json!({ "rules": rules("pb") }));
    assert_eq!(dsh.rules_under("x"), "px");
    dsh.act(json!({ "kind": "addRule", "rule": rules("q")[0] }));
    assert_eq!([dsh.rules_under("x"), dsh.rules_under("ab")], ["qpx", "qpb"]);
}

#[test]
fn a_form_that_was_filled_earlier_keeps_a_rule_made_since() {
    let mut dsh = Dsh::new(json!({}), json!({ "rules": rules("ab") }));
    let stale = json!({ "kind": "saveSettings", "values": { "rules": rules("bf") }, "seen": dsh.active.settings().0 });
    dsh.act(json!({ "kind": "addRule", "rule": rules("h")[0] }));
    assert_eq!(dsh.act(stale)["kind"], "done");
    assert_eq!(dsh.rules_under("ab"), "hbf");
}

#[test]
fn saving_or_resetting_a_key_keeps_another_profiles_edit_of_it() {
    let mut dsh = Dsh::new(json!({}), json!({ "keep": 1 }));
    let keep_under = |dsh: &mut Dsh, yaml: u64| {
        dsh.active.config = json!({ "keep": yaml });
        dsh.active.settings().0.keep
    };
    dsh.save_settings(&json!({ "keep": 11 }));
    assert_eq!(keep_under(&mut dsh, 2), 2);
    dsh.save_settings(&json!({ "keep": 22 }));
    assert_eq!([1, 2].map(|yaml| keep_under(&mut dsh, yaml)), [11, 22]);
    dsh.act(json!({ "kind": "resetSettings" }));
    assert_eq!([1, 2].map(|yaml| keep_under(&mut dsh, yaml)), [11, 2]);
}
