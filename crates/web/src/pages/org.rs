//! The org chart. The server lays it out as nested lists, and the script only pans, zooms and folds.

use std::collections::HashSet;

use paperclip_core::control::view::pages::Seat;
use paperclip_core::control::{AgentId, AgentStatus, CompanyId, CompanyStatus, PauseReason};

use super::prelude::*;

/// Levels are unfolded from the top until this many agents show.
const UNFOLDED: usize = 30;

/// A browser nests only so deep. What lies beneath is a chart of its own.
const MAX_DEPTH: usize = 40;

/// The most teams that stand side by side. More, and reports hang in a column beneath their manager.
const MAX_ABREAST: usize = 8;

/// A company with no more leaves than this is a row at every level.
const NARROW: usize = 4;

pub(super) fn routes() -> Router<App> {
    Router::new().route("/companies/{company}/org", get(show))
}

struct Node {
    seat: Seat,
    reports: usize,
    /// Everyone beneath it, and those of them with a warning or an error.
    team: usize,
    troubled: usize,
    /// How many lists end after it.
    closes: usize,
}

impl Node {
    fn is_troubled(&self) -> bool {
        self.seat.invalid_chain || self.seat.escalation_paused || self.seat.agent.status == AgentStatus::Error
    }

    fn is_cut(&self) -> bool {
        self.reports > 0 && self.seat.depth == MAX_DEPTH
    }
}

#[derive(Template)]
#[template(path = "org.html")]
struct Org {
    ui: Ui,
    nodes: Vec<Node>,
    size: usize,
    /// Managers at a lesser depth start unfolded.
    unfolded: usize,
    narrow: bool,
    top: Option<AgentId>,
    /// The agents whose pool has no worker.
    unserved: HashSet<AgentId>,
}

impl Org {
    fn is_unfolded(&self, node: &Node) -> bool {
        node.seat.depth < self.unfolded
    }

    fn is_row(&self, node: &Node) -> bool {
        node.reports > 0
            && (self.narrow || (node.seat.depth == 0 && (2..=MAX_ABREAST).contains(&node.reports)))
    }
}

/// `top` and everyone beneath it, as a chart of their own.
fn team(seats: Vec<Seat>, top: AgentId) -> Vec<Seat> {
    let mut from_top = seats.into_iter().skip_while(|seat| seat.agent.id != top);
    let Some(top) = from_top.next() else { return Vec::new() };
    let depth = top.depth;
    let team = [top].into_iter().chain(from_top.take_while(|seat| seat.depth > depth));
    team.map(|seat| Seat { depth: seat.depth - depth, ..seat }).collect()
}

fn nodes(seats: Vec<Seat>) -> Vec<Node> {
    // From the bottom up, so that a manager finds its reports' sums waiting one level down.
    let (mut nodes, mut sums, mut next_depth) = (Vec::new(), vec![(0, 0, 0); seats.len() + 1], 0);
    for seat in seats.into_iter().rev() {
        let depth = seat.depth;
        let (reports, team, troubled) = std::mem::take(&mut sums[depth + 1]);
        let node = Node { seat, reports, team, troubled, closes: depth.saturating_sub(next_depth) };
        let above = sums[depth];
        sums[depth] = (above.0 + 1, above.1 + 1 + team, above.2 + usize::from(node.is_troubled()) + troubled);
        if depth <= MAX_DEPTH {
            next_depth = depth;
            nodes.push(node);
        }
    }
    nodes.reverse();
    nodes
}

async fn show(visit: Visit, At(company): At<CompanyId>) -> Response {
    let page = move |reader: &mut Reader, visit: &Visit| {
        let ui = visit.ui(reader, company, Section::Org)?;
        let (seats, top) = (reader.seats(company)?, visit.query.choice("top")?);
        let seats = if let Some(top) = top { team(seats, top) } else { seats };
        let (size, nodes) = (seats.len(), nodes(seats));
        let fits = |depth: &usize| nodes.iter().filter(|node| node.seat.depth <= *depth).count() <= UNFOLDED;
        Ok(Org {
            unfolded: (1..=MAX_DEPTH).take_while(fits).last().unwrap_or(1),
            narrow: nodes.iter().filter(|node| node.reports == 0).count() <= NARROW,
            unserved: reader.unserved_pools(company)?.into_values().flatten().collect(),
            ui,
            nodes,
            size,
            top,
        })
    };
    visit.show(page).await
}
