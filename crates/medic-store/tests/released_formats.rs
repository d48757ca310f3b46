//! What a released version stored must open whole in every later one.

use medic_store::history::History;
use serde_json::json;

#[test]
fn a_history_of_version_1_opens_whole() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("history.db");
    rusqlite::Connection::open(&path).unwrap().execute_batch(include_str!("history-v1.sql")).unwrap();

    let history = History::open(&path).unwrap();
    let read = json!([
        history.failures("root").unwrap(),
        history.turns_since(0).unwrap(),
        history.earlier_runs().unwrap().answered_origins
    ]);
    insta::assert_snapshot!(serde_json::to_string_pretty(&read).unwrap());
}
