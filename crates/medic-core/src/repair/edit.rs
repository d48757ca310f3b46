//! One change to a request's body, and what we tell the user about it.

use super::window::Window;
use crate::text;
use crate::text::Text;
use crate::verdict::PermanentSetting;

/// One change to a request's body. It changes nothing in a request that it doesn't apply to.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Edit {
    /// Sends the role `system` in place of `developer`.
    UseSystemRole,
    /// Leaves out optional fields. Each is a dotted path without array indexes, or `strict` or `cache_control`.
    LeaveOut(Vec<String>),
    /// Replaces one refused value of an optional field.
    ReplaceValue {
        /// The field's dotted path.
        field: String,
        /// The value that was refused.
        from: String,
        /// A value that the error lists.
        to: String,
    },
    /// Asks for this reasoning effort where the request turns thinking off.
    ThinkAtEffort(&'static str),
    /// Gives the output limit this name, on Chat Completions.
    RenameOutputLimit(&'static str),
    /// Asks for at most this many output tokens.
    CapOutputLimit(u64),
    /// Lowers the output limit until it fits into the window with the input.
    FitWindow(Window),
    /// Asks for at least this many output tokens, where dsh asked for fewer.
    RaiseOutputLimit(u64),
    /// Leaves out all replayed reasoning.
    DropReasoning,
    /// Leaves out the signed reasoning with these fingerprints.
    DropSignedReasoning(Vec<u64>),
    /// Gives empty reasoning to each assistant message that has none.
    SupplyReasoning,
    /// Sends a note in place of the images with these fingerprints.
    DropImages(Vec<u64>),
    /// Sends a note in place of every image.
    DropAllImages,
    /// Leaves out empty assistant messages and empty text blocks.
    DropEmptyMessages,
    /// Gives a result to each tool call that has none.
    SupplyToolResults,
    /// Leaves out tool results that answer no call.
    DropOrphanResults,
    /// Wraps tool arguments that aren't a JSON object in one.
    WrapInvalidArguments,
    /// Sends U+FFFD in place of half a surrogate pair.
    ReplaceLoneSurrogates,
    /// Puts an assistant message between a tool result and a user message.
    InsertAssistantMessage,
    /// Leaves out the keywords of tool schemas that only validate.
    SimplifySchemas,
}

impl Edit {
    /// Whether the two can't both be in force, so that the later one replaces the earlier.
    pub fn conflicts_with(&self, other: &Self) -> bool {
        self == other || self.excludes(other) || other.excludes(self)
    }

    fn excludes(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::RenameOutputLimit(_), Self::RenameOutputLimit(_))
            | (Self::CapOutputLimit(_), Self::CapOutputLimit(_))
            | (Self::RaiseOutputLimit(_), Self::RaiseOutputLimit(_))
            | (Self::FitWindow(_), Self::FitWindow(_))
            | (Self::ThinkAtEffort(_), Self::ThinkAtEffort(_))
            | (Self::DropReasoning, Self::SupplyReasoning | Self::DropSignedReasoning(_))
            | (Self::DropAllImages, Self::DropImages(_)) => true,
            (Self::RaiseOutputLimit(least), Self::CapOutputLimit(most)) => least > most,
            (Self::ReplaceValue { field, from, to }, Self::ReplaceValue { field: other, from: old, to: new }) => {
                field == other && (from == old || (from == new && to == old))
            }
            _ => false,
        }
    }

    /// Whether the edit takes something from the model: reasoning, images or room for output.
    pub fn is_lossy(&self) -> bool {
        match self {
            Self::LeaveOut(fields) => fields
                .iter()
                .any(|field| is_about_reasoning(field) && (!field.contains('.') || field.ends_with("effort"))),
            Self::ReplaceValue { field, .. } => is_about_reasoning(field),
            Self::CapOutputLimit(_)
            | Self::FitWindow(_)
            | Self::DropReasoning
            | Self::DropSignedReasoning(_)
            | Self::DropImages(_)
            | Self::DropAllImages => true,
            _ => false,
        }
    }

    /// A phrase that follows "with", such as "the role `system` in place of `developer`".
    pub fn wording(&self) -> Text {
        match self {
            Self::UseSystemRole => {
                text!("the role `system` in place of `developer`", "用 `system` 角色代替 `developer`")
            }
            Self::LeaveOut(fields) => {
                let names: Vec<_> = fields.iter().take(3).map(|field| quoted(field)).collect();
                let (en, zh) = (names.join(" or "), names.join("、"));
                if fields.len() > names.len() {
                    return text!("no {en} or other optional field", "去掉 {zh} 等可选字段");
                }
                text!("no {en} field", "去掉 {zh} 字段")
            }
            Self::ReplaceValue { field, to, .. } => {
                let (field, to) = (quoted(field), quoted(to));
                text!("{field} set to {to}", "将 {field} 设为 {to}")
            }
            Self::ThinkAtEffort(effort) => text!("thinking on at `{effort}` effort", "以 `{effort}` 强度开启思考"),
            Self::RenameOutputLimit(name) => text!("the output limit named `{name}`", "输出上限改用 `{name}` 字段"),
            Self::CapOutputLimit(limit) => text!("an output limit of {limit}", "输出上限设为 {limit}"),
            Self::FitWindow(Window { tokens, .. }) => {
                text!("an output limit that fits the window of {tokens} tokens", "输出上限适应 {tokens} token 的窗口")
            }
            Self::RaiseOutputLimit(limit) => text!("an output limit raised to {limit}", "输出上限提高到 {limit}"),
            Self::DropReasoning => text!("no earlier reasoning", "去掉之前的思考内容"),
            Self::DropSignedReasoning(_) => text!("no reasoning whose signature was refused", "去掉签名被拒的思考内容"),
            Self::SupplyReasoning => text!("empty reasoning where it was missing", "为缺少的思考内容补上空值"),
            Self::DropImages(_) => text!("a note in place of each refused image", "用说明代替被拒的图片"),
            Self::DropAllImages => text!("a note in place of each image", "用说明代替所有图片"),
            Self::DropEmptyMessages => text!("no empty messages", "去掉空消息"),
            Self::SupplyToolResults => text!("a note for each missing tool result", "为缺少的工具结果补上说明"),
            Self::DropOrphanResults => text!("no tool results that lack a call", "去掉没有对应调用的工具结果"),
            Self::WrapInvalidArguments => {
                text!("earlier tool arguments made valid JSON", "将之前的工具参数改为合法 JSON")
            }
            Self::ReplaceLoneSurrogates => text!("broken Unicode characters replaced", "替换损坏的 Unicode 字符"),
            Self::InsertAssistantMessage => {
                text!("an assistant message after tool results", "在工具结果后补一条助手消息")
            }
            Self::SimplifySchemas => text!("simpler tool schemas", "简化工具的 schema"),
        }
    }

    /// The setting that makes dsh send the request this way by itself.
    ///
    /// The `compat` keys are those of Chat Completions. The caller must check that the provider's API takes the key.
    pub fn setting(&self) -> Option<PermanentSetting> {
        let off = |key| PermanentSetting::Compat(key, false.into());
        Some(match self {
            Self::UseSystemRole => off("supportsDeveloperRole"),
            Self::LeaveOut(fields) if fields.len() == 1 => match fields[0].as_str() {
                "store" => off("supportsStore"),
                "stream_options" | "stream_options.include_usage" => off("supportsUsageInStreaming"),
                "reasoning_effort" => off("supportsReasoningEffort"),
                "strict" => off("supportsStrictMode"),
                _ => return None,
            },
            Self::RenameOutputLimit(name) => PermanentSetting::Compat("maxTokensField", (*name).into()),
            Self::CapOutputLimit(limit) => PermanentSetting::MaxTokens(*limit),
            Self::FitWindow(window) => PermanentSetting::ContextWindow(window.tokens),
            Self::SupplyReasoning => {
                PermanentSetting::Compat("requiresReasoningContentOnAssistantMessages", true.into())
            }
            Self::DropAllImages => PermanentSetting::TextOnly,
            _ => return None,
        })
    }
}

fn quoted(name: &str) -> String {
    let plain: String = name.chars().filter(|c| c.is_ascii_alphanumeric() || "_-.".contains(*c)).take(60).collect();
    format!("`{plain}`")
}

pub(super) fn is_about_reasoning(field: &str) -> bool {
    ["reasoning", "thinking", "effort", "output_config", "chat_template"].iter().any(|word| field.contains(word))
}
