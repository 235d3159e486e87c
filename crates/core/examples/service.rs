//! A service with its own ids and storage, which takes only its rules from `paperclip-core`.
//!
//! Each command loads what a rule needs, asks the rule, and writes only if the rule agrees.

use std::collections::BTreeMap;
use std::error::Error;
use std::fmt;

use paperclip_core::condition::{Condition, Type, Values};
use paperclip_core::delegation::{Assignee, check_assignment};
use paperclip_core::escalation::{Reviewer, Route, route};
use paperclip_core::org::{AgentStatus, Member, OrgGraph};
use paperclip_core::policy::{Authority, RequiredApprover};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Handle(&'static str);

#[derive(Debug, Clone, Copy)]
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
    open: bool,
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
        self.bot(from)?;
        if let Some(unknown) = parent.filter(|id| id.0 >= self.tickets.len()) {
            return Err(format!("There is no {unknown}.").into());
        }
        let valid_chain = self.org().chain_health(&to).fault.is_none();
        let assignee = Assignee::new(to, self.bot(to)?.status).with_valid_chain(valid_chain);
        let open_ancestors = std::iter::successors(parent, |id| self.tickets[id.0].parent)
            .filter(|id| self.tickets[id.0].open)
            .map(|id| (id, Some(self.tickets[id.0].creator)));
        check_assignment(Some(&from), &assignee, open_ancestors)?;
        self.tickets.push(Ticket { parent, creator: from, open: true });
        Ok(TicketId(self.tickets.len() - 1))
    }

    fn route_spending(&self, requester: Handle, cents: u32) -> Result<Route<Handle>> {
        let variables = [("cents", Type::Number), ("limit", Type::Number)];
        let within_limit = Condition::parse("cents <= limit", &variables)?;
        let authority = Authority::new(RequiredApprover::Manager, Some(within_limit));
        Ok(route(&self.org(), &requester, |approver| {
            let limit = self.bots.get(approver).map_or(0, |bot| bot.limit_cents);
            authority.stance(&Values::new().with("cents", f64::from(cents)).with("limit", f64::from(limit)))
        }))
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
    service.tickets[ticket.0].open = false;
    show("The same, once #0 is closed", service.delegate(dev, cto, Some(ticket)));

    show_route("@dev asks for $20", service.route_spending(dev, 2_000)?);
    show_route("@dev asks for $200", service.route_spending(dev, 20_000)?);
    service.bot(ceo)?.status = AgentStatus::Paused;
    show_route("The same, with @ceo paused", service.route_spending(dev, 20_000)?);
    Ok(())
}
