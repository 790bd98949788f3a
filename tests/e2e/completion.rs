use crate::harness::{Sandbox, Terminal, has, in_each_shell};

/// Types `keys` into an empty composer, waits until it holds `line`, and empties it.
#[track_caller]
fn assert_completes(terminal: &Terminal, keys: &str, line: &str) {
    terminal.send(keys);
    terminal.wait_for(&format!(" {line}\n──"));
    terminal.send("\x03");
    terminal.wait_until_gone(&format!(" {line}\n──"));
}

#[test]
fn commands_paths_and_variables_complete_in_the_shell() {
    in_each_shell(|kward, _| {
        for file in [
            "project/lib/kward.rb",
            "project/docs/a",
            "project/dock.txt",
            "project/my file.txt",
            "project/it's $x/in",
            "notes/todo",
        ] {
            kward.write(file, "");
        }
        kward.write(".kwshrc", "alias llama='ls -la'\n");
        let terminal = kward.shell();
        terminal.run("alias zebra_alias=ls; zebu_function() { :; }; ZEBRA_VAR=1");
        for (keys, line) in [
            ("unal\t", "unalias"),
            ("captur\t", "capture"),
            ("llam\t", "llama"),
            ("zebr\t", "zebra_alias"),
            ("true && zebu\t", "true && zebu_function"),
            ("cat lib/kw\t", "cat lib/kward.rb"),
            ("capture cat lib/kw\t", "capture cat lib/kward.rb"),
            ("cd doc\t", "cd docs/"),
            ("cat my\t", "cat my\\ file.txt"),
            ("cat \"my\t", "cat \"my file.txt"),
            ("cat it\t\t", "cat it\\'s\\ \\$x/in"),
            ("cat 'it\t\t", "cat 'it'\\''s $x/in"),
            ("cat ~/no\t\t", "cat ~/notes/todo"),
            ("cat $HOME/no\t", "cat $HOME/notes/"),
            ("echo $ZEB\t", "echo $ZEBRA_VAR"),
            ("echo \"${ZEB\t", "echo \"${ZEBRA_VAR}"),
            ("dd if=li\t", "dd if=lib/"),
            ("sort --output=li\t", "sort --output=lib/"),
            ("echo $(cat <li\t", "echo $(cat <lib/"),
            ("cat li | wc\x1bb\x1b[D\x1b[D\x1b[D\t", "cat lib/ | wc"),
        ] {
            assert_completes(&terminal, keys, &format!("$ {line}"));
        }
    });
}

#[test]
fn programs_follow_the_path_of_the_shell_as_it_changes() {
    in_each_shell(|kward, _| {
        let terminal = kward.shell();
        terminal.run("mkdir tools; touch tools/zzz-tool tools/zzz-data; chmod +x tools/zzz-tool; PATH=$PWD/tools:$PATH");
        assert_completes(&terminal, "zzz\t", "$ zzz-tool");
        terminal.run("PATH=${PATH#*:}");
        kward.write_program("zzz-new", "");
        assert_completes(&terminal, "zzz\t", "$ zzz-new");
    });
}

#[test]
fn it_works_after_each_way_to_run_a_command_from_the_workspace() {
    let kward = Sandbox::new();
    kward.write("project/lib/kward.rb", "");
    kward.write(".kwshrc", "alias glog='git log'\n");
    let terminal = kward.attach();
    for way in ["!", "/sh ", "/capture "] {
        assert_completes(
            &terminal,
            &format!("{way}cat lib/kwa\t"),
            &format!("› {way}cat lib/kward.rb"),
        );
    }
    assert_completes(&terminal, "!glo\t", "› !glog");
    kward.write_program("zzz-tool", "echo ran$?");
    terminal.send("!zzz\t\r");
    terminal.wait_for("ran0");
}

#[test]
fn several_candidates_are_listed_and_tab_goes_round_them() {
    let kward = Sandbox::new();
    ["page-a", "page-b", "page-c"]
        .iter()
        .for_each(|name| drop(kward.write(&format!("project/{name}"), "")));
    let terminal = kward.shell();
    for (keys, word) in [
        ("cat p\t", "page-"),
        ("\t", "page-a"),
        ("\t\t", "page-c"),
        ("\t", "page-a"),
        ("\x1b[Z", "page-c"),
    ] {
        terminal.send(keys);
        assert!(terminal.wait_for(&format!("$ cat {word}\n")).contains("page-a  page-b  page-c"));
    }
    terminal.send("x");
    assert!(!terminal.wait_for("cat page-c x").contains("page-b"));
}

#[test]
fn arguments_come_from_bash_completion_and_nothing_typed_is_run() {
    if has(&["git", "bash", "/usr/share/bash-completion/completions/git"]) {
        let kward = Sandbox::new();
        let terminal = kward.attach();
        terminal.send("!git sta\t");
        assert!(terminal.wait_for("status").contains("stash"));
        terminal.send("\x03");
        for line in [
            "git add $(touch ran)",
            "git -C '$(touch ran)' checkout ",
            "git checkout \"`touch ran`",
            "./ran --",
        ] {
            terminal.send(format!("!{line}\t\t\x03"));
        }
        assert_completes(&terminal, "!git checko\t", "› !git checkout");
        assert!(!kward.project.join("ran").exists());
    }
}

#[test]
fn a_slow_completion_does_not_hold_up_typing() {
    if has(&["bash", "/usr/share/bash-completion/bash_completion"]) {
        let kward = Sandbox::new();
        kward.write(
            ".local/share/bash-completion/completions/slow",
            "_slow() { read -r _ < gate; COMPREPLY=(late); }; complete -F _slow slow\n",
        );
        let terminal = kward.attach();
        terminal.send("!slow \ttyped on");
        terminal.wait_for("› !slow typed on\n");
        kward.open_gate();
        terminal.send("!");
        terminal.wait_for("› !slow typed on!\n");
    }
}
