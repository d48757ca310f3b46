//! Why history can't be used, and what the user can do about it.

use std::path::Path;

use medic_core::text;
use medic_core::text::Text;
use rusqlite::ErrorCode;

/// Why history can't be used.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A later release wrote the file.
    #[error("it has format {found}, and this release reads up to {supported}")]
    Newer {
        /// The file's version.
        found: u32,
        /// The latest version that this release reads.
        supported: u32,
    },
    /// The folder can't be made.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// SQLite refused.
    #[error(transparent)]
    Sqlite(#[from] rusqlite::Error),
}

impl Error {
    fn code(&self) -> Option<ErrorCode> {
        if let Self::Sqlite(error) = self { error.sqlite_error_code() } else { None }
    }

    pub(super) fn is_busy(&self) -> bool {
        matches!(self.code(), Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked))
    }

    /// What went wrong with the file at `path`, and what to do.
    pub fn advice(&self, path: &Path) -> Text {
        let fix = match self.code() {
            _ if matches!(self, Self::Newer { .. }) => text!("Update dsh-medic.", "请更新 dsh-medic。"),
            _ if self.is_busy() => text!("Close the program that holds it.", "请关闭占用它的程序。"),
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => {
                text!("Move it away to start a new one.", "把它移走即可重新开始记录。")
            }
            _ => text!("Check the free space and permissions.", "请检查磁盘空间和权限。"),
        };
        let path = path.display();
        text!(
            "The history at {path} can't be used ({self}) and is left as it is.",
            "无法使用历史记录 {path}（{self}），文件保持原样。"
        )
        .then(&fix)
    }
}
