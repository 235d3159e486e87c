use super::prelude::*;

#[derive(Debug, Clone, Copy, Default)]
pub struct CommentFilter {
    pub oldest_first: bool,
    /// Only comments that come after this one in the chosen order.
    pub after: Option<CommentId>,
}

impl CommentFilter {
    /// The id that the list starts after, in the chosen order.
    pub(super) fn start(self) -> CommentId {
        self.after.unwrap_or(CommentId(if self.oldest_first { Uuid::nil() } else { Uuid::max() }))
    }
}

impl Db {
    pub(crate) fn comment(&mut self, id: CommentId) -> Result<Option<Comment>> {
        self.first(comments::table.find(id.raw()).select(Comment::COLUMNS))
    }

    pub(crate) fn issue_comments(
        &mut self,
        issue: IssueId,
        filter: CommentFilter,
        page: Page,
    ) -> Result<Vec<Comment>> {
        let thread = comments::table.filter(comments::issue_id.eq(issue.raw())).select(Comment::COLUMNS);
        let thread = thread.limit(page.limit).offset(page.offset);
        if filter.oldest_first {
            self.all(thread.filter(comments::id.gt(filter.start().raw())).order(comments::id))
        } else {
            self.all(thread.filter(comments::id.lt(filter.start().raw())).order(comments::id.desc()))
        }
    }

    pub(crate) fn count_issue_comments(&mut self, issue: IssueId) -> Result<u32> {
        self.count(comments::table.filter(comments::issue_id.eq(issue.raw())).count())
    }

    pub(crate) fn last_comment_by(&mut self, issue: IssueId, agent: AgentId) -> Result<Option<String>> {
        let own = comments::issue_id.eq(issue.raw()).and(comments::author_agent_id.eq(agent.raw()));
        self.first(comments::table.filter(own).select(comments::body).order(comments::id.desc()))
    }

    pub(crate) fn approval_comments(&mut self, approval: ApprovalId, page: Page) -> Result<Vec<Comment>> {
        let thread = comments::table.filter(comments::approval_id.eq(approval.raw()));
        self.all(thread.select(Comment::COLUMNS).order(comments::id).limit(page.limit).offset(page.offset))
    }
}
