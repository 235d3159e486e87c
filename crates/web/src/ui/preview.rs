//! Documents and attachments, shown in place.

use askama::Template;
use paperclip_core::control::view::Deliverables;
use paperclip_core::control::{Attachment, Preview, Uuid, deliverables, excerpt};
use paperclip_store::{Reader, Result};

use super::{Html, Linked, Text};

/// A page with many shows this many in place, and links to the rest.
const SHOWN: usize = 8;
const ROWS: usize = 100;
const COLUMNS: usize = 40;
const CELL: usize = 300;
const PLAIN_TEXT: usize = 50_000;

#[derive(Template)]
#[template(path = "ui/preview.html")]
enum Shown<'a> {
    #[template(block = "prose")]
    Prose { body: Html },
    #[template(block = "table")]
    Table { rows: Vec<Vec<String>>, is_cut: bool },
    #[template(block = "image")]
    Image { file: &'a Attachment },
    #[template(block = "pdf")]
    Pdf { file: &'a Attachment },
    #[template(block = "text")]
    Plain { text: String },
}

fn table(text: &str, mut delimiter: u8) -> Shown<'static> {
    // Where a comma is the decimal mark, spreadsheets put semicolons between the cells.
    let header = text.lines().find(|line| !line.trim().is_empty()).unwrap_or_default();
    if delimiter == b',' && header.matches(';').count() > header.matches(',').count() {
        delimiter = b';';
    }
    let records = csv::ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .delimiter(delimiter)
        .from_reader(text.as_bytes());
    let (mut rows, mut is_cut) = (Vec::new(), false);
    for record in records.into_records().flatten().take(ROWS + 2) {
        is_cut |= record.len() > COLUMNS;
        rows.push(record.iter().take(COLUMNS).map(|cell| excerpt(cell, CELL).printed()).collect());
    }
    is_cut |= rows.len() > ROWS + 1;
    rows.truncate(ROWS + 1);
    Shown::Table { rows, is_cut }
}

/// Deliverables, the first few of them with their content.
pub(crate) struct Shelf {
    pub(crate) all: Deliverables,
    previews: Vec<(Uuid, Html)>,
}

impl Shelf {
    pub(crate) fn preview_of(reader: &mut Reader, file: &Attachment) -> Result<Option<Html>> {
        let mut text = || reader.attachment_text(file.id).map(Option::unwrap_or_default);
        let shown = match file.preview() {
            None => return Ok(None),
            Some(Preview::Image) => Shown::Image { file },
            Some(Preview::Pdf) => Shown::Pdf { file },
            Some(Preview::Markdown) => Shown::Prose { body: text()?.markdown() },
            Some(Preview::Table(delimiter)) => table(&text()?, delimiter),
            Some(Preview::Text) => Shown::Plain { text: excerpt(&text()?, PLAIN_TEXT).printed() },
        };
        Ok(Some(Html::of(&shown)))
    }

    pub(crate) fn with_previews(reader: &mut Reader, all: Deliverables) -> Result<Self> {
        let mut previews = Vec::new();
        for document in all.documents.iter().rev().take(SHOWN) {
            previews.push((
                document.id.0,
                Html::of(&Shown::Prose { body: reader.document(document.id)?.body.markdown() }),
            ));
        }
        for file in all.attachments.iter().rev().take(SHOWN) {
            previews.extend(Self::preview_of(reader, file)?.map(|shown| (file.id.0, shown)));
        }
        Ok(Self { all, previews })
    }

    pub(crate) fn as_list(all: Deliverables) -> Self {
        Self { all, previews: Vec::new() }
    }

    pub(crate) fn preview(&self, id: &Uuid) -> Option<&Html> {
        self.previews.iter().find(|(own, _)| own == id).map(|(_, shown)| shown)
    }

    pub(crate) fn size(&self, file: &Attachment) -> String {
        deliverables::size_in_words(file.byte_size)
    }
}
