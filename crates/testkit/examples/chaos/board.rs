//! Two people who answer every request at the same moment, at different servers, and disagree.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use paperclip_testkit::{Api, id, json, together};

use crate::agent::insist;
use crate::ledger::{Entry, Ledger};

pub fn argue_until(over: &AtomicBool, hires: &str, asker: &Api, [a, b]: &[Api; 2], ledger: &Ledger) {
    for number in (0..).take_while(|_| !over.load(Ordering::Relaxed)) {
        let name = format!("Hire {number}");
        let hire = insist(&asker.0, "POST", hires, &name, &json!({"name": name, "pool": "nowhere"})).ok();
        let approval = id(&hire["approval"]).to_owned();
        ledger.write(&Entry::Requested { approval: approval.clone(), agent: id(&hire["agent"]).to_owned() });
        let decide = |board: &Api, verdict| {
            let reply = insist(&board.0, "POST", &format!("/approvals/{approval}/{verdict}"), "", &json!({}));
            match (reply.status, reply.body["status"].as_str()) {
                (200, Some(status)) => {
                    ledger.write(&Entry::Decided { approval: approval.clone(), status: status.into() })
                }
                (422, _) => {}
                _ => ledger.write(&Entry::Surprised(format!("{verdict}: {reply:?}"))),
            }
        };
        together(|| decide(a, "approve"), || decide(b, "reject"));
        std::thread::sleep(Duration::from_millis(100));
    }
}
