//! A routine never fails in silence.

use super::obstacle::{finding, stalled};
use super::{Code, Finding, Severity, Snapshot};
use crate::control::RoutineId;
use crate::control::routines::TROUBLED_AFTER;

pub(super) fn about(snapshot: &Snapshot, id: RoutineId) -> Finding {
    let routines = &snapshot.troubled_routines;
    let routine =
        routines.binary_search_by_key(&id, |routine| routine.id).ok().and_then(|place| routines.get(place));
    let (title, failures, missed) =
        routine.map(|routine| (&*routine.title, routine.failures, routine.missed)).unwrap_or_default();
    let pause = &format!("Pause it if it is not needed: `paperclip routine pause {id}`.");
    let warn = |message, fix| finding(Severity::Warning, Code::RoutineFailing, message, [fix, pause]);
    let found = match routine.and_then(|routine| routine.problem.as_deref()) {
        Some(problem) => stalled(
            Code::RoutineCannotFire,
            format!("The routine \"{title}\" cannot make its task. {problem}"),
            [&format!("Put that right, and run it: `paperclip routine run {id}`."), pause],
        ),
        None if failures >= TROUBLED_AFTER => warn(
            format!("The last {failures} tasks of the routine \"{title}\" were cancelled."),
            "Read them, and change the routine's description or its assignee.",
        ),
        None => warn(
            format!(
                "The routine \"{title}\" has made no task {missed} times in a row, because its last one is still open."
            ),
            "Get that task finished, cancel it, or make the schedule slower.",
        ),
    };
    Finding { routine_id: Some(id), agent_id: routine.and_then(|routine| routine.assignee_agent_id), ..found }
}
