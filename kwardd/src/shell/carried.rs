//! A shell on its way from one worker to the next.
//!
//! No conversation with it is carried over. The next worker asks again under a new nonce, and the
//! shell itself knows its last job and that job's status.

use std::collections::BTreeMap;
use std::rc::Rc;

use kward_proto::job::Origin;
use nix::sys::termios::{InputFlags, LocalFlags, OutputFlags, Termios};
use serde::{Deserialize, Serialize};

use super::live::LiveShell;
use super::login::Login;
use super::suspended::PrivateGroups;
use super::{Inventory, Shell, Turn, task};
use crate::journal::{Inherited, Kind};
use crate::process::Process;
use crate::tab::Tab;
use crate::takeover::shell_tag;

#[derive(Serialize, Deserialize)]
struct Record {
    inventory: Inventory,
    login: Login,
    last_status: u8,
    private_groups: PrivateGroups,
    modes: Option<SavedModes>,
    undefined_aliases: Option<BTreeMap<String, String>>,
}

/// The input, output and local flags, and the control characters.
#[derive(Serialize, Deserialize)]
struct SavedModes([nix::libc::tcflag_t; 3], Vec<u8>);

impl LiveShell {
    pub fn journal(&self, tab: &Tab) {
        let save = |modes: &Termios| {
            SavedModes(
                [modes.input_flags.bits(), modes.output_flags.bits(), modes.local_flags.bits()],
                modes.control_chars.into(),
            )
        };
        let record = Record {
            inventory: Inventory::clone(&tab.shell.inventory.borrow()),
            login: self.login.clone(),
            last_status: self.last_status,
            private_groups: self.private_groups.clone(),
            modes: self.modes.as_ref().map(save),
            undefined_aliases: self.undefined_aliases.clone(),
        };
        tab.daemon.journal.put(Kind::Shell, tab.id.0, &record);
    }

    fn take_over(tab: &Tab, record: Record, process: Process) -> Option<Self> {
        let mut shell = Self::around(process, record.inventory.dialect, record.login).ok()?;
        if let (Some(modes), Some(SavedModes([input, output, local], characters))) =
            (&mut shell.modes, record.modes)
        {
            modes.input_flags = InputFlags::from_bits_retain(input);
            modes.output_flags = OutputFlags::from_bits_retain(output);
            modes.local_flags = LocalFlags::from_bits_retain(local);
            modes
                .control_chars
                .iter_mut()
                .zip(characters)
                .for_each(|(slot, character)| *slot = character);
        }
        (shell.last_status, shell.private_groups, shell.undefined_aliases) =
            (record.last_status, record.private_groups, record.undefined_aliases);
        tab.shell.inventory.replace(Rc::new(record.inventory));
        shell.journal(tab);
        Some(shell)
    }
}

impl Shell {
    /// After the tab's jobs have been taken over.
    pub fn take_over(
        tab: &Rc<Tab>,
        journal: &mut Inherited,
        processes: &mut BTreeMap<String, Process>,
    ) {
        let Some(origin) = journal.take::<Origin>(Kind::ShellOrigin, tab.id.0).map(Rc::new) else {
            return;
        };
        tab.shell.note_origin(tab, &origin);
        let record = journal.take(Kind::Shell, tab.id.0);
        let shell = record.and_then(|record| {
            LiveShell::take_over(tab, record, processes.remove(&shell_tag(tab.id))?)
        });
        let in_shell = tab.running_jobs().into_iter().filter(|job| job.policy.in_tab_shell);
        let (queued, current): (Vec<_>, Vec<_>) = in_shell.partition(|job| job.is_queued());
        tab.shell
            .queue
            .borrow_mut()
            .extend(queued.into_iter().map(|job| Turn { job: Some(job), origin: origin.clone() }));
        tab.shell.has_task.set(true);
        tokio::task::spawn_local(task::serve(tab.clone(), shell, current.into_iter().next()));
    }

    /// Whoever was last to queue a command stands in for all of them with the next worker.
    pub(super) fn note_origin(&self, tab: &Tab, origin: &Rc<Origin>) {
        if self.last_origin.replace(Some(origin.clone())).as_ref() != Some(origin) {
            tab.daemon.journal.put(Kind::ShellOrigin, tab.id.0, &**origin);
        }
    }
}
