//! History and completion. Both wait on the disk, so their answers come whenever they are ready.

use std::rc::Rc;

use kward_proto::job::Origin;
use kward_proto::session::{Launch, Update};
use tokio::task::{spawn_blocking, spawn_local};

use super::Session;
use crate::complete::{Context, complete};
use crate::shell::{Inventory, Profile};

impl Session {
    pub(super) fn send_history(&self) {
        let (history, viewer) =
            (self.daemon.database.history(&self.tab.workspace), self.viewer.clone());
        spawn_local(async move { viewer.tell(Update::History(history.await)) });
    }

    pub(super) fn complete(&self, launch: Launch, line: String) {
        let (tab, viewer, origin) = (self.tab.clone(), self.viewer.clone(), self.origin.clone());
        spawn_local(async move {
            let (cwd, live) = match launch {
                Launch::Shell => {
                    (tab.shell.cwd(), Some(Rc::unwrap_or_clone(tab.shell.inventory().await)))
                }
                _ => (tab.workspace.clone(), None),
            };
            let (tab, origin) = (tab.id, Origin::clone(&origin));
            let work = spawn_blocking(move || {
                let Profile { environment, rc, .. } = Profile::load(&origin, &cwd, tab);
                let inventory =
                    live.filter(|live| !live.variables.is_empty()).unwrap_or_else(|| Inventory {
                        path: environment.get("PATH").unwrap_or_default().to_string_lossy().into(),
                        variables: environment
                            .pairs()
                            .iter()
                            .map(|(name, _)| name.to_string_lossy().into())
                            .collect(),
                        aliases: if launch == Launch::Card {
                            Default::default()
                        } else {
                            rc.aliases
                        },
                        ..Inventory::default()
                    });
                let completions = complete(&line, &Context { cwd, environment, inventory });
                Update::Completions(line, completions)
            });
            work.await.into_iter().for_each(|answer| viewer.tell(answer));
        });
    }
}
