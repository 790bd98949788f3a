//! A home folder with a daemon of its own, and terminals to use it from.

mod agent;
mod mcp;
pub mod provider;
mod pty;
mod sandbox;
mod sshd;
mod terminal;
mod tmux;

use std::time::{Duration, Instant};

pub use agent::{Chat, KEY, in_each_dialect};
pub use mcp::McpClient;
pub use sandbox::{Outcome, Sandbox};
pub use sshd::Sshd;
pub use terminal::Terminal;
pub use tmux::Tmux;

/// Only a failing test waits this long.
const DEADLINE: Duration = Duration::from_secs(30);

/// Waits until `check` returns `Ok`. Its last `Err` explains a failure.
#[track_caller]
pub fn eventually<T>(check: impl FnMut() -> Result<T, String>) -> T {
    match within(DEADLINE, check) {
        Ok(value) => value,
        Err(problem) => panic!("gave up waiting for {problem}"),
    }
}

#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    eventually(|| condition().then_some(()).ok_or_else(|| what.to_owned()));
}

fn within<T>(time: Duration, mut check: impl FnMut() -> Result<T, String>) -> Result<T, String> {
    let deadline = Instant::now() + time;
    loop {
        match check() {
            Err(_) if Instant::now() < deadline => std::thread::sleep(Duration::from_millis(3)),
            result => return result,
        }
    }
}

/// Whether the programs are installed. In CI they must be.
pub fn has(programs: &[&str]) -> bool {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let missing = programs
        .iter()
        .find(|program| !std::env::split_paths(&path).any(|folder| folder.join(program).exists()));
    if let Some(program) = missing {
        assert!(std::env::var_os("CI").is_none(), "{program} is needed in CI");
        // Written past the test runner, which hides what a passing test prints.
        let line = format!(
            "skipped {}: {program} is not installed\n",
            std::thread::current().name().unwrap_or_default()
        );
        nix::unistd::write(std::io::stderr(), line.as_bytes()).unwrap();
    }
    missing.is_none()
}

/// Runs a test under dash, bash and zsh, side by side, each in a sandbox whose config selects it.
pub fn in_each_shell(test: impl Fn(&Sandbox, &str) + Sync) {
    std::thread::scope(|scope| {
        for shell in ["dash", "bash", "zsh"].into_iter().filter(|shell| has(&[shell])) {
            let test = &test;
            let run = move || {
                let kward = Sandbox::new();
                let path =
                    Outcome::of(&mut kward.program("sh", &["-c", "command -v $0", shell]), b"")
                        .stdout;
                kward.write(
                    ".kward/config.json",
                    format!(r#"{{"shell": {{"path": "{}"}}}}"#, path.trim()),
                );
                test(&kward, shell);
            };
            std::thread::Builder::new().name(shell.into()).spawn_scoped(scope, run).unwrap();
        }
    });
}

/// How often a test of endurance goes round: a few times, unless `KWARD_TEST_ROUNDS` asks for more.
pub fn rounds(usual: usize) -> usize {
    std::env::var("KWARD_TEST_ROUNDS").map_or(usual, |rounds| rounds.parse().unwrap())
}

/// A number from a process's `status` in /proc.
#[cfg(target_os = "linux")]
pub fn status_field(pid: i64, name: &str) -> u64 {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    status
        .lines()
        .find_map(|line| line.strip_prefix(name)?.split_whitespace().next()?.parse().ok())
        .unwrap()
}

/// Whether a process exists and has not ended.
pub fn is_alive(pid: i64) -> bool {
    nix::sys::signal::kill(nix::unistd::Pid::from_raw(pid as i32), None).is_ok()
        && !std::fs::read_to_string(format!("/proc/{pid}/stat"))
            .unwrap_or_default()
            .contains(") Z ")
}

pub fn signal(pid: i64, signal: nix::sys::signal::Signal) {
    nix::sys::signal::kill(nix::unistd::Pid::from_raw(pid as i32), signal).unwrap();
}

#[test]
fn the_harness_can_fail() {
    let kward = Sandbox::new();
    let terminal = kward.attach();
    assert!(within(Duration::from_millis(50), || terminal.find("never shown")).is_err());
}
