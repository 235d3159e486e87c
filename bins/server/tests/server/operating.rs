//! Metrics, logs and the health check.

use paperclip_testkit::*;

use crate::server;
use crate::serving::start_with_token;

fn metrics_and_json_logs_follow_a_run(database: TestDatabase) {
    if !has_programs(&["curl"]) {
        return;
    }
    let mut command = server();
    command.args(database.flags()).args([
        "--listen",
        "127.0.0.1:0",
        "--metrics-listen",
        "127.0.0.1:0",
        "--log-format",
        "json",
    ]);
    command.env("PAPERCLIP_BOARD_TOKEN", BOARD_TOKEN).env("PAPERCLIP_LOG", "warn,paperclip=debug");
    let (process, lines) = Process::start_logged(&mut command);
    let logged = |start: &str| -> Value {
        let lines = std::iter::from_fn(|| lines.recv_timeout(std::time::Duration::from_secs(60)).ok());
        let mut lines = lines
            .inspect(|line| assert!(!line.contains(BOARD_TOKEN)))
            .map(|line| line.parse::<Value>().unwrap());
        lines.find(|line| line["message"].as_str().unwrap().starts_with(start)).unwrap()
    };
    let address = |line: Value| line["message"].as_str().unwrap().rsplit(' ').next().unwrap().to_owned();
    let (url, metrics) = (address(process.greeting.parse().unwrap()), address(logged("Metrics")));

    let co = Company::named(Api::new(&url, Some(BOARD_TOKEN)), "A \"quoted\" name");
    let http = paperclip_client::http_agent(std::time::Duration::from_secs(60));
    http.get(format!("{url}/login?token={BOARD_TOKEN}")).call().unwrap();
    co.task(&co.agent_with("Far", None, json!({"pool": "gpu"})));
    let script = r#"curl -sS -H "Authorization: Bearer $PAPERCLIP_API_KEY" -H 'X-Request-Id: from-a-proxy' "$PAPERCLIP_API_URL/api/agents/me""#;
    let agent = co.shell_agent(script, json!({}));
    co.board
        .post(
            &co.at("cost-events"),
            json!({"agentId": id(&agent), "provider": "p", "model": "m", "costCents": 12.5}),
        )
        .ok();
    let run = co.board.act("agents", &agent, "wakeup", json!({})).ok();

    let request =
        std::iter::repeat_with(|| logged("answered")).find(|line| line["path"] == "/api/agents/me").unwrap();
    assert_eq!(request["span"], json!({"name": "request", "request": "from-a-proxy", "run": id(&run)}));
    let ended = logged("run ended");
    assert_eq!([&ended["span"]["run"], &ended["status"]], [&run["id"], &json!("succeeded")]);
    assert!(http.get(format!("{url}/api/health")).call().unwrap().headers().contains_key("x-request-id"));

    let scrape = || http.get(&metrics).call().unwrap().body_mut().read_to_string().unwrap();
    let text =
        until("the run is counted", || Some(scrape()).filter(|text| text.contains("paperclip_runs_total{")));
    for line in [
        r#"runs_total{company="ID",status="succeeded"} 1"#,
        r#"company_info{company="ID",name="A \"quoted\" name"} 1"#,
        r#"month_spend_cents{company="ID"} 12.5"#,
        r#"queue_depth{pool="gpu",state="ready"} 1"#,
        r#"queue_depth{pool="default",state="ready"} 0"#,
        r#"pool_slots{pool="default"} 32"#,
        r#"pool_slots{pool="gpu"} 0"#,
        r#"request_duration_seconds_count{method="GET",route="/api/agents/me",status="200"} 1"#,
        "database_up 1",
    ] {
        assert!(
            text.contains(&format!("\npaperclip_{}\n", line.replace("ID", &co.id))),
            "{line} is not in:\n{text}"
        );
    }
    let age = text
        .lines()
        .find_map(|line| line.strip_prefix(r#"paperclip_queue_age_seconds{pool="gpu",state="ready"} "#));
    assert!(age.unwrap().parse::<f64>().unwrap() > 0.0);
}

#[test]
fn a_deleted_database_fails_the_health_check_and_acknowledges_no_write() {
    let database = TestDatabase::new(Engine::Sqlite).unwrap();
    let (_server, url) = start_with_token(&database);
    let co = Company::found(&url);
    std::fs::remove_file(database.folder().join("paperclip.db")).unwrap();
    co.board.try_get("/health").refused(503, "unavailable");
    co.create(&co.board, json!({})).refused(503, "unavailable");
}

#[test]
fn a_database_that_has_become_read_only_fails_the_health_check_until_it_is_writable() {
    let Some(database) = TestDatabase::new(Engine::Postgres) else { return };
    let (_server, url) = start_with_token(&database);
    let health_is = |status| (Api::new(&url, None).try_get("/health").status == status).then_some(());
    let name = &database.sql("SELECT current_database()").unwrap()[0];
    for (read_only, status) in [(true, 503), (false, 200)] {
        database.sql(&format!("BEGIN READ WRITE; ALTER DATABASE {name} SET default_transaction_read_only = {read_only}; COMMIT")).unwrap();
        let others = "pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()";
        database.sql(&format!("SELECT pg_terminate_backend(pid, 5000) FROM {others}")).unwrap();
        until("the health check notices", || health_is(status));
    }
}

#[test]
fn a_frozen_database_gets_every_request_a_503() {
    let Some(cluster) = Cluster::shared().and_then(|_| Cluster::durable("127.0.0.1")) else { return };
    let database = TestDatabase::on_postgres(cluster.url());
    let (_server, url) = start_with_token(&database);
    let co = Company::found(&url);
    for reply in
        cluster.while_frozen(|| together(|| co.board.try_get(&co.path), || co.create(&co.board, json!({}))))
    {
        reply.refused(503, "unavailable");
    }
    until("it is healthy again", || (co.board.try_get("/health").status == 200).then_some(()));
    co.create(&co.board, json!({})).ok();
}

on_both_engines!(metrics_and_json_logs_follow_a_run);
