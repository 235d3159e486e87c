//! A service with its own ids and storage, which takes only its rules from `paperclip-core`.
//!
//! Each command loads what a rule needs, asks the rule, and writes only if the rule agrees.

use std::collections::BTreeMap;
use std::error::Error;
use std::fmt;

use paperclip_core::condition::{Type, Values};
use paperclip_core::delegation::{Assignee, check_reassignment};
use paperclip_core::escalation::{Reviewer, Route, route};
use paperclip_core::liveness::Momentum;
use paperclip_core::org::{AgentStatus, Member, OrgGraph};
use paperclip_core::policy::{Policy, RequiredApprover, governing};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const MAX_IDLE_RUNS: u32 = 2;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Handle(&'static str);

#[derive(Debug, Clone, Copy, PartialEq)]
struct TicketId(usize);

// The core's refusals print ids with `Display`.
impl fmt::Display for Handle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "@{}", self.0)
    }
}

impl fmt::Display for TicketId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "#{}", self.0)
    }
}

struct Bot {
    manager: Option<Handle>,
    status: AgentStatus,
    limit_cents: u32,
}

struct Ticket {
    parent: Option<TicketId>,
    creator: Handle,
    assignee: Handle,
    open: bool,
    idle_runs: u32,
}

/// These two collections stand for your tables.
#[derive(Default)]
struct Service {
    bots: BTreeMap<Handle, Bot>,
    tickets: Vec<Ticket>,
}

impl Service {
    fn org(&self) -> OrgGraph<Handle> {
        self.bots.iter().map(|(&id, bot)| Member::new(id, bot.manager).with_status(bot.status)).collect()
    }

    // The core does not know which ids exist, so refusing an unknown one is the service's job.
    fn bot(&mut self, id: Handle) -> Result<&mut Bot> {
        Ok(self.bots.get_mut(&id).ok_or_else(|| format!("There is no {id}."))?)
    }

    fn reorganise(&mut self, bot: Handle, manager: Handle) -> Result<()> {
        self.bot(manager)?;
        self.org().check_move(&bot, &manager)?;
        self.bot(bot)?.manager = Some(manager);
        Ok(())
    }

    fn delegate(&mut self, from: Handle, to: Handle, parent: Option<TicketId>) -> Result<TicketId> {
        if let Some(unknown) = parent.filter(|id| id.0 >= self.tickets.len()) {
            return Err(format!("There is no {unknown}.").into());
        }
        let ticket = Ticket { parent, creator: from, assignee: to, open: true, idle_runs: 0 };
        self.check_assignee(from, &ticket)?;
        self.tickets.push(ticket);
        Ok(TicketId(self.tickets.len() - 1))
    }

    fn reassign(&mut self, from: Handle, to: Handle, id: TicketId) -> Result<()> {
        let ticket = Ticket { assignee: to, ..self.tickets[id.0] };
        self.check_assignee(from, &ticket)?;
        self.tickets[id.0] = ticket;
        Ok(())
    }

    fn check_assignee(&mut self, from: Handle, ticket: &Ticket) -> Result<()> {
        self.bot(from)?;
        let to = ticket.assignee;
        let valid_chain = self.org().chain_health(&to).fault.is_none();
        let assignee = Assignee::new(to, self.bot(to)?.status).with_valid_chain(valid_chain);
        let open_ancestors = std::iter::successors(ticket.parent, |id| self.tickets[id.0].parent)
            .filter(|id| self.tickets[id.0].open)
            .map(|id| (id, Some(self.tickets[id.0].creator)));
        Ok(check_reassignment(Some(&from), Some(&ticket.creator), &assignee, open_ancestors)?)
    }

    fn route_spending(&self, requester: Handle, cents: u32) -> Route<Handle> {
        let variables = [("cents", Type::Number), ("limit", Type::Number)];
        let policies = [
            Policy::new(RequiredApprover::Manager).with_approver_condition(Some("cents <= limit")),
            Policy::new(RequiredApprover::Human).with_condition("cents > 500000"),
        ];
        let request = Values::new().with("cents", f64::from(cents));
        let found = governing(policies.into_iter().enumerate(), Some("spend"), &variables, &request);
        let authority = found.map(|(_, policy)| policy).unwrap_or_default().authority(&variables);
        route(&self.org(), &requester, |approver| {
            let limit = self.bots.get(approver).map_or(0, |bot| bot.limit_cents);
            authority.stance(&request.clone().with("limit", f64::from(limit)))
        })
    }

    /// After a run that left its ticket as it was.
    fn end_idle_run(&mut self, id: TicketId) -> Momentum {
        self.tickets[id.0].idle_runs += 1;
        let mut momentum = Momentum::default();
        momentum.waiting = self.tickets.iter().any(|child| child.open && child.parent == Some(id));
        momentum.exhausted = self.tickets[id.0].idle_runs >= MAX_IDLE_RUNS;
        momentum
    }
}

fn show<T>(action: &str, outcome: Result<T>) {
    match outcome {
        Ok(_) => println!("{action}: allowed"),
        Err(refusal) => println!("{action}: refused\n  {refusal}"),
    }
}

fn show_route(request: &str, route: Route<Handle>) {
    let passed: Vec<_> = route.passed.iter().map(|(bot, why)| format!("{bot} ({why})")).collect();
    let reviewer = match route.reviewer {
        Reviewer::Agent(bot) => bot.to_string(),
        Reviewer::Human(bot) => format!("a human in the place of {bot}"),
        Reviewer::Board => "the board".to_owned(),
    };
    println!("{request}: goes to {reviewer}, past {}", passed.join(", "));
}

fn main() -> Result<()> {
    let [ceo, cto, dev] = ["ceo", "cto", "dev"].map(Handle);
    let mut service = Service::default();
    for (id, manager, limit_cents) in [(ceo, None, 100_000), (cto, Some(ceo), 5_000), (dev, Some(ceo), 0)] {
        service.bots.insert(id, Bot { manager, status: AgentStatus::Idle, limit_cents });
    }

    show("Move @dev under @cto", service.reorganise(dev, cto));
    show("Move @ceo under @dev", service.reorganise(ceo, dev));

    let ticket = service.delegate(cto, dev, None)?;
    show("@dev hands part of #0 back to @cto", service.delegate(dev, cto, Some(ticket)));
    let part = service.delegate(cto, dev, Some(ticket))?;
    show("@dev hands back #1, which @cto put under #0", service.reassign(dev, cto, part));
    service.tickets[ticket.0].open = false;
    show("@dev hands part of #0 back, once #0 is closed", service.delegate(dev, cto, Some(ticket)));

    show_route("@dev asks for $20", service.route_spending(dev, 2_000));
    show_route("@dev asks for $200", service.route_spending(dev, 20_000));
    show_route("@dev asks for $6,000", service.route_spending(dev, 600_000));
    service.bot(ceo)?.status = AgentStatus::Paused;
    show_route("@dev asks for $200, with @ceo paused", service.route_spending(dev, 20_000));

    for run in 1..=MAX_IDLE_RUNS {
        println!("After run {run} on {part} with no progress: {:?}", service.end_idle_run(part).next_step());
    }
    Ok(())
}
