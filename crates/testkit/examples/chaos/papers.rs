//! Somebody who files documents and attachments, asks questions and chats, while the faults strike.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use paperclip_testkit::{Api, Company, Value, id, json};

use crate::agent::insist;

pub struct Papers {
    co: Company,
    rounds: usize,
    /// Each that was acknowledged, with its round.
    attachments: Vec<(Value, usize)>,
}

/// It takes several chunks, and so several transactions.
fn content(round: usize) -> String {
    format!("{round:08}").repeat(100_000)
}

impl Papers {
    /// In a company of their own.
    pub fn new(url: &str) -> Self {
        let co = Company::found(url);
        co.agent_with("Clerk", None, json!({"pool": "nowhere"}));
        Self { co, rounds: 0, attachments: Vec::new() }
    }

    pub fn file_until(mut self, over: &AtomicBool, servers: &[Api; 2]) -> Self {
        while !over.load(Ordering::Relaxed) {
            self.file(&servers[self.rounds % 2]);
            self.rounds += 1;
            std::thread::sleep(Duration::from_secs(2));
        }
        self
    }

    fn file(&mut self, Api(board): &Api) {
        let (co, word) = (&self.co, format!("round{}z", self.rounds));
        let post = |path: &str, body| insist(board, "POST", path, &word, &body).ok();
        let task = post(&co.at("issues"), json!({"title": "Paper", "allowDuplicate": true}));
        let at = |part: &str| format!("/issues/{}/{part}", id(&task));
        post(&co.at("chats/clerk/messages"), json!({"body": word}));
        let question = json!({"version": 1, "prompt": "Go on?"});
        post(&at("interactions"), json!({"kind": "request_confirmation", "payload": question}));
        // If its first answer was lost, the repeat finds the document there.
        let written = insist(board, "PUT", &at("documents/notes"), "", &json!({"body": word}));
        assert!(matches!(written.status, 200 | 409), "{written:?}");

        let head = "--cut\r\ncontent-disposition: form-data; name=\"file\"; filename=\"scan.bin\"";
        let form = format!("{head}\r\n\r\n{}\r\n--cut--\r\n", content(self.rounds));
        let kind = [("content-type", "multipart/form-data; boundary=cut")];
        let answer = board.bytes("POST", &co.at(&at("attachments")[1..]), &kind, form.into_bytes());
        let stored = answer.ok().and_then(|answer| serde_json::from_slice::<Value>(&answer).ok());
        self.attachments.extend(stored.filter(|file| file["id"].is_string()).map(|file| (file, self.rounds)));
    }

    pub fn check(&self) {
        let (co, board) = (&self.co, &self.co.board);
        let (tasks, messages) = (board.list(&co.at("issues")), board.list(&co.at("chats/clerk/messages")));
        assert_eq!([tasks.len(), messages.len()], [self.rounds; 2]);
        for (round, (task, message)) in tasks.iter().rev().zip(messages).enumerate() {
            let (word, at) = (format!("round{round}z"), |part: &str| format!("/issues/{}/{part}", id(task)));
            assert_eq!([&message["body"], &board.get(&at("documents/notes"))["body"]], [&json!(word); 2]);
            assert_eq!(board.list(&at("documents/notes/revisions")).len(), 1);
            assert_eq!(board.list(&at("interactions")).len(), 1);
            assert!(
                board.get(&co.at(&format!("search?q={word}"))).to_string().contains(id(task)),
                "{word} is not found"
            );
        }
        assert!(!self.attachments.is_empty());
        for (file, round) in &self.attachments {
            assert!(board.content(file) == content(*round).as_bytes(), "{file} has changed");
        }
        println!(
            "  {} documents, questions and messages were each stored once, and {} files whole",
            self.rounds,
            self.attachments.len()
        );
    }
}
