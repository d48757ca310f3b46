use crate::rig::Home;

#[test]
fn help_is_whole_in_both_languages() {
    let home = Home::new();
    for lang in ["en", "zh"] {
        let helps = [&[][..], &["why"], &["explain"], &["report"], &["check"], &["completions"]].map(|command| {
            home.finish(&mut home.command(&[command, &["--help", "--lang", lang]].concat()), b"").stdout
        });
        insta::assert_snapshot!(format!("help_{lang}"), helps.join("\n---\n"));
    }
    assert_eq!(home.run(&["--version"]).stdout, format!("dsh-medic {}\n", env!("CARGO_PKG_VERSION")));
}

#[test]
fn a_wrong_command_line_exits_with_2_and_says_what_is_wrong() {
    let home = Home::new();
    let lines = [
        "repor",
        "why --jsn",
        "why a b",
        "why -n 0",
        "report --since",
        "report --since 7",
        "report --json --markdown",
        "completions",
        "completions csh",
        "why --lang fr",
    ];
    let problems = lines.map(|line| {
        let ran = home.run(&line.split(' ').collect::<Vec<_>>());
        assert_eq!((ran.code, &*ran.stdout), (Some(2), ""), "{line}");
        ran.stderr
    });
    insta::assert_snapshot!(problems.concat());
}

#[test]
fn a_wrong_command_line_is_repeated_without_keys_or_terminal_codes() {
    let home = Home::new();
    let typed = "\u{1b}]0;title\u{7}\u{1b}[2J\u{9b}2J\r\u{202e} sk-abcdefghijklmnopqr";
    let (option, value) = (format!("--x{typed}"), format!("--json={typed}"));
    let lines: [&[&str]; 7] = [
        &[typed],
        &["why", "a", typed],
        &["why", &option],
        &["why", &value],
        &["why", "-n", typed],
        &["completions", typed],
        &["report", "--since", typed],
    ];
    for args in lines {
        // With colour on, nothing downstream strips a code.
        let ran = home.finish(home.command(args).env("CLICOLOR_FORCE", "1"), b"");
        assert!(ran.code == Some(2) && ran.stderr.contains("[redacted]"), "{}", ran.stderr);
        for unsafe_text in ["abcdefgh", "2J", "title", "\r", "\u{202e}"] {
            assert!(!ran.stderr.contains(unsafe_text), "{:?}", ran.stderr);
        }
    }
}

#[test]
fn the_language_is_the_flags_and_then_dshs() {
    let is_chinese =
        |home: &Home, args: &[&str]| home.finish(&mut home.command(args), b"").stdout.contains("没有失败记录");
    let (old, new) = (Home::new(), Home::new());
    old.write("settings.yaml", "locale:\n  preference: zh\n");
    new.write("profiles/web/cordis.patch.yml", "- id: locale\n  config: { preference: zh }\n");
    for home in [old, new] {
        assert!(is_chinese(&home, &["why"]) && !is_chinese(&home, &["why", "--lang", "en-US"]));
    }
    assert!(is_chinese(&Home::new(), &["--lang=ZH_cn", "why"]));
}

#[test]
fn with_nothing_to_report_it_says_where_it_looked_and_writes_nothing() {
    let home = Home::new();
    let searched = "Looked in HOME/sessions (session logs: 0) and HOME/medic/history.db (not there).\n";
    for command in ["why", "report"] {
        let (plain, json) = (home.run(&[command]), home.run(&[command, "--json"]));
        assert!(plain.code == Some(0) && plain.stdout.ends_with(searched), "{}", plain.stdout);
        assert!(json.json().len() <= 1 && json.stderr.ends_with(searched));
    }
    assert_eq!(home.0.path().read_dir().unwrap().count(), 0);
}

#[test]
fn colour_stays_out_of_pipes_unless_forced_and_no_color_wins() {
    let home = Home::new();
    let has_colour = |variables: &[&str]| {
        home.finish(home.command(&["explain", "auth"]).envs(variables.iter().map(|name| (name, "1"))), b"")
            .stdout
            .contains('\x1b')
    };
    assert_eq!([&[][..], &["CLICOLOR_FORCE"], &["CLICOLOR_FORCE", "NO_COLOR"]].map(has_colour), [false, true, false]);
}

#[test]
fn a_closed_pipe_ends_it_quietly() {
    let home = Home::new();
    for args in [&["explain", "auth"][..], &["--help"], &["completions", "bash"]] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let ran = home.finish(home.command(args).stdout(writer), b"");
        assert_eq!((ran.code, &*ran.stderr), (Some(0), ""));
    }
}

#[test]
fn completions_cover_each_shell() {
    for shell in ["bash", "elvish", "fish", "PowerShell", "zsh"] {
        assert!(Home::new().run(&["completions", shell]).stdout.contains("markdown"), "{shell}");
    }
}
