use crate::harness::{has, in_each_shell};

#[test]
fn cd_pwd_export_unset_and_assignments_persist_and_the_workspace_stays() {
    in_each_shell(|kward, _| {
        kward.write("project/test/file", "");
        let (terminal, project) = (kward.shell(), kward.project.display());
        terminal.run("cd test");
        terminal.wait_for("Shell ~/project/test $");
        assert_eq!(terminal.run("pwd"), format!("Done\n{project}/test"));
        terminal.run("export RAILS_ENV=test");
        assert_eq!(
            terminal.run("printenv RAILS_ENV; export -p | grep -c RAILS_ENV"),
            "Done\ntest\n1"
        );
        terminal.run("unset RAILS_ENV");
        assert_eq!(terminal.run("printenv RAILS_ENV"), "Exit 1");
        terminal.run("FOO=bar");
        assert_eq!(terminal.run("printf '%s\\n' \"$FOO\""), "Done\nbar");
        assert_eq!(terminal.run("!pwd; echo ${FOO-apart}"), format!("Done\n{project}\napart"));
        for (line, prompt) in [
            ("cd", "Shell ~ $"),
            ("cd -", "Shell ~/project/test $"),
            ("cd ..", "Shell ~/project $"),
        ] {
            terminal.run(line);
            terminal.wait_for(prompt);
        }
    });
}

#[test]
fn built_ins_come_before_aliases_and_programs() {
    in_each_shell(|kward, _| {
        kward.write(
            ".kwshrc",
            "alias cd='echo alias' pwd='echo alias' clear='echo alias' capture='echo alias'\n",
        );
        ["pwd", "pty", "capture"].iter().for_each(|name| kward.write_program(name, "echo program"));
        let terminal = kward.shell();
        assert_eq!(terminal.run("cd /usr && pwd"), "Done\n/usr");
        assert_eq!(terminal.run("pty test -t 0"), "Done");
        assert_eq!(terminal.run("capture test -t 0"), "Exit 1");
        assert_eq!(terminal.run("/pty test -t 0"), "Done");
        terminal.submit("clear");
        terminal.wait_until_gone("test -t 0");
    });
}

#[test]
fn ctrl_l_clears_transient_output_and_keeps_logged_cards() {
    in_each_shell(|kward, _| {
        kward.ok(&["run", "--", "echo", "logged"]);
        let terminal = kward.shell();
        terminal.run("echo transient");
        terminal.send("draft\x0c");
        assert!(terminal.wait_until_gone("transient").contains("logged"));
        terminal.wait_for("$ draft");
    });
}

#[test]
fn source_and_dot_run_a_file_of_the_current_folder_in_the_live_shell() {
    in_each_shell(|kward, _| {
        kward.write("project/one", "alias hi='echo hi'\nexport ONE=1\n");
        kward.write("project/two", "TWO=$((ONE + 1))\n");
        let terminal = kward.shell();
        terminal.run("source one");
        terminal.run(". two");
        assert_eq!(terminal.run("hi $TWO"), "Done\nhi 2");
        assert!(terminal.run("source missing").starts_with("Exit"));
        assert_eq!(terminal.run("!source one && echo $ONE"), "Done\n1");
        assert_eq!(terminal.run("echo $TWO"), "Done\n2");
    });
}

#[test]
fn a_python_environment_can_be_activated() {
    if has(&["python3"]) {
        in_each_shell(|kward, _| {
            let terminal = kward.shell();
            terminal.run("python3 -m venv --without-pip .venv");
            assert_eq!(terminal.run("source .venv/bin/activate"), "Done");
            assert_eq!(
                terminal.run("command -v python"),
                format!("Done\n{}/.venv/bin/python", kward.project.display())
            );
            terminal.send("deacti\t");
            terminal.wait_for("$ deactivate\n");
            terminal.send("\x03");
            assert_eq!(terminal.run("deactivate; echo ${VIRTUAL_ENV-off}"), "Done\noff");
        });
    }
}

#[test]
fn each_tab_keeps_its_own_shell_across_switches_and_detach() {
    in_each_shell(|kward, _| {
        let terminal = kward.shell();
        terminal.run("cd /usr; export WHO=first; alias me='echo $WHO'");
        terminal.submit("\x1bt/shell");
        terminal.wait_for("[2 project-2]");
        assert_eq!(terminal.run("echo ${WHO-second}; alias me >/dev/null 2>&1"), "Exit 1\nsecond");
        terminal.hang_up();
        let terminal = kward.attach();
        terminal.send("\x1b1");
        assert!(terminal.wait_for("Shell /usr $").contains("export WHO=first"));
        assert_eq!(terminal.run("me"), "Done\nfirst");
    });
}
