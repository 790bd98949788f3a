use std::rc::Rc;

use anyhow::bail;
use kward_proto::ids::TabRef;
use kward_proto::request::{Program, Reply, Run};
use kward_proto::screen::Size;
use kward_proto::session::Launch;
use kward_proto::text::printable;

use super::connection::Connection;
use crate::daemon::Daemon;
use crate::job::{self, Command, Start};
use crate::tab::Tab;

pub async fn handle(
    run: Run,
    daemon: &'static Daemon,
    client: &mut Connection,
) -> anyhow::Result<Reply> {
    if let Some((job, _)) = daemon.started.borrow().iter().rfind(|(_, token)| **token == run.token)
    {
        return Ok(Reply::Started(*job));
    }
    let origin = &run.origin;
    if !origin.cwd.is_absolute() {
        bail!(
            "the current folder no longer exists, so the command was not run; change to one that does"
        );
    }
    let tabs_before = daemon.tabs.borrow().len();
    let tab = tab_for(&run, daemon)?;
    let is_new_tab = daemon.tabs.borrow().len() > tabs_before;
    let (launch, command) = match run.program {
        Program::Argv(argv) => (Launch::Card, Command::Argv(argv)),
        Program::Line(line) => (Launch::Card, Command::Line(line)),
        Program::ShellLine(line) => (Launch::ShellCapture, Command::Line(line.into())),
    };
    if let Some(busy) = tab.shell_job().filter(|_| launch == Launch::ShellCapture) {
        if daemon.enclosing_job(origin).is_some_and(|own| own.id == busy.id) {
            bail!(
                "this runs inside that tab's shell, so it would wait for itself; run the line directly"
            );
        }
        client
            .send(&Reply::Note(format!(
                "waiting for job {} ({})",
                busy.id,
                printable(&busy.info().command)
            )))
            .await?;
    }
    let (cwd, size) = (origin.cwd.clone(), run.size.map(Size::clamped));
    let started = job::start(
        &tab,
        Start {
            size,
            piped_input: run.piped_input,
            token: Some(run.token),
            ..Start::new(launch, command, origin, cwd)
        },
    )
    .await;
    if started.is_err() && is_new_tab && tab.is_unused() {
        daemon.close_tab(&tab);
    }
    let job = started?;
    // The job may end before the client has asked for its output.
    client.awaited = run.is_followed.then(|| job.awaited.clone());
    Ok(Reply::Started(job.id))
}

fn tab_for(run: &Run, daemon: &'static Daemon) -> anyhow::Result<Rc<Tab>> {
    if let Some(named) = &run.tab {
        return daemon.tab(named);
    }
    // The variable can outlive its tab, in a program that was started from there.
    let own =
        run.origin.var("KWARD_TAB").and_then(|id| daemon.tab(&TabRef::from(id.to_str()?)).ok());
    own.map_or_else(|| daemon.tab_of_folder(&run.origin.cwd), Ok)
}
