//! Documents, attachments and the search over them. Each is named by a path: `ACM-3/report`, `goal/brief.pdf`,
//! `company/style`.

use paperclip_core::control::deliverables::{DocumentFields, Paths, size_in_words};
use paperclip_core::control::search::{Hit, Indexed, Search};
use paperclip_core::control::{Attachment, Document, Owner, Refusal};

use super::prelude::*;
use super::reading::List;
use crate::shown::{Room, render};
use crate::text::{Few, lines_from};

const COMPANY: &str = "company";
const MAX_HITS: u32 = 10;

/// The owner that a path starts with, and the rest of it.
fn split<'a>(reader: &mut Reader, company: &NamedCompany, path: &'a str) -> Result<Option<(Owner, &'a str)>> {
    let Some((folder, rest)) = path.trim().split_once('/') else { return Ok(None) };
    let owner = match folder.to_lowercase().as_str() {
        COMPANY => Some(Owner::Company(company.id(reader)?)),
        "goal" => company.goal(reader, None).ok().map(Owner::Goal),
        _ => reader.task_as_owner(&folder.to_owned().into()).ok(),
    };
    Ok(owner.map(|owner| (owner, rest)))
}

/// Search all tasks, results, comments, documents, attachments and agents, for what the company knows already.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct SearchCompany {
    /// A few words, which must all be there.
    words: String,
}

pub(crate) fn search_company(
    reader: &mut Reader,
    company: &NamedCompany,
    input: SearchCompany,
) -> Result<String> {
    let search = Search { text: input.words, limit: Some(MAX_HITS), ..Search::default() };
    let found = company.id(reader).and_then(|id| reader.search(id, &search))?;
    let line = |Hit { id, source, title, key, snippet, issue, .. }: Hit| {
        let folder = issue.as_ref().map_or(COMPANY, |issue| &issue.identifier);
        let name = match source {
            Indexed::Document => format!("{folder}/{}, {}", key.unwrap_or_default(), title.quoted()),
            Indexed::Attachment => format!("{id}, {}", title.quoted()),
            _ => title.quoted(),
        };
        format!("- {source} {name}{}", snippet.map(|text| format!(": {}", text.quoted())).unwrap_or_default())
    };
    let lines = Few { items: found.results.into_iter().map(line).collect(), more: found.has_more.into() };
    render(&List { lines, if_none: "Nothing has all of these words. Try fewer.", if_more: "Add a word." })
}

/// Read a document.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ReadDocument {
    /// Such as ACM-3/report, or company/style.
    name: String,
    /// For the rest of a long one.
    from_line: Option<usize>,
}

pub(crate) fn read_document(
    reader: &mut Reader,
    company: &NamedCompany,
    input: ReadDocument,
) -> Result<String> {
    let found = match split(reader, company, &input.name)? {
        Some((owner, key)) => reader.find_document(owner, key)?,
        None if reader.actor().agent().is_none() => {
            company.id(reader).and_then(|id| reader.find_document(Owner::Company(id), &input.name))?
        }
        None => reader
            .deliverables_at_hand()?
            .documents
            .into_iter()
            .find(|document| document.key.eq_ignore_ascii_case(input.name.trim())),
    };
    let missing = format!(
        "There is no document {}. Use a name from your briefing, or from `search_company`.",
        input.name.quoted()
    );
    let view = reader.document(found.ok_or_else(|| Refusal::invalid("unknown_document", missing))?.id)?;
    let author = Names::new(reader).of(view.document.updated_by_agent_id, "the board")?;
    let (text, rest) = lines_from(&view.body, input.from_line, Room::WHOLE.main);
    Ok(format!(
        "Revision {}:\n{}{rest}",
        view.document.latest_revision_number,
        text.data(&author, usize::MAX)
    ))
}

/// Write a Markdown document on your task. Or write in the company's memory what later agents should know.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct WriteDocument {
    /// Such as `report` for your task, `ACM-3/report` for another, or `company/suppliers` for the memory.
    name: String,
    body: String,
    title: Option<String>,
    /// Add `body` to its end, instead of replacing all of it.
    #[serde(default)]
    append: bool,
    /// To replace a text: the revision that you read.
    revision: Option<u32>,
    /// What you changed, in a few words.
    summary: Option<String>,
}

pub(crate) fn write_document(
    writer: &mut Writer,
    company: &NamedCompany,
    input: WriteDocument,
) -> Result<String> {
    let (owner, key) = match (split(writer, company, &input.name)?, lookup::own_task(writer)) {
        (Some((Owner::Goal(_), _)), _) | (None, None) => {
            return Err(Refusal::field(
                "name",
                "must start with a task's identifier or with `company`, as in company/notes.",
            )
            .into());
        }
        (Some(named), _) => named,
        (None, Some(own)) => (Owner::Issue(own), input.name.as_str()),
    };
    let key = key.trim_end_matches(".md").replace(' ', "-");
    writer.company_of(owner).and_then(|company| writer.lock(company))?;
    let (mut body, mut base_revision_id) = (input.body, None);
    if let Some(current) = writer.find_document(owner, &key)? {
        base_revision_id =
            input.revision.map(|number| writer.revision(current.id, number)).transpose()?.map(|read| read.id);
        if input.append {
            body = format!("{}\n\n{body}", writer.document(current.id)?.body.trim_end());
            base_revision_id = Some(current.latest_revision_id);
        }
    }
    let fields = DocumentFields {
        format: None,
        body,
        title: input.title,
        change_summary: input.summary,
        base_revision_id,
    };
    let Document { key: kept, latest_revision_number, .. } =
        writer.write_document(owner, &key, fields)?.document;
    let beside = if kept.eq_ignore_ascii_case(key.trim()) {
        ""
    } else {
        "The board has locked that one, so yours stands beside it. "
    };
    Ok(format!("{beside}Saved {kept} as revision {latest_revision_number}."))
}

/// Read the text of an attachment, such as a PDF or a CSV file.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ReadAttachment {
    /// Such as goal/brief.pdf.
    name: String,
    /// For the rest of a long one.
    from_line: Option<usize>,
}

fn find_attachment(reader: &mut Reader, company: &NamedCompany, name: &str) -> Result<Option<Attachment>> {
    if let Ok(id) = name.parse() {
        return reader.attachment(id).map(Some);
    }
    if reader.actor().agent().is_some() {
        let at_hand = reader.deliverables_at_hand()?;
        let mut files = at_hand.files(&mut Paths::default());
        files.sort_by_key(|(path, _)| path != name);
        if let Some((_, file)) = files
            .into_iter()
            .find(|(path, file)| path.eq_ignore_ascii_case(name) || file.name.eq_ignore_ascii_case(name))
        {
            return Ok(Some(file.clone()));
        }
    }
    let Some((owner, name)) = split(reader, company, name)? else { return Ok(None) };
    Ok(reader.attachments(owner, Page::ALL)?.into_iter().find(|file| file.name.eq_ignore_ascii_case(name)))
}

pub(crate) fn read_attachment(
    reader: &mut Reader,
    company: &NamedCompany,
    input: ReadAttachment,
) -> Result<String> {
    let missing = format!(
        "There is no attachment {}. Use a name from your briefing, or an id from `search_company`.",
        input.name.quoted()
    );
    let file = find_attachment(reader, company, input.name.trim())?
        .ok_or_else(|| Refusal::invalid("unknown_attachment", missing))?;
    let Some(text) = reader.attachment_text(file.id)? else {
        return Ok(format!(
            "It has no text to read. It is {}, of {}.",
            file.content_type,
            size_in_words(file.byte_size)
        ));
    };
    let author = Names::new(reader).of(file.created_by_agent_id, "the board")?;
    let (shown, rest) = lines_from(&text, input.from_line, Room::WHOLE.main);
    let cut = if rest.is_empty() && file.word_count.is_none() {
        "\n(Only its first MiB can be read with this tool.)"
    } else {
        ""
    };
    Ok(format!("{}{rest}{cut}", shown.data(&format!("a file of {author}"), usize::MAX)))
}

/// Deliver a file with your task, before you finish it.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct AttachFile {
    /// Such as prices.csv.
    name: Option<String>,
    /// All of its text.
    content: Option<String>,
    /// A file in your folder, in the place of `name` and `content`.
    path: Option<String>,
    /// By default, the task that you were woken for, or else its goal.
    task: Option<String>,
}

pub(crate) fn attach_file(writer: &mut Writer, _: &NamedCompany, input: AttachFile) -> Result<String> {
    let goal = writer.actor().run().and_then(|run| run.goal_id).filter(|_| input.task.is_none());
    match (input.content, input.name.or(input.path.clone()), input.path) {
        (Some(content), Some(name), _) => {
            let owner = goal.map_or_else(
                || lookup::task_id(writer, input.task.as_deref()).map(Owner::Issue),
                |goal| Ok(Owner::Goal(goal)),
            )?;
            Ok(format!("Attached {}.", writer.attach_text(owner, name, content)?.name.quoted()))
        }
        (None, _, Some(path)) => {
            lookup::task_id(writer, input.task.as_deref())
                .and_then(|task| writer.attach_later(task, &path))?;
            Ok(format!("{} is attached when you stop, as it is then.", path.quoted()))
        }
        _ => Err(Refusal::field("content", "and `name` are required, unless you give a `path`.").into()),
    }
}
