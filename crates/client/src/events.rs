//! The server's event stream, whose events each have an id and one line of JSON.

use std::io::{BufRead, BufReader, Lines};
use std::time::Duration;

use serde_json::Value;

use crate::{Client, Result, http_agent};

/// After this a connection counts as broken, so that a peer that vanished is not waited on for ever.
const LIFETIME: Duration = Duration::from_secs(3600);

#[derive(Debug)]
pub struct Event {
    pub id: String,
    pub data: Value,
}

/// It ends when the connection does. Ask again with the last id to miss nothing.
pub struct Events(Lines<BufReader<ureq::BodyReader<'static>>>);

impl Client {
    /// The events that follow `after`, or else those from now on.
    pub fn events(&self, path: &str, after: Option<&str>) -> Result<Events> {
        let patient = Self { http: http_agent(LIFETIME), ..self.clone() };
        let resume = after.map(|id| ("Last-Event-ID", id));
        let response = self.accepted(patient.send("GET", path, resume.as_slice(), Vec::new())?)?;
        Ok(Events(BufReader::new(response.into_body().into_reader()).lines()))
    }
}

impl Iterator for Events {
    type Item = Result<Event>;

    fn next(&mut self) -> Option<Self::Item> {
        let (mut id, mut data) = (String::new(), String::new());
        loop {
            let line = self.0.next()?.ok()?;
            match line.split_once(':') {
                Some(("id", value)) => id = value.trim().to_owned(),
                Some(("data", value)) => data.push_str(value),
                None if !data.is_empty() => break,
                _ => {}
            }
        }
        Some(serde_json::from_str(&data).map(|data| Event { id, data }).map_err(Into::into))
    }
}
