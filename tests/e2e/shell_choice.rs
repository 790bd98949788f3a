use std::fs;

use crate::harness::{Sandbox, in_each_shell};

fn write_startup(kward: &Sandbox, text: &str) {
    [".bashrc", ".zshrc"].iter().for_each(|file| drop(kward.write(file, text)));
}

#[test]
fn bash_and_zsh_read_their_startup_files_and_keep_their_own_aliases() {
    in_each_shell(|kward, shell| {
        write_startup(
            kward,
            "case $- in *i*) ;; *) return ;; esac\nalias a=b b='echo nested' c='echo startup'\nf() { echo function; }\n",
        );
        kward.write(".kwshrc", "alias c='echo kwshrc'\n");
        let terminal = kward.shell();
        let expected =
            if shell == "dash" { "Done\nkwshrc" } else { "Done\nnested\nfunction\nkwshrc" };
        assert_eq!(terminal.run("a 2>/dev/null; f 2>/dev/null; c"), expected);
        assert!(!terminal.text().contains("startup files"));
        let version = terminal.run("!echo ${BASH_VERSION:+bash}${ZSH_VERSION:+zsh}");
        assert_eq!(
            version.trim_end(),
            if shell == "dash" { "Done".into() } else { format!("Done\n{shell}") }
        );
    });
}

#[test]
fn a_fancy_prompt_stays_out_of_sight_and_its_hooks_run_once_a_command() {
    in_each_shell(|kward, shell| {
        let hook = "hook() { echo \"$? $PWD\" >> ~/project/hooks; printf '\\033]0;t\\007' >&2; PS1='$(echo fancy)\\n> '; RPROMPT=right; }\n";
        kward.write(".bashrc", format!("{hook}PROMPT_COMMAND=hook; PS0=before; set -o vi; trap 'echo debug' DEBUG; trap - DEBUG\n"));
        kward.write(".zshrc", format!("{hook}setopt promptsubst; precmd_functions+=(hook); preexec() {{ echo before; }}; bindkey -v\n"));
        let terminal = kward.shell();
        assert_eq!(terminal.run("cd /usr;\t(exit 3)"), "Exit 3");
        if shell != "dash" {
            crate::harness::wait_until("the hook", || {
                fs::read_to_string(kward.project.join("hooks"))
                    .is_ok_and(|seen| seen.ends_with("3 /usr\n"))
            });
            assert_eq!(terminal.run("grep -c usr ~/project/hooks"), "Done\n1");
        }
        assert!(
            ["fancy", "right", "before", "Background"]
                .iter()
                .all(|noise| !terminal.text().contains(noise)),
            "{}",
            terminal.text()
        );
    });
}

#[test]
fn the_history_file_of_the_shell_is_left_alone() {
    in_each_shell(|kward, _| {
        let history = "echo old\n".repeat(2000);
        let files = [".bash_history", ".zsh_history"].map(|file| kward.write(file, &history));
        kward.write(".bashrc", "HISTFILE=~/.bash_history HISTSIZE=9999 HISTFILESIZE=9999 PROMPT_COMMAND='history -w'\n");
        kward.write(
            ".zshrc",
            "HISTFILE=~/.zsh_history HISTSIZE=9999 SAVEHIST=9999; setopt sharehistory\n",
        );
        let terminal = kward.shell();
        terminal.run("echo one");
        terminal.run("echo two; exit");
        assert!(files.iter().all(|file| fs::read_to_string(file).unwrap() == history));
    });
}

#[test]
fn a_startup_file_that_asks_a_question_can_be_answered() {
    in_each_shell(|kward, shell| {
        if shell != "dash" {
            write_startup(kward, "printf 'Update now? '; read -r answer\n");
            let terminal = kward.shell();
            terminal.submit("echo got $answer");
            terminal.wait_for("Update now?\n──");
            terminal.submit("yes");
            terminal.wait_for("\ngot yes\n");
        }
    });
}

#[test]
fn an_invalid_or_relative_path_falls_back_and_says_so() {
    for (path, cause) in [
        ("bash", "is not an absolute path"),
        ("/no/bash", "is not a program"),
        ("/usr/bin/env", "is not sh, dash, bash or zsh"),
    ] {
        let kward = Sandbox::new();
        kward.write(".kward/config.json", format!(r#"{{"shell": {{"path": "{path}"}}}}"#));
        let terminal = kward.shell();
        terminal.wait_for(&format!("shell.path \"{path}\" {cause}, so /bin/sh is used"));
        assert_eq!(terminal.run("echo $0"), "Done\n/bin/sh");
    }
}

#[test]
fn a_shell_that_is_killed_while_idle_is_reported() {
    in_each_shell(|kward, _| {
        let terminal = kward.shell();
        let pid = terminal.run("cd /usr; echo $$").lines().nth(1).unwrap().parse().unwrap();
        crate::harness::signal(pid, nix::sys::signal::Signal::SIGKILL);
        terminal.wait_for("The shell ended");
        assert_eq!(terminal.run("pwd"), "Done\n/usr");
    });
}
