//! Why the command gave no answer, and what the user can do about it.

use std::io;
use std::path::PathBuf;

use medic_core::text;
use medic_core::text::Text;
use medic_store::logs;

use crate::display::safe_path;

const EXIT_NO_ANSWER: u8 = 1;
const EXIT_USAGE: u8 = 2;
const MAX_CANDIDATES_SHOWN: usize = 5;

#[derive(Debug)]
pub(crate) enum Error {
    Usage(clap::Error),
    JsonAndMarkdown,
    BadSince(String),
    NoInput,
    NoSuchCause {
        id: String,
        nearest: Option<&'static str>,
    },
    IsALog(PathBuf),
    NotText,
    NoSuchSession {
        name: String,
        searched: Text,
    },
    AmbiguousSession {
        name: String,
        ids: Vec<String>,
    },
    Log(PathBuf, logs::Error),
    /// Nothing was found, but some of what was searched couldn't be read.
    Inconclusive(Text),
    /// `check` has listed this many mistakes.
    Mistakes(usize),
    Read(PathBuf, io::Error),
    Write(io::Error),
}

impl Error {
    pub(crate) fn exit_code(&self) -> u8 {
        match self {
            Self::Usage(_) | Self::JsonAndMarkdown | Self::BadSince(_) | Self::NoInput | Self::NoSuchCause { .. } => {
                EXIT_USAGE
            }
            _ => EXIT_NO_ANSWER,
        }
    }

    pub(crate) fn advice(&self) -> Text {
        match self {
            Self::Usage(error) => Text::same(error.to_string()),
            Self::JsonAndMarkdown => text!("Give either --json or --markdown.", "--json 和 --markdown 只能选一个。"),
            Self::BadSince(value) => text!(
                "--since can't read \"{value}\". Give a length of time (7d, 12h), a date as year-month-day (2026-09-30), or all.",
                "--since 无法识别“{value}”。请给出时长（7d、12h）、年-月-日格式的日期（2026-09-30）或 all。"
            ),
            Self::NoInput => text!(
                "There is nothing to explain. Give a file, some text or a cause id, or pipe an error in.",
                "没有可解释的内容。请给出文件、文本或原因 id，或通过管道传入错误信息。"
            ),
            Self::NoSuchCause { id, nearest } => {
                let hint = match nearest {
                    Some(nearest) => text!("Did you mean {nearest}?", "是否想输入 {nearest}？"),
                    None => text!("dsh-medic explain --help lists them.", "dsh-medic explain --help 会列出全部 id。"),
                };
                text!("No cause has the id {id}.", "没有 id 为 {id} 的原因。").then(&hint)
            }
            Self::IsALog(path) => {
                let path = safe_path(path);
                text!("That is a session log. Run: dsh-medic why {path}", "这是会话日志。请运行：dsh-medic why {path}")
            }
            Self::NotText => text!(
                "The input is not text. If curl saved a compressed body, run it again with --compressed.",
                "输入的不是文本。如果 curl 保存的是压缩过的响应体，请加上 --compressed 重新运行。"
            ),
            Self::NoSuchSession { name, searched } => text!(
                "\"{name}\" is no file or folder, and begins no session's id.",
                "“{name}”不是文件或文件夹，也没有以它开头的会话 id。"
            )
            .then(searched),
            Self::AmbiguousSession { name, ids } => {
                let (count, some) = (ids.len(), ids[..ids.len().min(MAX_CANDIDATES_SHOWN)].join(", "));
                text!(
                    "\"{name}\" begins the ids of {count} sessions, such as {some}. Give more of the id.",
                    "有 {count} 个会话的 id 以“{name}”开头，例如 {some}。请给出更长的 id。"
                )
            }
            Self::Log(path, error) => error.advice(path),
            Self::Inconclusive(searched) => {
                text!("No failures are in the part that could be read.", "能读取的部分中没有失败记录。").then(searched)
            }
            Self::Mistakes(count) => text!("Mistakes found: {count}.", "共发现 {count} 处错误。"),
            Self::Read(path, error) => {
                let path = safe_path(path);
                text!("{path} can't be read: {error}.", "无法读取 {path}：{error}。")
            }
            Self::Write(error) => text!("The output can't be written: {error}.", "无法写入输出：{error}。"),
        }
    }
}
