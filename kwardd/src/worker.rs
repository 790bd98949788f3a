//! The worker process: one thread of tasks, which share the daemon's state without locks.

use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;

use anyhow::bail;
use kward_proto::paths::Paths;
use kward_proto::platform;
use nix::sys::signal::{SigSet, Signal};
use tokio::runtime::{Builder, LocalOptions};
use tokio::task::{JoinHandle, spawn_local};

use crate::daemon::Daemon;
use crate::journal::Inherited;
use crate::keeper::channel::ToKeeper;
use crate::process::{KeeperEvent, KeeperLink};
use crate::takeover::{self, Inheritance};
use crate::{fault, handover, server};

pub fn run(paths: Paths) -> anyhow::Result<()> {
    // At a reboot every process gets SIGTERM. The keeper then ends this one in order.
    SigSet::from(Signal::SIGTERM).thread_block()?;
    platform::name_process(c"kwardd");
    fault::end_process_on_panic();
    let channel = UnixStream::from(std::io::stdin().as_fd().try_clone_to_owned()?);
    let runtime = Builder::new_current_thread().enable_all().build_local(LocalOptions::default())?;
    runtime.block_on(async {
        let keeper = &*Box::leak(Box::new(KeeperLink::new(channel)?));
        keeper.send(&ToKeeper::Standby);
        let daemon = takeover::take_over(&paths, keeper, inherit(keeper).await?).await?;
        // After the threads for the disk have started, which are in no hurry.
        platform::prefer_short_turns();
        let result = serve(daemon).await;
        daemon.shut_down().await;
        result
    })
}

async fn inherit(keeper: &'static KeeperLink) -> anyhow::Result<Inheritance> {
    let mut processes = Vec::new();
    loop {
        match keeper.next_event().await? {
            KeeperEvent::Held(tag, process) => processes.push((tag, process)),
            KeeperEvent::Begin { journal, is_cautious } => {
                let journal = journal.map(Inherited::read).transpose()?.unwrap_or_default();
                return Ok(Inheritance { processes, journal, is_cautious });
            }
            _ => bail!("the daemon is stopping"),
        }
    }
}

async fn serve(daemon: &'static Daemon) -> anyhow::Result<()> {
    let mut accepting: Option<JoinHandle<()>> = None;
    loop {
        let event = daemon.keeper.next_event().await?;
        accepting.take().inspect(JoinHandle::abort);
        match event {
            KeeperEvent::Listen(socket) => {
                accepting = Some(spawn_local(server::accept(daemon, server::listener(socket)?)))
            }
            KeeperEvent::HandOver => drop(spawn_local(handover::hand_over(daemon))),
            _ => return Ok(()),
        }
    }
}
