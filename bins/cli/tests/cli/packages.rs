use std::path::Path;

use paperclip_testkit::{id, json};

use crate::{Shell, says};

fn write(folder: &Path, files: &[(&str, &str)]) -> String {
    for (path, text) in files {
        let file = folder.join(path);
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        std::fs::write(file, text).unwrap();
    }
    folder.to_str().unwrap().to_owned()
}

const BOLT: [(&str, &str); 3] = [
    (
        "COMPANY.md",
        "\u{FEFF}---\r\nname: Bolt\r\nschema: agentcompanies/v1\r\ngoals:\r\n  - Ship it\r\n---\r\n",
    ),
    ("agents/ceo/AGENTS.md", "---\nname: Chief\ntitle: \"Boss\\e[2J\"\nreportsTo: null\n---\nLead.\n"),
    ("agents/writer/AGENTS.md", "---\nname: Writer\nreportsTo: ceo\n---\nWrite.\n\tWith a tab.\n"),
];

#[test]
fn a_package_is_previewed_imported_resumed_and_exported() {
    let (sh, folder) = (Shell::new(), tempfile::tempdir().unwrap());
    let package = write(&folder.path().join("in"), &BOLT);
    let preview = sh.ok(&["company", "import", &package, "--dry-run"]);
    says(&preview, &["2 agents, 1 goal", "- Ship it", "Chief · Boss\\u001b[2J · claude_local", "└── Writer"]);
    assert_eq!(sh.json(&["company", "import", &package, "--dry-run"])["errors"], json!([]));
    sh.run(&["company", "import", &package]).fails(2, "--yes");
    assert_eq!(sh.board.list("/companies").len(), 1);

    let imported = sh.json(&["company", "import", &package, "--yes", "--adapter", "llm"]);
    let agents = || sh.board.list(&format!("/companies/{}/agents", id(&imported["company"])));
    assert!(agents().iter().all(|agent| agent["status"] == "paused" && agent["adapterType"] == "llm"));
    says(&sh.ok(&["status", "-C", "Bolt"]), &["paperclip company resume"]);
    says(&sh.ok(&["company", "resume", "Bolt"]), &["Resumed 2 imported agents"]);
    sh.expect_run(&agents()[0], "goal_set");

    let out = folder.path().join("out");
    let export = ["company", "export", "Bolt", "--out", out.to_str().unwrap()];
    says(&sh.ok(&export), &["Exported Bolt", "2 agents"]);
    says(&std::fs::read_to_string(out.join("agents/writer/AGENTS.md")).unwrap(), &["Write.\n\tWith a tab."]);
    sh.run(&export).fails(1, "not empty");
    says(
        &sh.ok(&["company", "import", export[4], "--yes", "--name", "Copy"]),
        &["Imported Copy, with 2 agents"],
    );
}

#[test]
fn every_problem_of_a_package_is_reported_and_nothing_is_created() {
    let (sh, folder) = (Shell::new(), tempfile::tempdir().unwrap());
    sh.run(&["company", "import", folder.path().to_str().unwrap()]).fails(1, "COMPANY.md");
    write(folder.path(), &BOLT);
    let broken = [
        ("agents/lost/AGENTS.md", "---\nname: Lost\nreportsTo: nobody\n---\n"),
        ("agents/torn/AGENTS.md", "---\nname: [Torn\n---\n"),
    ];
    let package = write(folder.path(), &broken);
    for flag in ["--yes", "--dry-run"] {
        let refused = sh.run(&["company", "import", &package, flag]).fails(1, "nothing was created");
        says(&refused.stderr, &["agents/lost/AGENTS.md:3", "agents/torn/AGENTS.md:"]);
    }
    assert_eq!(sh.board.list("/companies").len(), 1);
}

#[test]
fn a_link_to_nothing_is_left_out_unless_it_stands_for_a_part() {
    let sh = Shell::new();
    let folder = sh.database.folder().join("package");
    std::fs::create_dir_all(folder.join("agents/ceo")).unwrap();
    std::fs::write(folder.join("COMPANY.md"), "# Hats").unwrap();
    let preview = || sh.run(&["company", "import", "--dry-run", folder.to_str().unwrap()]);
    std::os::unix::fs::symlink("upstream/skills", folder.join("skills")).unwrap();
    says(preview().ok().split_once("Warnings").unwrap().1, &["skills"]);
    std::os::unix::fs::symlink("nowhere", folder.join("agents/ceo/AGENTS.md")).unwrap();
    preview().fails(1, "AGENTS.md");
}
