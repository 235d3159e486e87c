use std::io::Read;
use std::process::Stdio;

use paperclip_core::control::runs::Ending;
use paperclip_testkit::{TestRun, Value, id, json, until};

use crate::{Printed, Shell, column, says, short};

fn draft(sh: &Shell, run: &TestRun, reply: &str) {
    let progress = serde_json::from_value(json!({"chunks": [], "reply": reply})).unwrap();
    sh.runtime.block_on(run.reporting(progress)).unwrap();
}

/// Runs a command while `reply` plays the run that it starts.
fn talk(sh: &Shell, words: &[&str], stdin: &[u8], reply: impl FnOnce(&TestRun)) -> Printed {
    let mut command = sh.command(words);
    std::thread::scope(|scope| {
        let outcome = scope.spawn(|| Printed::of(&mut command, stdin));
        reply(&until("the chat's run", || sh.next_run()));
        outcome.join().unwrap()
    })
}

#[test]
fn a_reply_is_printed_once_and_as_it_is_written() {
    let sh = Shell::new();
    sh.run(&["chat", "Anybody?"]).fails(3, "agent");
    let ceo = sh.agent("CEO", None);
    sh.agent("Aide", Some(&ceo));
    let mut chat = sh.command(&["chat", "How is it going?"]).stdout(Stdio::piped()).spawn().unwrap();
    let mut output = chat.stdout.take().unwrap();
    let run = until("the chat's run", || sh.next_run());
    assert_eq!(run.launch.agent.id.to_string(), id(&ceo));
    draft(&sh, &run, "Very ");
    let (mut first, mut rest) = ([0; 4], String::new());
    output.read_exact(&mut first).unwrap();
    draft(&sh, &run, "Very well\u{1b}[2J.\n");
    run.succeed();
    output.read_to_string(&mut rest).unwrap();
    assert_eq!((&first, rest.as_str()), (b"Very", " well\\u001b[2J.\n"));
    assert!(chat.wait().unwrap().success());
}

#[test]
fn a_chat_fails_when_its_run_does() {
    let sh = Shell::new();
    sh.agent("CEO", None);
    talk(&sh, &["chat", "Hello"], b"", |run| run.end(Ending::Exited(3)))
        .fails(1, "CEO could not reply. The process exited with code 3. See `paperclip run logs ");
}

#[test]
fn a_card_does_nothing_until_it_is_accepted() {
    let sh = Shell::new();
    let aide = sh.agent("Aide", Some(&sh.agent("CEO", None)));
    let plan = json!({"type": "routine", "title": "Summary", "assigneeAgentId": aide["id"], "cronExpression": "0 9 * * 1"});
    let offer = |card: Value| {
        let sh = &sh;
        move |run: &TestRun| {
            run.api.post("/chat-cards", card).ok();
            draft(sh, run, "Shall I?");
            run.succeed();
        }
    };
    let replies = talk(&sh, &["chat", "--json", "-a", "aide", "Every Monday"], b"", offer(plan.clone())).ok();
    let replies: Value = replies.parse().unwrap();
    assert_eq!(column(&replies, "body"), json!(["Summary", "Shall I?"]));
    assert_eq!(sh.board.get(&sh.at("routines")), json!([]));
    sh.run(&["chat", "--accept", short(&replies[0])]).fails(3, "no such card");
    says(&sh.ok(&["chat", "-a", "aide", "--accept", short(&replies[0])]), &["Accepted the routine"]);

    let printed = talk(&sh, &["chat", "-a", "aide"], b"Again\n\n/accept\n/new\n", offer(plan)).ok();
    says(&printed, &["Shall I?", "Offers a routine: Summary", "Monday", "Accepted the routine", "afresh"]);
    assert_eq!(sh.board.list(&sh.at("routines")).len(), 2);
}
