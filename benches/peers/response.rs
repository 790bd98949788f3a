//! What a user waits for, and what a session costs while nobody does.

use std::path::Path;
use std::time::{Duration, Instant};

use crate::report::{self, Samples};
use crate::subject::{Session, Subject};
use crate::window::{KEY_PAUSE, Window, milliseconds};

/// The program echoes, not the kernel, as under a shell or an editor.
pub const ECHO: &str = "stty raw -echo; printf ¶; exec cat";
/// None of these is part of an escape sequence.
const KEYS: [char; 4] = ['%', '&', '*', '+'];
const SLOW_TERMINAL: f64 = 100_000.0;
const IDLE: Duration = Duration::from_secs(3);

pub fn keys(subjects: &[Subject], log: &Path, rounds: usize) {
    report::header("Key to echo, ms", subjects.iter().map(|subject| subject.name()));
    let row = |name, samples: &Samples, fraction| {
        report::row(name, subjects, samples, fraction, Subject::Tmux)
    };
    let mut sessions: Vec<_> = subjects.iter().map(|&subject| start(subject, ECHO, &[])).collect();
    let mut echoes: Samples = vec![Vec::new(); subjects.len()];
    for index in 0..rounds * 60 {
        for ((window, _), samples) in sessions.iter_mut().zip(&mut echoes) {
            samples.push(echo(window, index));
        }
    }
    row("Median", &echoes, 0.5);
    drop(sessions);

    let floods = vec![format!("while :; do cat {}; done", log.display()); 4];
    let mut echoes: Samples = vec![Vec::new(); subjects.len()];
    for _ in 0..rounds.div_ceil(3) {
        for (&subject, samples) in
            subjects.iter().zip(&mut echoes).filter(|(subject, _)| **subject != Subject::Bare)
        {
            let (mut window, _session) = start(subject, ECHO, &floods);
            samples.extend((0..150).map(|index| echo(&mut window, index)));
        }
    }
    row("Four floods behind, median", &echoes, 0.5);
    row("Four floods behind, 95th percentile", &echoes, 0.95);

    let script = format!(
        "trap : INT; printf ¶; while read -r _; do sh -c 'while :; do cat {}; done'; printf §; done",
        log.display()
    );
    let interrupts = |subject: &Subject| {
        let (mut window, _session) = start(*subject, &script, &[]);
        window.bytes_a_second = Some(SLOW_TERMINAL);
        let interrupt = |round| {
            window.send("\r");
            window.idle(Duration::from_millis(500 + 7 * round as u64));
            window.time("\x03", '§')
        };
        (0..rounds).map(interrupt).collect()
    };
    row(
        "Ctrl+C to prompt in a flood, at 100 kB/s",
        &subjects.iter().map(interrupts).collect(),
        0.5,
    );
}

pub fn session(subjects: &[Subject], log: &Path, rounds: usize) {
    let count = 20 * crate::scale();
    report::header(
        &format!("{count} terminals of 10,000 lines"),
        subjects.iter().map(|subject| subject.name()),
    );
    let row = |name, samples: &Samples, fraction, reference| {
        report::row(name, subjects, samples, fraction, reference)
    };
    let history = format!("head -n 10000 {}; printf ¶; exec sleep 999", log.display());
    let [mut attaches, mut memory, mut data, mut wake_ups] =
        [(); 4].map(|()| vec![Vec::new(); subjects.len()]);
    for (column, &subject) in subjects.iter().enumerate() {
        let (mut window, session) = start(subject, &history, &vec![history.clone(); count - 1]);
        if subject != Subject::Bare {
            window.idle(IDLE * crate::scale() as u32);
            let [all, files] =
                ["Pss:", "Pss_File:"].map(|field| session.memory(field) as f64 / 1024.0);
            memory[column].push(all);
            data[column].push(all - files);
            let before = session.wake_ups();
            window.idle(IDLE);
            wake_ups[column]
                .push(session.wake_ups().saturating_sub(before) as f64 / IDLE.as_secs_f64());
        }
        for _ in 0..rounds * 2 {
            session.detach(window);
            let start = Instant::now();
            window = session.attach();
            window.wait_for('¶');
            attaches[column].push(milliseconds(start));
            window.idle(Duration::from_millis(50));
        }
    }
    row("Client start to old output on screen, ms", &attaches, 0.5, Subject::Tmux);
    row("Memory (PSS), MiB", &memory, 0.5, Subject::Screen);
    row("The same, without the programs' code", &data, 0.5, Subject::Screen);
    row("Wake-ups a second, idle and attached", &wake_ups, 0.5, Subject::Bare);
}

pub fn start(subject: Subject, front: &str, behind: &[String]) -> (Window, Session) {
    let session = Session::new(subject);
    let mut window = session.start(front, behind);
    window.wait_for('¶');
    window.idle(Duration::from_millis(300));
    (window, session)
}

pub fn echo(window: &mut Window, index: usize) -> f64 {
    // A row with one key of each kind, so that a redrawn row is never taken for the echo.
    if index.is_multiple_of(KEYS.len()) {
        window.send("\r\x0b");
        window.idle(KEY_PAUSE);
    }
    let key = KEYS[index % KEYS.len()];
    window.time(&key.to_string(), key)
}
