mod follow;
mod forward;
mod inline;

use std::ffi::OsString;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, IsTerminal};

use anyhow::{Context, bail};
use clap::ArgGroup;
use kward_proto::config::ConfigFile;
use kward_proto::paths::Paths;
use kward_proto::request::{Program, Reply, Request, Run};
use kward_proto::screen::Size;
use kward_proto::signals::Signals;
use nix::sys::signal::Signal;

use super::host::Where;
use super::warn;
use crate::connection::resume::Resume;
use crate::connection::unexpected;
use crate::outer;
use follow::Watch;
pub use forward::take_pipe;

/// Run a command as a card, which outlives this terminal
///
/// Streams the command's output and exits with its status. Ctrl+C stops it; closing the terminal
/// does not. Kward's own failures exit with 125.
#[derive(clap::Args)]
#[command(group(ArgGroup::new("program").required(true).args(["line", "argv"])))]
#[command(
    after_help = "Examples:\n  kward run -d -- cargo build --release\n  kward run --shell -c 'cd src && ls'"
)]
pub struct Arguments {
    /// Print the job's id and return
    #[arg(short, long)]
    detach: bool,
    /// A tab's number or name [default: $KWARD_TAB, or else this folder's tab]
    #[arg(long, add = super::completions::tabs())]
    tab: Option<String>,
    /// The size of the job's terminal
    #[arg(long, value_name = "COLSxROWS")]
    size: Option<Size>,
    /// Run LINE as a capture in the tab's persistent shell
    #[arg(long, requires = "line", conflicts_with = "argv")]
    shell: bool,
    /// A line for $SHELL -c
    #[arg(short = 'c', value_name = "LINE", allow_hyphen_values = true)]
    line: Option<OsString>,
    /// A program and its arguments, exactly as given
    #[arg(value_name = "PROG", trailing_var_arg = true, value_hint = clap::ValueHint::CommandWithArguments)]
    argv: Vec<OsString>,
    #[command(flatten)]
    place: Where,
}

pub fn run(arguments: Arguments, paths: &Paths) -> anyhow::Result<u8> {
    let Arguments { detach, tab, size, shell, line, argv, place } = arguments;
    ConfigFile::load(&paths.config).problems.iter().for_each(|problem| warn(problem));
    let program = match line {
        Some(line) if line.to_string_lossy().trim().is_empty() => {
            bail!("the line after -c is empty; give a command")
        }
        Some(line) if shell => {
            Program::ShellLine(line.into_string().ok().context("the line is not UTF-8")?)
        }
        Some(line) => Program::Line(line),
        None => Program::Argv(argv),
    };
    let takes_input = !detach && !shell;
    let piped_input = takes_input && !io::stdin().is_terminal();
    let shows_screen = takes_input && io::stdout().is_terminal();
    let follows_window = shows_screen && size.is_none();
    let size = size.or_else(|| shows_screen.then(outer::size));
    let address = if detach { place.address(paths) } else { place.lasting_address(paths) };
    let mut daemon = address.connect()?;
    daemon.resume = Resume::inherited();
    let is_resumed = daemon.resume.job.is_some();
    let run = Run {
        token: RandomState::new().hash_one(std::process::id()),
        origin: daemon.origin(),
        tab: tab.as_deref().map(Into::into),
        program,
        size,
        piped_input,
        is_followed: !detach,
    };

    // Caught from before the start, so that an early Ctrl+C still stops the job.
    let signals =
        Signals::catch(&[Signal::SIGINT, Signal::SIGTERM, Signal::SIGQUIT, Signal::SIGWINCH])?;
    let job = match daemon
        .resume
        .job
        .map_or_else(|| daemon.ask(&Request::Run(run)), |job| Ok(Reply::Started(job)))?
    {
        Reply::Started(job) => *daemon.resume.job.insert(job),
        _ => return Err(unexpected()),
    };
    if detach {
        super::print(format!("{job}\n"))?;
        return Ok(0);
    }
    follow::until_end(
        daemon,
        signals,
        Watch { job, takes_input, piped_input, shows_screen, follows_window, is_resumed },
    )
}
