//! The agent. It behaves as a careful one would: it repeats what gets no answer, and stops when its token dies.

use std::process::{Command, Stdio, exit};
use std::time::Duration;

use paperclip_client::{Client, Error};
use paperclip_testkit::{Reply, Value, id, json};

use crate::ledger::{Entry, Ledger, Started};

const AGAIN: Duration = Duration::from_millis(100);

/// Repeats a request, under one idempotency key, until it is answered with anything but 503.
pub fn insist(client: &Client, method: &str, path: &str, key: &str, body: &Value) -> Reply {
    let body = if body.is_null() { String::new() } else { body.to_string() };
    loop {
        match client.call(method, path, &[("Idempotency-Key", key)], body.clone().into()) {
            Ok(body) => return Reply { status: 200, body },
            Err(Error::Refused { status, body }) if status != 503 => return Reply { status, body },
            Err(_) => std::thread::sleep(AGAIN),
        }
    }
}

fn variable(name: &str) -> String {
    std::env::var(name).unwrap()
}

struct Agent {
    client: Client,
    ledger: Ledger,
    run: String,
    task: String,
}

impl Agent {
    fn send(&self, method: &str, route: &str, key: &str, body: Value) -> Value {
        let reply = insist(&self.client, method, route, key, &body);
        match reply.status {
            200 => return reply.body,
            401 => self.ledger.write(&Entry::Fenced { run: self.run.clone() }),
            _ => self.ledger.write(&Entry::Surprised(format!("{method} {route}: {reply:?}"))),
        }
        exit(1)
    }

    fn comment(&self, word: &str) {
        let route = format!("/issues/{}/comments", self.task);
        let comment = self.send("POST", &route, &format!("{} {word}", self.run), json!({"body": word}));
        self.ledger.write(&Entry::Commented { task: self.task.clone(), comment: id(&comment).to_owned() });
    }

    fn close(&self) {
        self.send("PATCH", &format!("/issues/{}", self.task), "", json!({"status": "done"}));
        self.ledger.write(&Entry::Closed { task: self.task.clone() });
    }

    fn work(&self, machine: &str) {
        std::thread::sleep(self.ledger.pace());
        if self.ledger.stall(machine).exists() {
            self.ledger.write(&Entry::Stalled { run: self.run.clone() });
        }
        while self.ledger.stall(machine).exists() {
            std::thread::sleep(AGAIN);
        }
        self.comment("Worked");
        self.close();
    }

    /// The keys are the same in every run, so one that takes over from another makes only what is missing.
    fn delegate(&self, team: &[&str], parts: usize) {
        let mut open = 0;
        for (part, to) in team.iter().cycle().take(parts).enumerate() {
            let (route, fields) =
                (format!("/issues/{}/children", self.task), json!({"title": "Part", "assigneeAgentId": to}));
            let child = self.send("POST", &route, &format!("part {part}"), fields);
            self.ledger.write(&Entry::Created { task: id(&child).to_owned() });
            open += usize::from(child["status"] != "done");
        }
        if open == 0 {
            self.close();
        }
    }
}

pub fn act() {
    let agent = Agent {
        client: Client::new(&variable("PAPERCLIP_API_URL"), Some(&variable("PAPERCLIP_API_KEY"))),
        ledger: Ledger { folder: variable("LEDGER").into() },
        run: variable("PAPERCLIP_RUN_ID"),
        task: variable("PAPERCLIP_TASK_ID"),
    };
    let (machine, team, parts) =
        (variable("LC_MACHINE"), variable("TEAM"), variable("PARTS").parse().unwrap());
    // It is for the worker to end this one.
    #[allow(clippy::zombie_processes)]
    let child =
        Command::new("sleep").arg("3600").stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    agent.ledger.write(&Entry::Started(Started {
        run: agent.run.clone(),
        task: agent.task.clone(),
        machine: machine.clone(),
        is_leaf: parts == 0,
        pids: [std::process::id(), child.id()],
    }));
    println!("Started on {machine}");
    agent.comment("Begun");
    if parts == 0 {
        agent.work(&machine)
    } else {
        agent.delegate(&team.split(',').collect::<Vec<_>>(), parts)
    }
}

/// The fields of an agent that splits each task into `parts` for its `team`, or does it if that is none.
pub fn fields(ledger: &Ledger, team: &[Value], parts: usize) -> Value {
    let team = team.iter().map(id).collect::<Vec<_>>().join(",");
    let env = json!({"LEDGER": ledger.folder, "TEAM": team, "PARTS": parts.to_string()});
    json!({"adapterConfig": {"command": std::env::current_exe().unwrap(), "env": env}})
}
