//! Which tools there are, who is offered each, and how one is called.

use std::sync::LazyLock;

use paperclip_core::control::{Action, Actor, Decided, Object, Refusal, RefusalKind, check_storable};
use paperclip_protocol::{ToolAnswer, ToolCall, ToolOffer};
use paperclip_store::{Caller, Error, Reader, Result, Store, Writer};
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::lookup::NamedCompany;
use crate::tools::{
    board, cards, deliverables, projects, questions, reading, requests, routines, skills, tasks,
};

const INVALID_ARGUMENTS: &str = "invalid_arguments";

/// Calls a tool that a run was not offered, for a model or a program that can call only what is listed.
pub(crate) const USE_TOOL: &str = "use_tool";

/// Only for a chat, whose run ends with its reply and never with a call.
pub(crate) const OFFER: &str = "offer";

/// The argument by which a model says that it has nothing more to do.
const LAST: &str = "last";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Audience {
    Agent,
    Board,
}

type Reading = dyn Fn(&mut Reader, &NamedCompany, Object) -> Result<String> + Send + Sync;
type Writing = dyn Fn(&mut Writer, &NamedCompany, Object) -> Result<String> + Send + Sync;

enum Handler {
    Read(Box<Reading>),
    Write(Box<Writing>),
}

pub struct Tool {
    pub name: &'static str,
    /// The doc comment of its input.
    pub description: String,
    pub schema: Object,
    handler: Handler,
    /// Whether a run has nothing to add once it has succeeded.
    closes: bool,
}

static FOR_AGENTS: LazyLock<Vec<Tool>> = LazyLock::new(|| {
    let own = [
        Tool::reading("get_briefing", reading::get_briefing),
        Tool::writing("finish_task", tasks::finish_task).closing(),
        Tool::writing("wait", tasks::wait).closing(),
        Tool::writing("escalate", tasks::escalate).closing(),
        Tool::writing("propose_strategy", requests::propose_strategy).closing(),
        Tool::writing("request_hire", requests::request_hire),
        Tool::writing("request_approval", requests::request_approval).closing(),
        Tool::writing("ask", questions::ask).closing(),
        Tool::writing("propose_routine", routines::propose_routine),
        Tool::writing(OFFER, cards::offer),
        Tool::reading("load_skill", skills::load_skill),
    ];
    own.into_iter().chain(for_everyone()).map(Tool::in_a_run).collect()
});

static FOR_THE_BOARD: LazyLock<Vec<Tool>> = LazyLock::new(|| {
    let own = [
        Tool::reading("get_status", board::get_status),
        Tool::reading("get_digest", board::get_digest),
        Tool::reading("get_outcome", board::get_outcome),
        Tool::writing("set_goal", board::set_goal),
        Tool::writing("create_agent", board::create_agent),
        Tool::writing("manage_agent", board::manage_agent),
        Tool::writing("create_project", projects::create_project),
        Tool::writing("update_project", projects::update_project),
        Tool::writing("land_task", projects::land_task),
        Tool::writing("set_budget", board::set_budget),
        Tool::writing("create_routine", routines::create_routine),
        Tool::writing("manage_routine", routines::manage_routine),
        Tool::reading("list_skills", skills::list_skills),
        Tool::writing("set_skills", skills::set_skills),
    ];
    let within_a_company = own.into_iter().chain(for_everyone()).map(Tool::in_any_company);
    within_a_company.chain([Tool::writing("create_company", board::create_company)]).collect()
});

fn for_everyone() -> [Tool; 17] {
    [
        Tool::reading("get_org", reading::get_org),
        Tool::reading("list_tasks", reading::list_tasks),
        Tool::reading("get_task", reading::get_task),
        Tool::reading("get_changes", reading::get_changes),
        Tool::reading("get_approvals", reading::get_approvals),
        Tool::reading("list_routines", routines::list_routines),
        Tool::reading("search_company", deliverables::search_company),
        Tool::reading("read_document", deliverables::read_document),
        Tool::reading("read_attachment", deliverables::read_attachment),
        Tool::writing("write_document", deliverables::write_document),
        Tool::writing("attach_file", deliverables::attach_file),
        Tool::writing("delegate_task", tasks::delegate_task),
        Tool::writing("update_task", tasks::update_task),
        Tool::writing("comment", tasks::comment),
        Tool::writing("decide_approval", requests::decide_approval).closing(),
        Tool::writing("answer_question", questions::answer_question).closing(),
        Tool::writing("achieve_goal", requests::achieve_goal).closing(),
    ]
}

impl Audience {
    pub fn of(actor: &Actor) -> Self {
        if actor.may(Action::UseBoardTools) { Self::Board } else { Self::Agent }
    }

    pub fn tools(self) -> std::slice::Iter<'static, Tool> {
        match self {
            Self::Agent => FOR_AGENTS.iter(),
            Self::Board => FOR_THE_BOARD.iter(),
        }
    }

    /// Either way the answer is for the model to read.
    pub async fn call(
        self,
        store: &Store,
        caller: Caller,
        name: &str,
        arguments: Value,
    ) -> Result<String, String> {
        self.try_call(store, caller, name, arguments, None)
            .await
            .map(|answer| answer.text)
            .map_err(for_a_model)
    }

    fn find(self, name: &str) -> Decided<&'static Tool> {
        self.tools().find(|tool| tool.name == name).ok_or_else(|| {
            let names: Vec<_> = self.tools().map(|tool| tool.name).collect();
            let message = format!("You have no such tool. Use one of: {}.", names.join(", "));
            Refusal::new(RefusalKind::NotFound, "no_such_tool", message)
        })
    }

    /// A call with a `number` takes effect once.
    async fn try_call(
        self,
        store: &Store,
        caller: Caller,
        name: &str,
        arguments: Value,
        number: Option<u32>,
    ) -> Result<ToolAnswer> {
        let mut arguments = object("arguments", arguments)?;
        let mut name = name.to_owned();
        if name == USE_TOOL {
            name = arguments.get("tool").and_then(Value::as_str).unwrap_or_default().to_owned();
            let Some(given) = arguments.remove("input") else {
                return Ok(ToolAnswer::of(Ok(self.find(&name)?.manual())));
            };
            arguments = object("input", given)?;
        }
        let tool = self.find(&name)?;
        let is_last = arguments.remove(LAST).is_some_and(|last| last == true);
        let closes = tool.closes || (is_last && tool.name != OFFER);
        let company = NamedCompany(decode(arguments.remove("company").unwrap_or_default())?);
        let missing = tool.missing_from(&arguments);
        let answer = match &tool.handler {
            Handler::Read(read) => store.read(caller, move |reader| read(reader, &company, arguments)).await,
            Handler::Write(write) => {
                let call = move |writer: &mut Writer| write(writer, &company, arguments);
                match number {
                    Some(number) => store.write(caller, move |writer| writer.tool_call(number, call)).await,
                    None => store.write(caller, call).await,
                }
            }
        };
        answer.map(|text| ToolAnswer { text, failed: false, closes }).map_err(|error| match error {
            Error::Refused(refusal) if refusal.code == INVALID_ARGUMENTS && !missing.is_empty() => {
                refusal.with("missing", missing).into()
            }
            error => error,
        })
    }
}

/// A tool's arguments, which may come as the text of a JSON object.
fn object(field: &str, arguments: Value) -> Decided<Object> {
    let parsed = match arguments {
        Value::String(text) => serde_json::from_str(&text).ok(),
        other => serde_json::from_value(other).ok(),
    };
    let parsed: Option<Object> =
        parsed.ok_or_else(|| Refusal::field(field, "must be a JSON object. Call the tool again."))?;
    let mut arguments = parsed.unwrap_or_default();
    check_storable(&arguments)?;
    // Models fill what they do not need with null or an empty text.
    arguments.retain(|_, value| !value.is_null() && value != "");
    Ok(arguments)
}

/// A call that an agent's worker makes for it, and may make again. An error is for the worker to act on.
pub async fn call_for_worker(store: &Store, run: Caller, call: ToolCall) -> Result<ToolAnswer> {
    let arguments = Value::String(call.arguments);
    let error =
        match Audience::Agent.try_call(store, run.clone(), &call.name, arguments, Some(call.number)).await {
            Ok(answer) => return Ok(answer),
            Err(error) if error.is_transient() => return Err(error),
            Err(error) => error,
        };
    // The model is told only if it is the call that is refused, and not the caller.
    store.read(run, |_| Ok(())).await?;
    Ok(ToolAnswer::of(Err(for_a_model(error))))
}

fn for_a_model(error: Error) -> String {
    match error {
        Error::Refused(refusal) => refusal.for_a_model() + in_our_terms(&refusal),
        error => {
            // The cause may name hosts and tables, which are the operator's business alone.
            tracing::error!("{error}");
            "The server could not do that just now. Read the task again, then try once more.".to_owned()
        }
    }
}

/// A refusal's way out is in the API's words.
fn in_our_terms(refusal: &Refusal) -> &'static str {
    match (refusal.code, refusal.details.get("field").and_then(Value::as_str)) {
        ("issue_closed", _) => " With these tools, `update_task` reopens it, with the status `todo`.",
        ("strategy_not_approved", _) => " With these tools, that is `propose_strategy`.",
        (_, Some("wakeAt")) => " With these tools, that is `minutes`.",
        ("stale_revision", _) if refusal.details.contains_key("currentRevisionId") => {
            " With these tools, give its number as `revision`."
        }
        (_, Some("payload.defaultAfterSec")) => " With these tools, that is `minutes`.",
        (_, Some("cronExpression")) => " With these tools, that is `cron`.",
        (_, Some("workspace.cwd")) => " With these tools, that is `folder`.",
        (INVALID_ARGUMENTS, _) if refusal.details.contains_key("missing") => {
            " An empty text counts as missing."
        }
        _ => "",
    }
}

fn decode<Input: DeserializeOwned>(arguments: Value) -> Decided<Input> {
    serde_path_to_error::deserialize(arguments).map_err(|error| {
        let message =
            format!("The arguments do not fit this tool: {error}. Correct them, and call it again.");
        Refusal::new(RefusalKind::Malformed, INVALID_ARGUMENTS, message)
    })
}

impl Tool {
    fn reading<Input: DeserializeOwned + JsonSchema + 'static>(
        name: &'static str,
        read: fn(&mut Reader, &NamedCompany, Input) -> Result<String>,
    ) -> Self {
        let handler = Handler::Read(Box::new(move |reader, company, given| {
            read(reader, company, decode(given.into())?)
        }));
        Self::new::<Input>(name, handler)
    }

    fn writing<Input: DeserializeOwned + JsonSchema + 'static>(
        name: &'static str,
        write: fn(&mut Writer, &NamedCompany, Input) -> Result<String>,
    ) -> Self {
        let handler = Handler::Write(Box::new(move |writer, company, given| {
            write(writer, company, decode(given.into())?)
        }));
        Self::new::<Input>(name, handler)
    }

    fn new<Input: JsonSchema>(name: &'static str, handler: Handler) -> Self {
        let settings = SchemaSettings::draft07().with(|settings| {
            (settings.inline_subschemas, settings.meta_schema) = (true, None);
        });
        let generator = settings.with_transform(RecursiveTransform(simplify)).into_generator();
        let mut schema = std::mem::take(generator.into_root_schema_for::<Input>().ensure_object());
        schema.entry("properties").or_insert(json!({}));
        let description = schema.remove("description").and_then(|text| text.as_str().map(str::to_owned));
        Self { name, description: description.unwrap_or_default(), schema, handler, closes: false }
    }

    fn closing(self) -> Self {
        Self { closes: true, ..self }
    }

    fn with_argument(mut self, name: &str, schema: Value) -> Self {
        if let Some(properties) = self.schema.get_mut("properties") {
            properties[name] = schema.clone();
        }
        self
    }

    fn in_any_company(self) -> Self {
        self.with_argument(
            "company",
            json!({"type": "string", "description": "Its name. Needed only if there are several."}),
        )
    }

    fn in_a_run(self) -> Self {
        if self.closes || self.is_read_only() || self.name == OFFER {
            return self;
        }
        self.with_argument(
            LAST,
            json!({"type": "boolean", "description": "True if you have nothing more to do now."}),
        )
    }

    pub fn offer(&self) -> ToolOffer {
        ToolOffer {
            name: self.name.to_owned(),
            description: self.description.clone(),
            schema: self.schema.clone(),
        }
    }

    fn manual(&self) -> String {
        format!(
            "Nothing was done. `{}`: {}\nIts `input`, or {{}} for none: {}",
            self.name,
            self.description,
            json!(self.schema)
        )
    }

    /// The arguments that it requires, and that are not among these.
    fn missing_from(&self, arguments: &Object) -> Vec<&str> {
        let Some(Value::Array(required)) = self.schema.get("required") else { return Vec::new() };
        required.iter().filter_map(Value::as_str).filter(|name| !arguments.contains_key(*name)).collect()
    }

    pub fn is_read_only(&self) -> bool {
        matches!(self.handler, Handler::Read(_))
    }
}

/// Keeps to the part of JSON Schema that every provider takes: an optional argument is only not required.
fn simplify(schema: &mut Schema) {
    let Some(schema) = schema.as_object_mut() else { return };
    schema.retain(|key, _| !matches!(key.as_str(), "title" | "format" | "default"));
    if let Some(Value::Array(choices)) = schema.get_mut("enum") {
        choices.retain(|choice| !choice.is_null());
    }
    if let Some(first) = schema.get("type").and_then(|types| types.get(0)).cloned() {
        schema.insert("type".to_owned(), first);
    }
    if let Some(Value::String(description)) = schema.get_mut("description") {
        *description = description.replace('\n', " ");
    }
}
