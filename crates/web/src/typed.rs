//! What a person typed into a form or an address. It stays text until a field is asked for, so that a refusal
//! names that field and the rest can be shown again.

use std::fmt::Display;
use std::str::FromStr;

use axum::http::Uri;
use paperclip_core::control::{Amount, Cents, Decided, Object, Refusal, check_storable};
use serde::de::DeserializeOwned;

#[derive(Debug, Clone, Default)]
pub(crate) struct Typed(Vec<(String, String)>);

impl Typed {
    /// A browser sends each line break as CR LF.
    pub(crate) fn of(pairs: impl IntoIterator<Item = (String, String)>) -> Self {
        Self(pairs.into_iter().map(|(name, value)| (name, value.replace("\r\n", "\n"))).collect())
    }

    pub(crate) fn decode(encoded: &[u8]) -> Self {
        Self::of(url::form_urlencoded::parse(encoded).into_owned())
    }

    pub(crate) fn query(uri: &Uri) -> Self {
        Self::decode(uri.query().unwrap_or_default().as_bytes())
    }

    /// With one field set anew.
    pub(crate) fn with(mut self, name: &str, value: impl Display) -> Self {
        self.0.retain(|(other, _)| other != name);
        self.0.push((name.to_owned(), value.to_string()));
        self
    }

    pub(crate) fn maybe(self, name: &str, value: Option<impl Display>) -> Self {
        self.with(name, value.map(|value| value.to_string()).unwrap_or_default())
    }

    pub(crate) fn switch(self, name: &str, on: bool) -> Self {
        self.maybe(name, on.then_some("on"))
    }

    pub(crate) fn pairs(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// As a query string, with one field set anew.
    pub(crate) fn encode_with(&self, name: &str, value: &str) -> String {
        let others = self.0.iter().filter(|(other, _)| other != name);
        url::form_urlencoded::Serializer::new(String::new())
            .extend_pairs(others)
            .append_pair(name, value)
            .finish()
    }

    /// Refuses what PostgreSQL could not store.
    pub(crate) fn check(&self) -> Decided<()> {
        self.0.iter().try_for_each(|(name, value)| {
            check_storable(&Object::from_iter([(name.clone(), value.as_str().into())]))
        })
    }

    pub(crate) fn all(&self, name: &str) -> impl Iterator<Item = &str> {
        self.0.iter().filter(move |(other, _)| other == name).map(|(_, value)| value.as_str())
    }

    pub(crate) fn is_on(&self, name: &str) -> bool {
        !self.get(name).is_empty()
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.all(name).next().is_some()
    }

    /// Empty if it is absent.
    pub(crate) fn get(&self, name: &str) -> &str {
        self.all(name).next().unwrap_or_default()
    }

    /// None if the form has no such field.
    pub(crate) fn text(&self, name: &str) -> Option<String> {
        self.all(name).next().map(str::to_owned)
    }

    /// None if it is absent or blank.
    pub(crate) fn filled(&self, name: &str) -> Option<String> {
        self.text(name).filter(|text| !text.trim().is_empty())
    }

    /// Whatever was written at length.
    pub(crate) fn prose(&self) -> Option<String> {
        let is_long = |name: &str| {
            ["decisionNote", "body", "description", "instructions"].contains(&name)
                || name.starts_with("words.")
        };
        let texts: Vec<_> = self
            .pairs()
            .filter(|(name, text)| is_long(name) && !text.trim().is_empty())
            .map(|(_, text)| text)
            .collect();
        (!texts.is_empty()).then(|| texts.join("\n\n"))
    }

    /// A text that leaving blank removes.
    pub(crate) fn clearable(&self, name: &str) -> Option<Option<String>> {
        self.has(name).then(|| self.filled(name))
    }

    fn parse<T>(
        &self,
        name: &str,
        problem: &str,
        parse: impl FnOnce(&str) -> Option<T>,
    ) -> Decided<Option<T>> {
        let parsed = |text: String| parse(text.trim()).ok_or_else(|| Refusal::field(name, problem));
        self.filled(name).map(parsed).transpose()
    }

    /// An id or a word, picked from a list.
    pub(crate) fn choice<T: FromStr>(&self, name: &str) -> Decided<Option<T>> {
        self.parse(name, "is not one of the choices. Load the page again, and pick one.", |text| {
            text.parse().ok()
        })
    }

    pub(crate) fn count(&self, name: &str) -> Decided<Option<u32>> {
        self.parse(name, "must be a whole number from 0 to 4294967295, in digits alone.", |text| {
            text.parse().ok()
        })
    }

    pub(crate) fn tokens(&self, name: &str) -> Decided<Option<Amount>> {
        let problem = "must be a whole number up to 1000000000000, in digits alone.";
        self.parse(name, problem, |text| Amount::try_from(text.parse::<u64>().ok()?).ok())
    }

    /// Dollars, with up to eight decimals.
    pub(crate) fn price(&self, name: &str) -> Decided<Option<Cents>> {
        let problem = "must be a number of dollars, such as 3 or 0.125, with no commas.";
        self.parse(name, problem, |text| scaled(text, 8).map(Cents).filter(|&cents| cents <= most()))
    }

    /// Dollars, as whole cents.
    pub(crate) fn dollars(&self, name: &str) -> Decided<Option<Amount>> {
        let problem = "must be a number of dollars up to ten billion, such as 50 or 12.50, with no commas.";
        self.parse(name, problem, |text| Amount::try_from(scaled(text, 2)?).ok())
    }

    /// A cap, which is none if the field is left blank.
    pub(crate) fn cap(
        &self,
        name: &str,
        read: fn(&Self, &str) -> Decided<Option<Amount>>,
    ) -> Decided<Option<Amount>> {
        match read(self, name)? {
            // To the API it means no cap, and to a person that nothing is spent.
            Some(Amount(0)) => Err(Refusal::field(
                name,
                "must be above 0. To stop all spending, pause instead. For no cap, leave it blank.",
            )),
            cap => Ok(cap.or(self.has(name).then_some(Amount(0)))),
        }
    }

    pub(crate) fn json<T: DeserializeOwned>(&self, name: &str) -> Decided<Option<T>> {
        let Some(text) = self.filled(name) else { return Ok(None) };
        let refuse = |error| Refusal::field(name, format_args!("is not valid: {error}. Correct it."));
        check_storable(&Object::from_iter([(
            name.to_owned(),
            serde_json::from_str(&text).map_err(refuse)?,
        )]))?;
        serde_json::from_str(&text).map(Some).map_err(refuse)
    }
}

fn most() -> Cents {
    Cents::whole(Amount(Amount::MAX))
}

/// A decimal number with its point moved `places` to the right, exactly. A comma is refused, because it
/// means thousands to some people and a fraction to others.
fn scaled(text: &str, places: usize) -> Option<u64> {
    let text = text.strip_prefix('$').unwrap_or(text);
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let fits = fraction.len() <= places && whole.len() + fraction.len() > 0;
    format!("{whole}{fraction:0<places$}").parse().ok().filter(|_| fits && !text.contains('+'))
}
