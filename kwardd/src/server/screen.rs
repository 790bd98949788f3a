use kward_proto::ids::JobId;
use kward_proto::job::Privacy;
use kward_proto::request::Reply;
use kward_proto::screen::Size;
use kward_proto::text;

use super::connection::Connection;
use super::logs::WITHHELD;
use crate::daemon::Daemon;

pub async fn print(id: JobId, daemon: &Daemon, client: &mut Connection) -> anyhow::Result<Reply> {
    let job = daemon.running_job(id)?;
    let rows = job.output.borrow_mut().public_rows();
    let screen: String =
        rows.iter().map(|row| text::plain(row).trim_end().to_owned() + "\n").collect();
    client.send(&Reply::Output(screen.into())).await?;
    if job.info().privacy != Privacy::Public {
        client.send(&Reply::Note(WITHHELD.into())).await?;
    }
    Ok(Reply::Done)
}

pub fn resize(id: JobId, size: Size, daemon: &Daemon) -> anyhow::Result<Reply> {
    daemon.running_job(id)?.resize(size.clamped());
    Ok(Reply::Done)
}
