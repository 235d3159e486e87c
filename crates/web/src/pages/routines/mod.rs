//! Routines: the list of them, the form for one, and its history.

mod repeat;
mod triggers;

use paperclip_core::control::routines::{RoutineFields, RunRequest};
use paperclip_core::control::view::RoutineView;
use paperclip_core::control::{
    CatchUpPolicy, CompanyId, CompanyStatus, ConcurrencyPolicy, Decided, Firing, GoalStatus, IssueBrief,
    PauseReason, Priority, ProjectId, Routine, RoutineId, RoutineStatus, RoutineTrigger, SigningMode,
    Timestamp, TriggerKind, Variable, VariableType,
};
use serde_json::Value;

use super::issues::{priorities, project_choices};
use super::prelude::*;

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/companies/{company}/routines", get(list))
        .route("/companies/{company}/routines/new", get(new).post(create))
        .route("/routines/{routine}", get(show))
        .route("/routines/{routine}/edit", post(edit))
        .route("/routines/{routine}/status", post(set_status))
        .route("/routines/{routine}/defaults", post(set_defaults))
        .route("/routines/{routine}/run", post(run))
        .merge(triggers::routes())
}

#[derive(Template)]
#[template(path = "routines/list.html")]
struct List {
    ui: Ui,
    routines: Vec<RoutineView>,
    pager: Pager,
}

fn in_words(trigger: &RoutineTrigger) -> String {
    match trigger.kind {
        TriggerKind::Schedule => {
            trigger.schedule().map_or_else(|refusal| refusal.message, |it| it.in_words())
        }
        TriggerKind::Webhook => "By a webhook".to_owned(),
        TriggerKind::Api => "By a call to the API".to_owned(),
    }
}

fn next_time(view: &RoutineView) -> Option<Timestamp> {
    view.triggers.iter().filter_map(|trigger| trigger.next_run_at).min()
}

async fn list(visit: Visit, At(company): At<CompanyId>) -> Response {
    let page = move |reader: &mut Reader, visit: &Visit| {
        let ui = visit.ui(reader, company, Section::Routines)?;
        let (routines, pager) = Pager::load(&visit.query, |page| reader.routines(company, None, page))?;
        Ok(List { ui, routines, pager })
    };
    visit.show(page).await
}

/// What a routine's form offers.
struct Offers {
    assignees: Vec<Choice>,
    goals: Vec<Choice>,
    projects: Vec<Choice>,
}

impl Offers {
    /// With what `routine` has now, even if that has closed since.
    fn load(reader: &mut Reader, ui: &Ui, routine: Option<&Routine>) -> Result<Self> {
        let mut goals = reader.active_goals(ui.company.id)?;
        let own = routine.and_then(|routine| reader.goal(routine.goal_id?).ok());
        goals.extend(own.filter(|own| own.status != GoalStatus::Active));
        let assignee = routine.and_then(|routine| ui.member(&routine.assignee_agent_id?));
        let gone = assignee.filter(|agent| !agent.status.is_employed());
        let project = routine.and_then(|routine| routine.project_id);
        Ok(Self {
            assignees: ui.staff().into_iter().chain(gone.map(Choice::from)).collect(),
            goals: goals.iter().map(Choice::from).collect(),
            projects: project_choices(reader, ui.company.id, |it| it.is_open() || Some(it.id) == project)?,
        })
    }

    fn overlaps(&self) -> Vec<Choice> {
        choices([ConcurrencyPolicy::Coalesce, ConcurrencyPolicy::Skip, ConcurrencyPolicy::AlwaysEnqueue])
    }

    fn catch_ups(&self) -> Vec<Choice> {
        choices([CatchUpPolicy::SkipMissed, CatchUpPolicy::EnqueueMissed])
    }
}

#[derive(Template)]
#[template(path = "routines/new.html")]
struct New {
    ui: Ui,
    offers: Offers,
    project: Option<ProjectId>,
}

impl New {
    fn suggested(&self) -> Typed {
        repeat::suggested()
            .maybe("assigneeAgentId", self.ui.ceo())
            .maybe("projectId", self.project)
            .with("priority", Priority::default())
    }
}

async fn new(visit: Visit, At(company): At<CompanyId>) -> Response {
    let page = move |reader: &mut Reader, visit: &Visit| {
        let ui = visit.ui(reader, company, Section::Routines)?;
        Ok(New { offers: Offers::load(reader, &ui, None)?, project: reader.only_project(company)?, ui })
    };
    visit.show(page).await
}

#[derive(Template)]
#[template(path = "routines/show.html")]
struct Show {
    ui: Ui,
    view: RoutineView,
    offers: Offers,
    public_url: String,
    /// Newest first, each with its task.
    history: Vec<(Firing, Option<IssueBrief>)>,
    pager: Pager,
}

impl Show {
    fn signing_modes(&self) -> Vec<Choice> {
        choices([SigningMode::Bearer, SigningMode::Hmac, SigningMode::Github, SigningMode::None])
    }

    fn how_to_sign(&self, mode: &SigningMode) -> &'static str {
        match mode {
            SigningMode::Bearer => "POST to it with `Authorization: Bearer` and the secret.",
            SigningMode::Hmac => {
                "POST to it with `X-Paperclip-Timestamp`, and in `X-Paperclip-Signature` the HMAC-SHA256 of that time, a dot and the body."
            }
            SigningMode::Github => "Give this address and the secret to a GitHub webhook.",
            SigningMode::None => "Anybody who knows this address can fire the routine.",
        }
    }

    fn input(&self, form: &Form, variable: &Variable) -> Field {
        let (name, label) = (field_of(variable), variable.label.as_deref().unwrap_or(&variable.name));
        let select = |choices| form.select(&name, label, choices).placeholder("None");
        let field = match variable.kind {
            VariableType::Text | VariableType::Number => form.text(&name, label),
            VariableType::Date => form.text(&name, label).placeholder("2030-01-31"),
            VariableType::Textarea => form.area(&name, label),
            VariableType::Boolean => select(vec![Choice::new(true, "Yes"), Choice::new(false, "No")]),
            VariableType::Select => select(variable.options.iter().map(|it| Choice::new(it, it)).collect()),
        };
        field.maybe(&default_of(variable))
    }
}

fn field_of(variable: &Variable) -> String {
    format!("variables.{}", variable.name)
}

fn default_of(variable: &Variable) -> Option<String> {
    let value = variable.default_value.as_ref()?;
    Some(value.as_str().map_or_else(|| value.to_string(), str::to_owned))
}

async fn show(visit: Visit, At(id): At<RoutineId>) -> Response {
    let page = move |reader: &mut Reader, visit: &Visit| {
        let company = reader.routine(id)?.routine.company_id;
        let (ui, view) = (visit.ui(reader, company, Section::Routines)?, reader.routine(id)?);
        let (firings, pager) = Pager::load(&visit.query, |page| reader.firings(id, page))?;
        let tasks =
            reader.issue_briefs(&Vec::from_iter(firings.iter().filter_map(|it| it.linked_issue_id)))?;
        let with_task = |firing: Firing| {
            let task = tasks.iter().find(|task| Some(task.id) == firing.linked_issue_id).cloned();
            (firing, task)
        };
        Ok(Show {
            offers: Offers::load(reader, &ui, Some(&view.routine))?,
            public_url: visit.app.public_url.clone(),
            history: firings.into_iter().map(with_task).collect(),
            pager: pager.by_age(),
            ui,
            view,
        })
    };
    visit.show(page).await
}

fn fields(form: &Typed) -> Decided<RoutineFields> {
    Ok(RoutineFields {
        title: form.text("title"),
        description: form.clearable("description"),
        assignee_agent_id: form.has("assigneeAgentId").then_some(form.choice("assigneeAgentId")?),
        project_id: form.has("projectId").then_some(form.choice("projectId")?),
        goal_id: form.has("goalId").then_some(form.choice("goalId")?),
        priority: form.choice("priority")?,
        concurrency_policy: form.choice("concurrencyPolicy")?,
        catch_up_policy: form.choice("catchUpPolicy")?,
        budget_monthly_cents: form.cap("budgetMonthlyCents", Typed::dollars)?,
        ..RoutineFields::default()
    })
}

async fn create(At(company): At<CompanyId>, post: Post) -> Response {
    post.preview_or(move |writer, form| {
        let id = writer.as_one(Some(company), |writer| {
            let id = writer.create_routine(company, fields(form)?)?.routine.id;
            repeat::trigger(form)?.map(|schedule| writer.add_trigger(id, schedule)).transpose()?;
            Ok(id)
        })?;
        Ok(Then::Open(id.href()))
    })
    .await
}

fn stored(routine: &Routine) -> Typed {
    Typed::default()
        .with("title", &routine.title)
        .maybe("description", routine.description.as_ref())
        .maybe("assigneeAgentId", routine.assignee_agent_id)
        .maybe("projectId", routine.project_id)
        .maybe("goalId", routine.goal_id)
        .with("priority", routine.priority)
        .with("concurrencyPolicy", routine.concurrency_policy)
        .with("catchUpPolicy", routine.catch_up_policy)
        .with("budgetMonthlyCents", routine.budget_monthly_cents.cap())
}

fn locked(writer: &mut Writer, id: RoutineId) -> Result<Routine> {
    writer.routine(id).and_then(|view| writer.lock(view.routine.company_id))?;
    Ok(writer.routine(id)?.routine)
}

async fn edit(At(id): At<RoutineId>, post: Post) -> Response {
    post.change(move |writer, form| {
        let routine = locked(writer, id)?;
        let mut fields = fields(&form.over(&stored(&routine))?)?;
        // One that has left would be refused, and must not keep the rest from being saved.
        fields.assignee_agent_id.take_if(|agent| *agent == routine.assignee_agent_id);
        writer.update_routine(id, fields)
    })
    .await
}

async fn set_status(At(id): At<RoutineId>, post: Post) -> Response {
    post.change(move |writer, form| {
        writer
            .update_routine(id, RoutineFields { status: form.choice("status")?, ..RoutineFields::default() })
    })
    .await
}

async fn set_defaults(At(id): At<RoutineId>, post: Post) -> Response {
    post.change(move |writer, form| {
        let mut variables = locked(writer, id)?.variables;
        for variable in &mut variables {
            let typed = form.clearable(&field_of(variable)).filter(|typed| *typed != default_of(variable));
            if let Some(typed) = typed {
                variable.default_value = typed.map(Value::from);
            }
        }
        writer.update_routine(id, RoutineFields { variables: Some(variables), ..RoutineFields::default() })
    })
    .await
}

async fn run(At(id): At<RoutineId>, post: Post) -> Response {
    post.change(move |writer, form| {
        let value = |variable: Variable| Some((form.filled(&field_of(&variable))?, variable.name));
        let values = writer.routine(id)?.routine.variables.into_iter().filter_map(value);
        let variables = values.map(|(text, name)| (name, text.into())).collect();
        writer.run_routine(id, RunRequest { variables: Some(variables), ..RunRequest::default() })
    })
    .await
}
