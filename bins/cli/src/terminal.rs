//! Printing and layout. Text comes here already harmless, since it may carry our own colours.

use std::collections::HashMap;
use std::hash::Hash;
use std::io::Write;
use std::time::Duration;

use anyhow::Result;
use comfy_table::{ColumnConstraint, ContentArrangement, Row, Table, presets};
use console::style;
use indicatif::ProgressBar;
use serde_json::Value;
use termtree::Tree;

use crate::harmless;

/// As it is, and at once.
pub(crate) fn write(text: &str) -> Result<()> {
    let mut stdout = std::io::stdout();
    stdout.write_all(text.as_bytes())?;
    Ok(stdout.flush()?)
}

pub(crate) fn print(text: &str) -> Result<()> {
    write(&format!("{}\n", text.trim_end()))
}

pub(crate) fn print_json(json: &Value) -> Result<()> {
    print(&harmless::escaped(&format!("{json:#}")))
}

/// One item of a stream.
pub(crate) fn print_json_line(json: &Value) -> Result<()> {
    print(&harmless::escaped(&json.to_string()))
}

/// For the person, and not for a pipe.
pub(crate) fn remark(text: &str) {
    writeln!(std::io::stderr(), "{}", text.trim_end()).ok();
}

/// It spins until it is dropped.
pub(crate) fn spinner(message: &'static str) -> ProgressBar {
    let spinner = ProgressBar::new_spinner().with_message(message);
    spinner.enable_steady_tick(Duration::from_millis(100));
    spinner
}

/// A line for each row, cut to the terminal's width; or `empty` if there is none.
pub(crate) fn table<const N: usize>(
    header: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
    empty: &str,
) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_content_arrangement(ContentArrangement::Dynamic);
    table.set_truncation_indicator("…").set_header(header.map(|name| style(name).dim().to_string()));
    for cells in rows {
        let mut row = Row::from(cells.map(|cell| cell.replace('\n', " ")));
        row.max_height(1);
        table.add_row(row);
    }
    for column in table.column_iter_mut() {
        column.set_padding((0, 2));
    }
    // The first column is what the next command is given, so it stays whole.
    table.set_constraints([ColumnConstraint::ContentWidth]);
    if table.is_empty() { empty.to_owned() } else { table.trim_fmt() }
}

/// Draws `(id, parent, label)` as trees. A node whose parent is missing, or lies on a loop, is a root.
pub(crate) fn forest<Id: Copy + Eq + Hash>(nodes: Vec<(Id, Option<Id>, String)>) -> String {
    let mut children: HashMap<_, Vec<_>> = HashMap::new();
    for &(id, parent, _) in &nodes {
        children.entry(parent).or_default().push(id);
    }
    let links: Vec<_> = nodes.iter().map(|&(id, parent, _)| (id, parent)).collect();
    let mut labels: HashMap<_, _> = nodes.into_iter().map(|(id, _, label)| (id, label)).collect();
    let (beneath, roots): (Vec<_>, Vec<_>) =
        links.into_iter().partition(|(_, parent)| parent.is_some_and(|parent| labels.contains_key(&parent)));

    let mut drawn = String::new();
    for (root, _) in roots.into_iter().chain(beneath) {
        // Parents come before their children, so that the tree can be put together without recursion.
        let (mut order, mut waiting) = (Vec::new(), vec![(root, 0)]);
        while let Some((id, parent)) = waiting.pop() {
            let Some(label) = labels.remove(&id) else { continue };
            waiting
                .extend(children.remove(&Some(id)).into_iter().flatten().map(|child| (child, order.len())));
            order.push((parent, Tree::new(label).with_multiline(true)));
        }
        while let Some((parent, tree)) = order.pop() {
            match order.get_mut(parent) {
                Some((_, parent)) => parent.leaves.push(tree),
                None => drawn += &tree.to_string(),
            }
        }
    }
    drawn
}

/// One record in full: a title, its fields, and passages of text. What is empty is left out.
pub(crate) struct Sheet(String);

impl Sheet {
    pub(crate) fn new(title: &str) -> Self {
        Self(format!("{}\n", style(title.replace('\n', " ")).bold()))
    }

    pub(crate) fn field(&mut self, name: &str, value: impl ToString) -> &mut Self {
        let value = value.to_string().replace('\n', " ");
        if !value.is_empty() {
            self.0 += &format!("{:<13} {value}\n", style(name).dim());
        }
        self
    }

    pub(crate) fn optional(&mut self, name: &str, value: Option<impl ToString>) -> &mut Self {
        self.field(name, value.map(|value| value.to_string()).unwrap_or_default())
    }

    /// Indented, so that nobody's text can pass for a heading of ours.
    pub(crate) fn passage(&mut self, heading: &str, text: Option<impl AsRef<str>>) -> &mut Self {
        if let Some(text) = text.filter(|text| !text.as_ref().trim().is_empty()) {
            self.0 +=
                &format!("\n{}\n{}\n", style(heading.replace('\n', " ")).bold(), indented(text.as_ref()));
        }
        self
    }

    pub(crate) fn hint(&mut self, hint: &str) -> &mut Self {
        self.0 += &format!("\n{}\n", style(hint).dim());
        self
    }

    pub(crate) fn text(&self) -> String {
        self.0.clone()
    }
}

pub(crate) fn indented(text: &str) -> String {
    let lines: Vec<_> =
        text.trim_end().lines().map(|line| format!("  {line}").trim_end().to_owned()).collect();
    lines.join("\n")
}
