//! kwshrc files, and the aliases and exports that they hold.

use crate::harness::{Outcome, Sandbox, in_each_shell};

const SHOW: &str = "!printf '[%s]' \"$A\" \"$B\" \"$C\"; echo; one; two";

#[test]
fn an_alias_replaces_the_command_word_once_and_keeps_the_arguments() {
    in_each_shell(|kward, _| {
        kward.write(".kward/kwshrc", "alias t='echo bundle exec'\nalias u=t\nalias echo='echo said'\nalias g='capture tty'\n");
        let terminal = kward.shell();
        for way in ["", "!"] {
            assert_eq!(terminal.run(&format!("{way}t test.rb t")), "Done\nbundle exec test.rb t");
            assert_eq!(terminal.run(&format!("{way}true && echo a | cat")), "Done\nsaid a");
            assert!(terminal.run(&format!("{way}u")).starts_with("Exit 127"));
        }
        assert_eq!(terminal.run("g"), "Exit 1\nnot a tty");
        assert!(terminal.run("!g").starts_with("Done\n/dev/"));
    });
}

#[test]
fn runtime_aliases_stay_in_their_shell_and_can_be_listed_and_removed() {
    in_each_shell(|kward, _| {
        kward.write(".kwshrc", "alias ll='echo long'\n");
        let terminal = kward.shell();
        terminal.run("alias a=b b=\"echo 'it is' b\"");
        assert_eq!(terminal.run("b; ll"), "Done\nit is b\nlong");
        assert!(
            terminal.run("a").starts_with("Exit 127") && terminal.run("!b").starts_with("Exit 127")
        );
        assert!(
            terminal.run("alias ll").contains("ll='echo long'")
                && terminal.run("alias").contains("it is")
        );
        assert!(terminal.run("unalias b; alias b").starts_with("Exit 1"));
        terminal.run("unalias -a");
        assert!(terminal.run("ll").starts_with("Exit 127"));
    });
}

#[test]
fn both_files_are_read_in_order_with_their_sources() {
    let kward = Sandbox::new();
    kward.write(
        ".kward/kwshrc",
        "export A=first B=\"$HOME/bin:${A}\"\nalias one='echo first'\nsource parts/more\n",
    );
    kward.write(".kward/parts/more", "export C='$A'\\ x\nsource ../kwshrc\n. ~/last\n");
    kward.write("last", "alias two=\"echo $A\"\nsource last\n");
    kward.write(".kwshrc", "export A=second 9X=1 BAD-KEY=2\nalias one='echo second'\n");
    let expected =
        format!("Done\n[second][{}/bin:first][$A x]\nsecond\nfirst", kward.home.display());
    assert_eq!(kward.attach().run(SHOW), expected);
}

#[test]
fn the_first_file_is_beside_the_config_that_is_chosen() {
    let kward = Sandbox::new();
    kward.write(".kward/kwshrc", "export A=usual\n");
    let config = kward.write("other/kwshrc", "export A=chosen\n").with_file_name("settings.json");
    assert_eq!(
        Outcome::of(
            kward.command(&["run", "--", "printenv", "A"]).env("KWARD_CONFIG_PATH", config),
            b""
        )
        .stdout,
        "chosen\n"
    );
}

#[test]
fn a_file_as_people_save_it_reads_like_a_clean_one() {
    let kward = Sandbox::new();
    let terminal = kward.attach();
    for rc in [
        "export A=1\nexport B='2 #'\nexport C=3\nalias one='echo 1'\nalias two='echo 2'\n",
        "\u{feff}export A=1\r\n\r\nexport B='2 #'\r\nexport C=3\r\nalias one='echo 1'\r\nalias two='echo 2'\r\n",
        "# it's mine\n\t export\tA=1   # why\nexport B='2 #' \\\r\n  C=\"3\"; alias one='echo 1' 'two=echo 2'",
    ] {
        kward.write(".kwshrc", rc);
        assert_eq!(terminal.run(SHOW), "Done\n[1][2 #][3]\n1\n2", "{rc:?}");
    }
}

#[test]
fn nothing_in_an_rc_file_is_executed_and_what_is_wrong_is_said_once() {
    in_each_shell(|kward, _| {
        let rc = "touch ~/ran\nexport A=$(touch ~/ran) B=kept\nexport C=\"`touch ~/ran`\"\nif false; then\nexport B=no\nfi\n\
                  f() {\n  export B=no\n}\nfalse && export B=no\nsource missing\nalias x='open\n";
        kward.write(".kwshrc", rc);
        let terminal = kward.attach_sized(160, 40);
        let card = terminal.run("!echo $A$B$C");
        for part in [
            "Done\nkept\n",
            ".kwshrc:2: A is skipped",
            ".kwshrc:11: cannot source",
            ".kwshrc:12: a quote or a block is never closed",
        ] {
            assert!(card.contains(part), "{card}");
        }
        assert_eq!(terminal.run("!true"), "Done");
        terminal.submit("/shell");
        assert_eq!(terminal.run("echo $A$B$C"), "Done\nkept");
        assert!(!kward.home.join("ran").exists());
    });
}

#[test]
fn the_terminal_defaults_and_rbenv_are_set_and_colour_is_not_forced() {
    let kward = Sandbox::new();
    [".rbenv/shims/ruby", ".rbenv/bin/rbenv"].iter().for_each(|file| drop(kward.write(file, "")));
    let line = "echo $CLICOLOR $COLORTERM $TERM ${FORCE_COLOR-}${CLICOLOR_FORCE-}; echo $RBENV_ROOT; echo $PATH | cut -d: -f1,2";
    let root = kward.home.join(".rbenv").display().to_string();
    let outcome =
        Outcome::of(kward.command(&["run", "--shell", "-c", line]).env_remove("TERM"), b"");
    assert_eq!(
        outcome.stdout,
        format!("1 truecolor xterm-256color\n{root}\n{root}/shims:{root}/bin\n")
    );
}

#[test]
fn only_command_words_are_aliases_and_an_alias_reaches_the_built_ins() {
    in_each_shell(|kward, shell| {
        kward.write(".kwshrc", "WORD=hist\nalias h=\"echo $WORD\" q=exit\nalias -- -='cd -'\n");
        let terminal = kward.shell();
        terminal.run("cd /usr");
        assert!(
            terminal.run("h; - >/dev/null; pwd").starts_with("Done\nhist\n/")
                && terminal.text().contains("Shell ~/project $")
        );
        if shell != "dash" {
            assert_eq!(terminal.run("[[ h =~ ^(c|h)$ && h == h ]] && echo match"), "Done\nmatch");
            kward.write("later", "alias one='echo nested' two=one\n");
            terminal.run("source ~/later");
            assert_eq!(terminal.run("two"), "Done\nnested");
        }
        terminal.submit("q");
        assert!(!terminal.wait_for("› !command").contains("state was lost"));
    });
}
