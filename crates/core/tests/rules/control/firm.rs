//! A small company in memory. Its records are made by the core's own commands, and it loads only the facts
//! that the core asks for, as the store does.

use std::cell::Cell;
use std::time::Duration;

use paperclip_core::control::agents::{self, AgentFacts, AgentFields, HireFacts};
use paperclip_core::control::approvals::{self, Case, Chain, Links, NewApproval, RequestFacts};
use paperclip_core::control::comments::Mentionable;
use paperclip_core::control::goals::{self, GoalFacts, Strategy};
use paperclip_core::control::issues::{
    self, EditFacts, EditNeeds, IssueFields, Placement, Standing, Waiters,
};
use paperclip_core::control::projects::{self, ProjectFacts};
use paperclip_core::control::wakeups::{self, WakeRequest};
use paperclip_core::control::{
    Actor, Agent, AgentCaller, AgentId, Approval, Cents, Company, Decided, Effect, Goal, Incident, Issue,
    IssueId, Policy, Priority, Project, Reference, Run, Staff, Subject, Timestamp, TriggerCaller, Turn, Uuid,
    WakeReason, Wakeup, WorkerCaller, WorkerId, companies, policies,
};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::effects::saved;

pub const WORKER: WorkerId = WorkerId(Uuid::from_u128(1));

pub fn input<T: DeserializeOwned>(fields: Value) -> T {
    serde_json::from_value(fields).unwrap()
}

/// The answer to a query.
pub fn found<T>(answer: T) -> Decided<T> {
    Ok(answer)
}

/// Dev reports to CTO. CTO and Writer report to CEO.
pub struct Firm {
    pub company: Company,
    pub now: Timestamp,
    pub agents: Vec<Agent>,
    pub tasks: Vec<Issue>,
    /// Each `(blocked, blocker)`.
    pub blocks: Vec<(IssueId, IssueId)>,
    pub goal: Option<(Goal, Strategy)>,
    pub projects: Vec<Project>,
    pub policies: Vec<Policy>,
    pub approvals: Vec<Approval>,
    pub incidents: Vec<Incident>,
    turns: Cell<u128>,
}

impl Firm {
    pub fn new() -> Self {
        let now = input(json!("2030-01-15T12:00:00Z"));
        let board = Actor::Board("ada".to_owned());
        let founding = companies::found(board, now, Uuid::from_u128(2), &[], input(json!({"name": "Acme"})));
        let mut firm = Self {
            company: founding.unwrap().company,
            now,
            agents: Vec::new(),
            tasks: Vec::new(),
            blocks: Vec::new(),
            goal: None,
            projects: Vec::new(),
            policies: Vec::new(),
            approvals: Vec::new(),
            incidents: Vec::new(),
            turns: Cell::new(0),
        };
        for (name, manager) in
            [("CEO", None), ("CTO", Some("CEO")), ("Dev", Some("CTO")), ("Writer", Some("CEO"))]
        {
            let manager = manager.map(|manager| firm.id(manager));
            let fields = input(json!({"name": name, "role": name.to_lowercase(), "reportsTo": manager}));
            let agent = agents::create(&mut firm.turn("board"), &firm.hire_facts(None, &fields), fields);
            firm.agents.push(agent.unwrap());
        }
        firm
    }

    pub fn agent(&self, name: &str) -> &Agent {
        self.agents.iter().find(|agent| agent.name == name).unwrap()
    }

    pub fn agent_mut(&mut self, name: &str) -> &mut Agent {
        self.agents.iter_mut().find(|agent| agent.name == name).unwrap()
    }

    pub fn id(&self, name: &str) -> AgentId {
        self.agent(name).id
    }

    pub fn staff(&self) -> Staff {
        Staff::new(self.company.id, self.agents.iter().map(Agent::brief))
    }

    pub fn chain(&self) -> Chain {
        Chain::new(self.company.id, &self.agents)
    }

    /// `who` is an agent's name, `board`, `worker`, `trigger` or `system`.
    pub fn turn(&self, who: &str) -> Turn {
        let actor = match who {
            "board" => Actor::Board("ada".to_owned()),
            "worker" => Actor::Worker(WorkerCaller { token: None }),
            "trigger" => Actor::Trigger(TriggerCaller { company_id: self.company.id }),
            "system" => Actor::System,
            name => {
                let Agent { id, company_id, permissions, .. } = *self.agent(name);
                Actor::Agent(Box::new(AgentCaller { id, company_id, permissions, run: None }))
            }
        };
        // Far apart, since a turn's ids count up from its seed.
        self.turns.set(self.turns.get() + 1);
        Turn::new(actor, self.company.clone(), self.now, Uuid::from_u128(self.turns.get() << 32))
    }

    pub fn wait(&mut self, seconds: u64) {
        self.now = self.now.plus(Duration::from_secs(seconds));
    }

    pub fn add_policy(&mut self, fields: Value) {
        let mut turn = self.turn("board");
        policies::create(&mut turn, &self.policies, input(fields)).unwrap();
        self.policies.extend(saved!(turn.take_effects(), Policy));
    }

    pub fn set_goal(&mut self, title: &str, strategy: Strategy) -> Goal {
        let facts = GoalFacts { parents: Vec::new(), staff: self.staff() };
        let goal = goals::create(&mut self.turn("board"), &facts, input(json!({"title": title}))).unwrap();
        self.goal = Some((goal.clone(), strategy));
        goal
    }

    pub fn add_project(&mut self, fields: Value) -> Project {
        let goals = self.goal.iter().map(|(goal, _)| goal.clone()).collect();
        let facts = ProjectFacts { projects: self.projects.clone(), goals, staff: self.staff() };
        let mut turn = self.turn("board");
        projects::create(&mut turn, &facts, input(fields)).unwrap();
        let project = saved!(turn.take_effects(), Project).unwrap();
        self.projects.push(project.clone());
        project
    }

    pub fn hire_facts(&self, requester: Option<AgentId>, fields: &AgentFields) -> HireFacts {
        let keys = self.agents.iter().map(|agent| (agent.id, agent.url_key.clone()));
        HireFacts {
            agent: AgentFacts {
                staff: self.staff(),
                library: AgentFacts::library_needed(fields).load(|_| found(Vec::new())).unwrap(),
                namesakes: AgentFacts::namesakes_needed(fields).load(|_| found(keys.collect())).unwrap(),
                incidents: AgentFacts::incidents_needed(fields)
                    .load(|()| found(self.incidents.clone()))
                    .unwrap(),
            },
            requester: self.agents.iter().find(|agent| Some(agent.id) == requester).cloned(),
            links: Links::default(),
        }
    }

    pub fn request(&self, who: &str, fields: Value) -> Decided<Approval> {
        let (mut turn, request): (_, NewApproval) = (self.turn(who), input(fields));
        let hire = approvals::hire_in(&request.checked_kind()?, &request.payload)?;
        let facts = RequestFacts {
            chain: self.chain(),
            goal: request.goal_needed()?.load(|_| found(self.goal.clone().map(|(goal, _)| goal)))?,
            hire: self.hire_facts(request.requester(&turn.actor), &hire),
            policies: self.policies.clone(),
            strategy_hires: Vec::new(),
        };
        approvals::create(&mut turn, &facts, request)?;
        Ok(saved!(turn.take_effects(), Approval).unwrap())
    }

    pub fn case(&self, approval: &Approval) -> Case {
        let issues = self.tasks.iter().filter(|task| Some(task.id) == approval.issue_id).cloned().collect();
        let chain = if approval.climbs_from().is_some() { self.chain() } else { Chain::default() };
        let incident =
            self.incidents.iter().find(|incident| Some(incident.id) == approval.incident_id).cloned();
        Case {
            approval: approval.clone(),
            issues,
            wakeups: Vec::new(),
            chain,
            incident,
            target_revision: None,
        }
    }

    pub fn task(&self, id: IssueId) -> &Issue {
        self.tasks.iter().find(|task| task.id == id).unwrap()
    }

    pub fn task_mut(&mut self, id: IssueId) -> &mut Issue {
        self.tasks.iter_mut().find(|task| task.id == id).unwrap()
    }

    pub fn blockers(&self, id: IssueId) -> impl Iterator<Item = &Issue> {
        self.blocks.iter().filter(move |(blocked, _)| *blocked == id).map(|&(_, blocker)| self.task(blocker))
    }

    pub fn standing(&self, id: IssueId) -> Standing {
        let holds = |approval: &&Approval| approval.issue_id == Some(id) && approval.status.is_undecided();
        Standing {
            issue: self.task(id).clone(),
            open_children: self.tasks.iter().any(|task| task.parent_id == Some(id) && task.status.is_open()),
            open_blockers: self.blockers(id).filter(|task| task.status.is_open()).map(Issue::brief).collect(),
            approvals: self.approvals.iter().filter(holds).cloned().collect(),
            lock: None,
            wakeups: Vec::new(),
        }
    }

    pub fn try_create(&self, who: &str, fields: Value) -> Decided<Issue> {
        let (mut turn, fields) = (self.turn(who), input(fields));
        let facts = self.edit_facts(&turn.actor, None, &fields)?;
        issues::create(&mut turn, &facts, fields)
    }

    pub fn add_task(&mut self, who: &str, fields: Value) -> IssueId {
        let task = self.try_create(who, fields).unwrap();
        let id = task.id;
        self.company.issue_counter = task.issue_number;
        self.tasks.push(task);
        id
    }

    /// CTO's task for Dev.
    pub fn delegate(&mut self) -> IssueId {
        self.add_task("CTO", json!({"title": "Build it", "assigneeAgentId": "dev"}))
    }

    pub fn try_edit(&self, who: &str, id: IssueId, fields: Value) -> Decided<Vec<Effect>> {
        let (mut turn, fields) = (self.turn(who), input(fields));
        let facts = self.edit_facts(&turn.actor, Some(self.task(id)), &fields)?;
        issues::update(&mut turn, &self.standing(id), &facts, fields)?;
        Ok(turn.take_effects())
    }

    /// Keeps the task and the request that some effects save.
    pub fn keep(&mut self, effects: &[Effect]) {
        if let Some(task) = saved!(effects, Issue) {
            *self.task_mut(task.id) = task.clone();
        }
        if let Some(approval) = saved!(effects, Approval) {
            self.approvals.retain(|other| other.id != approval.id);
            self.approvals.push(approval);
        }
    }

    fn edit_facts(&self, actor: &Actor, before: Option<&Issue>, fields: &IssueFields) -> Decided<EditFacts> {
        let needs = EditNeeds::of(actor, before, fields)?;
        let briefs: Vec<_> = self.tasks.iter().map(Issue::brief).collect();
        let line = |parent| issues::lineage(Some(parent), &briefs).into_iter().cloned().collect();
        let goal = needs.goal.load(|_| found(self.goal.clone()))?;
        let placement = Placement {
            ancestors: needs.ancestors.load(|parent| found(line(parent)))?,
            height: needs.height.load(|_| found(0))?,
            projects: needs.projects(&goal)?.load(|()| found(self.projects.clone()))?,
            goal,
            blockers: briefs.iter().filter(|task| needs.blockers.contains(&task.id)).cloned().collect(),
            waiters: needs
                .waiters
                .load(|_| found(Waiters { tasks: briefs.clone(), blocked_by: self.blocks.clone() }))?,
        };
        let is_named =
            |agent: &&Agent| fields.assignee_agent_id == Some(Some(Reference::Name(agent.url_key.clone())));
        let last_review = |id| self.approvals.iter().rfind(|approval| approval.issue_id == Some(id)).cloned();
        Ok(EditFacts {
            staff: self.staff(),
            named_assignee: self.agents.iter().find(is_named).map(|agent| agent.id),
            placement,
            mentionable: Mentionable::new(),
            created_by_run: needs.created_by_run.load(|_| found(0))?,
            child_closed_at: needs.child_closed_at.load(|_| found(None))?,
            last_comment: needs.last_comment.load(|_| found(None))?,
            policies: needs.policies.load(|()| found(self.policies.clone()))?,
            cost: needs.cost.load(|_| found(Cents(0)))?,
            delivered: needs.delivered.load(|_| found(Default::default()))?,
            last_review: needs.last_review.load(|id| found(last_review(id)))?,
            work: needs.work.load(|_| found(None))?,
        })
    }

    /// Dev's.
    pub fn wakeup(&self, task: IssueId, reason: WakeReason) -> Wakeup {
        let request = WakeRequest {
            agent_id: self.id("Dev"),
            subject: Subject::Issue(task),
            goal_id: None,
            causes: vec![reason.into()],
            priority: Priority::default(),
            cut_short: false,
            failures: 0,
            due_at: None,
        };
        let mut turn = self.turn("board");
        wakeups::enqueue(&mut turn, self.agent("Dev"), None, request);
        saved!(turn.take_effects(), Wakeup).unwrap()
    }

    /// Dev's, just started.
    pub fn run(&self, task: IssueId) -> Run {
        self.wakeup(task, WakeReason::IssueAssigned).into_run(WORKER, self.now)
    }
}
