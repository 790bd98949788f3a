//! The worker process: one thread of tasks, which share the daemon's state without locks.

use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;

use kward_proto::paths::Paths;
use nix::sys::signal::{SigSet, Signal};
use tokio::runtime::{Builder, LocalOptions};
use tokio::task::{JoinHandle, spawn_local};

use crate::daemon::Daemon;
use crate::keeper::channel::ToKeeper;
use crate::process::{KeeperEvent, KeeperLink};
use crate::server;

pub fn run(paths: Paths) -> anyhow::Result<()> {
    // At a reboot every process gets SIGTERM. The keeper then ends this one in order.
    SigSet::from(Signal::SIGTERM).thread_block()?;
    let channel = UnixStream::from(std::io::stdin().as_fd().try_clone_to_owned()?);
    let runtime = Builder::new_current_thread().enable_all().build_local(LocalOptions::default())?;
    runtime.block_on(async {
        let daemon = Daemon::start(&paths, KeeperLink::new(channel)?)?;
        // After the threads for the disk have started, which are in no hurry.
        kward_proto::platform::prefer_short_turns();
        let result = serve(daemon).await;
        daemon.shut_down().await;
        result
    })
}

async fn serve(daemon: &'static Daemon) -> anyhow::Result<()> {
    let mut accepting: Option<JoinHandle<()>> = None;
    while let KeeperEvent::Listen(socket) = daemon.keeper.next_event().await? {
        let listener = server::listener(socket)?;
        accepting.replace(spawn_local(server::accept(daemon, listener))).inspect(JoinHandle::abort);
        daemon.keeper.send(&ToKeeper::Ready);
    }
    accepting.inspect(JoinHandle::abort);
    Ok(())
}
