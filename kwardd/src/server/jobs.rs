use kward_proto::request::Reply;

use crate::daemon::Daemon;

pub fn handle(all: bool, daemon: &Daemon) -> Reply {
    let mut jobs = Vec::new();
    for (tab, position) in daemon.tabs.borrow().iter().zip(1..) {
        let cards = tab.cards();
        let sets = if all { vec![&cards.all] } else { vec![&cards.running, &cards.unseen] };
        let infos = sets.into_iter().flat_map(|set| set.values()).map(|job| job.info());
        jobs.extend(infos.filter(|info| !info.command.is_empty()).map(|info| (info, position)));
    }
    jobs.sort_by_key(|(info, _)| info.id);
    Reply::Jobs(jobs)
}
