use std::fs;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use nix::sys::stat::Mode;
use nix::unistd::mkfifo;
use serde_json::Value;
use tempfile::TempDir;

use super::{Terminal, eventually};

pub struct Sandbox {
    _folder: TempDir,
    pub home: PathBuf,
    /// The folder that commands start in. It holds `gate`, a FIFO that a job can wait on.
    pub project: PathBuf,
}

#[derive(Debug)]
pub struct Outcome {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Sandbox {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let home = folder.path().canonicalize().unwrap();
        let project = home.join("project");
        fs::create_dir(&project).unwrap();
        mkfifo(&project.join("gate"), Mode::S_IRWXU).unwrap();
        Self { _folder: folder, home, project }
    }

    /// Any program, with nothing of the real environment but `PATH`.
    pub fn program(&self, program: &str, arguments: &[&str]) -> Command {
        let built = Path::new(env!("CARGO_BIN_EXE_kward")).parent().unwrap();
        let path = format!(
            "{}/bin:{}:/usr/bin:/bin:{}",
            self.home.display(),
            built.display(),
            std::env::var("PATH").unwrap()
        );
        let mut command = Command::new(program);
        command
            .args(arguments)
            .current_dir(&self.project)
            .env_clear()
            .env("HOME", &self.home)
            .env("TMUX_TMPDIR", &self.home);
        command.envs([
            ("PATH", path.as_str()),
            ("TERM", "xterm-256color"),
            ("LANG", "C.UTF-8"),
            ("SHELL", "/bin/sh"),
        ]);
        command
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        self.program("kward", arguments)
    }

    pub fn kward(&self, arguments: &[&str]) -> Outcome {
        Outcome::of(&mut self.command(arguments), b"")
    }

    /// The standard output of a command that must succeed.
    #[track_caller]
    pub fn ok(&self, arguments: &[&str]) -> String {
        let outcome = self.kward(arguments);
        assert_eq!(outcome.status, 0, "{arguments:?}: {outcome:?}");
        outcome.stdout
    }

    /// Starts a card, and returns its id.
    #[track_caller]
    pub fn start(&self, line: &str) -> String {
        self.ok(&["run", "-d", "-c", line]).trim().into()
    }

    #[track_caller]
    pub fn type_into(&self, job: &str, text: &str) {
        assert_eq!(Outcome::of(&mut self.command(&["input", job]), text.as_bytes()).status, 0);
    }

    #[track_caller]
    pub fn json(&self, arguments: &[&str]) -> Value {
        serde_json::from_str(&self.ok(&[arguments, &["--json"]].concat())).unwrap()
    }

    #[track_caller]
    pub fn job(&self, id: &str) -> Value {
        let jobs = self.json(&["jobs", "--all"]);
        jobs.as_array()
            .unwrap()
            .iter()
            .find(|job| job["id"].as_u64() == id.parse().ok())
            .cloned()
            .unwrap_or_default()
    }

    #[track_caller]
    pub fn wait_for_state(&self, id: &str, state: &str) -> Value {
        eventually(|| {
            Some(self.job(id))
                .filter(|job| job["state"] == state)
                .ok_or_else(|| self.job(id).to_string())
        })
    }

    #[track_caller]
    pub fn wait_for_screen(&self, id: &str, text: &str) -> String {
        eventually(|| {
            let Outcome { stdout, stderr, .. } = self.kward(&["screen", id]);
            if stdout.contains(text) {
                Ok(stdout)
            } else {
                Err(format!("{text:?} in {stdout}{stderr}"))
            }
        })
    }

    /// The id of the newest job whose command holds `text`.
    #[track_caller]
    pub fn id_of(&self, text: &str) -> String {
        eventually(|| {
            let jobs = self.json(&["jobs", "--all"]);
            let job = jobs
                .as_array()
                .unwrap()
                .iter()
                .rfind(|job| job["command"].as_str().unwrap().contains(text));
            job.map(|job| job["id"].to_string()).ok_or_else(|| format!("{text:?} in {jobs}"))
        })
    }

    pub fn worker_pid(&self) -> i64 {
        self.json(&["daemon", "status"])["worker_pid"].as_i64().unwrap()
    }

    #[track_caller]
    pub fn restart(&self) {
        self.ok(&["daemon", "restart"]);
    }

    /// Returns once it has ended.
    pub fn kill_worker(&self) {
        let worker = self.worker_pid();
        super::signal(worker, nix::sys::signal::Signal::SIGKILL);
        super::wait_until("the worker to end", || !super::is_alive(worker));
    }

    /// Puts both programs in `~/bin`, as an installer would. They speak a protocol `ahead` of this one.
    pub fn install(&self, ahead: u8) {
        let start = &kward_proto::preamble::Preamble::ours().to_bytes()[..8];
        for (name, built) in
            [("kward", env!("CARGO_BIN_EXE_kward")), ("kwardd", env!("CARGO_BIN_EXE_kwardd"))]
        {
            let mut bytes = fs::read(built).unwrap();
            let places: Vec<_> = memchr::memmem::find_iter(&bytes, start).collect();
            places.into_iter().for_each(|at| bytes[at + 7] += ahead);
            self.install_file(name, bytes);
        }
    }

    /// The TUI in an 80x24 terminal, once it has drawn.
    #[track_caller]
    pub fn attach(&self) -> Terminal {
        self.attach_sized(80, 24)
    }

    #[track_caller]
    pub fn attach_sized(&self, cols: u16, rows: u16) -> Terminal {
        Terminal::open(self.command(&["attach"]), cols, rows).drawn()
    }

    /// The TUI in shell mode.
    #[track_caller]
    pub fn shell(&self) -> Terminal {
        let terminal = self.attach();
        terminal.submit("/shell");
        terminal.wait_for("Shell ~/project $");
        terminal
    }

    #[track_caller]
    pub fn open_gate(&self) {
        // Opening fails until a job reads from it.
        let open = || {
            fs::File::options()
                .write(true)
                .custom_flags(nix::libc::O_NONBLOCK)
                .open(self.project.join("gate"))
        };
        eventually(|| open().map_err(|_| "a job at the gate".into())).write_all(b"\n").unwrap();
    }

    /// Takes a path below the home folder.
    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.home.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    pub fn write_program(&self, name: &str, script: &str) {
        self.install_file(name, format!("#!/bin/sh\n{script}\n"));
    }

    fn install_file(&self, name: &str, content: impl AsRef<[u8]>) {
        // Another test's fork could inherit a file that this process has open, and keep it from running.
        let source = self.write(&format!("bin/{name}.source"), content);
        assert!(
            Command::new("install")
                .arg(&source)
                .arg(source.with_extension(""))
                .status()
                .unwrap()
                .success()
        );
        fs::remove_file(source).unwrap();
    }

    /// Waits until a file in the project holds exactly this.
    #[track_caller]
    pub fn wait_for_file(&self, name: &str, content: impl AsRef<[u8]>) {
        eventually(|| {
            let found = fs::read(self.project.join(name)).unwrap_or_default();
            let start = &found[..found.len().min(300)];
            (found == content.as_ref()).then_some(()).ok_or_else(|| {
                format!("{name} has {} bytes: {}", found.len(), start.escape_ascii())
            })
        });
    }

    pub fn state_folder(&self) -> PathBuf {
        self.home.join(".local/state/kward")
    }

    pub fn socket(&self) -> PathBuf {
        self.state_folder().join("kwardd.sock")
    }

    /// Every regular file below a folder.
    pub fn files_in(folder: &Path) -> Vec<PathBuf> {
        let paths = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
        paths
            .flat_map(|path| if path.is_file() { vec![path] } else { Self::files_in(&path) })
            .collect()
    }

    pub fn has_on_disk(&self, text: &str) -> bool {
        let holds = |file: &PathBuf| {
            memchr::memmem::find(&fs::read(file).unwrap_or_default(), text.as_bytes()).is_some()
        };
        Self::files_in(&self.state_folder()).iter().any(holds)
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        _ = self.command(&["daemon", "stop", "--force"]).current_dir("/").output();
    }
}

impl Outcome {
    pub fn of(command: &mut Command, input: &[u8]) -> Self {
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let mut stdin = child.stdin.take().unwrap();
        let output = std::thread::scope(|scope| {
            scope.spawn(move || stdin.write_all(input));
            child.wait_with_output().unwrap()
        });
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into());
        Self { status: output.status.code().unwrap_or(-1), stdout, stderr }
    }

    /// Checks that it failed with this status, and with one line that holds `cause`.
    #[track_caller]
    pub fn assert_refused(&self, status: i32, cause: &str) {
        assert!(
            self.status == status
                && self.stderr.contains(cause)
                && self.stderr.lines().count() == 1,
            "{self:?}"
        );
    }
}
