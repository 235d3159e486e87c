//! An agent's skills as folders in its own home, where its program finds them and can run their scripts.

use std::hash::{DefaultHasher, Hash, Hasher};

use paperclip_core::control::runs::Ending;
use paperclip_protocol::SkillFileRef;

use crate::confinement::agents_home;
use crate::context::Context;
use crate::duty::Step;
use crate::environment::Environment;
use crate::workspace::{Workspace, read_some};

/// Where most programs look, from the home.
pub(crate) const USUAL_FOLDER: &str = ".agents/skills";

/// It is written last, and says which versions the folder holds.
const STAMP: &str = ".paperclip";

/// Files are fetched only when a skill has changed. `folder` is named from the home.
pub(crate) async fn lay_out(
    context: &Context,
    workspace: &Workspace<'_>,
    environment: &mut Environment,
    folder: &str,
) -> Step<()> {
    let folder = agents_home(context).join(folder);
    let _turn = context.machine.take_turn(context.owner.agent).await;
    let found = read_some(&folder.join(STAMP), 100);
    if !context.claim.has_skills && found.is_none() {
        return Ok(());
    }
    environment.insert("PAPERCLIP_SKILLS_DIR".into(), folder.clone().into());
    let (skills, mut hasher) =
        (context.ask(|| context.link.skills(context.run)).await?, DefaultHasher::new());
    skills.iter().for_each(|skill| (&skill.name, skill.changed_at.micros()).hash(&mut hasher));
    let stamp = hasher.finish().to_string();
    if found.as_deref() == Some(stamp.as_bytes()) {
        return Ok(());
    }

    let (shell, folder) = (workspace.shell(context, environment), folder.to_string_lossy());
    let failed = |cause| Ending::Failed(format!("Its skills could not be put into {folder}: {cause}"));
    shell.script(r#"rm -rf -- "$1""#, &[&folder], None).await.map_err(failed)?;
    let files: Vec<_> =
        skills.iter().flat_map(|skill| skill.paths.iter().map(|path| (&skill.name, path))).collect();
    for (name, path) in files {
        let file = SkillFileRef { run: context.run, folder: name.clone(), path: path.clone() };
        let bytes = context.ask(|| context.link.skill_file(file.clone())).await?.0;
        let target = format!("{folder}/{name}/{path}");
        shell.write(&target, &bytes).await.map_err(failed)?;
        if bytes.starts_with(b"#!") {
            shell.script(r#"chmod -- +x "$1""#, &[&target], None).await.map_err(failed)?;
        }
    }
    if skills.is_empty() {
        Ok(())
    } else {
        shell.write(&format!("{folder}/{STAMP}"), stamp.as_bytes()).await.map_err(failed)
    }
}
