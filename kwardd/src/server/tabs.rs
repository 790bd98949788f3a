use kward_proto::request::Reply;

use crate::daemon::Daemon;

pub fn handle(daemon: &Daemon) -> Reply {
    Reply::Tabs(daemon.tabs.borrow().iter().map(|tab| tab.info()).collect())
}
