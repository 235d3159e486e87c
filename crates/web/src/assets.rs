//! The style sheet, the script and the icon, which are part of the binary.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::LazyLock;

use axum::Router;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::routing::get;

use crate::App;

const CSS: &str = "text/css; charset=utf-8";
const SCRIPT: &str = "text/javascript; charset=utf-8";

macro_rules! assets {
    ($($kind:expr => $($name:literal),+;)+) => {
        &[$($(($name, $kind, include_str!(concat!("../assets/", $name))),)+)+]
    };
}

const FILES: &[(&str, &str, &str)] = assets! {
    CSS => "base.css", "controls.css", "lists.css", "pages.css", "org.css", "diff.css", "talk.css";
    SCRIPT => "main.js", "morph.js", "live.js", "forms.js", "pointer.js", "upload.js", "attach.js", "search.js", "org.js", "chat.js", "schedule.js";
    "image/svg+xml" => "icon.svg";
};

/// Where they are served. It changes with their content, so a browser may keep them for good.
pub(crate) fn folder() -> &'static str {
    static FOLDER: LazyLock<String> = LazyLock::new(|| {
        let mut hasher = DefaultHasher::new();
        FILES.hash(&mut hasher);
        format!("/assets/{:x}", hasher.finish())
    });
    &FOLDER
}

pub(crate) fn routes() -> Router<App> {
    FILES.iter().fold(Router::new(), |router, &(name, kind, content)| {
        let headers = [(CONTENT_TYPE, kind), (CACHE_CONTROL, "public, max-age=31536000, immutable")];
        router.route(&format!("{}/{name}", folder()), get(async move || (headers, content)))
    })
}
