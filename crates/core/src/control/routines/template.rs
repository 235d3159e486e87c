//! The `{{variables}}` in a routine's title and description.

use std::collections::HashMap;

use serde_json::Value;

use crate::control::input::MAX_TITLE;
use crate::control::{Decided, Object, Refusal, Routine, Timestamp, Variable, VariableType, excerpt};

const BUILT_IN: [&str; 2] = ["date", "timestamp"];
const MAX_VARIABLES: usize = 50;
const MAX_VALUE: usize = 2000;

fn refuse<T>(name: &str, problem: impl std::fmt::Display) -> Decided<T> {
    Err(Refusal::invalid("invalid_variable", format_args!("The variable `{name}` {problem}"))
        .with("variable", name))
}

/// Puts `value` in the place of each placeholder. What it returns is not searched again.
fn fill(text: &str, mut value: impl FnMut(&str) -> String) -> String {
    let is_name = |name: &str| {
        name.starts_with(|first: char| first.is_ascii_alphabetic())
            && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
    };
    let mut pieces = text.split("{{");
    let mut filled = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match piece.split_once("}}").filter(|(name, _)| is_name(name.trim())) {
            Some((name, rest)) => filled.extend([&value(name.trim()), rest]),
            None => filled.extend(["{{", piece]),
        }
    }
    filled
}

/// Each once, and no more than it takes to see that there are too many.
fn names_in(texts: [Option<&String>; 2]) -> Vec<String> {
    let mut names: Vec<String> = Vec::new();
    for text in texts.into_iter().flatten() {
        fill(text, |name| {
            if names.len() <= MAX_VARIABLES
                && !BUILT_IN.contains(&name)
                && names.iter().all(|known| known != name)
            {
                names.push(name.to_owned());
            }
            String::new()
        });
    }
    names
}

pub(super) fn check_has_no_variables(texts: [Option<&String>; 2]) -> Decided<()> {
    names_in(texts)
        .first()
        .map_or(Ok(()), |name| refuse(name, "would have no value. Use only `date` and `timestamp`."))
}

/// One for each placeholder: as it is `given` now, else as it was, else required text.
pub(super) fn variables_of(routine: &Routine, given: Option<Vec<Variable>>) -> Decided<Vec<Variable>> {
    let names = names_in([Some(&routine.title), routine.description.as_ref()]);
    if names.len() > MAX_VARIABLES {
        return Err(Refusal::invalid(
            "limit_exceeded",
            format_args!("A routine has at most {MAX_VARIABLES} variables. Use fewer."),
        ));
    }
    if let Some(unused) = given.iter().flatten().find(|variable| !names.contains(&variable.name)) {
        let problem = "has no `{{placeholder}}` in the title or the description. A name is letters, digits and `_`, and `date` and `timestamp` are built in.";
        return refuse(&excerpt(&unused.name, 100), problem);
    }
    let known = given.as_ref().unwrap_or(&routine.variables);
    let variable = |name: String| {
        let kind = if name.ends_with("Date") { VariableType::Date } else { VariableType::Text };
        let variable = known.iter().find(|variable| variable.name == name).cloned();
        let variable = variable.unwrap_or(Variable { name, kind, ..Variable::default() });
        if (variable.kind == VariableType::Select) == variable.options.is_empty() {
            return refuse(
                &variable.name,
                "must have `options` if its type is `select`, and none otherwise.",
            );
        }
        variable.default_value.as_ref().map(|value| text_of(&variable, value)).transpose()?;
        Ok(Variable { required: variable.required.or(Some(true)), ..variable })
    };
    names.into_iter().map(variable).collect()
}

fn text_of(variable: &Variable, value: &Value) -> Decided<String> {
    let text = match value {
        Value::String(text) => text.clone(),
        Value::Number(_) | Value::Bool(_) => value.to_string(),
        _ => return refuse(&variable.name, "must be text, a number, or true or false."),
    };
    let wanted = match variable.kind {
        _ if text.chars().nth(MAX_VALUE).is_some() => format!("at most {MAX_VALUE} characters long"),
        VariableType::Number if !text.parse::<f64>().is_ok_and(f64::is_finite) => "a number".to_owned(),
        VariableType::Boolean if text.parse::<bool>().is_err() => "true or false".to_owned(),
        VariableType::Date if text.parse::<chrono::NaiveDate>().is_err() => {
            "a date such as 2030-01-31".to_owned()
        }
        VariableType::Select if !variable.options.contains(&text) => {
            format!("one of: {}", variable.options.join(", "))
        }
        _ => return Ok(text),
    };
    refuse(&variable.name, format_args!("must be {wanted}."))
}

/// A schedule has nobody to ask for a value.
pub(super) fn check_needs_no_values(routine: &Routine) -> Decided<()> {
    match routine
        .variables
        .iter()
        .find(|variable| variable.required != Some(false) && variable.default_value.is_none())
    {
        Some(variable) => refuse(
            &variable.name,
            "is required and has no default, so no schedule could fire. Give it a `defaultValue`.",
        ),
        None => Ok(()),
    }
}

/// A task's title and description. Values `from_outside` stand in quotes on one line, so none passes for the board's words.
pub(super) fn render(
    routine: &Routine,
    values: &Object,
    from_outside: bool,
    at: Timestamp,
    date: &str,
) -> Decided<(String, Option<String>)> {
    let mut texts = HashMap::from([("date", (date.to_owned(), false)), ("timestamp", (at.into(), false))]);
    for variable in &routine.variables {
        let given = values.get(&variable.name).filter(|value| !value.is_null());
        let text = match given.or(variable.default_value.as_ref()) {
            Some(value) => text_of(variable, value)?,
            None if variable.required == Some(false) => String::new(),
            None => return refuse(&variable.name, "is required. Send it in `variables`."),
        };
        texts.insert(&variable.name, (text, from_outside && given.is_some()));
    }
    let title =
        fill(&routine.title, |name| texts.get(name).map(|(text, _)| text.clone()).unwrap_or_default());
    let title = title.split_whitespace().collect::<Vec<_>>().join(" ");
    let quoted = |name: &str| match texts.get(name) {
        Some((text, true)) => Value::from(text.as_str()).to_string(),
        other => other.map(|(text, _)| text.clone()).unwrap_or_default(),
    };
    Ok((excerpt(&title, MAX_TITLE - 1), routine.description.as_deref().map(|text| fill(text, quoted))))
}
