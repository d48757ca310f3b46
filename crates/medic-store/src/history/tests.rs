use std::time::Duration;

use medic_core::cause::Cause;
use medic_core::diagnose::explain;
use medic_core::record::{Attempt, Outcome, Place, Record, Timings, TroubledTurn};
use medic_core::text::Text;
use rusqlite::Connection;

use super::database::{MAX_AGE_MS, MAX_ATTEMPTS, MAX_VERDICTS};
use super::*;

const NOW_MS: u64 = 1_800_000_000_000;
const LONG_ENOUGH: Duration = Duration::from_secs(60);

fn failure(session: &str, conversation: &str, number: u32) -> Attempt {
    Attempt {
        place: Place {
            at_ms: NOW_MS,
            session: session.into(),
            conversation: conversation.into(),
            turn: 1,
            ..Place::default()
        },
        attempt: number,
        origin: Some("http://127.0.0.1:1".into()),
        status: Some(429),
        timings: Timings { headers_ms: Some(3), total_ms: Some(9), ..Timings::default() },
        verdict: Some(explain(Cause::RateLimit)),
        next: Some(Text::same("retry")),
        ..Attempt::default()
    }
}

fn record(attempt: Attempt) -> Record {
    Record::Attempt(Box::new(attempt))
}

fn count(history: &History, table: &str) -> u64 {
    history.connection.query_row(&format!("SELECT count(*) FROM {table}"), [], |row| row.get(0)).unwrap()
}

#[test]
fn a_conversation_reads_back_whole_with_its_subagents_newest_first() {
    let dir = tempfile::tempdir().unwrap();
    let path = path_in(&dir.path().join("医生 #1?"));
    let (own, child) = (failure("a", "a", 1), failure("child", "a", 2));
    let turn =
        TroubledTurn { place: own.place.clone(), outcome: Outcome::Saved, cause: Cause::RateLimit, waited_ms: 5 };
    let success = Attempt { verdict: None, ..own.clone() };
    let records = [own.clone(), failure("b", "b", 1), child.clone(), success].map(record);
    History::open(&path).unwrap().write(records.iter().chain([&Record::Turn(turn.clone())])).unwrap();

    let history = History::open_read_only(&path).unwrap().unwrap();
    assert_eq!(history.failures("a").unwrap(), [child.clone(), own]);
    assert_eq!(history.failures("child").unwrap(), [child]);
    assert_eq!(history.turns_since(NOW_MS).unwrap(), [turn]);
    assert_eq!(history.earlier_runs().unwrap().answered_origins, ["http://127.0.0.1:1"]);
}

#[test]
fn pruning_bounds_age_and_size_and_keeps_the_newest() {
    let mut history = History::in_memory().unwrap();
    let (failed, succeeded) = (record(failure("a", "a", 1)), record(Attempt { verdict: None, ..failure("a", "a", 1) }));
    let times = |record, count| std::iter::repeat_n(record, usize::try_from(count).unwrap());
    history.write(times(&succeeded, MAX_ATTEMPTS).chain(times(&failed, MAX_VERDICTS + 5))).unwrap();
    history.write([&record(failure("last", "last", 1))]).unwrap();

    history.prune(NOW_MS + MAX_AGE_MS).unwrap();
    assert_eq!((count(&history, "attempts"), count(&history, "verdicts")), (MAX_ATTEMPTS, MAX_VERDICTS));
    assert_eq!(history.failures("last").unwrap().len(), 1);
    history.prune(NOW_MS + MAX_AGE_MS + 1).unwrap();
    assert_eq!(["attempts", "verdicts", "answered"].map(|table| count(&history, table)), [0; 3]);
}

#[test]
fn an_unusable_file_is_reported_once_left_untouched_and_records_stay_in_memory() {
    let dir = tempfile::tempdir().unwrap();
    let (corrupt, newer) = (dir.path().join("corrupt.db"), dir.path().join("newer.db"));
    std::fs::write(&corrupt, "not a database ".repeat(100)).unwrap();
    Connection::open(&newer).unwrap().pragma_update(None, "user_version", 99).unwrap();
    for (path, remedy) in [(corrupt, "Move it away"), (newer, "Update dsh-medic")] {
        let before = std::fs::read(&path).unwrap();
        let worker = Worker::spawn(path.clone()).unwrap();
        (1..=3).for_each(|number| worker.write(record(failure("a", "a", number))));
        assert_eq!(worker.ask(|history| history.failures("a")).recv().unwrap().unwrap().len(), 3);
        let trouble = worker.ask(|history| Ok(history.trouble().cloned())).recv().unwrap().unwrap();
        assert!(trouble.unwrap().en.contains(remedy));
        let news: Vec<_> = worker.news().collect();
        assert!(matches!(&news[..], [News::Trouble(text)] if text.en.contains(remedy)), "{news:?}");
        assert_eq!(std::fs::read(&path).unwrap(), before);
    }
}

#[test]
fn workers_that_start_together_on_a_new_file_lose_nothing() {
    let dir = tempfile::tempdir().unwrap();
    let workers: Vec<_> = (0..4).map(|_| Worker::spawn(path_in(dir.path())).unwrap()).collect();
    for number in 0..200 {
        for worker in &workers {
            worker.write(record(failure("a", "a", number)));
        }
    }
    for worker in &workers {
        worker.flush(LONG_ENOUGH);
    }
    assert_eq!(count(&History::open(&path_in(dir.path())).unwrap(), "verdicts"), 800);
}
