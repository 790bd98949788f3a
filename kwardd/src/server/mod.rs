//! Accepts clients, and sends each request to the file that is named for it.

mod attach;
mod connection;
mod daemon;
mod input;
mod jobs;
mod logs;
mod mcp;
mod pacer;
mod run;
mod screen;
mod search;
mod stop;
mod tabs;
mod wait;

use std::io;
use std::os::fd::OwnedFd;
use std::time::Duration;

use anyhow::anyhow;
use kward_proto::request::{Reply, Request};
use tokio::net::{UnixListener, UnixStream};

use crate::daemon::Daemon;
use crate::fault;
use connection::Connection;

/// Accepting fails at once while descriptors are short, and would spin without this pause.
const ACCEPT_RETRY: Duration = Duration::from_millis(100);

pub fn listener(socket: OwnedFd) -> io::Result<UnixListener> {
    crate::process::set_nonblocking(&socket)?;
    UnixListener::from_std(socket.into())
}

pub async fn accept(daemon: &'static Daemon, listener: UnixListener) {
    loop {
        match listener.accept().await {
            Ok((stream, _)) => {
                daemon.connections.send_modify(|open| *open += 1);
                tokio::task::spawn_local(async move {
                    serve(daemon, stream).await;
                    daemon.connections.send_modify(|open| *open -= 1);
                });
            }
            Err(error) => {
                tracing::warn!(%error, "cannot accept a client");
                tokio::time::sleep(ACCEPT_RETRY).await;
            }
        }
    }
}

async fn serve(daemon: &'static Daemon, stream: UnixStream) {
    let mut client = match Connection::greet(stream, daemon.handing_over.clone()).await {
        Ok(client) => client,
        Err(error) => return tracing::debug!(%error, "turned a client away"),
    };
    loop {
        let request = match client.receive().await {
            Ok(request) => request,
            Err(error) if error.kind() == io::ErrorKind::InvalidData => {
                return drop(client.send(&Reply::Refused(error.to_string())).await);
            }
            Err(_) => return,
        };
        let is_last = matches!(request, Request::Attach(_) | Request::Pipe(_));
        let problem =
            daemon.database.problem.borrow().clone().filter(|_| {
                matches!(request, Request::Jobs { .. } | Request::Tabs | Request::Run(_))
            });
        if let Some(problem) = problem {
            _ = client.send(&Reply::Note(problem)).await;
        }
        let reply = fault::contain_task(dispatch(request, daemon, &mut client)).await;
        let reply = reply.unwrap_or_else(|| Err(anyhow!(fault::ENDED_REQUEST)));
        // A wait that the hand-over has cut short is not refused: the client asks the next worker.
        if reply.as_ref().map_or(daemon.handing_over.is_cancelled(), |_| is_last) {
            return;
        }
        if client
            .send(&reply.unwrap_or_else(|error| Reply::Refused(format!("{error:#}"))))
            .await
            .is_err()
        {
            return;
        }
    }
}

/// Returns the last reply. A handler sends any earlier ones itself.
async fn dispatch(
    request: Request,
    daemon: &'static Daemon,
    client: &mut Connection,
) -> anyhow::Result<Reply> {
    match request {
        Request::Attach(attach) => attach::handle(attach, daemon, client).await,
        Request::Tabs => Ok(tabs::handle(daemon)),
        Request::Jobs { all } => Ok(jobs::handle(all, daemon).await),
        Request::Run(run) => run::handle(run, daemon, client).await,
        Request::Logs(logs) => logs::handle(logs, daemon, client).await,
        Request::Wait(jobs) => wait::handle(&jobs, daemon, client).await,
        Request::Stop(jobs) => stop::handle(&jobs, daemon).await,
        Request::Input(input) => input::type_in(input, daemon, client).await,
        Request::Pipe(job) => input::pipe(job, daemon, client),
        Request::Resize(job, size) => screen::resize(job, size, daemon),
        Request::Screen(job) => screen::print(job, daemon, client).await,
        Request::Search(search) => search::handle(search, daemon, client).await,
        Request::Mcp(call) => mcp::handle(call, daemon, client).await,
        Request::Status => Ok(daemon::status(daemon)),
        Request::Shutdown => daemon::stop(daemon),
    }
}
