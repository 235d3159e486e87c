//! Agents' and people's Markdown. It loads nothing and runs nothing.

use std::sync::LazyLock;

use ammonia::Builder;
use askama::Template;
use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag, TagEnd, html};

use super::{Html, Text};

/// A longer or deeper text is shown as it was written, since the sanitiser's time grows with both.
const MAX_BYTES: usize = 128 * 1024;
const MAX_DEPTH: usize = 32;

const OPTIONS: Options =
    Options::ENABLE_TABLES.union(Options::ENABLE_STRIKETHROUGH).union(Options::ENABLE_TASKLISTS);

static SANITISER: LazyLock<Builder> = LazyLock::new(|| {
    let mut sanitiser = Builder::new();
    sanitiser
        .rm_tags(["img"])
        .url_schemes(["http", "https", "mailto"].into())
        .link_rel(Some("noopener noreferrer nofollow"))
        // A block that scrolls sideways must be within a keyboard's reach.
        .set_tag_attribute_value("pre", "tabindex", "0")
        .set_tag_attribute_value("table", "tabindex", "0");
    sanitiser
});

#[derive(Template)]
#[template(source = r#"<p class="verbatim">{{ text }}</p>"#, ext = "html")]
struct Verbatim<'a> {
    text: &'a str,
}

fn tame(event: Event<'_>) -> Event<'_> {
    // The page's own headings rank above a text's.
    let demoted = |level| HeadingLevel::try_from(level as usize + 2).unwrap_or(HeadingLevel::H6);
    match event {
        Event::Html(text) | Event::InlineHtml(text) => Event::Text(text),
        Event::Start(Tag::HtmlBlock) => Event::Start(Tag::Paragraph),
        Event::End(TagEnd::HtmlBlock) => Event::End(TagEnd::Paragraph),
        // Loading an image would tell its host who read the text, and when.
        Event::Start(Tag::Image { link_type, dest_url, title, id }) => {
            Event::Start(Tag::Link { link_type, dest_url, title, id })
        }
        Event::End(TagEnd::Image) => Event::End(TagEnd::Link),
        Event::Start(Tag::Heading { level, id, classes, attrs }) => {
            Event::Start(Tag::Heading { level: demoted(level), id, classes, attrs })
        }
        Event::End(TagEnd::Heading(level)) => Event::End(TagEnd::Heading(demoted(level))),
        Event::TaskListMarker(done) => Event::Text(if done { "☑ " } else { "☐ " }.into()),
        Event::SoftBreak => Event::HardBreak,
        event => event,
    }
}

fn is_shallow(events: &[Event]) -> bool {
    let mut depth = 0_usize;
    events.iter().all(|event| {
        match event {
            Event::Start(_) => depth += 1,
            Event::End(_) => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth <= MAX_DEPTH
    })
}

pub(super) fn render(text: &str) -> Html {
    let text = &text.printed();
    let events =
        (text.len() <= MAX_BYTES).then(|| Parser::new_ext(text, OPTIONS).map(tame).collect::<Vec<_>>());
    let Some(events) = events.filter(|events| is_shallow(events)) else {
        return Html::of(&Verbatim { text });
    };
    let mut markup = String::new();
    html::push_html(&mut markup, events.into_iter());
    Html(SANITISER.clean(&markup).to_string())
}

/// The words alone, up to the first table or block of code.
pub(super) fn strip(text: &str) -> String {
    let words = |event| match event {
        Event::Text(words) | Event::Code(words) | Event::Html(words) | Event::InlineHtml(words) => words,
        Event::SoftBreak | Event::HardBreak | Event::End(TagEnd::Paragraph | TagEnd::Item) => " ".into(),
        Event::End(TagEnd::Heading(_)) => " · ".into(),
        _ => "".into(),
    };
    let is_prose = |event: &Event| !matches!(event, Event::Start(Tag::Table(_) | Tag::CodeBlock(_)));
    Parser::new_ext(text, OPTIONS)
        .take_while(is_prose)
        .map(words)
        .fold(String::new(), |all, words| all + &words)
}
