//! `paperclip price`

use std::path::PathBuf;

use anyhow::{Result, anyhow, bail, ensure};
use paperclip_core::control::budgets::{NewPrice, published_prices};
use paperclip_core::control::view::PriceView;
use paperclip_core::control::{Cents, Rates};

use crate::failure::Failure;
use crate::session::{Reply, Session};
use crate::terminal::table;
use crate::wording::{count, line, money};
use crate::{harmless, input};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// List the prices, in dollars for a million tokens
    #[command(visible_alias = "ls")]
    List,
    /// Set a model's price, in dollars for a million tokens
    Set {
        model: String,
        /// For what it reads
        #[arg(long, value_name = "DOLLARS", value_parser = input::rate)]
        input: Cents,
        /// For what it writes
        #[arg(long, value_name = "DOLLARS", value_parser = input::rate)]
        output: Cents,
        /// For what it reads from its cache [default: as --input]
        #[arg(long, value_name = "DOLLARS", value_parser = input::rate)]
        cached_input: Option<Cents>,
        /// For what it writes to its cache [default: as --input]
        #[arg(long, value_name = "DOLLARS", value_parser = input::rate)]
        cache_write: Option<Cents>,
    },
    /// Set each price that is new or has changed in LiteLLM's model_prices_and_context_window.json
    Update { file: PathBuf },
    /// Delete a price that the company has set
    Delete { model: String },
}

impl Command {
    pub(crate) fn run(self, session: &Session) -> Result<()> {
        let path = session.at("prices")?;
        match self {
            Self::List => session.show(&session.get::<Vec<PriceView>>(&path)?, |prices| {
                let rows = prices.iter().map(|PriceView { id, model, rates }| {
                    let Rates { input_cents, output_cents, cached_input_cents, cache_write_cents } = *rates;
                    let [input, output, cached, write] =
                        [input_cents, output_cents, cached_input_cents, cache_write_cents].map(money);
                    [
                        line(model),
                        input,
                        output,
                        cached,
                        write,
                        if id.is_some() { "company" } else { "built in" }.to_owned(),
                    ]
                });
                Ok(table(
                    ["MODEL", "INPUT", "OUTPUT", "CACHED", "CACHE WRITE", "SOURCE"],
                    rows,
                    "There is no price.",
                ))
            }),
            Self::Set { model, input, output, cached_input, cache_write } => {
                let price = NewPrice {
                    model,
                    input_cents: input,
                    output_cents: output,
                    cached_input_cents: cached_input,
                    cache_write_cents: cache_write,
                };
                session.done(&session.post(&path, &price)?, |PriceView { model, rates, .. }| {
                    let (input, output) = (money(rates.input_cents), money(rates.output_cents));
                    format!("{model} costs {input} in and {output} out, for a million tokens.")
                })
            }
            Self::Update { file } => {
                let table = serde_json::from_str(&input::file(&file)?)
                    .map_err(|error| anyhow!("That file is not a JSON object: {error}."))?;
                let (mut published, known) = (published_prices(table), session.get::<Vec<PriceView>>(&path)?);
                ensure!(
                    !published.is_empty(),
                    "That file has no prices. Give LiteLLM's model_prices_and_context_window.json."
                );
                published.retain(|model, rates| {
                    known.iter().all(|price| price.model != *model || price.rates != *rates)
                });
                if !published.is_empty() {
                    let models = line(&published.keys().cloned().collect::<Vec<_>>().join(", "));
                    session.confirm(&format!("Set the prices of {}?", harmless::text(&models)))?;
                }
                let set = published.into_iter().map(|(model, rates)| {
                    let price = NewPrice {
                        model,
                        input_cents: rates.input_cents,
                        output_cents: rates.output_cents,
                        cached_input_cents: Some(rates.cached_input_cents),
                        cache_write_cents: Some(rates.cache_write_cents),
                    };
                    Ok(session.post::<PriceView>(&path, &price)?.json)
                });
                let set = Reply::<Vec<PriceView>>::new(set.collect::<Result<_>>()?)?;
                session.done(&set, |set| format!("Set {}.", count(set.len(), "price")))
            }
            Self::Delete { model } => {
                let prices = session.get::<Vec<PriceView>>(&path)?;
                let Some((id, model)) = prices
                    .iter()
                    .filter(|price| price.model == model)
                    .find_map(|price| Some((price.id?, line(&price.model))))
                else {
                    bail!(Failure::NotFound(format!(
                        "The company has set no price for `{model}`. See `paperclip price list`."
                    )));
                };
                session.confirm(&format!("Delete the price of {model}?"))?;
                session.done(&session.delete(&format!("/prices/{id}"))?, |_| {
                    format!("Deleted the price of {model}.")
                })
            }
        }
    }
}
