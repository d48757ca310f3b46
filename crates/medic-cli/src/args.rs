//! The command line, with its help in the user's language.

use std::ffi::OsString;

use clap::builder::{NonEmptyStringValueParser, PossibleValuesParser, RangedU64ValueParser, TypedValueParser};
use clap::error::{ContextKind, ErrorKind};
use clap::{Arg, ArgAction, ArgMatches, Command, ValueHint, value_parser};
use clap_complete::Shell;
use medic_core::cause::{Cause, Layer};
use medic_core::text;
use medic_core::text::{Lang, Text};
use strum::VariantArray;

use crate::error::Error;
use crate::output::{HEADING, echoed};

const NAME: &str = "dsh-medic";

pub(crate) enum Request {
    Why {
        target: Option<OsString>,
        keep: Option<usize>,
    },
    Tasks {
        since: String,
    },
    Explain {
        input: Vec<OsString>,
        provider: String,
    },
    Report {
        since: String,
        markdown: bool,
    },
    Check,
    /// Help, the version or completions.
    Print(String),
}

/// The value of `--lang`, which is needed before the help and errors of parsing can be worded.
pub(crate) fn language_in(args: &[OsString]) -> Option<String> {
    let args: Vec<_> = args.iter().filter_map(|arg| arg.to_str()).take_while(|arg| *arg != "--").collect();
    let value_at = |(index, arg): (usize, &&str)| match *arg {
        "--lang" => args.get(index + 1).map(|value| (*value).into()),
        _ => arg.strip_prefix("--lang=").map(String::from),
    };
    args.iter().enumerate().rev().find_map(value_at)
}

/// The request, and whether it asks for JSON.
pub(crate) fn parse(args: Vec<OsString>, lang: Lang) -> Result<(Request, bool), Error> {
    let mut command = Help(lang).command();
    let matches = match command.try_get_matches_from_mut(args) {
        Ok(matches) => matches,
        Err(error) if error.use_stderr() => return Err(Error::Usage(usage_problem(&error))),
        Err(help) => return Ok((Request::Print(help.render().ansi().to_string()), false)),
    };
    let string = |matches: &ArgMatches, id| matches.get_one::<String>(id).cloned().unwrap_or_default();
    let json = matches.get_flag("json");
    let request = match matches.subcommand() {
        Some(("why", it)) => Request::Why { target: it.get_one("target").cloned(), keep: it.get_one("keep").copied() },
        Some(("tasks", it)) => Request::Tasks { since: string(it, "since") },
        Some(("explain", it)) => Request::Explain {
            input: it.get_many("input").into_iter().flatten().cloned().collect(),
            provider: string(it, "provider"),
        },
        Some(("report", it)) if json && it.get_flag("markdown") => {
            return Err(Error::Usage(text!("Give either --json or --markdown.", "--json 和 --markdown 只能选一个。")));
        }
        Some(("report", it)) => Request::Report { since: string(it, "since"), markdown: it.get_flag("markdown") },
        Some(("check", _)) => Request::Check,
        Some((_, it)) => {
            let (shell, mut script) = (it.get_one("shell").copied().unwrap_or(Shell::Bash), Vec::new());
            clap_complete::generate(shell, &mut command, NAME, &mut script);
            Request::Print(String::from_utf8_lossy(&script).into())
        }
        None => Request::Print(command.render_help().ansi().to_string()),
    };
    Ok((request, json))
}

/// clap words its errors only in English.
fn usage_problem(error: &clap::Error) -> Text {
    let part = |kinds: &[ContextKind]| {
        kinds.iter().find_map(|kind| error.get(*kind)).map(|part| echoed(&part.to_string())).unwrap_or_default()
    };
    let name = part(&[ContextKind::InvalidArg, ContextKind::InvalidSubcommand]);
    let value = part(&[ContextKind::InvalidValue]);
    let problem = match error.kind() {
        ErrorKind::InvalidSubcommand => text!("There is no command \"{name}\".", "没有名为“{name}”的命令。"),
        ErrorKind::UnknownArgument => text!("\"{name}\" is not expected here.", "此处不接受“{name}”。"),
        ErrorKind::MissingRequiredArgument => text!("{name} is missing.", "缺少 {name}。"),
        ErrorKind::InvalidValue if value.is_empty() => text!("{name} needs a value.", "{name} 需要一个值。"),
        ErrorKind::ArgumentConflict => text!("{name} is given twice.", "{name} 重复出现。"),
        _ => text!("\"{value}\" is not a valid value for {name}.", "“{value}”不是 {name} 的有效值。"),
    };
    let near = part(&[ContextKind::SuggestedSubcommand, ContextKind::SuggestedArg, ContextKind::SuggestedValue]);
    match (near, part(&[ContextKind::ValidValue])) {
        (near, _) if !near.is_empty() => problem.then(&text!("Did you mean {near}?", "是否想输入 {near}？")),
        (_, valid) if !valid.is_empty() => problem.then(&text!("Choose from {valid}.", "可选值：{valid}。")),
        _ => problem,
    }
}

/// Takes `en` and `zh` also as parts of a locale, such as `zh-CN`.
#[derive(Clone)]
struct Language;

impl Language {
    const NAMES: [&str; 2] = ["en", "zh"];
}

impl TypedValueParser for Language {
    type Value = String;

    fn parse_ref(&self, command: &Command, arg: Option<&Arg>, value: &std::ffi::OsStr) -> Result<String, clap::Error> {
        let locale = value.to_string_lossy().to_lowercase();
        let language = locale.split(['-', '_']).next().unwrap_or_default();
        PossibleValuesParser::new(Self::NAMES).parse_ref(command, arg, language.as_ref())
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = clap::builder::PossibleValue> + '_>> {
        Some(Box::new(Self::NAMES.into_iter().map(Into::into)))
    }
}

#[derive(Clone, Copy)]
struct Help(Lang);

impl Help {
    fn pick(self, en: &'static str, zh: &'static str) -> &'static str {
        if self.0 == Lang::Zh { zh } else { en }
    }

    fn section(self, en: &'static str, zh: &'static str, body: &str) -> String {
        format!("{HEADING}{}:{HEADING:#}\n{body}", self.pick(en, zh))
    }

    fn examples(self, lines: &[&str]) -> String {
        self.section("Examples", "示例", &format!("  {}", lines.join("\n  ")))
    }

    fn page(self, name: &'static str, usage: &str, en: &'static str, zh: &'static str) -> Command {
        let heading = self.pick("Usage", "用法");
        let template =
            format!("{{about}}\n\n{HEADING}{heading}:{HEADING:#} {NAME} {usage}\n\n{{all-args}}{{after-help}}");
        Command::new(name).about(self.pick(en, zh)).help_template(template).disable_help_flag(true)
    }

    fn operand(self, id: &'static str, en: &'static str, zh: &'static str) -> Arg {
        Arg::new(id).help(self.pick(en, zh)).help_heading(self.pick("Arguments", "参数"))
    }

    fn option(self, id: &'static str, en: &'static str, zh: &'static str) -> Arg {
        self.operand(id, en, zh).long(id).help_heading(self.pick("Options", "选项"))
    }

    fn command(self) -> Command {
        let examples = self.examples(&[
            "dsh-medic why",
            "dsh-medic tasks",
            "dsh-medic explain error.txt",
            "dsh-medic report --since 30d",
            "dsh plugin --profile web exec dsh-medic why",
        ]);
        let codes = self.pick(
            "  0  answered, or there was nothing to report\n  1  the input was not found or can't be read, or check found a mistake\n  2  the command line is wrong",
            "  0  已给出答案，或没有可报告的内容\n  1  找不到或无法读取输入，或 check 发现了错误\n  2  命令行有误",
        );
        let environment = self.pick(
            "  DSH_HOME  dsh's folder (default: ~/.dsh)\n  NO_COLOR  turns colour off",
            "  DSH_HOME  dsh 的主目录（默认 ~/.dsh）\n  NO_COLOR  关闭彩色输出",
        );
        let notes = [
            examples,
            self.section("Exit codes", "退出码", codes),
            self.section("Environment", "环境变量", environment),
        ];
        let shared = [
            self.option("json", "Print JSON, one value a line", "输出 JSON，每行一个值").action(ArgAction::SetTrue),
            self.option(
                "lang",
                "en or zh (default: dsh's language, then the system's)",
                "en 或 zh（默认依次取 dsh 和系统的语言）",
            )
            .value_name("LANG")
            .hide_possible_values(true)
            .value_parser(Language),
            self.option("help", "Print help", "显示帮助").short('h').action(ArgAction::Help),
            self.option("version", "Print the version", "显示版本").short('V').action(ArgAction::Version),
        ];
        self.page(
            NAME,
            "<COMMAND> [OPTIONS]",
            "Says why a model request in dsh failed, and how to fix it",
            "说明 dsh 中的模型请求为何失败，以及如何解决",
        )
        .version(env!("CARGO_PKG_VERSION"))
        .propagate_version(true)
        .bin_name(NAME)
        .no_binary_name(true)
        .disable_version_flag(true)
        .subcommand_help_heading(self.pick("Commands", "命令"))
        .disable_help_subcommand(true)
        .subcommands([self.why(), self.tasks(), self.explain(), self.report(), self.check(), self.completions()])
        .args(shared.map(|arg| arg.global(true).display_order(usize::MAX)))
        .after_help(notes.join("\n\n"))
    }

    fn why(self) -> Command {
        let target = self.operand(
            "target",
            "The start of a session id, a log file or a folder (default: the latest lost turn, or else failure)",
            "会话 id 的开头、日志文件或文件夹（默认为最近失败的一轮，其次是最近一次请求失败）",
        );
        let keep = self.option(
            "keep",
            "Show this many verdicts (default: the plugin's keep, 10)",
            "显示的结论条数（默认为插件的 keep，即 10）",
        );
        self.page(
            "why",
            "why [SESSION|PATH] [OPTIONS]",
            "Show why a conversation's requests failed",
            "显示一个对话中的请求为何失败",
        )
        .arg(target.value_name("SESSION|PATH").value_parser(value_parser!(OsString)).value_hint(ValueHint::AnyPath))
        .arg(keep.short('n').value_name("N").value_parser(RangedU64ValueParser::<usize>::new().range(1..)))
        .after_help(self.examples(&[
            "dsh-medic why",
            "dsh-medic why ccc41e50 --json",
            "dsh-medic why session.v4.jsonl.zstd",
        ]))
    }

    fn tasks(self) -> Command {
        let since = self.option(
            "since",
            "A length of time (2d), a date (2026-09-30) or all (default: 12h)",
            "时长（2d）、日期（2026-09-30）或 all（默认 12h）",
        );
        self.page(
            "tasks",
            "tasks [OPTIONS]",
            "List recent conversations, how each ended and how to resume it",
            "列出最近的对话、各自的结局以及如何继续",
        )
        .arg(since.value_name("WHEN").default_value("12h").hide_default_value(true))
        .after_help(self.examples(&["dsh-medic tasks", "dsh-medic tasks --since 3d --json"]))
    }

    fn explain(self) -> Command {
        let input = self.operand(
            "input",
            "curl's output, an error body, dsh's error line or a cause id (default: standard input)",
            "curl 的输出、错误响应体、dsh 的错误信息或原因 id（默认读取标准输入）",
        );
        let provider = self.option(
            "provider",
            "The provider that answered, if the text doesn't say",
            "给出该响应的提供方（文本中没有注明时使用）",
        );
        let examples = self.examples(&[
            "curl -si http://127.0.0.1:8080/v1/chat/completions -d @request.json | dsh-medic explain",
            "dsh-medic explain \"Request timed out.\"",
            "dsh-medic explain idle-watchdog",
        ]);
        let ids_in = |layer: &Layer| {
            let ids: Vec<_> =
                Cause::ALL.iter().filter(|cause| cause.layer() == *layer).map(|cause| cause.id()).collect();
            format!("  {}", ids.join(" "))
        };
        let causes =
            self.section("Cause ids", "原因 id", &Layer::VARIANTS.iter().map(ids_in).collect::<Vec<_>>().join("\n"));
        self.page(
            "explain",
            "explain [FILE|TEXT] [OPTIONS]",
            "Explain a pasted error, or a cause",
            "解释粘贴的错误信息或某个原因",
        )
        .arg(
            input
                .value_name("FILE|TEXT")
                .num_args(1..)
                .value_parser(value_parser!(OsString))
                .value_hint(ValueHint::FilePath),
        )
        .arg(provider.value_name("ID").value_parser(NonEmptyStringValueParser::new()))
        .after_help(format!("{examples}\n\n{causes}"))
    }

    fn report(self) -> Command {
        let since = self.option(
            "since",
            "A length of time (12h), a date (2026-09-30) or all (default: 7d)",
            "时长（12h）、日期（2026-09-30）或 all（默认 7d）",
        );
        let markdown = self.option(
            "markdown",
            "Print Markdown, redacted for a bug report",
            "输出已脱敏的 Markdown，可用于提交问题",
        );
        self.page(
            "report",
            "report [OPTIONS]",
            "Sum up each route's failures, and what would help most",
            "汇总各路由的失败情况，以及最有效的改进",
        )
        .arg(since.value_name("WHEN").default_value("7d").hide_default_value(true))
        .arg(markdown.action(ArgAction::SetTrue))
        .after_help(self.examples(&["dsh-medic report", "dsh-medic report --since 30d --markdown > report.md"]))
    }

    fn check(self) -> Command {
        self.page(
            "check",
            "check [OPTIONS]",
            "Find mistakes in the settings of every profile",
            "检查所有 profile 的设置中有无错误",
        )
        .after_help(self.examples(&["dsh-medic check", "dsh-medic check --json"]))
    }

    fn completions(self) -> Command {
        let shell =
            self.operand("shell", "bash, elvish, fish, powershell or zsh", "bash、elvish、fish、powershell 或 zsh");
        self.page(
            "completions",
            "completions <SHELL>",
            "Print a shell's completion script",
            "输出 shell 的自动补全脚本",
        )
        .arg(
            shell
                .value_name("SHELL")
                .hide_possible_values(true)
                .required(true)
                .ignore_case(true)
                .value_parser(value_parser!(Shell)),
        )
        .after_help(self.examples(&[
            "source <(dsh-medic completions bash)",
            "dsh-medic completions powershell | Out-String | Invoke-Expression",
        ]))
    }
}
