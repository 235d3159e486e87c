//! What a task has changed, on its own page and on that of its review: the diff, comments on lines, and landing.

use axum::http::header;
use paperclip_core::control::comments::NewComment;
use paperclip_core::control::view::ChangesView;
use paperclip_core::control::{Comment, FileChange, FileStatus, Issue, IssueId, Place, Reference, Side};
use paperclip_store::CommentFilter;

use super::prelude::*;
use crate::ui::patch::{self, Hunk, Line, Painter};

/// A page draws so many lines. The files past them are named, and each can be opened by itself.
const MAX_LINES: usize = 10_000;
const MAX_COLOURED_LINES: usize = 5000;

/// A file with more starts folded.
const LONG: u32 = 500;

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/issues/{issue}/patch", get(download))
        .route("/issues/{issue}/land", post(land))
        .route("/issues/{issue}/line-comments", post(comment))
}

pub(super) struct Work {
    pub(super) issue: Issue,
    pub(super) changes: ChangesView,
    comments: Vec<Comment>,
    /// The file that the address names, and the line there for which it opens a form.
    chosen: (String, Option<(Side, u32)>),
}

pub(super) struct File<'a> {
    pub(super) change: &'a FileChange,
    /// None if it is not drawn.
    pub(super) hunks: Option<Vec<(&'a str, Vec<Row<'a>>)>>,
    /// Whether it would be drawn on a page that had room.
    pub(super) is_put_off: bool,
    pub(super) is_open: bool,
}

pub(super) struct Row<'a> {
    pub(super) line: Line<'a>,
    pub(super) code: Html,
    pub(super) comments: Vec<&'a Comment>,
    pub(super) has_form: bool,
}

impl Work {
    /// None if it has nothing to show.
    pub(super) fn load(reader: &mut Reader, issue: Issue, query: &Typed) -> Result<Option<Self>> {
        let named = Reference::Id(issue.id);
        let changes = reader.changes(&named)?;
        if changes.diff.files.is_empty()
            && changes.conflict.is_none()
            && changes.obstacle.is_none()
            && changes.left_out.iter().all(|entry| !entry.reason.is_surprising())
        {
            return Ok(None);
        }
        let mut comments = reader.issue_comments(&named, CommentFilter::default(), Page::first(Page::MAX))?;
        comments.retain(|comment| comment.place.is_some());
        comments.reverse();
        let line = query
            .get("line")
            .split_once('-')
            .and_then(|(side, number)| side.parse().ok().zip(number.parse().ok()));
        Ok(Some(Self { issue, changes, comments, chosen: (query.get("path").to_owned(), line) }))
    }

    pub(super) fn files(&self) -> Vec<File<'_>> {
        let mut drawn = 0;
        let files = self.changes.patches().map(|(change, patch)| {
            let (is_chosen, hunks) = (change.path == self.chosen.0, patch.map(patch::hunks));
            let lines: usize = hunks.iter().flatten().map(|hunk| hunk.lines.len()).sum();
            let is_put_off = !is_chosen && drawn + lines > MAX_LINES;
            drawn += if is_put_off { 0 } else { lines };
            let painter =
                Painter::new(Some(&*change.path).filter(|_| drawn <= MAX_COLOURED_LINES && !is_put_off));
            let hunks = hunks.filter(|_| !is_put_off).map(|hunks| self.rows(change, hunks, painter));
            let is_discussed =
                hunks.iter().flatten().flat_map(|(_, rows)| rows).any(|row| !row.comments.is_empty());
            let is_short =
                change.additions + change.deletions <= LONG && change.status != FileStatus::Deleted;
            File { change, hunks, is_put_off, is_open: is_chosen || is_discussed || is_short }
        });
        files.collect()
    }

    fn rows<'a>(
        &'a self,
        file: &FileChange,
        hunks: Vec<Hunk<'a>>,
        mut painter: Painter,
    ) -> Vec<(&'a str, Vec<Row<'a>>)> {
        let on_it = |comment: &'a Comment| {
            Some((
                patch::find(&hunks, comment.place.as_ref().filter(|place| place.path == file.path)?)?,
                comment,
            ))
        };
        let placed: Vec<_> = self.comments.iter().filter_map(on_it).collect();
        let row = |(code, line): (Html, Line<'a>)| Row {
            comments: placed.iter().filter(|(at, _)| *at == line.at()).map(|&(_, comment)| comment).collect(),
            has_form: file.path == self.chosen.0 && Some(line.at()) == self.chosen.1,
            code,
            line,
        };
        hunks
            .into_iter()
            .map(|hunk| (hunk.heading, painter.paint(&hunk).into_iter().zip(hunk.lines).map(row).collect()))
            .collect()
    }

    /// Where it lands, in a sentence.
    pub(super) fn target(&self) -> String {
        self.changes.onto.as_ref().map_or("the project's folder".to_owned(), |branch| format!("`{branch}`"))
    }
}

async fn download(visit: Visit, At(issue): At<Reference<IssueId>>) -> Response {
    let path = visit.query.text("path");
    let patch = move |reader: &mut Reader| {
        let name = format!("attachment; filename=\"{}.patch\"", reader.issue(&issue)?.row.issue.identifier);
        let headers = [(header::CONTENT_TYPE, "text/x-diff".to_owned()), (header::CONTENT_DISPOSITION, name)];
        Ok((headers, reader.patch(&issue, path.as_deref())?))
    };
    visit.answer(visit.read(patch).await)
}

async fn land(At(issue): At<Reference<IssueId>>, post: Post) -> Response {
    post.change(move |writer, _| writer.land(&issue)).await
}

async fn comment(At(issue): At<Reference<IssueId>>, post: Post) -> Response {
    // Without its query, the page has no open form.
    let page = post.page.path().to_owned();
    post.act(move |writer, form| {
        let (line, side) = (form.count("line")?.unwrap_or(1), form.choice("side")?.unwrap_or_default());
        let place = Place { path: form.get("path").to_owned(), line, side, text: form.text("text") };
        writer.comment_on_issue(
            &issue,
            NewComment { place: Some(place), ..form.get("body").to_owned().into() },
        )?;
        Ok(Then::Open(page))
    })
    .await
}
