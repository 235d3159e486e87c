//! The loop: ask the model, make its calls, and stop as soon as the run has done its job.

use paperclip_core::control::agents::adapter::LlmConfig;
use paperclip_core::control::runs::Ending;
use paperclip_core::control::{Entry, RunError, Subject};
use paperclip_protocol::{Reminder, ToolOffer};

use super::exchange::{Answer, Call, Listener, Reply, Request, Stop, Turn};
use super::history::History;
use super::model::{Model, warning};
use super::toolbox::Toolbox;
use super::trouble::Trouble;
use crate::adapters::MAX_REMINDERS;
use crate::context::Context;
use crate::duty::Step;

const GARBLED: &str = "Your last reply could not be read, and nothing in it was done. The arguments of a tool call must be one JSON object. Try again.";
const CUT_SHORT: &str = "The model's reply was cut short. Raise `maxOutputTokens`, or the server's context.";
const TOO_SMALL: &str = "The model's context does not hold even its briefing. Give its server a larger one, choose another model, or shorten the agent's instructions.";

/// A small model that writes more than this is repeating itself, and would not stop.
const SMALL_OUTPUT: u32 = 768;

/// A small model calls these in the place of doing its task. It can still ask, by escalating.
const LURES: [&str; 3] = ["attach_file", "request_approval", "use_tool"];

/// It would call these in the place of planning, too.
const BEYOND_A_SMALL_MODEL: [&str; 2] = ["ask", "propose_routine"];

/// In replies.
const LONGEST_CIRCLE: usize = 4;

pub(super) struct Conversation<'a, 'b> {
    config: &'a LlmConfig,
    context: &'a Context,
    model: &'a Model,
    toolbox: &'a mut Toolbox<'b>,
    history: &'a mut History,
    role: String,
    tools: Vec<ToolOffer>,
    has_replied: bool,
    reminders: usize,
    /// The one that the next reply has to heed.
    reminder: Option<Reminder>,
    rounds: Vec<Round>,
}

/// The calls of one reply and their answers, without their ids.
type Round = Vec<(String, String, String)>;

/// Whether the last few rounds are exactly the few before them.
fn is_circling(rounds: &[Round]) -> bool {
    (1..=LONGEST_CIRCLE).any(|length| {
        let mut laps = rounds.rchunks_exact(length);
        laps.next().is_some_and(|last| laps.next() == Some(last))
    })
}

impl<'a, 'b> Conversation<'a, 'b> {
    pub(super) async fn begin(
        config: &'a LlmConfig,
        context: &'a Context,
        model: &'a Model,
        toolbox: &'a mut Toolbox<'b>,
        history: &'a mut History,
    ) -> Step<Self> {
        let prompt = context.prompt(toolbox.surroundings(), true).await?;
        history.current.push(Turn::User(prompt.briefing));
        let (role, mut tools): (_, Vec<_>) =
            (prompt.role, prompt.tools.into_iter().chain(toolbox.offers()).collect());
        tools.retain(|tool| !(model.is_small && BEYOND_A_SMALL_MODEL.contains(&tool.name.as_str())));
        if model.is_small && tools.iter().any(|tool| tool.name == "escalate") {
            tools.retain(|tool| !LURES.contains(&tool.name.as_str()));
        }
        Ok(Self {
            config,
            context,
            model,
            toolbox,
            history,
            role,
            tools,
            has_replied: false,
            reminders: 0,
            reminder: None,
            rounds: Vec::new(),
        })
    }

    pub(super) async fn hold(mut self) -> Step<Ending> {
        let (context, mut was_garbled) = (self.context, false);
        for turn in 0..self.config.max_turns {
            // The gate has only just checked the budgets for the first call.
            if turn > 0 && !context.ask(|| context.report()).await?.may_go_on {
                return Ok(Ending::Interrupted);
            }
            let is_led = self.model.is_led() && context.reminder().await?.is_some();
            match self.ask(is_led || self.reminder.is_some()).await {
                Ok(reply) => {
                    was_garbled = false;
                    if let Some(ending) = self.act_on(reply, is_led).await? {
                        return Ok(ending);
                    }
                }
                Err(Trouble::Garbled(body)) => {
                    context.remark(format_args!("This reply could not be read: {body}"));
                    if std::mem::replace(&mut was_garbled, true) {
                        return Ok(Ending::Failed(
                            "Two replies in a row from the model could not be read.".to_owned(),
                        ));
                    }
                    self.model.lead();
                    self.history.current.push(Turn::User(GARBLED.to_owned()));
                }
                Err(Trouble::TooLong) if !self.has_replied => {
                    return Ok(Ending::Unusable(RunError::MissingProgram, TOO_SMALL.to_owned()));
                }
                Err(trouble) => return Ok(trouble.ending()),
            }
        }
        Ok(Ending::TurnLimit)
    }

    async fn ask(&mut self, must_call: bool) -> Result<Reply, Trouble> {
        let (context, cache_key) = (self.context, self.context.owner.agent.to_string());
        self.history.fit(self.role.len() + serde_json::to_vec(&self.tools).map_or(0, |json| json.len()));
        // Fewer tools spoil the cache, so they are the last resort.
        let only = self
            .reminder
            .as_ref()
            .filter(|_| self.reminders == MAX_REMINDERS || self.model.is_small)
            .map(|reminder| &reminder.tools);
        let mut tools: Vec<_> =
            self.tools.iter().filter(|tool| only.is_some_and(|only| only.contains(&tool.name))).collect();
        if tools.is_empty() {
            tools.extend(&self.tools);
        }
        let listener: Listener = &|so_far| context.saying(so_far);
        let reply = loop {
            let request = Request {
                role: &self.role,
                turns: self.history.turns(),
                tools: tools.clone(),
                must_call,
                max_output_tokens: self
                    .config
                    .max_output_tokens
                    .or(self.model.is_small.then_some(SMALL_OUTPUT)),
                cache_key: &cache_key,
                listener: context.is_chat().then_some(listener),
            };
            match self.model.ask(&request, |usage| context.transcribe(Entry::Usage(usage))).await {
                Err(Trouble::TooLong) if self.history.halve() => {
                    context.remark("The conversation is too long, so its oldest parts are left out.")
                }
                Err(Trouble::Misfit(_)) if self.history.forget_earlier_runs() => {
                    context.remark("Its earlier conversation is refused, so it starts afresh.")
                }
                answer => break answer?,
            }
        };
        if !std::mem::replace(&mut self.has_replied, true)
            && let Some(tokens) = self.model.context_tokens().await
        {
            if let Some(warning) = warning(tokens) {
                context.remark(warning);
            }
            self.history.context_tokens = self.config.context_tokens.or(Some(tokens));
        }
        Ok(reply)
    }

    /// None if the conversation goes on. A model that `is_led` stops as soon as its job is done.
    async fn act_on(
        &mut self,
        Reply { turn, text, calls, stop }: Reply,
        is_led: bool,
    ) -> Step<Option<Ending>> {
        self.reminder = None;
        self.context.said(&text);
        if !text.trim().is_empty() {
            self.context.transcribe(Entry::Text { text });
        }
        let cut_short = Ending::Failed(CUT_SHORT.to_owned());
        match &stop {
            Stop::Declined(words) => {
                return Ok(Some(Ending::Failed(
                    format!("The model declined the task. {words}").trim().to_owned(),
                )));
            }
            Stop::ContextFull => return Ok(Some(Ending::ContextFull)),
            // The arguments of its last call may be cut short too.
            Stop::CutShort if !calls.is_empty() => return Ok(Some(cut_short)),
            Stop::CutShort | Stop::Whole => {}
        }
        if calls.is_empty() {
            self.history.current.extend(turn.filter(|_| stop == Stop::Whole));
            return self.remind(if stop == Stop::CutShort { cut_short } else { Ending::Finished }).await;
        }

        let (mut answers, mut closes) = (Vec::new(), false);
        for call in &calls {
            let answer = self.toolbox.call(call).await?;
            closes |= answer.closes;
            answers.push(Answer { id: call.id.clone(), text: answer.text, failed: answer.failed });
        }
        let closes = (closes || is_led) && answers.iter().all(|answer| !answer.failed);
        let round = calls
            .into_iter()
            .zip(&answers)
            .map(|(Call { name, arguments, .. }, answer)| (name, arguments, answer.text.clone()));
        self.rounds.push(round.collect());
        let is_repeat = is_circling(&self.rounds);
        self.history.current.extend(turn.into_iter().chain([Turn::Answers(answers)]));
        match () {
            // Only the model knows when it has done what a free wake-up asks.
            () if self.context.claim.subject == Subject::Agent => Ok(None),
            // In a chat, the model has yet to say what it has done.
            () if closes && !is_repeat && !self.context.is_chat() => {
                Ok(self.context.reminder().await?.is_none().then_some(Ending::Finished))
            }
            () if is_repeat => self.remind(Ending::Finished).await,
            () => Ok(None),
        }
    }

    /// The model has stopped, or is going round in a circle. `otherwise` is the end if it cannot be brought back.
    async fn remind(&mut self, otherwise: Ending) -> Step<Option<Ending>> {
        let Some(reminder) = self.context.reminder().await? else { return Ok(Some(Ending::Finished)) };
        if self.reminders == MAX_REMINDERS {
            return Ok(Some(otherwise));
        }
        self.model.lead();
        self.context.remark(format_args!("It is told: {}", reminder.text));
        self.history.current.push(Turn::User(reminder.text.clone()));
        (self.reminders, self.reminder) = (self.reminders + 1, Some(reminder));
        Ok(None)
    }
}
