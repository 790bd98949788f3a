//! What is measured: a bare PTY, Kward and its peers, each in a home folder of its own.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use nix::sys::signal::{Signal, kill};
use nix::time::{clock_getcpuclockid, clock_gettime};
use nix::unistd::Pid;
use tempfile::TempDir;

use crate::window::Window;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Subject {
    Bare,
    Oneoff,
    Shell,
    Card,
    Tmux,
    Zellij,
    Screen,
}

impl Subject {
    pub const ALL: [Self; 7] =
        [Self::Bare, Self::Oneoff, Self::Shell, Self::Card, Self::Tmux, Self::Zellij, Self::Screen];

    pub fn name(self) -> &'static str {
        match self {
            Self::Bare => "bare PTY",
            Self::Oneoff => "Kward `!`",
            Self::Shell => "Kward `/shell`",
            Self::Card => "Kward card",
            peer => peer.program(),
        }
    }

    pub fn program(self) -> &'static str {
        match self {
            Self::Bare => "sh",
            Self::Oneoff | Self::Shell | Self::Card => env!("CARGO_BIN_EXE_kward"),
            Self::Tmux => "tmux",
            Self::Zellij => "zellij",
            Self::Screen => "screen",
        }
    }

    /// `None` if it is not installed.
    pub fn version(self) -> Option<String> {
        let output = Command::new(self.program())
            .arg(if self == Self::Tmux { "-V" } else { "--version" })
            .output()
            .ok()?;
        Some(String::from_utf8_lossy(&output.stdout).trim().into())
    }
}

pub struct Session {
    pub subject: Subject,
    home: TempDir,
}

impl Session {
    pub fn new(subject: Subject) -> Self {
        let session = Self { subject, home: tempfile::tempdir().unwrap() };
        session.write(
            ".tmux.conf",
            "set -g history-limit 10000\nset -g status-interval 0\nset -s escape-time 10\n",
        );
        session.write(".screenrc", "startup_message off\ndefscrollback 10000\ndefutf8 on\n");
        session.write(
            ".config/zellij/config.kdl",
            "show_startup_tips false\nshow_release_notes false\nsession_serialization false\n",
        );
        session
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.home.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(self.subject.program());
        command.args(arguments).current_dir(self.home.path()).env_clear();
        command.envs([("TERM", "xterm-256color"), ("LANG", "C.UTF-8"), ("SHELL", "/bin/sh")]);
        command.env("PATH", std::env::var_os("PATH").unwrap_or_default());
        command.envs(
            ["HOME", "TMUX_TMPDIR", "TMPDIR", "XDG_RUNTIME_DIR"]
                .map(|name| (name, self.home.path())),
        );
        command.env("SCREENDIR", self.path("screens"));
        command
    }

    /// Opens a window that shows `front`, with each script of `behind` in a terminal out of view.
    pub fn start(&self, front: &str, behind: &[String]) -> Window {
        let scripts = [front].into_iter().chain(behind.iter().map(String::as_str)).enumerate().map(
            |(index, script)| {
                self.write(&format!("script{index}"), script);
                self.path(&format!("script{index}")).display().to_string()
            },
        );
        let scripts: Vec<_> = scripts.collect();
        let (front, behind) = (scripts[0].as_str(), &scripts[1..]);
        match self.subject {
            Subject::Bare => Window::open(self.command(&[front])),
            Subject::Oneoff | Subject::Shell | Subject::Card => {
                self.write("behind/.keep", "");
                for script in behind {
                    let mut run = self.command(&["run", "-d", "--", "sh", script]);
                    assert!(
                        run.current_dir(self.path("behind")).output().unwrap().status.success()
                    );
                }
                let mut window = Window::open(self.command(&[]));
                window.wait_for('›');
                window.send(&match self.subject {
                    Subject::Oneoff => format!("!sh {front}\r"),
                    Subject::Shell => format!("/shell\rsh {front}\r"),
                    _ => format!("/sh sh {front}\r"),
                });
                window
            }
            Subject::Tmux => {
                let others =
                    behind.iter().flat_map(|script| [";", "new-window", "-d", "sh", script]);
                Window::open(self.command(
                    &["new-session", "sh", front].into_iter().chain(others).collect::<Vec<_>>(),
                ))
            }
            Subject::Screen => {
                let windows: String =
                    scripts.iter().rev().map(|script| format!("screen sh {script}\n")).collect();
                self.write(
                    "windows",
                    &(fs::read_to_string(self.path(".screenrc")).unwrap() + &windows),
                );
                Window::open(self.command(&["-U", "-c", "windows"]))
            }
            Subject::Zellij => {
                let tab = |(index, script)| {
                    format!(
                        "tab focus={} {{ pane command=\"sh\" borderless=true {{ args \"{script}\"; }}; }}\n",
                        index == 0
                    )
                };
                self.write(
                    "tabs.kdl",
                    &format!(
                        "layout {{\n{}}}\n",
                        scripts.iter().enumerate().map(tab).collect::<String>()
                    ),
                );
                Window::open(self.command(&[
                    "--session",
                    "bench",
                    "--new-session-with-layout",
                    "tabs.kdl",
                ]))
            }
        }
    }

    pub fn attach(&self) -> Window {
        Window::open(self.command(match self.subject {
            // The least that any client could take.
            Subject::Bare => &["-c", "printf ¶; exec sleep 999"],
            Subject::Screen => &["-U", "-x"],
            Subject::Zellij => &["attach", "bench"],
            _ => &["attach"],
        }))
    }

    /// Closes the window, and waits until the server has noticed.
    pub fn detach(&self, mut window: Window) {
        kill(Pid::from_raw(window.child.id() as i32), Signal::SIGHUP).unwrap();
        window.child.wait().unwrap();
        drop(window);
        std::thread::sleep(Duration::from_millis(100));
    }

    /// The CPU time of the subject's own server and client, without the programs that they run.
    pub fn cpu_time(&self) -> Duration {
        let time = |pid| Some(Duration::from(clock_gettime(clock_getcpuclockid(pid).ok()?).ok()?));
        self.own_processes().filter_map(time).sum()
    }

    /// A field of `smaps_rollup`, in kB.
    pub fn memory(&self, field: &str) -> u64 {
        self.own_processes().map(|pid| sum_of(field, format!("/proc/{pid}/smaps_rollup"))).sum()
    }

    /// The most that any of its processes has had resident, in kB.
    pub fn worker_peak_memory(&self) -> u64 {
        self.own_processes()
            .map(|pid| sum_of("VmHWM:", format!("/proc/{pid}/status")))
            .max()
            .unwrap_or(0)
    }

    pub fn wake_ups(&self) -> u64 {
        let threads = self.own_processes().flat_map(|pid| {
            fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten()
        });
        threads.map(|thread| sum_of("voluntary_ctxt_switches:", thread.path().join("status"))).sum()
    }

    fn own_processes(&self) -> impl Iterator<Item = Pid> {
        let is_own = |name: String| {
            ["kward", "tmux", "zellij", "screen"].iter().any(|own| name.starts_with(own))
        };
        self.processes()
            .filter(move |pid| fs::read_to_string(format!("/proc/{pid}/comm")).is_ok_and(is_own))
    }

    /// Only what this session started has its home folder.
    fn processes(&self) -> impl Iterator<Item = Pid> {
        let home = format!("HOME={}", self.home.path().display());
        let pids = fs::read_dir("/proc")
            .unwrap()
            .flatten()
            .filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        pids.map(Pid::from_raw).filter(move |pid| {
            fs::read(format!("/proc/{pid}/environ"))
                .is_ok_and(|all| all.split(|&byte| byte == 0).any(|pair| pair == home.as_bytes()))
        })
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        while self.processes().filter(|&pid| kill(pid, Signal::SIGKILL).is_ok()).count() > 0 {}
    }
}

fn sum_of(field: &str, file: impl AsRef<Path>) -> u64 {
    let text = fs::read_to_string(file).unwrap_or_default();
    text.lines()
        .filter_map(|line| line.strip_prefix(field)?.split_whitespace().next()?.parse::<u64>().ok())
        .sum()
}
