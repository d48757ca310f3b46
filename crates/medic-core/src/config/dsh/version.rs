//! What differs between dsh's versions. All other Rust code asks for a fact, and never for the version.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

/// The default `headroomTokens` of dsh 0.2. If a window is too small to keep this much free, dsh never compacts early.
const DSH_HEADROOM_TOKENS: u64 = 65_536;

/// How one version of dsh behaves.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct VersionFacts {
    /// The providers' settings are rows in the profile's patch file. Otherwise they are in `settings.yaml`.
    pub has_providers_in_patch_file: bool,
    /// The user edits an agent preset in the profile's patch file. Otherwise they copy it in the Web UI.
    pub has_presets_in_patch_file: bool,
    /// dsh's DeepSeek adapter speaks Anthropic Messages. Otherwise it speaks Chat Completions.
    pub deepseek_speaks_messages: bool,
    /// How much of the window compaction keeps free by default. `None` if this version keeps nothing free.
    pub default_headroom_tokens: Option<u64>,
    /// The default output limit of a compaction's summary.
    pub default_summary_tokens: u64,
    /// The `compat` switches that this version refuses.
    pub refused_compat_switches: &'static [&'static str],
}

const DSH_0_1: VersionFacts = VersionFacts {
    has_providers_in_patch_file: false,
    has_presets_in_patch_file: false,
    deepseek_speaks_messages: false,
    default_headroom_tokens: None,
    default_summary_tokens: 8192,
    refused_compat_switches: &["supportsFinishReason", "supportsMaxOutputTokens"],
};

const DSH_0_2: VersionFacts = VersionFacts {
    has_providers_in_patch_file: true,
    has_presets_in_patch_file: true,
    deepseek_speaks_messages: true,
    default_headroom_tokens: Some(DSH_HEADROOM_TOKENS),
    default_summary_tokens: DSH_HEADROOM_TOKENS,
    refused_compat_switches: &[],
};

/// The files that hold settings on this dsh.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase", default)]
#[ts(optional_fields = nullable)]
pub struct Files {
    /// Holds the providers' settings: `settings.yaml`, or the profile's patch file from dsh 0.2 on.
    pub settings: Option<String>,
    /// The profile's patch file, which holds plugins' config.
    pub patch: Option<String>,
}

impl Files {
    /// dsh doesn't report its version. From 0.2 on, it keeps the providers' settings in the patch file.
    pub(super) fn version(&self) -> VersionFacts {
        if self.settings.is_some() && self.settings == self.patch { DSH_0_2 } else { DSH_0_1 }
    }
}
