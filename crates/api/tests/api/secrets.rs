use paperclip_core::control::secrets::Rotation;
use paperclip_store::{Error, Vault};

use crate::prelude::*;

fn a_secret_is_write_only_and_the_boards_alone(co: TestServer) {
    let (path, agent) = (co.at("secrets"), co.acting_as(&co.agent("CEO", None)));
    let secret = co.board.post(&path, json!({"name": "GH_TOKEN", "value": "first-value"})).ok();
    assert_eq!((&secret["provider"], &secret["latestVersion"]), (&json!("local_encrypted"), &json!(1)));
    co.board.post(&path, json!({"name": "GH_TOKEN", "value": "x"})).refused(409, "name_taken");
    for value in [" \n".to_owned(), "x".repeat(64 * 1024 + 1)] {
        co.board.post(&path, json!({"name": "OTHER", "value": value})).refused(400, "invalid_field");
    }
    let rotated = co.board.act("secrets", &secret, "rotate", json!({"value": "second-value"})).ok();
    assert_eq!(rotated["latestVersion"], 2);
    assert_eq!(
        co.board.edit("secrets", &secret, json!({"description": "For pushes"})).ok()["description"],
        "For pushes"
    );

    let stored = json!(co.database.sql("SELECT sealed FROM secrets").unwrap());
    for seen in [&secret, &rotated, &co.board.get(&path), &co.board.get(&co.at("activity")), &stored] {
        assert!(!seen.to_string().contains("-value"), "{seen}");
    }
    agent.try_get(&path).refused(403, "forbidden");
    agent.post(&path, json!({"name": "MINE", "value": "x"})).refused(403, "forbidden");
    agent.act("secrets", &secret, "rotate", json!({"value": "x"})).refused(403, "forbidden");
    agent.delete(&format!("/secrets/{}", id(&secret))).refused(403, "forbidden");
}

fn no_run_starts_without_a_required_secret(co: TestServer) {
    let config = json!({"adapterConfig": {"requiredSecrets": ["GH_TOKEN"]}});
    let [first, second] = ["A", "B"].map(|name| co.agent_with(name, None, config.clone()));
    let task = co.task(&first);
    co.task(&first);
    co.expect_no_run();
    assert_says(
        &co.finding("missing_credential")["message"],
        "A and 1 other agent cannot run without the secret `GH_TOKEN`",
    );
    assert_eq!(co.board.get(&format!("/issues/{}/why", id(&task)))["code"], "missing_credential");

    let secret = co.board.post(&co.at("secrets"), json!({"name": "GH_TOKEN", "value": "x"})).ok();
    co.expect_run(&first, "issue_assigned").finish_task();
    co.expect_run(&first, "issue_assigned").finish_task();
    co.board.delete(&format!("/secrets/{}", id(&secret))).ok();
    co.task(&second);
    co.expect_no_run();
    co.board.edit("agents", &second, json!({"adapterConfig": {"env": {"GH_TOKEN": "plain"}}})).ok();
    co.expect_run(&second, "issue_assigned");
}

fn a_hire_that_nobody_approves_gets_no_secret_of_its_choosing(co: TestServer) {
    co.set(json!({"requireBoardApprovalForNewAgents": false}));
    let config = json!({"provider": "openai", "apiKey": {"type": "secret_ref", "name": "KEY"}});
    let ceo =
        co.acting_as(&co.agent_with("CEO", None, json!({"adapterType": "llm", "adapterConfig": config})));
    let mut elsewhere = config.clone();
    elsewhere["baseUrl"] = json!("https://example.com");
    for fields in [
        json!({"name": "A", "adapterConfig": elsewhere}),
        json!({"name": "A", "adapterType": "process", "adapterConfig": {"requiredSecrets": ["OTHER"]}}),
    ] {
        ceo.post(&co.at("agent-hires"), fields).refused(403, "forbidden");
    }
    ceo.post(&co.at("agent-hires"), json!({"name": "A"})).ok();
    assert_says(&co.finding("missing_credential")["message"], "CEO and 1 other agent");
}

fn a_server_with_another_key_seals_nothing(co: TestServer) {
    let fields = json!({"name": "GH_TOKEN", "value": "x"});
    let secret = co.board.post(&co.at("secrets"), fields.clone()).ok();
    let (agent, company) = (co.agent("A", None), Company::found(&co.url));
    let other = co.store.clone().with_vault(Vault::with_key([0x22; 32]));
    let board = || other.caller(BOARD_TOKEN);
    let add = || {
        let (company, input) = (company.id.parse().unwrap(), serde_json::from_value(fields.clone()).unwrap());
        co.runtime
            .block_on(other.write(board(), move |writer| writer.create_secret(company, input).map(drop)))
    };
    let (stored, agent) = (id(&secret).parse().unwrap(), id(&agent).parse().unwrap());
    let rotation: Rotation = serde_json::from_value(json!({"value": "y"})).unwrap();
    let rotate = other.write(board(), move |writer| writer.rotate_secret(stored, &rotation).map(drop));
    let show = other.read(board(), move |reader| reader.signing_secret(agent).map(drop));
    for outcome in [add(), co.runtime.block_on(rotate), co.runtime.block_on(show)] {
        let Err(Error::Refused(refusal)) = outcome else { panic!("{outcome:?}") };
        assert_eq!(refusal.code, "secret_key_unusable");
        assert_says(&json!(refusal.message), "another key than this server's");
    }

    co.board.delete(&format!("/secrets/{}", id(&secret))).ok();
    add().unwrap();
    co.board.post(&co.at("secrets"), fields).refused(409, "secret_key_unusable");
}

on_both_engines!(
    a_secret_is_write_only_and_the_boards_alone,
    no_run_starts_without_a_required_secret,
    a_hire_that_nobody_approves_gets_no_secret_of_its_choosing,
    a_server_with_another_key_seals_nothing,
);
