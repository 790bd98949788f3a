//! Tab in the user's own shell, after `kward`.

use crate::harness::{Outcome, Sandbox, Terminal, has};

#[test]
fn each_shell_completes_commands_job_ids_and_tab_names() {
    for (shell, options, set_up) in [
        ("bash", "--norc", "source <(kward completions bash)"),
        (
            "zsh",
            "-f",
            "kward completions zsh > _kward; fpath+=($PWD); autoload compinit; compinit -u -D",
        ),
        ("fish", "--no-config", "kward completions fish | source"),
    ] {
        if !has(&[shell]) {
            continue;
        }
        let kward = Sandbox::new();
        kward.ok(&["run", "-c", "true"]);
        kward.start("sleep 99");
        let terminal = Terminal::open(kward.program(shell, &[options, "-i"]), 120, 24);
        terminal.submit(&format!("{set_up}; printf 'rea%s\\n' dy"));
        terminal.wait_for("ready");
        for (typed, whole) in [
            ("kward doc\t", "kward doctor"),
            ("kward stop 1 2\t9", "kward stop 1 2 9"),
            ("kward attach pr\t", "kward attach project"),
        ] {
            terminal.send(format!("\x15{typed}"));
            terminal.wait_for(whole);
        }
    }
}

#[test]
fn completing_starts_no_daemon_and_never_offers_a_name_that_would_run() {
    let kward = Sandbox::new();
    let tabs = || {
        let mut command = kward.command(&["--", "kward", "attach", ""]);
        Outcome::of(command.env("KWARD_COMPLETE", "fish"), b"").stdout
    };
    assert!(tabs().lines().all(|line| line.starts_with('-')));
    kward.kward(&["daemon", "status"]).assert_refused(1, "not running");
    let terminal = kward.attach();
    terminal.submit("/tab name a; touch x");
    terminal.wait_for("[1 a; touch x");
    assert!(tabs().starts_with("1\ta; touch x\n"), "{}", tabs());
}

#[test]
fn every_help_has_an_example() {
    let mut commands = vec![kward_client::command(), kwardd::command()];
    while let Some(mut command) = commands.pop() {
        commands.extend(command.get_subcommands().cloned());
        assert!(
            command.render_long_help().to_string().contains("Example"),
            "{}",
            command.get_name()
        );
    }
}
