//! Counts over the whole instance. None of them reads history.

use super::prelude::*;
use crate::Line;
use crate::engine::sql_types::Moment;

impl Db {
    /// Each pool with its ready wake-ups, and again with its held ones.
    pub(crate) fn lines(&mut self) -> Result<Vec<Line>> {
        let size = (count_star(), sql::<Moment>("MIN(created_at)"));
        let mut lines = Vec::new();
        for held in [false, true] {
            let line = wakeups::table.filter(wakeups::hold.is_not_null().eq(held)).group_by(wakeups::pool);
            let pools: Vec<(String, (u32, Timestamp))> =
                self.all(line.select((wakeups::pool, size.clone())))?;
            lines.extend(pools.into_iter().map(|(pool, (depth, oldest))| Line { pool, held, depth, oldest }));
        }
        Ok(lines)
    }

    pub(crate) fn run_totals(&mut self) -> Result<Vec<((CompanyId, RunStatus), i64)>> {
        self.all(run_totals::table.select(((run_totals::company_id, run_totals::status), run_totals::ended)))
    }
}
