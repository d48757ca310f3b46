//! Why a log can't be read.

use std::path::Path;

use medic_core::redact::printable;
use medic_core::text;
use medic_core::text::Text;

use super::limits::FORMATS;

/// Why a log can't be read, or not all of it.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Its first line is not a session's header.
    #[error("not a session log")]
    NotALog,
    /// dsh has made the file, but not yet written its header.
    #[error("empty")]
    Empty,
    /// Its header names a format that isn't in [`FORMATS`].
    #[error("format {0}")]
    UnknownFormat(String),
    /// The log, or what we keep of it, passed its size limit.
    #[error("too large")]
    TooLarge,
    /// This many lines were too long, too deep or not JSON.
    #[error("{0} bad lines")]
    BadLines(u64),
    /// The disk or the decompressor failed.
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

impl Error {
    /// What is wrong with the log at `path`.
    pub fn advice(&self, path: &Path) -> Text {
        let path = printable(&path.to_string_lossy());
        match self {
            Self::NotALog => text!(
                "{path} is not a dsh session log: its first line is no session header.",
                "{path} 不是 dsh 会话日志：第一行不是会话头。"
            ),
            Self::Empty => text!("{path} holds no whole line yet.", "{path} 中还没有完整的一行。"),
            Self::UnknownFormat(format) => text!(
                "{path} has session format {format}, and this release reads {FORMATS:?}. Update dsh-medic.",
                "{path} 的会话格式为 {format}，而当前版本只能读取 {FORMATS:?}。请更新 dsh-medic。"
            ),
            Self::TooLarge => {
                text!(
                    "{path} is past the size limit, so only its start was read.",
                    "{path} 超过大小上限，只读取了开头部分。"
                )
            }
            Self::BadLines(count) => text!(
                "{path} has lines that are damaged or past a limit. Skipped: {count}.",
                "{path} 中有 {count} 行已损坏或超过上限，已跳过。"
            ),
            Self::Io(error) => text!("{path} can't be read to its end: {error}.", "无法完整读取 {path}：{error}。"),
        }
    }
}
