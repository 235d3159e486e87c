//! What tokens cost, for the programs and providers that do not say.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};
use serde_json::json;
use serde_with::skip_serializing_none;
use utoipa::ToSchema;

use crate::control::input::{MAX_NAME, line};
use crate::control::view::PriceView;
use crate::control::{
    Action, Amount, Cents, CostEvent, Decided, Effect, FollowUp, Object, Price, Rates, Refusal, Removal,
    Tokens, Turn, authorize,
};

const MAX_PRICES: usize = 1000;

/// Ten thousand dollars for a million tokens: far above any price, and far below an overflow.
const MAX_RATE: Amount = Amount(1_000_000);

/// Cents for a million tokens of input, cached input, cache writes and output, as Claude Code 2.1.358 has them.
/// It knows a new model before the published table does.
const CLAUDE: &[(&str, [f64; 4])] = &[
    ("claude-fable-5", [1000.0, 100.0, 1250.0, 5000.0]),
    ("claude-fable-5-1", [1000.0, 25.0, 1250.0, 5000.0]),
    ("claude-fable-5-2", [800.0, 20.0, 1000.0, 4000.0]),
    ("claude-haiku-4-5", [100.0, 10.0, 125.0, 500.0]),
    ("claude-haiku-5-5", [10.0, 1.0, 12.5, 50.0]),
    ("claude-opus-4-6", [500.0, 50.0, 625.0, 2500.0]),
    ("claude-opus-4-7", [500.0, 50.0, 625.0, 2500.0]),
    ("claude-opus-4-8", [500.0, 50.0, 625.0, 2500.0]),
    ("claude-opus-5", [500.0, 50.0, 625.0, 2500.0]),
    ("claude-opus-5-5", [400.0, 20.0, 500.0, 2000.0]),
    ("claude-opus-5-6", [400.0, 20.0, 500.0, 2000.0]),
    ("claude-sonnet-4-5", [300.0, 30.0, 375.0, 1500.0]),
    ("claude-sonnet-4-6", [300.0, 30.0, 375.0, 1500.0]),
    ("claude-sonnet-5", [200.0, 20.0, 250.0, 1000.0]),
    ("claude-sonnet-5-5", [200.0, 10.0, 250.0, 1000.0]),
    ("claude-sonnet-5-6", [200.0, 10.0, 250.0, 1000.0]),
];

/// A company's own prices, over the built-in ones.
#[derive(Debug, Clone, Default, serde::Serialize, Deserialize)]
pub struct Prices(pub Vec<Price>);

/// Those who make the models that they serve. A reseller's price for the same name would be a guess.
const MAKERS: &[&str] =
    &["anthropic", "deepseek", "gemini", "minimax", "mistral", "moonshot", "openai", "xai", "zai"];

/// A row of LiteLLM's `model_prices_and_context_window.json`, in dollars for a token.
#[derive(Deserialize)]
struct Published {
    litellm_provider: String,
    supports_function_calling: bool,
    input_cost_per_token: f64,
    cache_read_input_token_cost: Option<f64>,
    cache_creation_input_token_cost: Option<f64>,
    output_cost_per_token: f64,
}

/// The prices in that table, of the models that can call tools.
pub fn published_prices(table: Object) -> BTreeMap<String, Rates> {
    let price = |(name, row): (String, serde_json::Value)| {
        let row = Published::deserialize(row).ok()?;
        let model = name.strip_prefix(&format!("{}/", row.litellm_provider)).unwrap_or(&name).to_lowercase();
        let cents = |dollars: f64| Cents((dollars * 1e14).round() as u64);
        let or_input = |dollars: Option<f64>| {
            cents(dollars.filter(|&own| own > 0.0).unwrap_or(row.input_cost_per_token))
        };
        let rates = Rates {
            input_cents: cents(row.input_cost_per_token),
            cached_input_cents: or_input(row.cache_read_input_token_cost),
            cache_write_cents: or_input(row.cache_creation_input_token_cost),
            output_cents: cents(row.output_cost_per_token),
        };
        let is_wanted = row.supports_function_calling && MAKERS.contains(&row.litellm_provider.as_str());
        (is_wanted && !model.contains(['/', ':'])).then_some((model, rates))
    };
    table.into_iter().filter_map(price).collect()
}

static BUILT_IN: LazyLock<BTreeMap<String, Rates>> = LazyLock::new(|| {
    let mut all =
        published_prices(serde_json::from_str(include_str!("published_prices.json")).unwrap_or_default());
    all.extend(CLAUDE.iter().map(|&(model, rates)| {
        let [input_cents, cached_input_cents, cache_write_cents, output_cents] =
            rates.map(|cents| Cents::try_from(cents).unwrap_or_default());
        (model.to_owned(), Rates { input_cents, cached_input_cents, cache_write_cents, output_cents })
    }));
    all
});

/// The longest name first, so that a snapshot's own price comes before its model's.
fn built_in() -> impl Iterator<Item = (&'static str, Rates)> {
    BUILT_IN.iter().rev().map(|(model, &rates)| (model.as_str(), rates))
}

/// Whether `reported` is `priced`, or one of its dated snapshots.
fn is_snapshot_of(reported: &str, priced: &str) -> bool {
    let is_date = |rest: &str| {
        let digits = rest.replace('-', "");
        rest.starts_with('-') && digits.len() == 8 && digits.bytes().all(|byte| byte.is_ascii_digit())
    };
    reported.strip_prefix(priced).is_some_and(|rest| rest.is_empty() || is_date(rest))
}

impl Prices {
    fn rates(&self, model: &str) -> Option<Rates> {
        let model = &model.to_lowercase();
        let own = self.0.iter().filter(|price| is_snapshot_of(model, &price.model));
        let own = own.max_by_key(|price| price.model.len()).map(|price| price.rates);
        own.or_else(|| built_in().find(|(priced, _)| is_snapshot_of(model, priced)).map(|(_, rates)| rates))
    }

    /// None if the price is unknown.
    pub fn cost(&self, model: &str, tokens: Tokens) -> Option<Cents> {
        let Tokens { input_tokens, cached_input_tokens, cache_write_tokens, output_tokens } = tokens;
        self.cost_of_counts(
            model,
            [input_tokens, cached_input_tokens, cache_write_tokens, output_tokens].map(u64::from),
        )
    }

    pub(super) fn cost_of_event(&self, event: &CostEvent) -> Option<Cents> {
        let counts = [event.input_tokens.0, event.cached_input_tokens.0, 0, event.output_tokens.0];
        self.cost_of_counts(&event.model, counts)
    }

    fn cost_of_counts(&self, model: &str, counts: [u64; 4]) -> Option<Cents> {
        // No tokens at all say that they were not counted.
        let rates = self.rates(model).filter(|_| counts != [0; 4])?;
        let rates =
            [rates.input_cents, rates.cached_input_cents, rates.cache_write_cents, rates.output_cents];
        let total: u128 =
            counts.into_iter().zip(rates).map(|(count, rate)| u128::from(count) * u128::from(rate.0)).sum();
        Some(Cents(total.div_ceil(1_000_000).try_into().unwrap_or(u64::MAX)))
    }

    /// By name.
    pub fn table(&self) -> Vec<PriceView> {
        let kept = built_in().filter(|(model, _)| self.0.iter().all(|own| own.model != *model));
        let mut table: Vec<_> =
            kept.map(|(model, rates)| PriceView { id: None, model: model.to_owned(), rates }).collect();
        table.extend(self.0.iter().map(PriceView::from));
        table.sort_by(|a, b| a.model.cmp(&b.model));
        table
    }
}

/// Cents for a million tokens. 0 is free, as a local model is.
#[skip_serializing_none]
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct NewPrice {
    pub model: String,
    pub input_cents: Cents,
    /// By default as `inputCents`, and so is `cacheWriteCents`.
    pub cached_input_cents: Option<Cents>,
    pub cache_write_cents: Option<Cents>,
    pub output_cents: Cents,
}

/// Sets a model's price, and costs this month's tokens that had none.
pub fn set_price(turn: &mut Turn, prices: &Prices, input: NewPrice) -> Decided<PriceView> {
    authorize(&turn.actor, Action::SetPrice)?;
    let model = line("model", &input.model, MAX_NAME)?.to_lowercase();
    let rates = Rates {
        input_cents: input.input_cents,
        cached_input_cents: input.cached_input_cents.unwrap_or(input.input_cents),
        cache_write_cents: input.cache_write_cents.unwrap_or(input.input_cents),
        output_cents: input.output_cents,
    };
    let highest =
        rates.input_cents.max(rates.cached_input_cents).max(rates.cache_write_cents).max(rates.output_cents);
    if highest > Cents::whole(MAX_RATE) {
        let message =
            format!("A price is at most {} cents for a million tokens. Check its unit.", MAX_RATE.0);
        return Err(Refusal::invalid("limit_exceeded", message));
    }
    let known = prices.0.iter().find(|price| price.model == model).map(|price| price.id);
    if known.is_none() && prices.0.len() >= MAX_PRICES {
        let message = format!("A company has at most {MAX_PRICES} prices of its own. Delete one first.");
        return Err(Refusal::invalid("limit_exceeded", message));
    }
    let price =
        Price { id: known.unwrap_or_else(|| turn.new_id()), company_id: turn.company.id, model, rates };
    let shown = PriceView::from(&price);
    turn.log("price.set", turn.company.id, json!(shown));
    if known.is_some() {
        turn.update(price)
    } else {
        turn.insert(price)
    }
    turn.then(FollowUp::PriceUnpriced);
    Ok(shown)
}

/// Costs that were recorded under it stay as they are.
pub fn delete_price(turn: &mut Turn, price: &Price) -> Decided<()> {
    authorize(&turn.actor, Action::DeletePrice)?;
    turn.log("price.deleted", turn.company.id, json!({"model": price.model}));
    turn.push(Effect::Remove(Removal::Price(price.id)));
    Ok(())
}
