use std::io::{self, Write};

use kward_proto::ids::TabRef;
use kward_proto::paths::Paths;
use kward_proto::preamble::Preamble;
use kward_proto::session::Target;

use super::host::Where;
use crate::connection::Trouble;
use crate::connection::resume::Resume;
use crate::tui::{self, Seat};

/// Open the TUI where you left it
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  kward attach api\n  kward attach --host server")]
pub struct Arguments {
    /// A tab's number or name
    #[arg(add = super::completions::tabs())]
    tab: Option<String>,
    /// Watch, without being able to type, start, stop or resize anything
    #[arg(long)]
    read_only: bool,
    #[command(flatten)]
    place: Where,
}

pub fn run(Arguments { tab, read_only, place }: Arguments, paths: &Paths) -> anyhow::Result<()> {
    let target = tab.map_or(Target::LastUsed, |tab| Target::Tab(tab.as_str().into()));
    open(target, Seat { address: place.lasting_address(paths), is_read_only: read_only })
}

/// Offers to restart a daemon that is too old for this client.
pub fn open(target: Target, seat: Seat) -> anyhow::Result<()> {
    let target = Resume::inherited().tab.map_or(target, |tab| Target::Tab(TabRef::Id(tab)));
    let Err(error) = tui::run(target.clone(), seat.clone()) else { return Ok(()) };
    let ours = Preamble::ours();
    match Trouble::of(&error) {
        Some(Trouble::OtherProtocol(theirs))
            if theirs.protocol < ours.protocol
                && seat.address.host.is_none()
                && !seat.is_read_only =>
        {
            write!(
                io::stderr(),
                "The daemon is version {} (protocol {}), and this client is {} (protocol {}).\nRestart the daemon now? No job is interrupted. [Y/n] ",
                theirs.version,
                theirs.protocol,
                ours.version,
                ours.protocol
            )?;
        }
        _ => return Err(error),
    }
    let mut answer = String::new();
    if io::stdin().read_line(&mut answer)? == 0
        || !matches!(answer.trim().to_lowercase().as_str(), "" | "y" | "yes")
    {
        return Err(error);
    }
    super::daemon::restart(&seat.address.paths)?;
    tui::run(target, seat)
}
