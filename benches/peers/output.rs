//! How fast output gets through, and the CPU time that it takes.

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use nix::sys::stat::Mode;
use nix::unistd::mkfifo;

use crate::report::{self, Samples};
use crate::subject::{Session, Subject};
use crate::window::{Window, marker};

/// Time for what follows a flood, such as packing and writing, to be done and counted.
const SETTLE: Duration = Duration::from_millis(30);

/// Prints the file that comes through `gate`, then the marker, then says so through `done`.
const SCRIPT: &str = "printf ¶
while read -r file marker < ~/gate; do cat \"$file\"; printf '\\033[m\\r\\n%s' \"$marker\"; echo > ~/done; done";

struct Run {
    window: Option<Window>,
    session: Session,
    floods: usize,
}

pub fn measure(subjects: &[Subject], files: &Path, floods: &[String], rounds: usize) {
    let mut runs: Vec<_> = subjects.iter().map(|&subject| Run::start(subject)).collect();
    let mut cpu_rows = Vec::new();
    for is_attached in [true, false] {
        report::header(
            if is_attached { "Attached, MB/s" } else { "Detached, MB/s" },
            subjects.iter().map(|subject| subject.name()),
        );
        for (index, name) in floods.iter().enumerate() {
            let file = files.join(index.to_string());
            let megabytes = file.metadata().unwrap().len() as f64 / 1e6;
            let (mut rates, mut cpu): (Samples, Samples) =
                (vec![Vec::new(); runs.len()], vec![Vec::new(); runs.len()]);
            // Taking turns spreads the machine's slow moments over all subjects.
            for round in 0..rounds * 2 {
                for (column, run) in runs.iter_mut().enumerate() {
                    // The peers would take most of the time, for figures that are not close.
                    if round < rounds / 2
                        || !matches!(
                            run.session.subject,
                            Subject::Tmux | Subject::Zellij | Subject::Screen
                        )
                    {
                        let (time, cpu_time) = run.flood(&file);
                        rates[column].push(megabytes / time.as_secs_f64());
                        cpu[column].extend(
                            (!cpu_time.is_zero())
                                .then(|| cpu_time.as_secs_f64() * 1000.0 / megabytes),
                        );
                    }
                }
            }
            report::row(name, subjects, &rates, 0.5, Subject::Bare);
            cpu_rows.extend(is_attached.then_some((name, cpu)));
        }
        for run in runs.iter_mut().filter(|run| run.session.subject != Subject::Bare) {
            run.window.take().into_iter().for_each(|window| run.session.detach(window));
        }
    }
    report::header("Own CPU attached, ms per MB", subjects.iter().map(|subject| subject.name()));
    cpu_rows.iter().for_each(|(name, cpu)| report::row(name, subjects, cpu, 0.5, Subject::Tmux));
}

impl Run {
    fn start(subject: Subject) -> Self {
        let session = Session::new(subject);
        ["gate", "done"]
            .iter()
            .for_each(|name| mkfifo(&session.path(name), Mode::S_IRWXU).unwrap());
        let mut window = session.start(SCRIPT, &[]);
        window.wait_for('¶');
        Self { window: Some(window), session, floods: 0 }
    }

    /// Attached, the time is until the end of the flood is on the screen.
    fn flood(&mut self, file: &Path) -> (Duration, Duration) {
        self.floods += 1;
        let marker = marker(self.floods);
        let (cpu_before, start) = (self.session.cpu_time(), Instant::now());
        fs::write(self.session.path("gate"), format!("{} {marker}\n", file.display())).unwrap();
        self.window.iter_mut().for_each(|window| window.wait_for(marker));
        fs::read(self.session.path("done")).unwrap();
        let time = start.elapsed();
        match &mut self.window {
            Some(window) => window.idle(SETTLE),
            None => std::thread::sleep(SETTLE),
        }
        (time, self.session.cpu_time().saturating_sub(cpu_before))
    }
}
