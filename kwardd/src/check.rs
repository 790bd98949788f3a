//! `kwardd --check`: the part of `kward doctor` that needs the daemon's own code.

use kward_proto::finding::Finding;
use kward_proto::ids::TabId;
use kward_proto::job::Origin;

use crate::agent::{Settings, model};
use crate::job::environment::is_program;
use crate::shell::Profile;

/// A long script has many, which would bury the rest.
const MAX_SKIPPED: usize = 20;

pub fn run() -> anyhow::Result<()> {
    let origin = Origin::current();
    let profile = Profile::load(&origin, &origin.cwd, TabId(0));
    let mut findings = [shells(&profile), rc_files(&profile)].concat();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    findings.extend(runtime.block_on(model::check(&Settings::of(profile))));
    Ok(serde_json::to_writer(std::io::stdout(), &(kward_proto::VERSION, findings))?)
}

fn shells(profile: &Profile) -> Vec<Finding> {
    let own = match &profile.shell_problem {
        Some(problem) => Finding::fault(
            "shell",
            problem,
            "set shell.path to the full path of sh, dash, bash or zsh",
        ),
        None => Finding::fine("shell", format!("{} runs /shell and !", profile.shell.display())),
    };
    let for_cards = profile
        .environment
        .get("SHELL")
        .filter(|shell| shell.as_encoded_bytes().contains(&b'/') && !is_program(shell.as_ref()));
    let for_cards = for_cards.map(|shell| {
        Finding::fault(
            "shell",
            format!("$SHELL is {}, which is not a program, so cards cannot start", shell.display()),
            "export SHELL=/bin/sh",
        )
    });
    [own].into_iter().chain(for_cards).collect()
}

fn rc_files(Profile { rc, .. }: &Profile) -> Vec<Finding> {
    let names: Vec<_> = rc.files.iter().map(|file| file.display().to_string()).collect();
    let read = if names.is_empty() {
        "there is none".into()
    } else {
        format!("read {}", names.join(", "))
    };
    let problems = rc.problems.iter().map(|problem| {
        Finding::fault(
            "kwshrc",
            problem,
            "mend that line, or move it to your shell's own startup file",
        )
    });
    let skipped = rc.skipped.iter().take(MAX_SKIPPED).map(|place| format!("{place} is skipped"));
    let more = rc
        .skipped
        .len()
        .checked_sub(MAX_SKIPPED + 1)
        .map(|more| format!("{} more lines are skipped", more + 1));
    let remedy =
        "kwshrc takes only alias, export and source; for scripting, set shell.path to bash or zsh";
    let skipped = skipped.chain(more).map(|text| Finding::note("kwshrc", text, remedy));
    [Finding::fine("kwshrc", read)].into_iter().chain(problems).chain(skipped).collect()
}
