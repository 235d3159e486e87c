//! Texts and numbers, as people read them.

use std::fmt;

use askama::Template;
use askama::filters::HtmlSafe;
use num_format::{Locale, ToFormattedString};
use paperclip_core::control::view::CostTotals;
use paperclip_core::control::view::pages::Cost;
use paperclip_core::control::{Amount, Cents};

use super::{markdown, sentence};

/// Markup that a template or the sanitiser made. Nothing else reaches a page unescaped.
#[derive(Debug, Clone, Default)]
pub(crate) struct Html(pub(super) String);

impl HtmlSafe for Html {}

impl fmt::Display for Html {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[derive(Template)]
#[template(source = "{{ text }}", ext = "html")]
struct Escaped<'a> {
    text: &'a str,
}

impl Html {
    pub(crate) fn of(template: &impl Template) -> Self {
        Self(template.to_string())
    }

    pub(crate) fn text(text: &str) -> Self {
        Self::of(&Escaped { text })
    }
}

pub(crate) trait Text {
    /// Sanitised.
    fn markdown(&self) -> Html;
    /// One of the core's messages, with the pages' labels for the API's names.
    fn sentence(&self) -> Html;
    /// The same where the names are meant as they are, such as those in a file.
    fn literal(&self) -> Html;
    /// What a program printed, without its colours.
    fn printed(&self) -> String;
    /// Its start, on one line.
    fn excerpt(&self, characters: usize) -> String;
    /// The same of some Markdown, without its marks.
    fn plain(&self, characters: usize) -> String;
    /// `content_review` or `amountCents` as words.
    fn words(&self) -> String;
    fn capitalised(&self) -> String;
    fn initial(&self) -> String;
}

impl Text for str {
    fn markdown(&self) -> Html {
        markdown::render(self)
    }

    fn sentence(&self) -> Html {
        sentence::render(self, true)
    }

    fn literal(&self) -> Html {
        sentence::render(self, false)
    }

    fn printed(&self) -> String {
        sentence::uncoloured(self)
    }

    fn excerpt(&self, characters: usize) -> String {
        let end = self.char_indices().nth(characters).map(|(end, _)| end);
        let start = self[..end.unwrap_or(self.len())].printed();
        start.split_whitespace().collect::<Vec<_>>().join(" ") + end.map_or("", |_| "…")
    }

    fn plain(&self, characters: usize) -> String {
        markdown::strip(&self[..self.floor_char_boundary(16 * characters)])
            .trim_end_matches([' ', '·'])
            .excerpt(characters)
    }

    fn words(&self) -> String {
        let spaced = heck::ToSnakeCase::to_snake_case(self).replace('_', " ");
        if spaced.is_empty() { self.to_owned() } else { spaced.capitalised() }
    }

    fn capitalised(&self) -> String {
        self.initial() + &self[self.ceil_char_boundary(1)..]
    }

    fn initial(&self) -> String {
        self.chars().take(1).flat_map(char::to_uppercase).collect()
    }
}

pub(crate) trait Count {
    /// With commas between the thousands.
    fn grouped(&self) -> String;

    /// Such as "1 task" or "1,200 tasks".
    fn of(&self, noun: &str) -> String {
        let count = self.grouped();
        format!("{count} {noun}{}", if count == "1" { "" } else { "s" })
    }
}

impl<N: ToFormattedString> Count for N {
    fn grouped(&self) -> String {
        self.to_formatted_string(&Locale::en)
    }
}

pub(crate) trait Money {
    fn cost(&self) -> Cost;

    /// An unknown price is never shown as zero.
    fn money(&self) -> String {
        const CENT: u64 = 1_000_000;
        let Cost { cents: Cents(micros), unpriced } = self.cost();
        let cents = micros.saturating_add(CENT / 2) / CENT;
        let known = match micros {
            0 if unpriced => return "Unknown cost".to_owned(),
            1..CENT => "<$0.01".to_owned(),
            _ => format!("${}.{:02}", (cents / 100).grouped(), cents % 100),
        };
        if unpriced { known + " + unknown" } else { known }
    }

    /// Exactly, as it would be typed into a field.
    fn dollars(&self) -> String {
        const DOLLAR: u64 = 100_000_000;
        let Cents(micros) = self.cost().cents;
        let fraction = format!("{:08}", micros % DOLLAR);
        format!("{}.{:0<2}", micros / DOLLAR, fraction.trim_end_matches('0'))
    }

    /// As a budget, in which 0 is no cap.
    fn monthly(&self) -> String {
        if self.cost().cents.0 == 0 {
            "No cap of its own".to_owned()
        } else {
            format!("{} a month", self.money())
        }
    }

    /// For a field in which blank means no cap.
    fn cap(&self) -> String {
        if self.cost().cents.0 == 0 { String::new() } else { self.dollars() }
    }
}

impl Money for Cost {
    fn cost(&self) -> Cost {
        *self
    }
}

impl Money for Cents {
    fn cost(&self) -> Cost {
        Cost { cents: *self, unpriced: false }
    }
}

impl Money for Amount {
    fn cost(&self) -> Cost {
        Cents::whole(*self).cost()
    }
}

impl Money for CostTotals {
    fn cost(&self) -> Cost {
        Cost { cents: self.cost_cents.unwrap_or_default(), unpriced: self.is_partly_unknown() }
    }
}
