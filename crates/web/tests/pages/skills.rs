use paperclip_testkit::*;

use crate::board::{Board, page_of};

fn a_skill_is_imported_given_edited_and_shown_as_text(co: Board) {
    let (git, cook, library) = (GitServer::start(), co.agent("Cook", None), co.at("settings/skills"));
    git.commit("tea", &[("brew/SKILL.md", "Steep <script>it</script>."), ("brew/a&b.md", "80 degrees")]);
    co.submit(&library, "import-skills", &[("source", "tea")]).has("is not that of a git repository");
    co.submit(&library, "import-skills", &[("source", &git.url("tea"))]).accepted();
    let page = page_of("skills", &co.board.get(&co.at("skills/brew")));
    co.open(&page).lacks("<script>it").has("?path=a%26b.md");
    co.open(&format!("{page}?path=a%26b.md")).has("80 degrees");

    co.submit(&page, "give", &[("agent", id(&cook))]).accepted();
    co.open(&page_of("agents", &cook)).has(&page);
    co.submit(&page, "edit", &[("markdown", "Steep it longer.")]).accepted();
    assert_eq!(co.board.reload("agents", &cook)["skills"][0]["instructions"], "Steep it longer.");
}

fn a_strategy_shows_each_of_its_hires_in_full(co: Board) {
    let ceo = co.acting_as(&co.agent("CEO", None));
    co.board.post(&co.at("goals"), json!({"title": "Grow"})).ok();
    let config = json!({"mcpServers": {"mail": {"command": "mail-server", "args": ["--all"]}}, "fallback": {"model": "spare"}});
    let hire = json!({"name": "Writer", "adapterType": "gemini_local", "adapterConfig": config, "instructions": "Be brief."});
    let request = ceo
        .post(
            &co.at("approvals"),
            json!({"type": "strategy", "payload": {"summary": "Write.", "newAgents": [hire]}}),
        )
        .ok();
    co.open(&co.path).has("Also hires Writer.").has("Gemini CLI").has("fallback, mcpServers");
    let page = co.open(&page_of("approvals", &request));
    page.has("Approving also hires")
        .has("mail-server --all")
        .has("spare")
        .has("Be brief.")
        .has("Approving makes these hires");
}

on_both_engines!(
    a_skill_is_imported_given_edited_and_shown_as_text,
    a_strategy_shows_each_of_its_hires_in_full
);
