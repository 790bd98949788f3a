//! A daemon on another machine. The user's own ssh runs `kward bridge` there, which joins its
//! standard streams to that daemon's socket.

use std::io::{BufRead, BufReader, Read, Seek};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use anyhow::{Context, anyhow};
use kward_proto::job::Origin;
use kward_proto::paths::create_private_folder;
use kward_proto::platform;

use super::Trouble;

/// Starts the bridge's first line, which goes on with its [`Origin`] in JSON. Neither ever changes.
pub const HELLO: &str = "KWARD-BRIDGE ";
/// What [`LOGIN`] leaves in the bridge's environment.
pub const LOGIN_VARIABLES: [&str; 2] = ["KWARD_BRIDGE", "KWARD_SSH_PATH"];
/// ssh runs a command without the login's profile, which is what sets `PATH` up. The words pass
/// through two shells of any family, so the last step travels in a variable.
const LOGIN: &str = r#"export KWARD_SSH_PATH="$PATH"; export KWARD_BRIDGE="$0"; case ${SHELL:-csh} in *csh) set sh;; *) set "$SHELL";; esac; exec "$1" -l -c "exec sh -c \"\$KWARD_BRIDGE\"""#;
const BRIDGE: &str =
    "PATH=$PATH:$KWARD_SSH_PATH:$HOME/.cargo/bin:$HOME/.local/bin; exec kward bridge";
/// A link that has been silent for three of these has dropped.
const OPTIONS: [&str; 4] =
    ["ServerAliveInterval=4", "ServerAliveCountMax=3", "ConnectTimeout=10", "RemoteCommand=none"];
/// What a profile may print before the bridge speaks, and the bridge's own line.
const MAX_GREETING: u64 = 16 << 20;
/// What the path of a socket can hold, less the suffix that ssh adds for a moment.
const MAX_CONTROL_PATH: usize = 84;
const NOT_FOUND: i32 = 127;
const SSH_FAILED: i32 = 255;

#[derive(Clone)]
pub struct Host {
    destination: String,
    control_path: Option<String>,
}

pub struct Ssh {
    child: Child,
    origin: Origin,
}

impl Host {
    pub fn new(destination: &str) -> Result<Self, String> {
        match destination.is_empty() || destination.starts_with('-') {
            true => {
                Err("a host is what ssh takes, such as user@server or a name from ~/.ssh/config"
                    .into())
            }
            false => Ok(Self { destination: destination.into(), control_path: None }),
        }
    }

    pub fn name(&self) -> &str {
        &self.destination
    }

    /// Lets later connections ride on the first, so that the user logs in once. Their own sharing comes first.
    pub fn share_login(&mut self, state_folder: &Path) {
        let settings =
            Command::new("ssh").args(["-G", "--", &self.destination]).stdin(Stdio::null()).output();
        let is_shared = settings.is_ok_and(|settings| {
            String::from_utf8_lossy(&settings.stdout).contains("\ncontrolpath ")
        });
        let path =
            state_folder.join(format!("ssh-{}", std::process::id())).to_string_lossy().into_owned();
        let is_fit = path.len() <= MAX_CONTROL_PATH && !path.contains(['%', '$', '"', '\\']);
        self.control_path =
            (!is_shared && is_fit && create_private_folder(state_folder).is_ok()).then_some(path);
    }

    pub fn connect(&self, may_ask: bool) -> anyhow::Result<(UnixStream, Ssh)> {
        self.bridge("", may_ask)
    }

    /// `arguments` are Kward's own words, and need no quoting.
    pub fn bridge(&self, arguments: &str, may_ask: bool) -> anyhow::Result<(UnixStream, Ssh)> {
        let ((socket, theirs), mut errors) = (UnixStream::pair()?, platform::anonymous_memory()?);
        let sharing = self.control_path.iter().flat_map(|path| {
            [
                "ControlMaster=auto".into(),
                // Long enough for the far daemon to restart, which ends each bridge.
                "ControlPersist=5".into(),
                format!("ControlPath=\"{path}\""),
            ]
        });
        let options = OPTIONS
            .into_iter()
            .chain((!may_ask).then_some("BatchMode=yes"))
            .map(String::from)
            .chain(sharing);
        let mut child = Command::new("ssh")
            .arg("-T")
            .args(options.flat_map(|option| ["-o".into(), option]))
            .args([
                "--",
                &self.destination,
                &format!("exec sh -c '{LOGIN}' '{BRIDGE} {arguments}'"),
            ])
            .stdin(OwnedFd::from(theirs.try_clone()?))
            .stdout(OwnedFd::from(theirs))
            .stderr(errors.try_clone()?)
            .spawn()
            .context("cannot run ssh; install OpenSSH")?;
        // The bridge says no more until it is spoken to, so this reads nothing beyond its line.
        let mut lines =
            BufReader::new(&socket).take(MAX_GREETING).split(b'\n').map_while(Result::ok);
        let hello =
            |line: Vec<u8>| serde_json::from_slice(line.strip_prefix(HELLO.as_bytes())?).ok();
        if let Some(origin) = lines.find_map(hello) {
            return Ok((socket, Ssh { child, origin }));
        }

        drop(socket);
        let (status, mut said) = (child.wait()?.code(), Vec::new());
        errors.rewind().and_then(|()| errors.take(MAX_GREETING).read_to_end(&mut said))?;
        let (said, host) = (String::from_utf8_lossy(&said), &self.destination);
        let cause = said
            .lines()
            .rfind(|line| !line.trim().is_empty())
            .unwrap_or("the connection closed")
            .trim();
        Err(match status {
            Some(NOT_FOUND) => {
                anyhow!("kward is not installed on {host}; put it on the PATH of your login there")
            }
            Some(SSH_FAILED)
                if said.contains("Permission denied") || said.contains("verification failed") =>
            {
                Trouble::NeedsLogin(format!("cannot log in to {host}: {cause}")).into()
            }
            Some(SSH_FAILED) | None => {
                Trouble::Unreachable(format!("cannot reach {host}: {cause}")).into()
            }
            Some(_) => {
                anyhow!("kward did not start on {host}: {}", cause.trim_start_matches("kward: "))
            }
        })
    }
}

impl Ssh {
    /// The login has no terminal, so what describes one comes from here.
    pub fn origin(&self) -> Origin {
        let mut origin = self.origin.clone();
        let own = ["TERM", "COLORTERM"]
            .into_iter()
            .filter_map(|name| Some((name.into(), std::env::var_os(name)?)));
        for (name, value) in own {
            origin.env.retain(|(other, _)| *other != name);
            origin.env.push((name, value));
        }
        origin
    }

    /// Whether the bridge ended well.
    pub fn finish(mut self) -> bool {
        self.child.wait().is_ok_and(|status| status.success())
    }
}

impl Drop for Ssh {
    fn drop(&mut self) {
        if let Ok(None) = self.child.try_wait() {
            // Unlike SIGKILL, this lets it remove its control socket.
            _ = nix::sys::signal::kill(
                nix::unistd::Pid::from_raw(self.child.id() as i32),
                nix::sys::signal::Signal::SIGTERM,
            );
            _ = self.child.wait();
        }
    }
}
