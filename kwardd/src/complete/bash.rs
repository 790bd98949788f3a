//! Arguments from the system's bash-completion.

use std::collections::BTreeSet;
use std::io::Read;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

use super::{Context, Found};

const FOLDERS: [&str; 3] = [
    "/usr/share/bash-completion",
    "/usr/local/share/bash-completion",
    "/opt/homebrew/share/bash-completion",
];
/// Some completions ask a server.
const TIMEOUT: Duration = Duration::from_secs(2);
const MAX_OUTPUT: u64 = 4 << 20;

/// `words` start with the command, and end with the one being typed.
pub fn complete(words: &[String], context: &Context) -> BTreeSet<Found> {
    let words = with_alias_replaced(words, context);
    let output =
        setup(&words, context).and_then(|main| run(&main, &words, context)).unwrap_or_default();
    let typed = words.last().map_or("", String::as_str);
    let found = |reply: &str| {
        let name = reply.trim_end();
        let is_folder = !name.ends_with('/') && name == reply && context.cwd.join(name).is_dir();
        Found {
            name: [name, if is_folder { "/" } else { "" }].concat(),
            is_open: is_folder || name.ends_with(['/', '=', ':']),
        }
    };
    output
        .split('\0')
        .filter(|reply| !reply.trim().is_empty() && reply.starts_with(typed))
        .map(found)
        .collect()
}

fn with_alias_replaced(words: &[String], context: &Context) -> Vec<String> {
    match words.first().and_then(|command| context.inventory.aliases.get(command)) {
        Some(alias) => {
            alias.split_whitespace().map(Into::into).chain(words[1..].iter().cloned()).collect()
        }
        None => words.into(),
    }
}

/// The main script, if there is a completion to ask and it is safe to ask it.
fn setup(words: &[String], context: &Context) -> Option<PathBuf> {
    // Completion scripts pass words to `eval`, so they get none that could run anything.
    let is_inert =
        |word: &String| word.chars().all(|c| c.is_alphanumeric() || " -_./:=@,+%".contains(c));
    let (command, typed) = words
        .first()
        .zip(words.last())
        .filter(|(command, _)| !command.contains('/') && words.iter().all(is_inert))?;
    let own = context
        .environment
        .get("HOME")
        .map(|home| Path::new(home).join(".local/share/bash-completion"));
    let mut folders = FOLDERS.iter().map(PathBuf::from).chain(own);
    let has_script = |folder: PathBuf| {
        [command.clone(), format!("{command}.bash"), format!("_{command}")]
            .iter()
            .any(|name| folder.join("completions").join(name).is_file())
    };
    // For the others, the main script knows only options.
    (folders.any(has_script) || typed.starts_with('-')).then_some(())?;
    FOLDERS
        .iter()
        .map(|folder| Path::new(folder).join("bash_completion"))
        .find(|main| main.is_file())
}

fn run(main: &Path, words: &[String], context: &Context) -> Option<String> {
    let mut bash = Command::new("bash");
    bash.args(["--norc", "-c", include_str!("ask.bash")])
        .arg(main)
        .args(words)
        .current_dir(&context.cwd);
    bash.env_clear()
        .envs(context.environment.pairs().iter().cloned())
        .env("PATH", &context.inventory.path)
        .env_remove("BASH_ENV");
    let mut child = bash
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .process_group(0)
        .spawn()
        .ok()?;
    let (stdout, (sender, output)) = (child.stdout.take()?, mpsc::channel());
    std::thread::spawn(move || {
        let mut bytes = Vec::new();
        _ = stdout.take(MAX_OUTPUT).read_to_end(&mut bytes);
        _ = sender.send(bytes);
    });
    let output = output.recv_timeout(TIMEOUT);
    _ = killpg(Pid::from_raw(child.id() as i32), Signal::SIGKILL);
    _ = child.wait();
    Some(String::from_utf8_lossy(&output.ok()?).into())
}
