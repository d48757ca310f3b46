//! Defines the subcommands and their options, with help in the user's language.

use std::ffi::OsString;

use clap::builder::{NonEmptyStringValueParser, PossibleValuesParser, RangedU64ValueParser, TypedValueParser};
use clap::{Arg, ArgAction, Command, ValueHint, value_parser};
use clap_complete::Shell;
use medic_core::cause::{Cause, Layer};
use medic_core::text::Lang;
use strum::VariantArray;

use crate::output::HEADING;

pub(crate) const NAME: &str = "dsh-medic";

pub(crate) fn command(lang: Lang) -> Command {
    Builder(lang).command()
}

/// Accepts `en` and `zh`, and also a locale such as `zh-CN`.
#[derive(Clone)]
struct LangParser;

impl LangParser {
    const NAMES: [&str; 2] = ["en", "zh"];
}

impl TypedValueParser for LangParser {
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

/// Builds the commands and options in one language.
#[derive(Clone, Copy)]
struct Builder(Lang);

impl Builder {
    fn pick(self, en: &'static str, zh: &'static str) -> &'static str {
        if self.0 == Lang::Zh { zh } else { en }
    }

    fn section(self, en: &'static str, zh: &'static str, body: &str) -> String {
        format!("{HEADING}{}:{HEADING:#}\n{body}", self.pick(en, zh))
    }

    fn examples(self, lines: &[&str]) -> String {
        self.section("Examples", "示例", &format!("  {}", lines.join("\n  ")))
    }

    fn new_command(self, name: &'static str, usage: &str, en: &'static str, zh: &'static str) -> Command {
        let heading = self.pick("Usage", "用法");
        let template =
            format!("{{about}}\n\n{HEADING}{heading}:{HEADING:#} {NAME} {usage}\n\n{{all-args}}{{after-help}}");
        Command::new(name).about(self.pick(en, zh)).help_template(template).disable_help_flag(true)
    }

    fn argument(self, id: &'static str, en: &'static str, zh: &'static str) -> Arg {
        Arg::new(id).help(self.pick(en, zh)).help_heading(self.pick("Arguments", "参数"))
    }

    fn option(self, id: &'static str, en: &'static str, zh: &'static str) -> Arg {
        self.argument(id, en, zh).long(id).help_heading(self.pick("Options", "选项"))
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
            .value_parser(LangParser),
            self.option("help", "Print help", "显示帮助").short('h').action(ArgAction::Help),
            self.option("version", "Print the version", "显示版本").short('V').action(ArgAction::Version),
        ];
        self.new_command(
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
        let target = self.argument(
            "target",
            "The start of a session id, a log file or a folder (default: the latest lost turn, or else failure)",
            "会话 id 的开头、日志文件或文件夹（默认为最近失败的一轮，其次是最近一次请求失败）",
        );
        let keep = self.option(
            "keep",
            "Show this many verdicts (default: the plugin's keep, 10)",
            "显示的结论条数（默认为插件的 keep，即 10）",
        );
        self.new_command(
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
        self.new_command(
            "tasks",
            "tasks [OPTIONS]",
            "List recent conversations, how each ended and how to resume it",
            "列出最近的对话、各自的结局以及如何继续",
        )
        .arg(since.value_name("WHEN").default_value("12h").hide_default_value(true))
        .after_help(self.examples(&["dsh-medic tasks", "dsh-medic tasks --since 3d --json"]))
    }

    fn explain(self) -> Command {
        let input = self.argument(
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
        self.new_command(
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
        self.new_command(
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
        self.new_command(
            "check",
            "check [OPTIONS]",
            "Find mistakes in the settings of every profile",
            "检查所有 profile 的设置中有无错误",
        )
        .after_help(self.examples(&["dsh-medic check", "dsh-medic check --json"]))
    }

    fn completions(self) -> Command {
        let shell =
            self.argument("shell", "bash, elvish, fish, powershell or zsh", "bash、elvish、fish、powershell 或 zsh");
        self.new_command(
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
