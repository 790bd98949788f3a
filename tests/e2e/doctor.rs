use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::harness::provider::{Dialect, Provider};
use crate::harness::{Outcome, Sandbox, Terminal};

#[test]
fn a_fresh_set_up_has_no_fault() {
    let kward = Sandbox::new();
    let mut terminal = Terminal::open(kward.command(&["doctor"]), 200, 40);
    assert_eq!(terminal.wait_for_exit(), 0);
    let report = terminal.wait_for("ok     terminal  xterm-256color, 200x40");
    for part in [
        "ok     daemon    version",
        "ok     socket",
        "note   service",
        "ok     config",
        "ok     shell     /bin/sh",
        "note   provider  no model provider",
    ] {
        assert!(report.contains(part), "{part} in {report}");
    }

    let provider = Provider::start(Dialect::Chat);
    kward.write(".kward/config.json", json!({"local_base_url": provider.url}).to_string());
    assert!(kward.ok(&["doctor"]).contains("ok     provider  local answers"));
}

#[test]
fn each_fault_comes_with_its_remedy() {
    let kward = Sandbox::new();
    kward.ok(&["tabs"]);
    kward.write_program("systemctl", "echo no bus >&2; exit 1");
    kward.ok(&["service", "install"]);
    std::fs::set_permissions(kward.state_folder(), PermissionsExt::from_mode(0o755)).unwrap();
    kward.write(
        ".kward/config.json",
        "{\"shell\": {\"path\": \"fish\"},\n\"provider\": \"groq\",\n\"colour\": 1}",
    );
    kward.write(".kwshrc", "# fine\r\nalias a=b\r\n\r\nif true; then\r\n  alias c=d\r\nfi\r\nexport E=$(date)\r\neval x\r\n");
    let Outcome { status, stdout, .. } =
        Outcome::of(kward.command(&["doctor"]).env("ANTHROPIC_API_KEY", "never-shown"), b"");
    let expected = [
        ("is open to other users", "chmod 700"),
        ("not enabled (no bus)", "kward service install"),
        ("config.json:3: there is no setting \"colour\"", "mend"),
        ("shell.path \"fish\" is not an absolute path", "set shell.path"),
        (".kwshrc:4 is skipped", "only alias, export and source"),
        (".kwshrc:7: E is skipped", "mend"),
        (".kwshrc:8 is skipped", "only alias"),
        ("Groq needs an API key", "export GROQ_API_KEY"),
    ];
    let lines: Vec<_> = stdout.lines().collect();
    for (fault, remedy) in expected {
        assert!(
            lines.windows(2).any(|pair| pair[0].contains(fault) && pair[1].contains(remedy)),
            "{fault} in {stdout}"
        );
    }
    assert!(
        status == 1 && stdout.matches("is skipped").count() == 3 && !stdout.contains("never-shown")
    );
}

#[test]
fn it_works_when_the_daemon_cannot_start() {
    let kward = Sandbox::new();
    let taken = kward.write("file", "");
    let outcome = Outcome::of(kward.command(&["doctor"]).env("KWARD_SOCKET", taken), b"");
    assert!(
        outcome.status == 1
            && outcome.stdout.contains("FAULT  daemon")
            && outcome.stdout.contains("ok     shell"),
        "{outcome:?}"
    );
}
