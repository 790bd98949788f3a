//! Keys on their way to a job, and back from it if it ends without reading them.

use std::os::fd::OwnedFd;
use std::rc::Rc;

use anyhow::bail;
use nix::sys::termios::LocalFlags;
use nix::unistd::Pid;
use tokio::sync::Notify;

use super::{Job, typed};
use crate::process::Pty;

/// Input that may wait for a program that does not read. It is far above any real paste.
const MAX_QUEUED: usize = 16 << 20;
/// Past this backlog, a program that never reads its answers gets no more of them.
const MAX_QUEUED_REPLIES: usize = 64 << 10;
/// More unread input than this is a paste meant for the program, not typing ahead.
const MAX_TYPED_AHEAD: usize = 4096;

const CTRL_C: u8 = 0x03;
/// Ctrl+C, Ctrl+\ and Ctrl+Z.
const SIGNAL_KEYS: [u8; 3] = [CTRL_C, 0x1c, 0x1a];

#[derive(Default)]
pub struct Input {
    pub pty: Option<Rc<Pty>>,
    pub pipe: Option<OwnedFd>,
    /// Keys for a job that has no terminal yet, or takes no keys.
    pub(super) held: Vec<u8>,
    /// The last text was typed with echo off, so it may be a secret.
    pub(super) was_hidden: bool,
    /// The process groups that have been given private text.
    pub typed_into: Vec<Pid>,
    /// Fires when the job may have been sent a signal.
    pub signalled: Rc<Notify>,
    pub was_signalled: bool,
    /// It is to have the keys once its turn in the shell has come.
    pub wants_keys: bool,
}

impl Input {
    pub fn note_signal(&mut self) {
        self.was_signalled = true;
        self.signalled.notify_one();
    }
}

impl Job {
    /// Gives the job its terminal, and the keys that have waited for it.
    pub fn connect(self: &Rc<Self>, pty: &Rc<Pty>) {
        pty.resize(self.output.borrow().size());
        self.input.borrow_mut().pty = Some(pty.clone());
        self.update(|status| status.info.pid = Some(pty.pid.as_raw()));
        if !self.policy.is_captured {
            let held = std::mem::take(&mut self.input.borrow_mut().held);
            _ = self.type_keys(&held);
        }
    }

    pub fn pty(&self) -> Option<Rc<Pty>> {
        self.input.borrow().pty.clone()
    }

    pub fn type_keys(self: &Rc<Self>, keys: &[u8]) -> anyhow::Result<()> {
        if !self.is_running() {
            self.return_unread(keys);
        } else if let Some(pty) = self.pty().filter(|_| !self.policy.is_captured) {
            self.forward(&pty, keys)?;
            // An answer that is not echoed may bring no output for a long time.
            if keys.iter().any(|key| b"\r\n".contains(key)) {
                self.set_waiting(None);
            }
        } else if keys.contains(&CTRL_C) {
            self.stop();
        } else if self.input.borrow().held.len() < MAX_QUEUED {
            self.input.borrow_mut().held.extend_from_slice(keys);
        }
        Ok(())
    }

    fn forward(&self, pty: &Pty, keys: &[u8]) -> anyhow::Result<()> {
        if keys == [CTRL_C] && pty.input.queued() > 0 {
            pty.interrupt();
        } else if pty.input.queued() + keys.len() > MAX_QUEUED {
            bail!(
                "job {} is not reading, and {} MiB of input wait for it; the rest was not sent",
                self.id,
                MAX_QUEUED >> 20
            );
        } else {
            // Asked first, since the program may turn echo back on as soon as it has the keys.
            let hidden = (self.policy.has_private_output && typed::holds_text(keys))
                .then(|| !pty.has(LocalFlags::ECHO));
            // Before the keys go, so that no crash can leave their echo public.
            if let Some(hidden) = hidden {
                self.input.borrow_mut().was_hidden = hidden;
                self.make_private(pty.foreground());
            }
            pty.input.send(keys);
        }
        if keys.iter().any(|key| SIGNAL_KEYS.contains(key)) {
            self.input.borrow_mut().note_signal();
        }
        Ok(())
    }

    /// Makes further output private, on account of a process group.
    pub fn make_private(&self, group: Pid) {
        if !self.input.borrow().typed_into.contains(&group) {
            self.input.borrow_mut().typed_into.push(group);
            self.output.borrow_mut().make_private();
            self.changed();
        }
    }

    pub(super) fn answer(&self, replies: &[u8]) {
        if let Some(pty) = self.pty().filter(|pty| pty.input.queued() < MAX_QUEUED_REPLIES) {
            pty.input.send(replies);
        }
    }

    pub(super) fn disconnect(&self) {
        let (pty, mut unread) = {
            let mut input = self.input.borrow_mut();
            input.pipe = None;
            (input.pty.take(), std::mem::take(&mut input.held))
        };
        if self.policy.takes_foreground {
            if let Some(pty) = pty {
                unread.extend(pty.take_unread_input());
                // The echo of the last keys belongs to this job, not to whatever follows it.
                pty.drain(|echo| self.receive(echo));
            }
            self.return_unread(&unread);
        }
    }

    fn return_unread(&self, keys: &[u8]) {
        let is_wanted = self.policy.takes_foreground && !self.input.borrow().was_hidden;
        if is_wanted && keys.len() <= MAX_TYPED_AHEAD && typed::holds_text(keys) {
            self.tab.return_to_composer(typed::text_of(keys));
        }
    }
}
