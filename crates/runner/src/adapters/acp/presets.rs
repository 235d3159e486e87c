//! Where the known programs keep their logins, and look for skills.

use paperclip_core::control::AdapterType;
use paperclip_core::control::agents::adapter::Preset;

use crate::adapters::stage::Profile;
use crate::login::Keeping;
use crate::skills;

const GEMINI: Keeping = Keeping {
    variable: None,
    folder: ".gemini",
    login_file: "oauth_creds.json",
    login_key: None,
    refreshed: &["/access_token", "/refresh_token", "/id_token", "/expiry_date"],
    account: None,
};

const QWEN: Keeping = Keeping { folder: ".qwen", ..GEMINI };

const OPENCODE: Keeping = Keeping {
    folder: ".local/share/opencode",
    login_file: "auth.json",
    refreshed: &[
        "/openai/access",
        "/openai/refresh",
        "/openai/expires",
        "/anthropic/access",
        "/anthropic/refresh",
        "/anthropic/expires",
    ],
    ..GEMINI
};

pub(in crate::adapters) fn profile(preset: &Preset) -> Profile {
    let (keeping, skills) = match preset.adapter_type {
        AdapterType::GeminiLocal => (Some(&GEMINI), Some(skills::USUAL_FOLDER)),
        AdapterType::OpencodeLocal => (Some(&OPENCODE), Some(skills::USUAL_FOLDER)),
        AdapterType::QwenLocal => (Some(&QWEN), None),
        _ => (None, None),
    };
    let &Preset { name, command, install, variables, .. } = preset;
    Profile { name, command, install, variables, keeping, skills }
}

/// The way to sign in that uses a lent login.
pub(super) fn method_of_login(preset: &Preset) -> Option<&'static str> {
    match preset.adapter_type {
        AdapterType::GeminiLocal => Some("oauth-personal"),
        AdapterType::QwenLocal => Some("qwen-oauth"),
        _ => None,
    }
}
