use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, bail};
use kward_proto::lock;
use kward_proto::paths::Paths;
use nix::unistd::{Uid, User};

use super::print;
use crate::connection::autostart::daemon_program;

const SERVICE: &str = "kwardd.service";
pub const SOCKET: &str = "kwardd.socket";

/// Run the daemon as a systemd user service
#[derive(clap::Subcommand)]
#[command(after_help = "Example:\n  kward service install")]
pub enum Verb {
    /// Write and enable the user units. Running jobs are not disturbed
    #[command(after_help = "Example:\n  kward service install")]
    Install,
    /// Disable and remove the user units. Running jobs are not disturbed
    #[command(after_help = "Example:\n  kward service uninstall")]
    Uninstall,
}

pub fn run(verb: Verb, paths: &Paths) -> anyhow::Result<()> {
    match verb {
        Verb::Install => install(paths),
        Verb::Uninstall => uninstall(paths),
    }
}

/// Whether systemd has started the daemon of this socket.
pub fn start_if_installed(paths: &Paths) -> bool {
    let unit = fs::read_to_string(unit_folder(paths).join(SOCKET)).unwrap_or_default();
    let is_ours = listen_line(paths).is_ok_and(|listen| unit.lines().any(|line| line == listen));
    is_ours && systemctl(&["start", SOCKET, SERVICE]).is_ok()
}

/// The `kwardd` that the installed unit starts.
pub fn installed_program(paths: &Paths) -> Option<PathBuf> {
    let unit = fs::read_to_string(unit_folder(paths).join(SERVICE)).ok()?;
    let program =
        unit.lines().find_map(|line| line.strip_prefix("ExecStart="))?.trim().trim_matches('"');
    Some(
        program
            .strip_prefix("%h/")
            .map_or(program.replace("%%", "%").into(), |rest| paths.home.join(rest)),
    )
}

/// What turns linger on, if it is off.
pub fn linger_command() -> Option<String> {
    let user = User::from_uid(Uid::current())
        .ok()
        .flatten()
        .map_or_else(|| Uid::current().to_string(), |user| user.name);
    (!Path::new("/var/lib/systemd/linger").join(&user).exists())
        .then(|| format!("loginctl enable-linger {user}"))
}

fn install(paths: &Paths) -> anyhow::Result<()> {
    let program = daemon_program()?;
    let start = format!(
        "ExecStart={}\nEnvironment={}\nEnvironment={}",
        quoted("", &program)?,
        quoted("KWARD_SOCKET=", &paths.socket)?,
        quoted("XDG_STATE_HOME=", paths.state.parent().unwrap_or(&paths.state))?,
    );
    let folder = unit_folder(paths);
    let units = [
        (SERVICE, with_setting(include_str!("../../../systemd/kwardd.service"), &start)),
        (
            SOCKET,
            with_setting(include_str!("../../../systemd/kwardd.socket"), &listen_line(paths)?),
        ),
    ];
    for (name, text) in units {
        let written = fs::create_dir_all(&folder).and_then(|()| fs::write(folder.join(name), text));
        written.with_context(|| format!("cannot write {}", folder.join(name).display()))?;
    }
    print(format!("Wrote {SERVICE} and {SOCKET} in {}.\n", folder.display()))?;

    // Starting the socket unit now would take the path from a daemon that runs.
    let is_running = lock::holder(&paths.lock()).is_some();
    let enable: &[&str] = if is_running {
        &["enable", SOCKET, SERVICE]
    } else {
        &["enable", "--now", SOCKET, SERVICE]
    };
    print(match systemctl(&["daemon-reload"]).and_then(|()| systemctl(enable)) {
        Ok(()) if is_running => {
            "Enabled. The daemon that runs keeps its jobs; systemd starts the next one.\n".into()
        }
        Ok(()) => "Enabled and started.\n".into(),
        Err(error) => format!(
            "They are not enabled ({error:#}). Kward still starts its daemon by itself.\n\
             Where systemd runs, enable them with: systemctl --user enable {SOCKET} {SERVICE}\n"
        ),
    })?;
    if let Some(command) = linger_command() {
        print(format!(
            "Linger is off, so logging out ends the service and its jobs. Turn it on with: {command}\n"
        ))?;
    }
    Ok(())
}

fn uninstall(paths: &Paths) -> anyhow::Result<()> {
    let folder = unit_folder(paths);
    if !folder.join(SERVICE).exists() && !folder.join(SOCKET).exists() {
        return Ok(print("The service is not installed.\n")?);
    }
    // Without a systemd to reach, removing the files is all there is to do.
    _ = systemctl(&["disable", SOCKET, SERVICE]);
    _ = systemctl(&["stop", SOCKET]);
    for file in [SERVICE, SOCKET].map(|name| folder.join(name)) {
        match fs::remove_file(&file) {
            Err(error) if error.kind() != ErrorKind::NotFound => {
                bail!("cannot remove {}: {error}", file.display())
            }
            _ => {}
        }
    }
    _ = systemctl(&["daemon-reload"]);
    Ok(print(format!(
        "Removed {SERVICE} and {SOCKET}. A daemon that runs goes on until `kward daemon stop`.\n"
    ))?)
}

fn unit_folder(paths: &Paths) -> PathBuf {
    let config = std::env::var_os("XDG_CONFIG_HOME")
        .map(PathBuf::from)
        .filter(|folder| folder.is_absolute());
    config.unwrap_or_else(|| paths.home.join(".config")).join("systemd/user")
}

fn listen_line(paths: &Paths) -> anyhow::Result<String> {
    Ok(format!("ListenStream={}", escaped(&paths.socket)?))
}

/// A unit with `setting` in place of the line that sets the same key.
fn with_setting(unit: &str, setting: &str) -> String {
    let key = setting.split_inclusive('=').next().unwrap_or(setting);
    unit.lines()
        .flat_map(|line| [if line.starts_with(key) { setting } else { line }, "\n"])
        .collect()
}

fn escaped(path: &Path) -> anyhow::Result<String> {
    let text = path
        .to_str()
        .filter(|text| !text.contains(|c: char| c.is_control() || "\"'\\".contains(c)));
    let text = text.with_context(|| {
        format!("systemd cannot take the path {path:?}; use one without quotes or controls")
    })?;
    Ok(text.replace('%', "%%"))
}

fn quoted(prefix: &str, path: &Path) -> anyhow::Result<String> {
    Ok(format!("\"{prefix}{}\"", escaped(path)?))
}

pub fn systemctl(arguments: &[&str]) -> anyhow::Result<()> {
    let output = Command::new("systemctl")
        .arg("--user")
        .args(arguments)
        .output()
        .context("cannot run systemctl")?;
    if !output.status.success() {
        bail!(
            "{}",
            String::from_utf8_lossy(&output.stderr).lines().next().unwrap_or("systemctl failed")
        );
    }
    Ok(())
}
