use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::control::{
    AdapterType, AgentId, BillingType, Cents, CompanyId, PriceId, Subject, Timestamp, Uuid,
};

/// No token is in two of these counts.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Tokens {
    pub input_tokens: u32,
    pub cached_input_tokens: u32,
    pub cache_write_tokens: u32,
    pub output_tokens: u32,
}

impl Tokens {
    /// From the counts of a provider whose `prompt` includes what it read from its cache and wrote to it.
    pub fn of_prompt(
        prompt: u32,
        cached_input_tokens: u32,
        cache_write_tokens: u32,
        output_tokens: u32,
    ) -> Self {
        let input_tokens = prompt.saturating_sub(cached_input_tokens).saturating_sub(cache_write_tokens);
        Self { input_tokens, cached_input_tokens, cache_write_tokens, output_tokens }
    }

    fn combine(self, other: Self, how: fn(u32, u32) -> u32) -> Self {
        Self {
            input_tokens: how(self.input_tokens, other.input_tokens),
            cached_input_tokens: how(self.cached_input_tokens, other.cached_input_tokens),
            cache_write_tokens: how(self.cache_write_tokens, other.cache_write_tokens),
            output_tokens: how(self.output_tokens, other.output_tokens),
        }
    }
}

/// What some calls to a model used. With no tokens and no cost, it says that a program keeps both to itself.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Usage {
    pub provider: String,
    pub model: String,
    pub billing_type: BillingType,
    #[serde(flatten)]
    pub tokens: Tokens,
    /// Null if the price is unknown.
    pub cost_cents: Option<Cents>,
}

/// Tokens and their cost, added up.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally {
    pub tokens: Tokens,
    pub cents: Cents,
}

impl Tally {
    #[must_use]
    pub fn plus(self, more: Self) -> Self {
        let cents = Cents(self.cents.0.saturating_add(more.cents.0));
        Self { tokens: self.tokens.combine(more.tokens, u32::saturating_add), cents }
    }

    #[must_use]
    pub fn at_least(self, other: Self) -> Self {
        self.plus(other.beyond(self))
    }

    /// Never less than nothing: a program that was killed may have forgotten some of its totals.
    #[must_use]
    pub fn beyond(self, charged: Self) -> Self {
        let cents = Cents(self.cents.0.saturating_sub(charged.cents.0));
        Self { tokens: self.tokens.combine(charged.tokens, u32::saturating_sub), cents }
    }
}

/// A model's session about one subject, which its next run takes up.
#[derive(Debug, Clone, PartialEq)]
pub struct Conversation {
    pub agent_id: AgentId,
    pub subject: Subject,
    pub adapter_type: AdapterType,
    pub session_id: Uuid,
    /// The programs report totals for a whole session. This much of them is paid for.
    pub charged: Tally,
    /// What its adapter needs to go on with it: the messages of `llm`, or the id that an ACP agent gave it.
    pub state: Option<String>,
    pub updated_at: Timestamp,
}

impl Conversation {
    /// After a run that was reclaimed has reported. Its successor may have moved on, and what the late run has
    /// charged must still not be charged again.
    #[must_use]
    pub fn with_late_word(self, late: &Self) -> Self {
        let same = late.session_id == self.session_id;
        Self { charged: if same { self.charged.at_least(late.charged) } else { self.charged }, ..self }
    }
}

/// Cents for a million tokens.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Rates {
    pub input_cents: Cents,
    pub cached_input_cents: Cents,
    pub cache_write_cents: Cents,
    pub output_cents: Cents,
}

/// A company's own price for a model.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Price {
    pub id: PriceId,
    pub company_id: CompanyId,
    pub model: String,
    pub rates: Rates,
}
