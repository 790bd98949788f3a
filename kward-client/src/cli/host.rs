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
    /// For a verb that may connect again, which should take no second login.
    pub fn lasting_address(mut self, paths: &Paths) -> Address {
        self.host.iter_mut().for_each(|host| host.share_login(&paths.state));
        self.address(paths)
    }

    pub fn address(self, paths: &Paths) -> Address {
        Address { paths: paths.clone(), host: self.host }
    }
}
