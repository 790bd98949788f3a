use std::io::IsTerminal;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::Command;

use kward_proto::VERSION;
use kward_proto::config::ConfigFile;
use kward_proto::finding::{Finding, Level};
use kward_proto::paths::Paths;
use kward_proto::request::{Reply, Request};
use kward_proto::text::printable;

use super::service;
use crate::connection::autostart::daemon_program;
use crate::connection::{Connection, unexpected};
use crate::keymap::Keymap;
use crate::tui::MIN_SIZE;

/// Check the set-up, and say how to mend each fault
///
/// Exits with 1 if there is a fault.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  kward doctor")]
pub struct Arguments;

pub fn run(_: Arguments, paths: &Paths) -> anyhow::Result<u8> {
    let findings = [
        daemon(paths),
        files(paths),
        service(paths),
        config(paths),
        installed_daemon(),
        terminal(),
    ]
    .concat();
    for Finding { level, topic, text, remedy } in &findings {
        let mark = match level {
            Level::Fine => "ok",
            Level::Note => "note",
            Level::Fault => "FAULT",
        };
        let remedy = if remedy.is_empty() {
            String::new()
        } else {
            format!("{:17}Remedy: {}\n", "", printable(remedy))
        };
        super::print(format!("{mark:7}{topic:10}{}\n{remedy}", printable(text)))?;
    }
    Ok(findings.iter().any(|finding| finding.level == Level::Fault).into())
}

fn daemon(paths: &Paths) -> Vec<Finding> {
    let ask = || {
        let mut daemon = Connection::open(paths)?;
        match daemon.ask(&Request::Status)? {
            Reply::Status { pid, worker_pid, store_problem } => {
                Ok((daemon.version().to_owned(), pid, worker_pid, store_problem))
            }
            _ => Err(unexpected()),
        }
    };
    let (version, pid, worker, store_problem) = match ask() {
        Ok(status) => status,
        Err(error) => {
            return vec![Finding::of_error(
                "daemon",
                &format!("{error:#}"),
                &format!("see {}", paths.daemon_log().display()),
            )];
        }
    };
    let daemon = match version == VERSION {
        true => Finding::fine(
            "daemon",
            format!("version {version}, as this client; pid {pid}, worker {worker}"),
        ),
        false => Finding::fault(
            "daemon",
            format!("it is version {version}, and this client is {VERSION}"),
            "run `kward daemon restart`",
        ),
    };
    let store = store_problem.map(|problem| {
        Finding::fault("store", problem, "mend that, then run `kward daemon restart`")
    });
    [daemon].into_iter().chain(store).collect()
}

fn files(paths: &Paths) -> Vec<Finding> {
    let check = |(topic, path, mode): (&str, &Path, u32)| {
        let shown = path.display();
        match path.metadata() {
            Err(error) => Finding::fault(
                topic,
                format!("{shown}: {error}"),
                "check that its folder is yours to write in",
            ),
            Ok(metadata) if metadata.uid() != nix::unistd::geteuid().as_raw() => Finding::fault(
                topic,
                format!("{shown} belongs to another user"),
                "set XDG_STATE_HOME and KWARD_SOCKET to places of your own",
            ),
            Ok(metadata) if metadata.mode() & 0o077 != 0 => Finding::fault(
                topic,
                format!("{shown} is open to other users"),
                format!("run `chmod {mode:o} {shown}`"),
            ),
            Ok(_) => Finding::fine(topic, format!("{shown} is yours alone")),
        }
    };
    [("socket", paths.socket.as_path(), 0o600), ("state", &paths.state, 0o700)].map(check).into()
}

fn service(paths: &Paths) -> Vec<Finding> {
    let Some(program) = service::installed_program(paths) else {
        let text = "it is not installed, so the daemon starts with the first client, and may end at logout";
        return vec![Finding::note("service", text, "run `kward service install`")];
    };
    let unit = match service::systemctl(&["is-enabled", "--quiet", service::SOCKET]) {
        _ if !program.is_file() => Finding::fault(
            "service",
            format!("it starts {}, which is gone", program.display()),
            "run `kward service install`",
        ),
        Ok(()) => Finding::fine("service", "installed and enabled"),
        Err(error) => Finding::fault(
            "service",
            format!("it is installed, but not enabled ({error:#})"),
            "run `kward service install` where systemd runs",
        ),
    };
    let linger = service::linger_command().map_or(Finding::fine("linger", "on"), |command| {
        Finding::fault(
            "linger",
            "it is off, so logging out ends the service and its jobs",
            format!("run `{command}`"),
        )
    });
    vec![unit, linger]
}

fn config(paths: &Paths) -> Vec<Finding> {
    let mut file = ConfigFile::load(&paths.config);
    Keymap::load(&mut file);
    let state =
        if paths.config.exists() { "is sound" } else { "does not exist, so the defaults hold" };
    match file.problems.is_empty() {
        true => vec![Finding::fine("config", format!("{} {state}", paths.config.display()))],
        false => file
            .problems
            .into_iter()
            .map(|problem| Finding::fault("config", problem, "mend that line"))
            .collect(),
    }
}

/// Shells, rc files and providers are the daemon's business. Asking its program works without a daemon.
fn installed_daemon() -> Vec<Finding> {
    let ask = || {
        let program = daemon_program()?;
        let output = Command::new(&program).arg("--check").output()?;
        serde_json::from_slice::<(String, Vec<Finding>)>(&output.stdout)
            .map_err(|_| anyhow::anyhow!("{} does not run, or is too old", program.display()))
    };
    let remedy = "install kward and kwardd together";
    match ask() {
        Ok((version, findings)) if version == VERSION => {
            [vec![Finding::fine("program", format!("kwardd {VERSION} is installed"))], findings]
                .concat()
        }
        Ok((version, _)) => vec![Finding::fault(
            "program",
            format!("kwardd is {version}, and kward is {VERSION}"),
            remedy,
        )],
        Err(error) => vec![Finding::of_error("program", &format!("{error:#}"), remedy)],
    }
}

fn terminal() -> Vec<Finding> {
    let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
    let (term, size) = (variable("TERM").filter(|term| term != "dumb"), crate::outer::size());
    let mut findings = vec![match term {
        _ if !std::io::stdout().is_terminal() => Finding::note(
            "terminal",
            "the output is not a terminal, so none was checked",
            "run this in the terminal that you use",
        ),
        None => Finding::fault(
            "terminal",
            "TERM names no terminal that can move its cursor",
            "export TERM=xterm-256color",
        ),
        _ if size.cols < MIN_SIZE.cols || size.rows < MIN_SIZE.rows => Finding::fault(
            "terminal",
            format!("it is {size}"),
            format!("make it at least {MIN_SIZE}"),
        ),
        Some(term) => Finding::fine("terminal", format!("{term}, {size}")),
    }];
    let locale = ["LC_ALL", "LC_CTYPE", "LANG"].into_iter().find_map(variable).unwrap_or_default();
    if !locale.to_lowercase().replace('-', "").contains("utf8") {
        findings.push(Finding::note(
            "terminal",
            "the locale is not UTF-8, which Kward's screens are",
            "export LANG=C.UTF-8",
        ));
    }
    if variable("TMUX").is_some() {
        findings.push(Finding::note(
            "terminal",
            "inside tmux, copying needs its leave",
            "put `set -g set-clipboard on` in ~/.tmux.conf",
        ));
    }
    findings
}
