use medic_core::config::Saved;
use medic_core::config::change::{FixState, fix_status};
use serde_json::{Value, json};

use crate::dsh::Dsh;

const WATCHDOG_FIRED: &str = "pi-ai stream idle timeout after 300000ms";

#[test]
fn a_timer_fix_raises_every_timer_and_is_undone_exactly() {
    let provider = json!({ "timeoutMs": 400_000 });
    let mut dsh = Dsh::new(provider.clone(), json!({ "providers": { "local": { "undiciTimeoutMs": 500_000 } } }));
    let limits = |dsh: &Dsh| dsh.local_view().timers.timers.into_iter().map(|it| it.limit.en).collect::<Vec<_>>();
    let card = dsh.logged_card("TIMEOUT", WATCHDOG_FIRED);
    let fix = card.fix.unwrap().fix;

    dsh.act(json!({ "kind": "applyFix", "fix": fix }));
    assert_eq!(limits(&dsh), ["15 min", "15 min", "15 min"]);
    let later = dsh.logged_card("TIMEOUT", WATCHDOG_FIRED);
    assert_eq!(
        (later.fix.unwrap().state, &later.verdict.changes[..2]),
        (FixState::Applied, &card.verdict.changes[..2])
    );

    dsh.act(json!({ "kind": "undoFix", "id": fix.id }));
    assert_eq!((dsh.local(), &dsh.active.saved), (&provider, &Saved::default()));
}

#[test]
fn a_fix_never_lowers_a_limit_and_its_undo_never_overwrites_an_edit() {
    let mut dsh = Dsh::new(json!({}), Value::Null);
    let fix = dsh.logged_card("TIMEOUT", WATCHDOG_FIRED).fix.unwrap().fix;
    dsh.hand_edit("timeoutMs", json!(5_000_000));
    dsh.act(json!({ "kind": "applyFix", "fix": fix }));
    assert_eq!(dsh.local(), &json!({ "timeoutMs": 5_000_000, "streamIdleTimeoutMs": 900_000 }));
    dsh.hand_edit("streamIdleTimeoutMs", json!(1_000_000));
    assert_eq!(dsh.act(json!({ "kind": "undoFix", "id": fix.id }))["kind"], "conflict");
    assert_eq!(fix_status(&dsh.active, fix).unwrap().1, FixState::Met);
}

#[test]
fn a_refused_fix_changes_nothing_of_ours_either() {
    let mut dsh = Dsh::new(json!({}), json!({ "providers": { "local": { "undiciTimeoutMs": 500_000 } } }));
    dsh.read_only = "llm-pi-ai";
    let fix = dsh.logged_card("TIMEOUT", WATCHDOG_FIRED).fix.unwrap().fix;
    assert_eq!(dsh.act(json!({ "kind": "applyFix", "fix": fix }))["kind"], "refused");
    assert_eq!(dsh.active.saved, Saved::default());
}
