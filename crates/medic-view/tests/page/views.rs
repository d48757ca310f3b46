use medic_core::cause::Cause;
use medic_core::config::policy::Source;
use medic_core::record::{Purpose, Timings};
use medic_core::stats::{Period, Sample, Tally};
use medic_view::health::{Recorded, health};
use medic_view::schedule::preview;
use serde_json::{Value, json};

use crate::dsh::Dsh;

#[test]
fn the_preview_says_how_long_an_outage_a_policy_outlasts() {
    let dshs_own = json!({ "maxRetries": 5, "initialDelayMs": 500, "maxDelayMs": 10_000 });
    let endless_count = json!({ "maxRetries": 9_000_000_000_u64, "initialDelayMs": 1, "maxDelayMs": 1 });
    let cases = [
        (Some("local"), &dshs_own, json!({}), 5, Some(15_500)),
        (None, &dshs_own, json!({}), 5, Some(4104)),
        (Some("local"), &dshs_own, json!({ "maxWaitMs": 4000 }), 3, Some(3500)),
        (Some("local"), &dshs_own, json!({ "maxWaitMs": 4000, "recover": false }), 5, Some(15_500)),
        (Some("local"), &dshs_own, json!({ "strategy": "force", "maxRetries": 2 }), 2, Some(2250)),
        (Some("local"), &endless_count, json!({}), 60, Some(9_000_000_000)),
        (None, &endless_count, json!({}), 60, Some(3_600_000)),
        (Some("local"), &json!({ "maxRetries": 0 }), json!({}), 0, Some(0)),
        (Some("local"), &json!({ "mode": "always" }), json!({}), 60, None),
    ];
    for (provider, policy, config, bars, outlasts_ms) in cases {
        let schedule = preview(&Dsh::new(json!({}), config).active, provider, policy).unwrap();
        assert_eq!((schedule.delays.len(), schedule.outlasts_ms), (bars, outlasts_ms), "{policy}");
    }
}

#[test]
fn a_logged_rejection_does_not_show_the_key_that_it_echoes() {
    let card = Dsh::new(json!({}), Value::Null).logged_card("AUTH", "401 Invalid key: house-style-4f9a77c1");
    assert_eq!((card.verdict.cause, card.note.is_some()), (Cause::Auth, true));
    assert!(!json!(card).to_string().contains("4f9a77c1"));
}

#[test]
fn a_logged_error_of_any_cause_shows_no_key_and_no_token_of_the_base_url() {
    let dsh = Dsh::new(json!({ "baseURL": "https://gw.example/sesame/v1" }), Value::Null);
    for lead in ["402 Insufficient balance", "429 Rate limit reached", "500 Oops", "404 No such model"] {
        let card = dsh.logged_card("PI_AI_ERROR", &format!("{lead}: gpt-4o-2024-08-06, house-4f9a77c1, tenant sesame"));
        let shown = json!(card).to_string();
        assert!(!shown.contains("4f9a77c1") && !shown.contains("sesame"), "{shown}");
        assert!(card.report.en.contains("gpt-4o-2024-08-06"), "{shown}");
    }
}

#[test]
fn a_report_names_no_person_host_path_or_session() {
    let dsh = Dsh::new(json!({ "api": "openai-completions", "baseURL": "https://llm.corp.example/v1" }), Value::Null);
    let message = "404 no model m for ann@corp.example in org-Ab12Cd34Ef on llm.corp.example, 10.1.2.3 or \
                   http://127.0.0.1:80\n```\nsee /Users/ann/models and https://wiki.corp.example/x";
    let report = dsh.logged_card("PI_AI_ERROR", message).report;
    for report in [&report.en, &report.zh] {
        for private in ["corp.example", "Ab12Cd34Ef", "10.1.2.3", "/ann", "session-77", "local"] {
            assert!(!report.contains(private), "{private} is in {report}");
        }
        assert!(report.contains("http://127.0.0.1:80") && report.contains("route: provider-1/m"), "{report}");
        assert_eq!(report.lines().filter(|line| line.starts_with("```")).count(), 2);
    }
}

#[test]
fn health_sets_percentiles_of_successes_against_the_timers() {
    let now_ms = 1_000_000_000;
    let (slices, mut tally) = (Period::Day.ending_at(now_ms), Tally::default());
    let call = |at_ms, cause, ms| {
        let timings = Timings { first_byte_ms: Some(ms), longest_silence_ms: Some(ms / 10), ..Timings::default() };
        Sample { at_ms, purpose: Purpose::Step, cause, timings }
    };
    for seconds in 1..=100 {
        tally.add_call("local", "m", call(now_ms, None, seconds * 1000));
    }
    for (at_ms, cause) in [(slices.since_ms, Cause::Dns), (now_ms, Cause::RateLimit), (now_ms + 5, Cause::RateLimit)] {
        tally.add_call("local", "m", call(at_ms, Some(cause), 999_000));
    }
    tally.add_call("local", "hasty", call(now_ms, None, 9000));
    let config = json!({ "providers": { "local": { "models": { "hasty": { "undiciTimeoutMs": 10_000 } } } } });
    let recorded = Recorded { routes: tally.into_figures(), ..Recorded::default() };
    let health = health(&Dsh::new(json!({ "timeoutMs": 110_000 }), config).active, slices, recorded, |_, _| None);
    assert!(health.routes[1].warning.as_ref().unwrap().en.contains("limit of 10 s"));
    let route = &health.routes[0];
    let (first_byte, silence) = (route.first_byte.clone().unwrap(), route.silence.clone().unwrap());
    assert_eq!(first_byte.percentiles.map(|it| it.en), ["50.0 s", "95.0 s", "99.0 s"]);
    assert_eq!([(first_byte.percent, first_byte.close), (silence.percent, silence.close)], [(90, true), (3, false)]);
    assert_eq!(route.success_rate.as_deref(), Some("97%"));
    let ends: Vec<_> = route.causes.iter().map(|it| (it.cause, it.counts[0], it.counts[23])).collect();
    assert_eq!(ends, [(Cause::RateLimit, 0, 2), (Cause::Dns, 1, 0)]);
}

#[test]
fn the_overview_shows_what_was_edited_and_written() {
    let mut dsh = Dsh::new(json!({}), Value::Null);
    dsh.act(json!({ "kind": "saveSettings", "values": { "maxRetries": 7 }, "seen": dsh.overview().settings }));
    dsh.act(json!({ "kind": "persist" }));
    let (overview, local) = (dsh.overview(), dsh.local_view());
    assert_eq!((overview.edited[0].key.as_str(), overview.can_unpersist), ("maxRetries", true));
    assert_eq!((&local.written, local.persisted, local.source), (&dsh.local()["retryPolicy"], true, Source::Medic));
    assert_eq!(local.summary.en, "Up to 7 retries, 1 s to 1 min apart");
}

#[test]
fn a_written_policy_that_is_out_of_date_is_not_shown_as_written() {
    let mut dsh = Dsh::new(json!({}), json!({ "maxRetries": 7 }));
    dsh.act(json!({ "kind": "persist" }));
    dsh.active.config = json!({ "maxRetries": 9 });
    let local = dsh.local_view();
    assert!(!local.persisted && local.note.unwrap().en.contains("wrote earlier (Up to 7 retries"));
}

#[test]
fn the_policy_line_counts_only_the_retries_that_there_is_time_for() {
    let cases = [
        (json!({ "maxWaitMs": 0 }), "No retries (the time limit of 0 s allows 0 of 50)"),
        (json!({ "maxWaitMs": "3s" }), "Up to 2 retries, 1 s to 1 min apart (the time limit of 3 s allows 2 of 50)"),
        (
            json!({ "maxRetries": 0, "unattended": true }),
            "No retries. Unattended, it goes on for up to 12 h if waiting can help.",
        ),
    ];
    for (config, line) in cases {
        assert_eq!(Dsh::new(json!({}), config).local_view().summary.en, line);
    }
    let typed = json!({ "maxWaitMs": "3s" });
    assert_eq!(preview(&Dsh::new(json!({}), Value::Null).active, None, &typed).unwrap().delays.len(), 2);
}
