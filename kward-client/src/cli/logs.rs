use std::io::{self, IsTerminal};

use clap::ColorChoice;
use kward_proto::ansi::ESC;
use kward_proto::bulk::strip;
use kward_proto::ids::JobId;
use kward_proto::paths::Paths;
use kward_proto::request::{Follow, Logs, Reply, Request};

use super::host::Where;
use crate::connection::resume::Resume;
use crate::connection::{Connection, Trouble, unexpected};

/// Print a job's output as final lines
#[derive(clap::Args)]
#[command(after_help = "Example:\n  kward logs -f -n 20 7")]
pub struct Arguments {
    /// Go on until the job ends
    #[arg(short, long)]
    follow: bool,
    /// Start with the last N lines
    #[arg(short = 'n', long, value_name = "N")]
    lines: Option<u64>,
    /// Keep the job's colours
    #[arg(long, value_name = "WHEN", default_value = "auto")]
    color: ColorChoice,
    /// The job's id
    #[arg(add = super::completions::jobs())]
    job: JobId,
    #[command(flatten)]
    place: Where,
}

pub fn run(arguments: Arguments, paths: &Paths) -> anyhow::Result<()> {
    let follow = if arguments.follow { Follow::Lines } else { Follow::No };
    let mut daemon = arguments.place.lasting_address(paths).connect()?;
    let (logs, mut printer) = (
        Logs { job: arguments.job, last: arguments.lines, follow, from: None },
        Printer::new(arguments.color),
    );
    daemon.resume = Resume::inherited();
    request(&mut daemon, logs)?;
    loop {
        match daemon.reply() {
            Ok(Reply::Lines(text, position)) => {
                printer.print(text)?;
                daemon.resume.position = Some(position);
            }
            Err(error) if Trouble::is_lost(&error) => {
                daemon.reconnect().and_then(|()| request(&mut daemon, logs))?
            }
            last => return last.map(drop),
        }
    }
}

/// Asks for the lines from where the last worker's ended. The first reply only says where that is.
pub fn request(daemon: &mut Connection, logs: Logs) -> anyhow::Result<()> {
    let Reply::Lines(_, position) =
        daemon.ask(&Request::Logs(Logs { from: daemon.resume.position, ..logs }))?
    else {
        return Err(unexpected());
    };
    daemon.resume.position = Some(position);
    Ok(())
}

/// Writes styled text to standard output, with no control in it but colour.
pub struct Printer {
    keeps_color: bool,
    /// The start of a sequence that the last piece cut off.
    held: Vec<u8>,
}

impl Printer {
    pub fn new(color: ColorChoice) -> Self {
        let keeps_color = match color {
            ColorChoice::Auto => io::stdout().is_terminal() && crate::outer::allows_color(),
            choice => choice == ColorChoice::Always,
        };
        Self { keeps_color, held: Vec::new() }
    }

    pub fn print(&mut self, styled: Vec<u8>) -> io::Result<()> {
        if self.held.is_empty() && memchr::memchr(ESC, &styled).is_none() {
            return super::print(styled);
        }
        self.held.extend(styled);
        let mut stripped = Vec::with_capacity(self.held.len());
        self.held.drain(..strip(&self.held, self.keeps_color, &mut stripped));
        super::print(stripped)
    }
}
