//! A long list, a window at a time.

use askama::Template;
use askama::filters::HtmlSafe;
use paperclip_store::{Page, Result};

use crate::typed::Typed;

const ROWS: u32 = 50;

#[derive(Template)]
#[template(path = "ui/pager.html")]
pub(crate) struct Pager {
    previous: Option<String>,
    next: Option<String>,
    labels: [&'static str; 2],
}

impl HtmlSafe for Pager {}

impl Pager {
    /// Loads the window that the address asks for, and one row more, to learn whether another follows.
    pub(crate) fn load<T>(
        query: &Typed,
        list: impl FnOnce(Page) -> Result<Vec<T>>,
    ) -> Result<(Vec<T>, Self)> {
        let offset = query.count("offset")?.unwrap_or(0);
        let mut rows = list(Page::new(Some(ROWS + 1), Some(offset))?)?;
        let link = |offset: u32| format!("?{}", query.encode_with("offset", &offset.to_string()));
        let pager = Self {
            previous: (offset > 0).then(|| link(offset.saturating_sub(ROWS))),
            next: (rows.len() > ROWS as usize).then(|| link(offset.saturating_add(ROWS))),
            labels: ["Previous", "Next"],
        };
        rows.truncate(ROWS as usize);
        Ok((rows, pager))
    }

    /// For a thread, which reads downwards and is paged from its end.
    pub(crate) fn by_age(self) -> Self {
        Self { labels: ["Newer", "Older"], ..self }
    }
}
