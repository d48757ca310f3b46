use serde_json::{Value, json};

use crate::rig::Home;

const WEB: &str = "profiles/web/cordis.patch.yml";
const PROVIDERS: &str = "\
- id: llm-pi-ai
  config:
    providers:
      relay:
        apiKeyEnv: !!js process.env.KEY_NAME
        models: [{ id: big-model }]
";
const MISTAKES: &str = "\
- id: llm-deepseek
  config:
    retryPolicy: { retryableCodes: [HTTP_500] }
- id: turn-doctor
- id: dsh-medic
- id: medic
  config:
  keep: 3
- id: medic
  config:
    strategy: gentle
    maxRetries: !!js Number(process.env.RETRIES)
    fallback:
      - { provider: realy, model: big-model }
      - { provider: relay, model: big }
";

#[test]
fn each_mistake_is_named_in_both_languages_and_the_exit_code_is_1() {
    let home = Home::new();
    home.write(WEB, [PROVIDERS, MISTAKES].concat());
    let outputs = ["en", "zh"].map(|lang| {
        let ran = home.finish(&mut home.command(&["check", "--lang", lang]), b"");
        assert_eq!(ran.code, Some(1));
        (ran.stdout + &ran.stderr).replace('\\', "/")
    });
    insta::assert_snapshot!(outputs.join("\n"));
}

#[test]
fn files_as_editors_save_them_give_the_same_result() {
    let (home, clean) = (Home::new(), [PROVIDERS, MISTAKES].concat());
    home.write(WEB, &clean);
    let expected = home.run(&["check"]).stdout;
    let gbk_comment = [b"# \xd6\xd0\xce\xc4\n", clean.as_bytes()].concat();
    let texts = [clean.replace('\n', "\r\n"), format!("\u{feff}{clean}"), clean.replace('\n', "\n\n")];
    for bytes in texts.map(String::into_bytes).into_iter().chain([gbk_comment]) {
        home.write(WEB, bytes);
        assert_eq!(home.run(&["check"]).stdout, expected);
    }
}

#[test]
fn a_correct_or_empty_home_exits_with_0() {
    let home = Home::new();
    assert_eq!(home.run(&["check"]).stdout, "No mistakes found in HOME (profiles: 0).\n");
    home.write(
        WEB,
        format!("{PROVIDERS}- id: medic\n  config:\n    fallback: {{ provider: relay, model: big-model }}\n"),
    );
    assert_eq!(home.run(&["check"]).stdout, "No mistakes found in HOME (profiles: 1).\n");
    assert_eq!(home.run(&["check", "--json"]).json(), [] as [Value; 0]);
}

#[test]
fn warnings_exit_with_0_and_a_shared_file_is_named_once_for_all_profiles() {
    let home = Home::new();
    home.write(WEB, "[]");
    home.write("profiles/headless/package.json", "{}");
    let local = "{ timeoutMs: 900000, models: [{ id: tiny, contextWindow: 4096 }] }";
    home.write("settings.yaml", format!("llm-pi-ai:\n  providers:\n    local: {local}\n"));
    let ran = home.run(&["check", "--json"]);
    assert_eq!(ran.column("kind"), json!(["pointless-timer", "small-window"]));
    assert_eq!(ran.column("profiles")[0], json!(["headless", "web"]));
}

#[test]
fn every_command_says_that_a_file_cannot_be_parsed_without_quoting_it() {
    let home = Home::new();
    home.write(WEB, "- id: medic\n  config:\n\tkey: hunter2\n");
    let checked = home.run(&["check"]);
    assert!(checked.code == Some(1) && checked.stdout.contains("can't be parsed at line 3"), "{}", checked.stdout);
    for args in [&["why"][..], &["report"], &["explain", "auth"]] {
        let ran = home.run(args);
        assert!(
            ran.code == Some(0) && ran.stderr.contains("at line 3") && !ran.stderr.contains("hunter2"),
            "{}",
            ran.stderr
        );
    }
    assert_eq!(home.run(&["--help"]).stderr, "");
}

#[test]
fn a_file_that_dsh_would_not_start_with_is_a_mistake() {
    let cases = [
        ("# only a comment\n", "Add a line that holds only []."),
        ("", "Add a line that holds only []."),
        ("[]\n- id: medic\n", "If a line above holds only [], delete it."),
    ];
    for (contents, advice) in cases {
        let home = Home::new();
        home.write(WEB, contents);
        let checked = home.run(&["check"]);
        assert!(checked.code == Some(1) && checked.stdout.contains(advice), "{}", checked.stdout);
    }
}
