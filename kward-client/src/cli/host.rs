//! `--host`, for the verbs that can act on another machine.

use kward_proto::paths::Paths;

use crate::connection::Address;
use crate::connection::remote::Host;

#[derive(clap::Args)]
pub struct Where {
    /// Act on another machine, over SSH
    #[arg(long, value_name = "DEST", value_parser = Host::new)]
    host: Option<Host>,
}

impl Where {
    pub fn address(self, paths: &Paths) -> Address {
        Address { paths: paths.clone(), host: self.host }
    }
}
