//! Settings files that can't be read.

use super::mistake::{Mistake, MistakeKind};
use crate::config::profile::{Document, Unreadable};
use crate::text;

impl Document {
    /// Says that the file can't be read, if so.
    pub fn mistake(&self) -> Option<Mistake> {
        let (reason, fix) = match self.content.as_ref().err()? {
            Unreadable::Io(error) => (
                text!("The file can't be read ({error})", "无法读取该文件（{error}）"),
                text!("Check that it is a file which you may read.", "请确认它是文件，且你有读取权限。"),
            ),
            Unreadable::Syntax { line } => (
                text!("The YAML can't be parsed at line {line}", "YAML 第 {line} 行无法解析"),
                text!(
                    "Look there for a tab, uneven indentation, a repeated key, or an open quote or bracket. If a line above holds only [], delete it.",
                    "请检查该处是否有制表符、缩进不齐、重复的键，或未闭合的引号和括号。如果上方有一行只写着 []，请删除该行。"
                ),
            ),
            Unreadable::Empty => {
                let problem = text!(
                    "The file is empty or holds only comments, and dsh won't start with it.",
                    "该文件为空或只有注释，dsh 会因此无法启动。"
                );
                let fix = text!("Add a line that holds only [].", "请添加一行，只写 []。");
                return Some(Mistake::new(MistakeKind::UnreadableFile, &self.path, problem, fix));
            }
            Unreadable::NotAList => (
                text!("The file is not a list of rows", "该文件的内容不是列表"),
                text!(
                    "Begin each row with \"- id:\", and save it as UTF-8.",
                    "每个条目应以“- id:”开头，文件应保存为 UTF-8。"
                ),
            ),
        };
        let problem = text!(
            "{reason}, so its settings and rules are not used.",
            "{reason}，其中的设置和规则均未生效。",
            reason = reason
        );
        Some(Mistake::new(MistakeKind::UnreadableFile, &self.path, problem, fix))
    }
}
