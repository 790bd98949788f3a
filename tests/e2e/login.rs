use crate::harness::{Terminal, in_each_shell};

#[test]
fn an_old_shell_follows_the_latest_login_except_where_the_user_has_spoken() {
    in_each_shell(|kward, _| {
        let attach = |variables: &[(&str, &str)]| {
            let mut command = kward.command(&["attach"]);
            command.envs(variables.iter().copied());
            let terminal = Terminal::open(command, 120, 24).drawn();
            terminal.submit("/shell");
            terminal.wait_for("Shell ~/project $");
            terminal
        };
        let show =
            "sh -c 'echo \"$SSH_AUTH_SOCK|$DISPLAY|${WAYLAND_DISPLAY-none}|$XAUTHORITY|$OTHER\"'";
        let first = attach(&[
            ("SSH_AUTH_SOCK", "/old"),
            ("DISPLAY", ":0"),
            ("WAYLAND_DISPLAY", "w"),
            ("OTHER", "old"),
        ]);
        first.run("export DISPLAY=:mine; set -u; (exit 3)");
        kward.restart();
        let second = attach(&[
            ("SSH_AUTH_SOCK", "/it's $(new) *"),
            ("DISPLAY", ":1"),
            ("XAUTHORITY", "/x"),
            ("OTHER", "new"),
        ]);
        second.wait_for("Exit 3");
        assert_eq!(
            second.run(&format!("echo $?; {show}")),
            "Done\n3\n/it's $(new) *|:mine|none|/x|old"
        );
        first.wait_for("|none|/x|old");
        assert_eq!(first.run(show), "Done\n/old|:mine|w||old");
    });
}
