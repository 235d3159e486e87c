use paperclip_testkit::{GitServer, json};

use crate::{Shell, says};

#[test]
fn skills_are_added_given_and_deleted() {
    let (co, git) = (Shell::new(), GitServer::start());
    co.agent("Cook", None);
    git.commit(
        "tea",
        &[
            ("brew/SKILL.md", "---\ndescription: For \u{1b}[2Jtea.\n---\nSteep it."),
            ("brew/heat.md", "80 degrees"),
            ("pour/SKILL.md", "Pour."),
        ],
    );
    says(&co.ok(&["skill", "add", git.folder("tea").join("brew").to_str().unwrap()]), &["brew"]);
    says(&co.ok(&["skill", "add", &format!("{}#main:pour", git.url("tea"))]), &["pour"]);
    co.run(&["skill", "add", &git.url("absent")]).fails(1, "could not be fetched");
    assert!(!co.ok(&["skill", "show", "brew"]).contains('\u{1b}'));
    says(&co.ok(&["skill", "show", "brew", "heat.md"]), &["80 degrees"]);

    says(&co.ok(&["skill", "give", "cook", "brew", "pour"]), &["Cook has brew, pour."]);
    co.run(&["skill", "delete", "brew", "--yes"]).fails(1, "Cook still has this skill");
    co.ok(&["skill", "take", "cook", "brew"]);
    co.ok(&["skill", "delete", "brew", "--yes"]);
    assert_eq!(co.json(&["skill", "list"]).as_array().unwrap().len(), 1);
}

#[test]
fn a_company_comes_from_an_address_and_tells_of_what_it_could_not_fetch() {
    let (co, git) = (Shell::new(), GitServer::start());
    let stub =
        format!("---\nmetadata:\n  sources:\n    - repo: {}\n      path: brew\n---\n", git.url("skills"));
    git.commit("tea", &[("COMPANY.md", "---\nname: Tea\n---\n"), ("skills/brew/SKILL.md", &stub)]);
    says(
        &co.ok(&["company", "import", &git.url("tea"), "--yes"]),
        &["Importing fetches these skills from git://", "are not fetched: brew."],
    );
    co.run(&["-C", "Tea", "skill", "fetch"]).fails(1, "could not be fetched");
    git.commit("skills", &[("brew/SKILL.md", "Steep it.")]);
    says(&co.ok(&["-C", "Tea", "skill", "fetch"]), &["brew"]);
}

#[test]
fn prices_are_updated_from_the_published_table() {
    let co = Shell::new();
    let row = json!({"litellm_provider": "deepseek", "supports_function_calling": true, "input_cost_per_token": 2e-7, "output_cost_per_token": 1e-6});
    let file = co.database.home().join("prices.json");
    std::fs::write(&file, json!({"sample_spec": {}, "deepseek/next": row}).to_string()).unwrap();
    for words in ["Set 1 price.", "Set 0 prices."] {
        says(&co.ok(&["price", "update", file.to_str().unwrap(), "--yes"]), &[words]);
    }
    let prices = co.json(&["price", "list"]);
    assert_eq!(
        prices.as_array().unwrap().iter().find(|price| price["model"] == "next").unwrap()["inputCents"],
        20
    );
}
