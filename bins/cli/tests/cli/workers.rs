use paperclip_testkit::json;

use crate::{Shell, says};

#[test]
fn a_worker_token_is_made_listed_and_revoked() {
    let sh = Shell::new();
    let line = sh.ok(&["worker", "token", "create", "Shed", "--pool", "gpu,default", "--for", "acme"]);
    assert!(
        line.starts_with("PAPERCLIP_WORKER_TOKEN=pcp_")
            && line.ends_with(&format!(" paperclip-worker --api-url {}\n", sh.url)),
        "{line}"
    );
    assert_eq!(sh.json(&["worker", "token", "list"])[0]["companyIds"], json!([sh.id]));
    says(&sh.ok(&["worker", "token", "delete", "shed", "--yes"]), &["Revoked Shed."]);
    says(&sh.ok(&["worker", "token", "list"]), &["Shed", "default, gpu", "revoked"]);
    sh.run(&["worker", "token", "delete", "shed", "--yes"]).fails(3, "paperclip worker token list");

    sh.renew(&sh.lease);
    says(&sh.ok(&["worker", "list"]), &["with the database", "online", "default"]);
}

#[test]
fn an_agents_sandbox_is_set_and_shown() {
    let sh = Shell::new();
    sh.ok(&["agent", "create", "Elder", "--adapter", "claude_local"]);
    sh.database.sql("UPDATE agents SET sandbox = NULL").unwrap();
    says(&sh.ok(&["agent", "show", "Elder"]), &["none yet"]);
    says(&sh.ok(&["status"]), &["paperclip agent sandbox"]);
    says(&sh.ok(&["agent", "sandbox"]), &["Moved 1 agent"]);
    says(&sh.ok(&["agent", "show", "Elder"]), &["workspace"]);
    assert_eq!(sh.json(&["agent", "edit", "Elder", "--sandbox", "guarded"])["sandbox"], "guarded");
}
