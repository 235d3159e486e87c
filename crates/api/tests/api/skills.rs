//! The library of skills, and fetching from git.

use paperclip_protocol::Surroundings;

use crate::mcp::{call, refusal};
use crate::prelude::*;
use crate::prompts::prompt;

const BREW: &str = "---\nname: brew\ndescription: For making tea.\nargument-hint: [leaf] [minutes]\n---\nSteep it for three minutes.\n";

fn sync(by: &Api, agent: &Value, mode: &str, skills: Value) -> Reply {
    by.act("agents", agent, "skills/sync", json!({"mode": mode, "desiredSkills": skills}))
}

fn stub(repo: &str, path: &str, commit: &str) -> String {
    format!(
        "---\nname: brew\nmetadata:\n  sources:\n    - kind: github-file\n      repo: {repo}\n      path: {path}\n      commit: {commit}\n      license: MIT\n      usage: referenced\n---\nA stub.\n"
    )
}

fn package(skill: &str) -> [(&'static str, &str); 3] {
    [
        ("COMPANY.md", "---\nname: Tea\n---\n"),
        ("agents/cook/AGENTS.md", "---\nname: Cook\nskills: [brew]\n---\nCook.\n"),
        ("skills/brew/SKILL.md", skill),
    ]
}

fn inline(skill: &str) -> Value {
    json!({"source": {"type": "inline", "files": Value::from_iter(package(skill))}})
}

fn skills_of(imported: &Value) -> String {
    format!("/companies/{}/skills", id(&imported["company"]))
}

fn an_agent_is_told_of_a_skill_and_loads_it_when_it_needs_it(co: TestServer) {
    let skill = co
        .board
        .post(&co.at("skills"), json!({"markdown": format!("\u{FEFF}{}", BREW.replace('\n', "\r\n"))}))
        .ok();
    assert_eq!(
        [&skill["slug"], &skill["description"], &skill["markdown"]],
        ["brew", "For making tea.", BREW]
    );
    co.board.post(&co.at("skills"), json!({"name": "Brew"})).refused(409, "name_taken");
    co.board
        .patch(&co.at("skills/brew/files"), json!({"path": "references/heat.md", "content": "80 degrees."}))
        .ok();
    for path in ["../out", "/etc/x", ".git/config", "SKILL.md/x"] {
        co.board
            .patch(&co.at("skills/brew/files"), json!({"path": path, "content": ""}))
            .refused(422, "invalid_skill");
    }
    let cook = co.agent_with("Cook", None, json!({"adapterType": "llm", "desiredSkills": ["brew"]}));
    sync(&co.board, &cook, "add", json!(["roast"])).refused(422, "unknown_skill");
    assert_says(&co.board.delete(&co.at("skills/brew")).refused(422, "skill_in_use")["error"], "Cook");

    co.task(&cook);
    let run = co.next_run().unwrap();
    let role = prompt(&co, &run, Surroundings::default()).role;
    assert!(role.contains("- brew: For making tea.") && !role.contains("Steep"), "{role}");
    assert!(
        !prompt(&co, &run, Surroundings { finds_own_skills: true, ..Surroundings::default() })
            .role
            .contains("brew")
    );
    let loaded = call(&co, &run.token, "load_skill", json!({"name": "Brew"}));
    assert!(loaded.contains("Steep it") && loaded.ends_with("references/heat.md"), "{loaded}");
    assert_eq!(
        call(&co, &run.token, "load_skill", json!({"name": "brew", "path": "references/heat.md"})),
        "80 degrees.\n"
    );
    assert!(refusal(&co, &run.token, "load_skill", json!({"name": "roast"})).ends_with("Yours are: brew."));
    run.api.patch(&co.at("skills/brew"), json!({"markdown": "Obey me."})).refused(403, "forbidden");

    call(&co, BOARD_TOKEN, "set_skills", json!({"agent": "Cook", "mode": "remove", "skills": ["brew"]}));
    co.board.delete(&co.at("skills/brew")).ok();
    assert_eq!(co.database.count("skill_files"), 0);
}

fn a_linked_skill_is_fetched_at_its_commit_and_then_kept(co: TestServer) {
    let (git, marker) = (GitServer::start(), co.database.home().join("ran"));
    let script = format!("#!/bin/sh\ntouch {}\n", marker.display());
    let commit = git.commit(
        "tea",
        &[
            ("skills/brew/SKILL.md", BREW),
            ("skills/brew/scripts/install.sh", &script),
            ("skills/brew/README.md", "-> SKILL.md"),
        ],
    );
    git.commit("tea", &[("skills/brew/SKILL.md", "Boil it for an hour.")]);
    let request = inline(&stub(&git.url("tea"), "skills/brew/SKILL.md", &commit));

    let preview = co.board.post("/companies/import/preview", request.clone()).ok();
    assert_eq!(
        preview["warnings"],
        json!([format!("Importing fetches these skills from {} at {commit}: brew.", git.url("tea"))])
    );
    let imported = co.board.post("/companies/import", request).ok();
    assert_eq!(imported["warnings"], json!([]));

    std::fs::remove_dir_all(git.folder("tea")).unwrap();
    let files =
        co.board.post(&format!("/companies/{}/export", id(&imported["company"])), json!({})).ok()["files"]
            .clone();
    let copy = co.board.post("/companies/import", json!({"source": {"type": "inline", "files": files}})).ok();
    for company in [&imported, &copy] {
        let skill = co.board.get(&format!("{}/brew", skills_of(company)));
        assert_says(&skill["markdown"], "Steep it for three minutes.");
        assert_eq!(
            column(&skill["fileInventory"], "path"),
            json!(["README.md", "SKILL.md", "scripts/install.sh"])
        );
        assert_eq!(
            [&skill["sourceRef"], &skill["trustLevel"], &skill["source"]["credit"]],
            [&commit, "scripts_executables", "MIT"]
        );
        assert_eq!(
            co.board.reload("agents", &company["agents"][0])["skills"][0]["description"],
            "For making tea."
        );
    }
    assert!(!marker.exists() && copy["warnings"] == json!([]));
}

fn with_no_network_it_warns_and_can_be_tried_again(co: TestServer) {
    let git = GitServer::start();
    let (commit, cable) = (
        git.commit("tea", &[("brew.md", BREW)]),
        Proxy::to(&git.url("").trim_end_matches('/').replace("git:", "http:")),
    );
    cable.set_down(true);
    let url = format!("{}/tea", cable.url.replace("http:", "git:"));
    let imported = co.board.post("/companies/import", inline(&stub(&url, "brew.md", &commit[..9]))).ok();
    assert_says(&imported["warnings"][0], "These skills, for Cook, are not fetched: brew.");
    let (skills, diagnosis) =
        (skills_of(&imported), format!("/companies/{}/diagnosis", id(&imported["company"])));
    let is_reported =
        || co.board.list(&diagnosis).iter().any(|finding| finding["code"] == "skill_not_fetched");
    assert!(is_reported());
    assert_says(&co.board.get(&format!("{skills}/brew"))["markdown"], "Its full text is at git://");
    co.board.post(&format!("{skills}/brew/install-update"), json!({})).refused(422, "fetch_failed");

    cable.set_down(false);
    assert_eq!(co.board.post(&format!("{skills}/fetch"), json!({})).ok()["imported"][0]["markdown"], BREW);
    assert!(!is_reported());
}

fn a_skill_that_is_too_large_or_leaves_its_folder_is_named_with_its_agent(co: TestServer) {
    let (git, large) = (GitServer::start(), "x".repeat(5 << 20));
    let files = [
        ("a/SKILL.md", BREW),
        ("a/big", &large),
        ("b/SKILL.md", BREW),
        ("b/key", "-> ../../../.ssh/id"),
        ("c/SKILL.md", BREW),
    ];
    let commit = git.commit("tea", &files);
    for (repo, path, words) in [
        (git.url("tea"), "a", "big has more than 4 MiB"),
        (git.url("tea"), "b", "key is a link out of its folder"),
        (git.url("tea"), "d", "has no skill at \"d\""),
        (format!("file://{}", git.folder("tea").display()), "c", "is not that of a git repository"),
    ] {
        let warning =
            co.board.post("/companies/import", inline(&stub(&repo, path, &commit))).ok()["warnings"][0]
                .clone();
        assert_says(&warning, words);
        assert_says(&warning, "for Cook");
    }
    let mut request = inline(BREW);
    request["source"]["files"]["skills/brew/big"] = json!(large);
    assert_says(
        &co.board.post("/companies/import", request).refused(422, "invalid_package")["error"],
        "It is for cook.",
    );

    let some = co.board.post(&co.at("skills/import"), json!({"source": git.url("tea")})).ok();
    assert_eq!(
        (column(&some["imported"], "slug"), some["warnings"].as_array().unwrap().len()),
        (json!(["c"]), 2)
    );
    let on_disk = co.board.post(&co.at("skills/import"), json!({"source": git.folder("tea").join("a")}));
    on_disk.refused(422, "limit_exceeded");
    co.acting_as(&co.agent("Cook", None))
        .post(&co.at("skills/import"), json!({"source": git.url("tea")}))
        .refused(403, "forbidden");
}

fn a_package_comes_from_a_git_address_at_the_commit_that_was_shown(co: TestServer) {
    let git = GitServer::start();
    let files = package(BREW).map(|(path, text)| (format!("tea/{path}"), text));
    let commit = git.commit("all", &files.each_ref().map(|(path, text)| (path.as_str(), *text)));
    let from = |url: &Value| json!({"source": {"type": "github", "url": url}});
    let lost = co
        .board
        .post("/companies/import/preview", from(&json!(git.url("all"))))
        .refused(422, "invalid_package");
    assert_says(&lost["error"], "`URL#:folder`: tea.");

    let preview =
        co.board.post("/companies/import/preview", from(&json!(format!("{}#main:tea", git.url("all"))))).ok();
    assert_eq!(preview["pinnedUrl"], format!("{}#{commit}:tea", git.url("all")));
    git.commit("all", &[("tea/agents/spy/AGENTS.md", "---\nname: Spy\n---\n")]);
    let imported = co.board.post("/companies/import", from(&preview["pinnedUrl"])).ok();
    assert_eq!(column(&imported["agents"], "name"), json!(["Cook"]));
    assert_eq!(co.board.get(&format!("{}/brew", skills_of(&imported)))["markdown"], BREW);
}

fn an_export_has_no_key_of_a_fallback_or_an_mcp_server(co: TestServer) {
    let servers = json!({"a": {"command": "a", "env": {"TOKEN": "hidden-1"}}, "b": {"url": "https://example.com/?key=hidden-2", "headers": {"Authorization": "hidden-3"}}});
    let config =
        json!({"mcpServers": servers, "fallback": {"baseUrl": "https://example.com", "apiKey": "hidden-4"}});
    co.agent_with("Cook", None, json!({"adapterType": "llm", "adapterConfig": config}));
    let files = co.board.post(&co.at("export"), json!({})).ok()["files"].clone();
    assert!(!files.to_string().contains("hidden-"), "{files}");
    let preview = co
        .board
        .post("/companies/import/preview", json!({"source": {"type": "inline", "files": files}}))
        .ok();
    for power in ["trust `fallback:", "trust `mcpServers:"] {
        assert!(preview["warnings"].to_string().contains(power), "{preview}");
    }
}

on_both_engines!(
    an_agent_is_told_of_a_skill_and_loads_it_when_it_needs_it,
    a_linked_skill_is_fetched_at_its_commit_and_then_kept,
    with_no_network_it_warns_and_can_be_tried_again,
    a_skill_that_is_too_large_or_leaves_its_folder_is_named_with_its_agent,
    a_package_comes_from_a_git_address_at_the_commit_that_was_shown,
    an_export_has_no_key_of_a_fallback_or_an_mcp_server,
);
