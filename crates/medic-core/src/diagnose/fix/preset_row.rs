//! Where a setting of compaction or of a tool goes. A headless run reads it from the plugin's row in the patch file,
//! and the Web UI reads it from the conversation's agent preset.

use serde_json::json;

use super::snippet;
use crate::config::dsh::{DshSettings, Interface};
use crate::text;
use crate::text::Text;
use crate::verdict::Step;

/// Where the settings of the plugin `id` go. In the Web UI each agent preset has its own copy of the plugin, and a row
/// in the patch file has no effect on it.
pub(super) fn place(dsh: &DshSettings, id: &str) -> Text {
    match dsh.interface {
        Some(Interface::Web) => {
            text!("in the plugin \"{id}\" of the conversation's agent preset", "在该对话所用 Agent 预设的 {id} 插件中")
        }
        Some(Interface::Headless) => dsh.row(id, ""),
        None => text!(
            "{row} (in the Web UI, in that plugin of your agent preset instead)",
            "{row}（Web UI 中则改在所用 Agent 预设的该插件里）",
            row = dsh.row(id, "")
        ),
    }
}

/// In the Web UI, adds the steps to edit an agent preset. The user can't edit dsh's own presets, and must copy one.
pub(super) fn with_preset_steps(dsh: &DshSettings, words: Text) -> Text {
    if dsh.interface != Some(Interface::Web) {
        return words;
    }
    if !dsh.version().has_presets_in_patch_file {
        return words.then(&text!(
            "To edit a preset, copy it in Settings → Agent presets, change the copy's agent.cordis.yml, and start a conversation with the copy.",
            "修改预设的方法：在设置的 Agent 预设页面复制该预设，编辑副本的 agent.cordis.yml，再用副本新建对话。"
        ));
    }
    let file = dsh.files.patch.as_deref().unwrap_or_default();
    words.then(&text!(
        "To edit a preset, copy its whole row (such as preset-standard) from the output of dsh --profile web --dump-config to {file}, and change it there.",
        "修改预设的方法：从 dsh --profile web --dump-config 的输出中把它的整个条目（如 preset-standard）复制到 {file}，再在那里修改。"
    ))
}

pub(super) fn assign<'a>(dsh: &'a DshSettings, id: &str, path: &[Step], value: u64) -> Vec<snippet::Assignment<'a>> {
    if dsh.interface == Some(Interface::Web) { Vec::new() } else { snippet::in_row(dsh, id, path, json!(value)) }
}
