//! Keeps a suspended program's output private when a later command resumes it.

use kward_proto::platform::is_suspended;
use nix::sys::signal::killpg;
use nix::unistd::Pid;
use serde::{Deserialize, Serialize};

use crate::job::Job;
use crate::process::Pty;

/// The process groups that were given text and outlived their job.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct PrivateGroups(Vec<Group>);

#[derive(Clone, Serialize, Deserialize)]
struct Group {
    id: i32,
    /// The first program of a pipeline may have ended, and then tells nothing.
    leader_was_suspended: bool,
}

impl PrivateGroups {
    pub fn remember(&mut self, typed_into: &[Pid], shell: Pid) {
        self.0.retain(|group| !typed_into.contains(&Pid::from_raw(group.id)));
        let left = typed_into.iter().filter(|&&id| id != shell && exists(id));
        self.0.extend(
            left.map(|&id| Group { id: id.as_raw(), leader_was_suspended: is_suspended(id) }),
        );
    }

    pub fn forget_ended(&mut self) {
        self.0.retain(|group| exists(Pid::from_raw(group.id)));
    }

    /// Makes a job private if output that has just been read may come from one of the groups.
    pub fn guard(&self, job: &Job, pty: &Pty) {
        for &Group { id, leader_was_suspended } in &self.0 {
            let id = Pid::from_raw(id);
            if pty.foreground() == id || !exists(id) || (leader_was_suspended && !is_suspended(id))
            {
                job.make_private(id);
            }
        }
    }
}

fn exists(group: Pid) -> bool {
    killpg(group, None) != Err(nix::errno::Errno::ESRCH)
}
