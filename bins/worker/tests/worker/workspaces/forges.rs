//! Pushes and pull requests: against a real Gitea, and against a mock that follows GitHub's REST docs.

use std::process::Stdio;
use std::sync::{Arc, Mutex};

use axum::extract::{RawQuery, State};
use axum::http::{HeaderMap, StatusCode};
use axum::routing::get;
use axum::{Json, Router};

use super::*;

struct Gitea {
    url: String,
    token: String,
    _process: Process,
}

impl Gitea {
    fn start(home: &Path) -> Self {
        let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let (url, folder) = (format!("http://127.0.0.1:{port}"), home.join("gitea"));
        let settings = format!(
            "I_AM_BEING_UNSAFE_RUNNING_AS_ROOT=true\n[server]\nHTTP_ADDR=127.0.0.1\nHTTP_PORT={port}\nROOT_URL={url}\nDISABLE_SSH=true\nOFFLINE_MODE=true\n\
             [database]\nDB_TYPE=sqlite3\n[security]\nINSTALL_LOCK=true\n[cron.update_checker]\nENABLED=false\n[log]\nconsole.STDERR=true\nLEVEL=Warn\n"
        );
        write(&folder, "custom/conf/app.ini", &settings);
        let gitea = |words: &str| {
            let mut command = Command::new("gitea");
            command
                .env_clear()
                .env("PATH", std::env::var("PATH").unwrap())
                .env("HOME", &folder)
                .env("USER", "git");
            command.env("GITEA_WORK_DIR", &folder).args(words.split(' '));
            command
        };
        let printed = |words| {
            let output = gitea(words).output().unwrap();
            assert!(output.status.success(), "{output:?}");
            String::from_utf8(output.stdout).unwrap().trim().lines().last().unwrap_or_default().to_owned()
        };
        printed("migrate");
        printed(
            "admin user create --username acme --random-password --must-change-password=false --email acme@example.com",
        );
        let token = printed("admin user generate-access-token --username acme --scopes all --raw");
        let mut server = Command::new("sh");
        let web = gitea("web");
        server
            .args(["-c", "echo starting >&2; exec gitea web"])
            .env_clear()
            .envs(web.get_envs().filter_map(|(name, value)| Some((name, value?))));
        let gitea = Self { url, token, _process: Process::start(server.stdout(Stdio::null())) };
        until("Gitea answers", || gitea.try_call("GET", "/user", Value::Null));
        gitea
    }

    fn try_call(&self, method: &str, path: &str, body: Value) -> Option<Value> {
        let mut curl = Command::new("curl");
        curl.args([
            "-fs",
            "-X",
            method,
            "-H",
            &format!("Authorization: token {}", self.token),
            "--json",
            &body.to_string(),
        ]);
        let output = curl.arg(format!("{}/api/v1{path}", self.url)).output().unwrap();
        output.status.success().then(|| serde_json::from_slice(&output.stdout).unwrap_or_default())
    }

    #[track_caller]
    fn call(&self, method: &str, path: &str, body: Value) -> Value {
        // It refuses a merge until it has looked for conflicts.
        until(path, || self.try_call(method, &format!("/repos/acme/shop{path}"), body.clone()))
    }
}

/// Asks about its pull request now, and not when that is due.
fn look(co: &TestServer, task: &Value) {
    assert!(co.board.act("issues", task, "land", json!({})).status < 500);
}

fn gitea_is_pushed_to_and_a_task_follows_its_pull_request(database: TestDatabase) {
    let Some(co) = server(database).filter(|_| has_programs(&["gitea"])) else { return };
    let gitea = Gitea::start(co.database.home());
    gitea
        .try_call(
            "POST",
            "/user/repos",
            json!({"name": "shop", "private": true, "auto_init": true, "default_branch": "main"}),
        )
        .unwrap();
    co.board.post(&co.at("secrets"), json!({"name": "FORGE", "value": gitea.token})).ok();
    let repo = format!("{}/acme/shop.git", gitea.url);
    project(
        &co,
        "Site",
        json!({"repoUrl": repo, "pushSecret": "FORGE", "landing": "pull_request", "checkCommand": "true"}),
    );
    project(&co, "Direct", json!({"repoUrl": repo, "pushSecret": "FORGE", "landing": "auto"}));
    let _worker = worker(&co, &[]);

    let script = "echo 1 >work; env -u PAPERCLIP_API_KEY; git config -l; git push origin HEAD:main 2>/dev/null || echo ' refused'; finish";
    let task = task(&co, script, json!({"title": "Add work"}));
    assert_eq!(awaits(&co, &task, "stage", "pull_request")["status"], "in_review");
    let printed = co.output(&co.runs()[0]);
    assert!(printed.contains(" refused") && !printed.contains("[redacted]"), "{printed}");
    assert_eq!(co.finding("pull_request_open")["issueId"], task["id"]);
    assert_eq!(
        changes(&co, &task)["pullRequest"]["url"],
        gitea.call("GET", "/pulls/1", Value::Null)["html_url"]
    );

    // A comment on a line reaches the same pull request.
    co.board.edit("issues", &task, json!({"description": "echo 2 >work; finish"})).ok();
    co.board
        .act("issues", &task, "comments", json!({"body": "Two.", "place": {"path": "work", "line": 1}}))
        .ok();
    let pushed = awaits(&co, &task, "stage", "pull_request");
    let head = changes(&co, &pushed)["pullRequest"]["commit"].clone();
    until("Gitea has the new commit", || {
        (gitea.call("GET", "/pulls/1", Value::Null)["head"]["sha"] == head).then_some(())
    });
    assert_eq!(gitea.call("GET", "/pulls", Value::Null).as_array().unwrap().len(), 1);
    gitea.call("POST", "/pulls/1/merge", json!({"Do": "squash"}));
    look(&co, &task);
    assert_eq!(awaits(&co, &task, "stage", "landed")["status"], "done");
    assert_eq!(
        changes(&co, &task)["landedCommit"],
        gitea.call("GET", "/branches/main", Value::Null)["commit"]["id"]
    );

    let direct = super::task(
        &co,
        "cat work; echo x >direct; finish",
        json!({"projectId": "direct", "title": "Push it"}),
    );
    awaits(&co, &direct, "stage", "landed");
    assert_eq!(done(&co, &direct), "2\n");
    assert_says(&gitea.call("GET", "/branches/main", Value::Null)["commit"]["message"], "Push it");

    let unwanted = super::task(&co, "echo x >unwanted; finish", json!({}));
    awaits(&co, &unwanted, "stage", "pull_request");
    gitea.call("PATCH", "/pulls/2", json!({"state": "closed"}));
    look(&co, &unwanted);
    assert_says(&escalation(&co), "closed without being merged");
}

type Pulls = Arc<Mutex<Vec<Value>>>;

fn github(pulls: Pulls) -> Router {
    // It refuses a request with no user agent, and hides a private repository from a stranger.
    fn admit(headers: &HeaderMap) -> Result<(), StatusCode> {
        headers.get("user-agent").ok_or(StatusCode::FORBIDDEN)?;
        let is_known = |given: &str| ["Bearer ghp_madeup", "token ghp_madeup"].contains(&given);
        headers
            .get("authorization")
            .filter(|given| is_known(given.to_str().unwrap()))
            .map(drop)
            .ok_or(StatusCode::NOT_FOUND)
    }
    let list = async |State(pulls): State<Pulls>, headers: HeaderMap, RawQuery(query): RawQuery| {
        let query = query.unwrap_or_default();
        let mut listed = pulls.lock().unwrap().clone();
        listed.retain(|pull| {
            query.contains(&format!("head={}", pull["head"]["label"].as_str().unwrap()))
                && query.ends_with("page=1")
        });
        admit(&headers).map(|()| Json(listed))
    };
    let create = async |State(pulls): State<Pulls>, headers: HeaderMap, Json(asked): Json<Value>| {
        let branch = asked["head"].as_str().ok_or(StatusCode::UNPROCESSABLE_ENTITY)?;
        let pull = json!({
            "number": 1347, "state": "open", "html_url": "https://git.invalid/acme/shop/pull/1347", "title": asked["title"], "base": {"ref": asked["base"]},
            "head": {"label": format!("acme:{branch}"), "ref": branch, "repo": {"full_name": "acme/shop"}},
            // Until it is merged, this is a trial merge.
            "merged": false, "merge_commit_sha": "e5bd3914e2e596debea16f433f57875b5b90bcd6",
        });
        admit(&headers)
            .map(|()| pulls.lock().unwrap().push(pull.clone()))
            .map(|()| (StatusCode::CREATED, Json(pull)))
    };
    let one = async |State(pulls): State<Pulls>, headers: HeaderMap| {
        admit(&headers).map(|()| Json(pulls.lock().unwrap()[0].clone()))
    };
    Router::new()
        .route("/repos/acme/shop/pulls", get(list).post(create))
        .route("/repos/acme/shop/pulls/1347", get(one))
        .with_state(pulls)
}

fn a_task_follows_its_pull_request_on_github(database: TestDatabase) {
    let Some(co) = server(database) else { return };
    let (source, pulls) = (repository(&co), Pulls::default());
    write(
        co.database.home(),
        ".gitconfig",
        &format!("[url \"{}\"]\ninsteadOf = https://git.invalid/acme/shop\n", source.display()),
    );
    let secret = co.board.post(&co.at("secrets"), json!({"name": "FORGE", "value": "ghp_expired"})).ok();
    let api = serve(&co, github(pulls.clone()));
    project(
        &co,
        "Site",
        json!({"repoUrl": "https://git.invalid/acme/shop", "forgeUrl": api, "pushSecret": "FORGE", "landing": "pull_request"}),
    );
    let (task, _worker) = (task(&co, "echo x >work; finish", json!({"title": "Add work"})), worker(&co, &[]));
    awaits(&co, &task, "stage", "ready");
    assert_says(&changes(&co, &task)["obstacle"], "404 Not Found");

    co.board.act("secrets", &secret, "rotate", json!({"value": "ghp_madeup"})).ok();
    assert_eq!(land(&co, &task)["pullRequest"]["number"], 1347);
    git(&source, &["merge", "-q", "--no-ff", "-m", "Merge pull request #1347", "paperclip/acm-1-add-work"]);
    let merged = json!(git(&source, &["rev-parse", "main"]));
    {
        let pull = &mut pulls.lock().unwrap()[0];
        assert_eq!((&pull["title"], &pull["base"]["ref"]), (&json!("Add work"), &json!("main")));
        (pull["state"], pull["merged"], pull["merge_commit_sha"]) =
            (json!("closed"), json!(true), merged.clone());
    }
    assert_eq!(awaits(&co, &task, "stage", "landed")["status"], "done");
    assert_eq!(changes(&co, &task)["landedCommit"], merged);
}

on_one_link!(
    gitea_is_pushed_to_and_a_task_follows_its_pull_request,
    a_task_follows_its_pull_request_on_github
);
