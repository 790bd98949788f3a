//! The one table of slash commands. It feeds dispatch, the picker, help and the docs.

use kward_proto::agent::AgentCommand;
use kward_proto::ids::{JobId, TabRef};
use kward_proto::session::{Command, Launch};
use kward_proto::syntax::without_prompt;
use kward_proto::tab::Mode;

/// What a submitted line asks for.
#[derive(Debug, PartialEq, Eq)]
pub enum Intent {
    Daemon(Command),
    /// Of the job that is named, or else the last card.
    Copy(Option<JobId>),
    Rerun(Option<JobId>),
    Send(Option<JobId>),
    Attach(Option<JobId>),
    Preview(Option<JobId>),
    CopyReply,
    RunWindow,
    CloseTab,
    Help,
    Detach,
}

pub struct Slash {
    pub name: &'static str,
    /// In brackets if it may be left out.
    pub argument: &'static str,
    pub help: &'static str,
    intent: fn(&str) -> Result<Intent, String>,
}

const fn slash(
    name: &'static str,
    argument: &'static str,
    help: &'static str,
    intent: fn(&str) -> Result<Intent, String>,
) -> Slash {
    Slash { name, argument, help, intent }
}

#[rustfmt::skip]
pub const COMMANDS: &[Slash] = &[
    slash("/shell", "", "Work in this tab's persistent shell", |_| daemon(Command::SetMode(Mode::Shell))),
    slash("/sh", "[COMMAND]", "Run a command as a card; alone, offer the last reply's shell blocks", card),
    slash("/capture", "COMMAND", "Run a command without keyboard or pager", |line| start(Launch::Capture, line)),
    slash("/pty", "COMMAND", "The same as !COMMAND", |line| start(Launch::Oneoff, line)),
    slash("/fg", "[JOB]", "Give the keys back to a running job", |id| daemon(Command::Foreground(job(id)?))),
    slash("/stop", "[JOB]", "Stop a running job", |id| daemon(Command::Stop(job(id)?))),
    slash("/rerun", "[JOB]", "Run the last card, or a job's, again", |id| Ok(Intent::Rerun(job(id)?))),
    slash("/copy reply", "", "Copy the agent's last reply", |_| Ok(Intent::CopyReply)),
    slash("/copy", "[JOB]", "Copy the output of the last card, or a job", |id| Ok(Intent::Copy(job(id)?))),
    slash("/send", "[JOB]", "Send the last card's output, or a job's, to the agent", |id| Ok(Intent::Send(job(id)?))),
    slash("/attach", "[JOB]", "Attach it to your next message, or take it off", |id| Ok(Intent::Attach(job(id)?))),
    slash("/preview", "[JOB]", "Show exactly what would be sent", |id| Ok(Intent::Preview(job(id)?))),
    slash("/run", "", "Open the Run window", |_| Ok(Intent::RunWindow)),
    slash("/model", "[MODEL]", "Choose this tab's provider, model or effort", |choice| agent(AgentCommand::Model(choice.into()))),
    slash("/new", "", "Begin a new conversation", |_| agent(AgentCommand::NewConversation)),
    slash("/retry", "", "Ask again after a failure", |_| agent(AgentCommand::Retry)),
    slash("/jobs", "", "Find a job in any tab", |_| daemon(Command::ListJobs)),
    slash("/tab new", "[FOLDER]", "Open a tab on this workspace, or on a folder", |folder| daemon(Command::NewTab(folder.into()))),
    slash("/tab close", "", "Close this tab", |_| Ok(Intent::CloseTab)),
    slash("/tab name", "NAME", "Rename this tab", |name| daemon(Command::RenameTab(name.into()))),
    slash("/tab move", "PLACE", "Move this tab: a number, left or right", |place| daemon(Command::MoveTab(place.parse()?))),
    slash("/tab", "TAB", "Go to a tab by number or name", |tab| daemon(Command::SwitchTab(TabRef::from(tab)))),
    slash("/help", "", "Show keys and commands", |_| Ok(Intent::Help)),
    slash("/detach", "", "Leave Kward; everything keeps running", |_| Ok(Intent::Detach)),
    slash("/exit", "", "The same as /detach", |_| Ok(Intent::Detach)),
    slash("/quit", "", "The same as /detach", |_| Ok(Intent::Detach)),
];

fn daemon(command: Command) -> Result<Intent, String> {
    Ok(Intent::Daemon(command))
}

fn start(launch: Launch, line: &str) -> Result<Intent, String> {
    daemon(Command::Start(launch, line.into()))
}

fn card(line: &str) -> Result<Intent, String> {
    if line.is_empty() {
        agent(AgentCommand::OfferBlocks)
    } else {
        start(Launch::Card, without_prompt(line))
    }
}

fn agent(command: AgentCommand) -> Result<Intent, String> {
    daemon(Command::Agent(command))
}

fn job(id: &str) -> Result<Option<JobId>, String> {
    Some(id.trim_start_matches('#')).filter(|id| !id.is_empty()).map(str::parse).transpose()
}

impl Slash {
    pub fn usage(&self) -> String {
        format!("{} {}", self.name, self.argument).trim_end().into()
    }

    pub fn needs_argument(&self) -> bool {
        self.argument.starts_with(char::is_alphabetic)
    }

    /// What follows the command's name, if the line has that name.
    fn argument_in<'a>(&self, line: &'a str) -> Option<&'a str> {
        self.name.split(' ').try_fold(line, after_word)
    }
}

fn after_word<'a>(line: &'a str, word: &str) -> Option<&'a str> {
    let rest = line.strip_prefix(word)?;
    (rest.is_empty() || rest.starts_with(char::is_whitespace)).then(|| rest.trim_start())
}

/// The commands that `text` may be the start of, an exact match first.
pub fn matching(text: &str) -> Vec<&'static Slash> {
    let mut found: Vec<_> =
        COMMANDS.iter().filter(|slash| !text.is_empty() && slash.name.starts_with(text)).collect();
    found.sort_by_key(|slash| slash.name != text);
    found
}

/// Decides what a line that is not blank means.
pub fn interpret(text: &str, mode: Mode) -> Result<Intent, String> {
    let line = text.trim_start();
    if let Some((slash, argument)) =
        COMMANDS.iter().find_map(|slash| Some((slash, slash.argument_in(line)?)))
    {
        let fits =
            if argument.is_empty() { !slash.needs_argument() } else { !slash.argument.is_empty() };
        // A command's last blank may be escaped.
        let argument =
            if slash.argument.contains("COMMAND") { argument } else { argument.trim_end() };
        return if fits {
            (slash.intent)(argument)
        } else {
            Err(format!("write it as {}", slash.usage()))
        };
    }
    let word = line.split_whitespace().next().unwrap_or(line);
    // In the shell, `! cmd` negates a status.
    match (line.strip_prefix('!').filter(|rest| mode == Mode::Chat || !rest.starts_with(' ')), mode)
    {
        (Some(rest), _) if rest.trim().is_empty() => Err("write a command after the !".into()),
        (Some(rest), _) => start(Launch::Oneoff, rest.trim_start()),
        (None, Mode::Shell) if line.trim_end() == "?" => Err("write a question after the ?".into()),
        (None, Mode::Shell) if let Some(request) = line.strip_prefix('?') => {
            agent(AgentCommand::Ask(request.trim().into()))
        }
        (None, Mode::Shell) => start(Launch::Shell, text),
        // A message may start with a path.
        (None, Mode::Chat) if word.starts_with('/') && !word[1..].contains(['/', '.']) => {
            Err(format!("there is no command {word}; /help lists them"))
        }
        (None, Mode::Chat) => agent(AgentCommand::Say(line.trim_end().into())),
    }
}

/// Where the shell line starts in a composer's text, if there is one, and how it would be started.
pub fn shell_line(text: &str, mode: Mode) -> Option<(usize, Launch)> {
    // A letter stands in for what is still to be typed.
    let probe = format!("{}x", &text[..text.floor_char_boundary(256)]);
    match interpret(&probe, mode) {
        Ok(Intent::Daemon(Command::Start(launch, line))) => {
            Some((probe.len() - line.len(), launch))
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn in_the_shell_only_known_names_are_slash_commands() {
        for line in ["/bin/ls", "/shx", "! true"] {
            assert_eq!(interpret(line, Mode::Shell), start(Launch::Shell, line));
        }
        assert_eq!(interpret("/tab  new ", Mode::Shell), daemon(Command::NewTab(String::new())));
        assert_eq!(
            interpret("/tab newest", Mode::Shell),
            daemon(Command::SwitchTab("newest".into()))
        );
    }

    #[test]
    fn the_manual_lists_every_command() {
        let manual = include_str!("../../../docs/keys.md");
        let rows =
            COMMANDS.iter().map(|slash| format!("| `{}` | {} |\n", slash.usage(), slash.help));
        let missing: String = rows.filter(|row| !manual.contains(row)).collect();
        assert!(missing.is_empty(), "docs/keys.md lacks:\n{missing}");
    }
}
