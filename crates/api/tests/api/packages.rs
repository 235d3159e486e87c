use std::path::Path;

use crate::prelude::*;

fn example() -> Value {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/examples/newsletter");
    json!(paperclip_package::read_folder(&folder).unwrap())
}

fn request(files: &Value) -> Value {
    json!({"source": {"type": "inline", "files": files}})
}

fn with(mut object: Value, more: Value) -> Value {
    object.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    object
}

fn import(co: &Company, body: Value) -> String {
    id(&co.board.post("/companies/import", body).ok()["company"]).to_owned()
}

fn export(co: &Company, company: &str) -> Value {
    co.board.post(&format!("/companies/{company}/export"), json!({})).ok()["files"].clone()
}

fn agent_file(front: &str) -> String {
    format!("---\n{front}\n---\nWork.\n")
}

fn a_package_arrives_whole_and_paused_and_one_action_resumes_it(co: TestServer) {
    let before = co.board.list("/companies").len();
    let preview = co.board.post("/companies/import/preview", request(&example())).ok();
    assert_eq!(column(&preview["plan"]["agentPlans"], "plannedName"), json!(["Editor", "Writer", "Checker"]));
    assert_eq!((&preview["errors"], co.board.list("/companies").len()), (&json!([]), before));

    let company = import(&co, request(&example()));
    let at = |list: &str| format!("/companies/{company}/{list}");
    let agents = co.board.get(&at("agents"));
    assert_eq!(column(&agents, "role"), json!(["ceo", "general", "general"]));
    assert_eq!(column(&agents, "pauseReason"), json!(["import", "import", "import"]));
    assert_eq!(column(&agents, "reportsTo"), json!([null, agents[0]["id"], agents[1]["id"]]));
    let checker = co.board.reload("agents", &agents[2]);
    assert_says(&checker["instructions"], "List each claim");
    assert_says(&checker["skills"][0]["instructions"], "the date of its source");
    assert_eq!(checker["adapterConfig"], json!({"optionalSecrets": ["SEARCH_TOKEN"]}));
    assert_eq!(checker["budgetMonthlyCents"], 500);
    let (task, project) = (&co.board.get(&at("issues"))[0], &co.board.get(&at("projects"))[0]);
    assert_eq!([&task["assigneeAgentId"], &task["projectId"]], [&agents[1]["id"], &project["id"]]);
    assert_eq!(co.board.get(&at("goals"))[0]["status"], "active");
    assert_eq!(column(&co.board.get(&at("diagnosis")), "code"), json!(["import_paused"]));
    assert!(co.next_run().is_none());

    co.board.act("agents", &agents[2], "pause", json!({})).ok();
    assert_eq!(
        column(&co.board.post(&at("resume-imported"), json!({})).ok(), "name"),
        json!(["Editor", "Writer"])
    );
    assert_eq!(co.status("agents", &agents[2]), "paused");
    assert!(co.next_run().is_some());
}

fn files_as_people_save_them_import_the_same(co: TestServer) {
    let clean = export(&co, &import(&co, request(&example())));
    type Rewrite = fn(&str, &str) -> (String, String);
    let rewrites: [Rewrite; 4] = [
        |path, text| (path.to_owned(), format!("\u{feff}{}", text.replace('\n', "\r\n"))),
        |path, text| (path.replace(".md", ".MD"), format!("\n\n{text}\n\n")),
        |path, text| (path.to_owned(), text.replace("reportsTo: ceo", "reportsTo: EDITOR")),
        |path, text| {
            let text = text.replace("name: Writer", "name: \"Writer\"").replace("title: ", "title: >-\n  ");
            (path.to_owned(), text.replace("skills:\n  - cite-sources", "skills: [cite-sources]"))
        },
    ];
    for rewrite in rewrites {
        let files = example();
        let files =
            files.as_object().unwrap().iter().map(|(path, text)| rewrite(path, text.as_str().unwrap()));
        let files = with(files.collect(), json!({".DS_Store": "", "agents/notes.txt": "Stray"}));
        assert_eq!(renumbered(export(&co, &import(&co, request(&files)))), renumbered(clean.clone()));
    }
}

fn what_has_one_sensible_reading_is_imported_with_a_warning(co: TestServer) {
    let settings = "company: {maxRunsUnattended: 0}
agents:
  boss:
    budgetMonthlyCents: \"500\"
    inputs:
      env:
        TOKEN: {kind: SECRET, requirement: Required}
        REGION: {kind: config, default: eu}
";
    let files = json!({
        "COMPANY.md": agent_file("name: Loose\nlicense: MIT\ngoals: Sell hats"),
        "agents/boss/AGENTS.md": "# Boss\n\nLead.",
        "agents/aide/AGENTS.md": agent_file("name: Aide\nreports_to: boss\ndescription: Use when: asked"),
        ".paperclip.yaml": settings,
    });
    let preview = co.board.post("/companies/import/preview", request(&files)).ok();
    assert_eq!((&preview["errors"], &preview["plan"]["startingGoals"]), (&json!([]), &json!(["Sell hats"])));
    for warning in ["no front matter", "`reports_to`", "SECRET", "config", "500", "colon", "for ever"] {
        assert_says(&json!(preview["warnings"].to_string()), warning);
    }

    let company = import(&co, request(&files));
    let agents = co.board.get(&format!("/companies/{company}/agents"));
    assert_eq!((&agents[0]["budgetMonthlyCents"], &agents[1]["reportsTo"]), (&json!(500), &agents[0]["id"]));
    assert_eq!(agents[0]["adapterConfig"]["requiredSecrets"], json!(["TOKEN"]));
    assert_says(&export(&co, &company)["COMPANY.md"], "license: MIT");
}

/// Each company has its own prefix for its tasks.
fn renumbered(files: Value) -> Value {
    let paths = files.as_object().unwrap().keys();
    let prefix = paths.filter_map(|path| path.strip_prefix("tasks/")?.split_once('-')).next().unwrap().0;
    files.to_string().replace(&format!("{prefix}-"), "task-").parse().unwrap()
}

fn every_problem_is_named_at_once_and_nothing_is_created(co: TestServer) {
    let broken = json!({
        "agents/a/AGENTS.md": agent_file("name: A\nreportsTo: b"),
        "agents/b/AGENTS.md": agent_file("name: B\nreportsTo: a"),
        "agents/c/AGENTS.md": agent_file("name: C\ntitle: C\nreportsTo: nobody"),
        "agents/d/AGENTS.md": agent_file("name: D\ntitle: [unclosed"),
        "agents/e/AGENTS.md": agent_file("name: Writer"),
        "agents/f/AGENTS.md": agent_file(&format!("name: F\nmetadata: {}", "[".repeat(5000))),
        "agents/g/AGENTS.md": agent_file("name: \"G\\0\""),
        "../outside/AGENTS.md": "",
    });
    let before = co.board.get("/companies");
    let body = request(&with(example(), broken));
    let refusal = co.board.post("/companies/import", body.clone()).refused(422, "invalid_package");
    for expected in [
        "agents/a/AGENTS.md:3: Circular hierarchy detected: a → b → a",
        "agents/c/AGENTS.md:4: The package has no agent \"nobody\"",
        "agents/d/AGENTS.md:",
        "agents/writer/AGENTS.md:2:",
        "agents/f/AGENTS.md:",
        "agents/g/AGENTS.md",
        "../outside/AGENTS.md",
    ] {
        assert_says(&refusal["error"], expected);
    }
    assert_eq!(co.board.post("/companies/import/preview", body).ok()["errors"], refusal["details"]["errors"]);

    // Only the commands can refuse these, and by then the company has been made.
    let settings = "agents:\n  checker:\n    adapter: {type: http}\npolicies:\n  - {trigger: issue_resolved, condition: 'nonsense >'}\n";
    let body = request(&with(example(), json!({".paperclip.yaml": settings})));
    let refusal = co.board.post("/companies/import", body).refused(422, "invalid_package");
    assert_says(&refusal["error"], "agents/checker/AGENTS.md: `adapterConfig.url`");
    assert_says(&refusal["error"], ".paperclip.yaml: ");
    assert_eq!(co.board.get("/companies"), before);
}

fn export_then_import_gives_the_same_company_and_no_secret(co: TestServer) {
    co.set(
        json!({"budgetMonthlyCents": 90_000, "maxRunsUnattended": 7, "description": "One.\n\n---\nTwo: 2"}),
    );
    let secret = co.board.post(&co.at("secrets"), json!({"name": "GH_TOKEN", "value": "hidden-1"})).ok();
    let ceo =
        co.agent_with("Chief: 100%", None, json!({"role": "ceo", "instructions": "---\nname: Other\n---"}));
    let env = json!({"TOKEN": {"type": "secret_ref", "secretId": id(&secret)}, "API_KEY": "hidden-2", "MODE": "no"});
    let skills = json!([{"name": "Review", "description": "null", "instructions": "Read it twice."}]);
    let worker = co.agent_with("Ré 1", Some(&ceo), json!({"adapterConfig": {"env": env}, "skills": skills}));
    let goal = co.board.post(&co.at("goals"), json!({"title": "Later", "status": "planned"})).ok();
    let project = json!({"name": "Site", "goalIds": [id(&goal)], "workspace": {"repoUrl": "https://me:hidden-3@example.com/a.git"}});
    let project = co.board.post(&co.at("projects"), project).ok();
    let parent = co.create(&co.board, json!({"assigneeAgentId": id(&ceo), "projectId": id(&project)})).ok();
    let child = co.assign(&co.board, &worker, Some(&parent)).ok();
    co.create(&co.board, json!({"blockedByIssueIds": [id(&child)], "priority": "high"})).ok();
    co.board.finish(&child);
    co.board.finish(&parent);
    let policy = json!({"trigger": "issue_resolved", "condition": "result_word_count < 500"});
    co.board.post(&co.at("approval-policies"), policy).ok();
    co.board.post(&co.at("prices"), json!({"model": "m", "inputCents": 1.5, "outputCents": 2})).ok();

    let first = export(&co, &co.id);
    assert!(!first.to_string().contains("hidden-"), "{first}");
    let copy = import(&co, request(&first));
    assert_eq!(renumbered(export(&co, &copy)), renumbered(first));
    let of_copy = |list: &str| co.board.get(&format!("/companies/{copy}/{list}"));
    for (list, fields) in [
        ("agents", &["name", "role", "instructions"][..]),
        ("issues", &["title", "status", "priority", "result"]),
        ("approval-policies", &["trigger", "condition"]),
        ("goals", &["title", "status"]),
        ("prices", &["model", "inputCents"]),
    ] {
        for field in fields {
            assert_eq!(
                column(&of_copy(list), field),
                column(&co.board.get(&co.at(list)), field),
                "{list} {field}"
            );
        }
    }
    // An agent's own skill comes back as one of the library.
    let mut skills = skills;
    skills[0]["libraryId"] = of_copy("skills")[0]["id"].clone();
    assert_eq!(of_copy("agents")[1]["skills"], skills);
    assert_eq!(co.board.get(&format!("/companies/{copy}"))["maxRunsUnattended"], 7);
}

fn a_company_that_exists_renames_or_skips_what_it_has(co: TestServer) {
    let writer = co.agent("Writer", None);
    let apply = |strategy| {
        co.board
            .post(&co.at("imports/apply"), with(request(&example()), json!({"collisionStrategy": strategy})))
    };
    apply("replace").refused(403, "forbidden");
    let skipping = apply("skip").ok();
    assert_eq!(column(&skipping["agents"], "action"), json!(["created", "skipped", "created"]));
    assert_eq!(co.board.reload("agents", &skipping["agents"][2])["reportsTo"], writer["id"]);
    assert_eq!(co.board.reload("agents", &skipping["agents"][0])["role"], "general");
    let renaming = apply("rename").ok();
    assert_eq!(column(&renaming["agents"], "name"), json!(["Editor 2", "Writer 2", "Checker 2"]));
    assert_eq!(column(&renaming["projects"], "name"), json!(["Weekly 2"]));
    assert_eq!(co.board.list(&co.at("goals")).len(), 1);
    co.acting_as(&writer).post(&co.at("imports/apply"), request(&example())).refused(403, "forbidden");
    co.acting_as(&writer).post(&co.at("export"), json!({})).refused(403, "forbidden");
}

fn an_export_leaves_out_credentials_and_hires_that_nobody_approved(co: TestServer) {
    let env = json!({
        "DATABASE_URL": "postgres://db/x?password=hidden", "DB": "host=db password=hidden", "GITLAB": "glpat-hidden",
        "DB_PWD": "hidden", "SLACK_WEBHOOK_URL": "https://example.com/hidden", "MAX_TOKENS": "4096", "GIT_AUTHOR_NAME": "Shown",
    });
    let ceo = co.agent_with(
        "CEO",
        None,
        json!({"adapterConfig": {"env": env}, "metadata": {"a": [{"apiKey": "hidden"}]}}),
    );
    for name in ["One", "Two"] {
        let config =
            json!({"url": "https://example.com/?token=hidden&page=2", "headers": {"X-Who": "Bearer hidden"}});
        co.agent_with(name, Some(&ceo), json!({"adapterType": "http", "adapterConfig": config}));
    }
    co.acting_as(&ceo).post(&co.at("agent-hires"), json!({"name": "Unapproved"})).ok();
    let exported = co.board.post(&co.at("export"), json!({})).ok();
    assert!(!exported.to_string().contains("hidden"), "{exported}");
    assert_says(
        &json!(exported["warnings"].to_string()),
        "have not been approved, and are left out: Unapproved",
    );

    let agents = co.board.get(&format!("/companies/{}/agents", import(&co, request(&exported["files"]))));
    assert_eq!(column(&agents, "name"), json!(["CEO", "One", "Two"]));
    let config = |place: usize| co.board.reload("agents", &agents[place])["adapterConfig"].clone();
    assert_eq!([&config(0)["env"]["MAX_TOKENS"], &config(0)["env"]["GIT_AUTHOR_NAME"]], ["4096", "Shown"]);
    assert_eq!(config(1)["url"], "https://example.com/?page=2");
    assert_eq!(
        [&config(1)["headers"]["X-Who"]["name"], &config(2)["headers"]["X-Who"]["name"]],
        ["ONE_X_WHO", "TWO_X_WHO"]
    );
}

fn odd_companies_come_back_as_they_were(co: TestServer) {
    let [first, ..] = ["Zed", "Abe", "Agent", "😀", "2"].map(|name| co.agent(name, None));
    let parent = co.task(&first);
    let child = co.assign(&co.board, &first, Some(&parent)).ok();
    co.board.edit("issues", &parent, json!({"status": "cancelled"})).ok();
    co.board.edit("issues", &child, json!({"reopen": true})).ok();
    let copy = import(&co, request(&export(&co, &co.id)));
    let agents = co.board.list(&format!("/companies/{copy}/agents"));
    assert_eq!((agents.len(), &agents[0]["name"]), (5, &first["name"]));
    assert_eq!(
        column(&co.board.get(&format!("/companies/{copy}/issues")), "status"),
        json!(["todo", "cancelled"])
    );
}

fn a_company_gets_one_ceo(co: TestServer) {
    let files = with(example(), json!({".paperclip.yaml": "agents: {writer: {role: ceo}}"}));
    let roles = |company: &str| column(&co.board.get(&format!("/companies/{company}/agents")), "role");
    assert_eq!(roles(&import(&co, request(&files))), json!(["general", "ceo", "general"]));
    co.agent("Oldest", None);
    co.board.post(&co.at("imports/apply"), request(&files)).ok();
    assert_eq!(roles(&co.id), json!(["general", "general", "general", "general"]));
}

fn faults_of_the_settings_and_of_depth_name_their_place(co: TestServer) {
    let settings = "company: {longRunSec: 0}\ngoals:\n  - {slug: g, title: A}\n  - {slug: g, title: B}\nagents:\n  nobody: {}\n";
    let mut files =
        with(example(), json!({".paperclip.yaml": settings, "agents/a0/AGENTS.md": agent_file("name: A0")}));
    for level in 1..150 {
        files[format!("agents/a{level}/AGENTS.md")] =
            json!(agent_file(&format!("reportsTo: a{}", level - 1)));
    }
    let refusal = co.board.post("/companies/import", request(&files)).refused(422, "invalid_package");
    for expected in [
        ".paperclip.yaml: `longRunSec`",
        ".paperclip.yaml:3: More than one goal has the slug",
        ".paperclip.yaml:6: The package has no agent",
        "agents/a100/AGENTS.md: This is more than 100 levels down",
    ] {
        assert_says(&refusal["error"], expected);
    }
}

fn a_repeated_import_makes_one_company(co: TestServer) {
    let body = with(request(&example()), json!({"idempotencyKey": "once", "adapterType": "llm"}));
    let company = import(&co, body.clone());
    assert_eq!(import(&co, body), company);
    assert_eq!(
        column(&co.board.get(&format!("/companies/{company}/agents")), "adapterType"),
        json!(["llm", "llm", "llm"])
    );
}

fn a_package_may_be_larger_than_other_bodies(co: TestServer) {
    import(&co, request(&with(example(), json!({"README.md": "x".repeat(3 << 20)}))));
}

fn the_role_ceo_counts_in_any_letter_case(co: TestServer) {
    let files = json!({"agents/zed/AGENTS.md": agent_file("name: Zed"), ".paperclip.yaml": "agents: {zed: {role: CEO}}"});
    let company = import(&co, request(&with(example(), files)));
    let agents = co.board.get(&format!("/companies/{company}/agents"));
    assert_eq!(column(&agents, "role"), json!(["CEO", "general", "general", "general"]));
    let settings = &export(&co, &company)[".paperclip.yaml"];
    assert!(!settings.as_str().unwrap().lines().any(|line| line.starts_with("ceo:")), "{settings}");
}

const ROUTINES: &str = "routines:
  digest:
    status: paused
    priority: high
    concurrencyPolicy: skip_if_active
    catchUpPolicy: enqueue_missed_with_cap
    budgetMonthlyCents: 700
    goal: goal-1
    variables:
      - {name: region, type: select, options: [EU, US], defaultValue: EU}
    triggers:
      - {kind: schedule, label: Weekly, cronExpression: 0 9 * * 1, timezone: Europe/Berlin, signingMode: null}
      - {kind: webhook, enabled: false, signingMode: hmac_sha256, replayWindowSec: 60}
";

fn with_routines(settings: &str) -> Value {
    let older = |recurrence: &str| {
        agent_file(&format!(
            "assignee: writer\nschedule:\n  timezone: Asia/Tokyo\n  recurrence: {recurrence}"
        ))
    };
    let files = json!({
        "tasks/digest/TASK.md": agent_file("name: Digest of {{region}}\nassignee: writer"),
        "tasks/nobodys/TASK.md": agent_file("recurring: true"),
        "tasks/older/TASK.md": older("{frequency: weekly, weekdays: [monday, friday], time: {hour: 8, minute: 30}}"),
        "tasks/rarer/TASK.md": older("{frequency: weekly, interval: 2, weekdays: [monday], time: {hour: 8}}"),
        ".paperclip.yaml": settings,
    });
    request(&with(example(), files))
}

fn recurring_tasks_arrive_as_routines_and_survive_a_round_trip(co: TestServer) {
    let preview = co.board.post("/companies/import/preview", with_routines(ROUTINES)).ok();
    assert_eq!(
        column(&preview["plan"]["routinePlans"], "slug"),
        json!(["digest", "nobodys", "older", "rarer"])
    );
    for warning in ["`30 8 * * 1,5`", "left out: tasks/rarer/TASK.md", "no assignee", "new addresses"] {
        assert_says(&json!(preview["warnings"].to_string()), warning);
    }
    let imported = co.board.post("/companies/import", with_routines(ROUTINES)).ok();
    assert_eq!(
        [&imported["issues"], &imported["routines"]].map(|parts| parts.as_array().unwrap().len()),
        [1, 4]
    );
    let company = id(&imported["company"]);
    let routines = co.board.get(&format!("/companies/{company}/routines"));
    assert_eq!(column(&routines, "status"), json!(["paused", "paused", "active", "active"]));
    assert_eq!(routines[2]["triggers"][0]["timezone"], "Asia/Tokyo");
    co.board.patch(&format!("/routines/{}", id(&routines[3])), json!({"status": "archived"})).ok();

    let files = export(&co, company);
    assert!(!files.to_string().contains(routines[0]["triggers"][1]["publicId"].as_str().unwrap()));
    let again = co.board.get(&format!("/companies/{}/routines", import(&co, request(&files))));
    assert_eq!(column(&again, "title"), json!(["Digest of {{region}}", "nobodys", "older"]));
    let expected = json!({
        "status": "paused", "priority": "high", "concurrencyPolicy": "skip_if_active", "description": "Work.",
        "catchUpPolicy": "enqueue_missed_with_cap", "budgetMonthlyCents": 700, "variables": routines[0]["variables"],
    });
    let digest = &again[0];
    assert_eq!(&with(digest.clone(), expected), digest);
    assert!(digest["goalId"].is_string() && digest["assignee"]["name"] == "Writer");
    assert_eq!(digest["variables"][0]["options"], json!(["EU", "US"]));
    for (key, values) in [
        ("label", json!(["Weekly", null])),
        ("enabled", json!([true, false])),
        ("cronExpression", json!(["0 9 * * 1", null])),
        ("timezone", json!(["Europe/Berlin", null])),
        ("signingMode", json!([null, "hmac_sha256"])),
        ("replayWindowSec", json!([null, 60])),
    ] {
        assert_eq!(column(&digest["triggers"], key), values);
    }

    for (company_too, issues, count) in [(true, false, 3), (false, true, 3), (false, false, 0)] {
        let include = json!({"include": {"company": company_too, "issues": issues}});
        let exported = co.board.post(&format!("/companies/{company}/export"), include).ok();
        assert_eq!(exported["manifest"]["routines"].as_array().unwrap().len(), count);
    }
}

fn a_bad_routine_is_refused_with_its_file_and_cause(co: TestServer) {
    for (good, bad, expected) in [
        ("0 9 * * 1", "0 25 * * 1", "tasks/digest/TASK.md: `cronExpression` is not valid"),
        ("Europe/Berlin", "Mars", "tasks/digest/TASK.md: `timezone` is no time zone"),
        (
            "defaultValue: EU",
            "defaultValue: Moon",
            "tasks/digest/TASK.md: The variable `region` must be one of",
        ),
        ("  digest:", "  missing:", ".paperclip.yaml:2: The package has no task \"missing\""),
    ] {
        let refusal = co.board.post("/companies/import", with_routines(&ROUTINES.replace(good, bad)));
        assert_says(&refusal.refused(422, "invalid_package")["error"], expected);
    }
}

fn a_variables_default_that_looks_like_a_credential_stays_behind(co: TestServer) {
    let variables = json!([{"name": "apiToken", "defaultValue": "hunter2"}]);
    let fields = json!({"title": "Call with {{apiToken}}", "assigneeAgentId": co.agent("CEO", None)["id"], "variables": variables});
    let routine = co.board.post(&co.at("routines"), fields).ok();
    let schedule = json!({"kind": "schedule", "cronExpression": "0 9 * * *"});
    co.board.act("routines", &routine, "triggers", schedule).ok();
    let files = co.board.post(&co.at("export"), json!({})).ok()["files"].clone();
    assert!(!files.to_string().contains("hunter2"));
    let again = co.board.get(&format!("/companies/{}/routines", import(&co, request(&files))));
    assert_eq!(column(&again, "status"), json!(["paused"]));
}

on_both_engines!(
    recurring_tasks_arrive_as_routines_and_survive_a_round_trip,
    a_bad_routine_is_refused_with_its_file_and_cause,
    a_variables_default_that_looks_like_a_credential_stays_behind,
    what_has_one_sensible_reading_is_imported_with_a_warning,
    a_package_arrives_whole_and_paused_and_one_action_resumes_it,
    files_as_people_save_them_import_the_same,
    every_problem_is_named_at_once_and_nothing_is_created,
    export_then_import_gives_the_same_company_and_no_secret,
    a_company_that_exists_renames_or_skips_what_it_has,
    an_export_leaves_out_credentials_and_hires_that_nobody_approved,
    odd_companies_come_back_as_they_were,
    a_company_gets_one_ceo,
    faults_of_the_settings_and_of_depth_name_their_place,
    a_repeated_import_makes_one_company,
    a_package_may_be_larger_than_other_bodies,
    the_role_ceo_counts_in_any_letter_case,
);
