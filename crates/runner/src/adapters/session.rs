//! Follows one start of a coding agent: its transcript, what it has used, and how it ended.

use std::collections::VecDeque;
use std::time::Duration;

use paperclip_core::control::budgets::Prices;
use paperclip_core::control::runs::{Denial, Ending};
use paperclip_core::control::{BillingType, Cents, Entry, Tally, Timestamp, Tokens, Usage, Uuid};
use tokio_util::sync::CancellationToken;

use crate::context::Context;

/// A call is told of once for each of its parts, and the calls of subagents come in between.
const CALLS_REMEMBERED: usize = 256;

/// None for a figure that no conversation could have cost.
pub(super) fn from_dollars(dollars: f64) -> Option<Cents> {
    (0.0..1e6).contains(&dollars).then(|| Cents((dollars * 1e8).round() as u64))
}

/// What an event means, whichever program sent it.
#[derive(Debug)]
pub(super) enum Signal {
    Started(Uuid),
    Model(String, BillingType),
    Said(Entry),
    /// The next words of its reply to a chat.
    Words(String),
    /// A whole message of that reply, whether or not its words have come before.
    Message(String),
    /// One call to a model, as far as its usage is known yet.
    Call {
        id: String,
        model: String,
        tokens: Tokens,
    },
    /// Of the whole conversation, and of this start alone. Unless `priced`, the cents are not to be believed.
    Totals {
        tally: Tally,
        own: Tally,
        priced: bool,
    },
    /// The conversation's tokens, in mid-run.
    SoFar(Tokens),
    /// A subscription's limit lasts until then.
    LimitedUntil(Timestamp),
    /// What its own permissions have refused it in this start.
    Denied(Vec<Denial>),
    Closed(Ending),
    /// The same, from a program that would otherwise go on in vain.
    Hopeless(Ending),
    /// The conversation that it was to take up no longer exists.
    Gone,
}

pub(super) struct Session<'a> {
    pub(super) stop: CancellationToken,
    pub(super) is_gone: bool,
    pub(super) context: &'a Context,
    provider: &'static str,
    model: String,
    billing_type: BillingType,
    prices: &'a Prices,
    pub(super) id: Option<Uuid>,
    /// The id that an ACP agent has given it.
    pub(super) state: Option<String>,
    /// Over the whole conversation.
    charged: Tally,
    /// In this start.
    charged_now: Tally,
    /// Calls with no price in the table. The closing event may yet say what they cost.
    unpriced: Tally,
    calls: VecDeque<String>,
    limited_for: Option<Duration>,
    verdict: Option<Ending>,
}

impl<'a> Session<'a> {
    pub(super) fn new(
        context: &'a Context,
        provider: &'static str,
        model: &str,
        prices: &'a Prices,
        earlier: Option<paperclip_protocol::Session>,
    ) -> Self {
        Self {
            stop: context.stop.child_token(),
            is_gone: false,
            context,
            provider,
            model: model.to_owned(),
            billing_type: BillingType::Unknown,
            prices,
            id: earlier.as_ref().map(|earlier| earlier.id),
            state: earlier.as_ref().and_then(|earlier| earlier.state.clone()),
            charged: earlier.map(|earlier| earlier.charged).unwrap_or_default(),
            charged_now: Tally::default(),
            unpriced: Tally::default(),
            calls: VecDeque::new(),
            limited_for: None,
            verdict: None,
        }
    }

    /// For a program that says only what its whole conversation has cost.
    pub(super) fn cost_so_far(&mut self, cents: Cents) {
        self.apply(Signal::Totals {
            tally: Tally { cents, ..self.charged },
            own: Tally::default(),
            priced: true,
        });
    }

    pub(super) fn has_verdict(&self) -> bool {
        self.verdict.is_some()
    }

    /// What is not an event is kept as plain output.
    pub(super) fn hear(&mut self, line: Option<&str>, read: fn(&str) -> Option<Vec<Signal>>) {
        let Some(line) = line else {
            return self.context.remark("An event of more than 4 MiB was left out.");
        };
        match read(line) {
            Some(signals) => {
                for signal in signals {
                    self.apply(signal);
                }
            }
            None if line.trim().is_empty() => {}
            None => self.context.transcribe(Entry::Log { text: line.to_owned() }),
        }
    }

    pub(super) fn apply(&mut self, signal: Signal) {
        match signal {
            Signal::Started(id) => {
                if self.id.replace(id) != Some(id) {
                    self.charged = Tally::default();
                }
                self.remember();
            }
            Signal::Model(model, billing_type) => (self.model, self.billing_type) = (model, billing_type),
            Signal::Said(entry) => self.context.transcribe(entry),
            Signal::Words(piece) => self.context.say(&piece),
            Signal::Message(text) => self.context.said(&text),
            Signal::Call { id, .. } if self.calls.contains(&id) => {}
            Signal::Call { id, model, tokens } => {
                self.calls.truncate(CALLS_REMEMBERED);
                self.calls.push_front(id);
                match self.prices.cost(&model, tokens) {
                    Some(cents) => self.charge(model, Tally { tokens, cents }, true),
                    None => self.unpriced = self.unpriced.plus(Tally { tokens, cents: Cents(0) }),
                }
            }
            Signal::SoFar(tokens) => {
                self.charge(
                    self.model.clone(),
                    Tally { tokens, cents: Cents(0) }.beyond(self.charged),
                    false,
                );
            }
            // A start that failed early reports no totals at all.
            Signal::Totals { tally, .. } if tally == Tally::default() => {}
            Signal::Totals { tally, own, priced } => {
                // The first has forgotten a call that was cut off, and the second knows of no earlier start.
                let owed = tally.beyond(self.charged).at_least(own.beyond(self.charged_now));
                self.charge(self.model.clone(), owed, priced);
                (self.charged, self.unpriced) = (tally, Tally::default());
                self.remember();
            }
            Signal::LimitedUntil(reset) => self.limited_for = Some(reset.since(self.context.now())),
            Signal::Denied(denials) => self.context.note_denials(denials),
            Signal::Closed(_) if self.stop.is_cancelled() && self.has_verdict() => {}
            Signal::Closed(ending) => self.verdict = Some(ending),
            Signal::Hopeless(ending) => {
                self.verdict = Some(ending);
                self.stop.cancel();
            }
            Signal::Gone => self.is_gone = true,
        }
    }

    /// Unless `priced`, the server costs the tokens by its table.
    fn charge(&mut self, model: String, tally: Tally, priced: bool) {
        if tally.tokens == Tokens::default() && !(priced && tally.cents.0 > 0) {
            return;
        }
        let (provider, cost_cents) = (self.provider.to_owned(), priced.then_some(tally.cents));
        let usage =
            Usage { provider, model, billing_type: self.billing_type, tokens: tally.tokens, cost_cents };
        self.context.transcribe(Entry::Usage(usage));
        (self.charged, self.charged_now) = (self.charged.plus(tally), self.charged_now.plus(tally));
        self.remember();
    }

    fn remember(&self) {
        if let Some(id) = self.id {
            let (adapter_type, charged) = (self.context.claim.adapter_type, self.charged);
            self.context.remember(paperclip_protocol::Session {
                adapter_type,
                id,
                charged,
                state: self.state.clone(),
            });
        }
    }

    /// `exit` is how the process ended.
    pub(super) fn end(mut self, exit: Ending, name: &str) -> Ending {
        self.charge(self.model.clone(), self.unpriced, false);
        let we_gave_up = self.stop.is_cancelled() && !self.context.stop.is_cancelled();
        match (self.verdict, exit) {
            (Some(Ending::Finished), _) => Ending::Finished,
            // What it says while it is being stopped is about that.
            (_, exit @ (Ending::Interrupted | Ending::TimedOut | Ending::Failed(_))) if !we_gave_up => exit,
            (Some(Ending::RateLimited(_) | Ending::Failed(_)), _) if self.limited_for.is_some() => {
                Ending::rate_limited(self.limited_for)
            }
            (Some(verdict), _) => verdict,
            (None, Ending::Exited(0)) => Ending::Failed(format!("{name} exited without a closing event.")),
            (None, exit) => exit,
        }
    }
}
