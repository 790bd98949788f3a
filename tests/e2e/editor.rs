use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};

use alacritty_terminal::vte::ansi::{Color, NamedColor};

use crate::harness::{Sandbox, Terminal, has, in_each_shell, wait_until};

const SAVE: &str = "\x13";
const QUIT: &str = "\x11";

fn edit(kward: &Sandbox, file: &str) -> Terminal {
    let terminal = Terminal::open(kward.command(&["edit", file]), 80, 24);
    terminal.wait_for("Ctrl+S save");
    terminal
}

#[test]
fn it_opens_in_the_tab_from_bang_the_shell_or_an_alias_and_outlives_a_detach() {
    in_each_shell(|kward, _| {
        kward.write(".kwshrc", "alias vibe='kward edit'\nexport PATH=/usr/bin:/bin\n");
        kward.shell().hang_up();
        for (line, file) in
            [("!kward edit", "a"), ("!vibe", "b"), ("kward edit", "c"), ("vibe", "d")]
        {
            let terminal = kward.attach();
            terminal.submit(&format!("{line} {file}"));
            terminal.wait_for("New file");
            terminal.send("unsaved\x1bt");
            terminal.wait_for("Run a command");
            terminal.hang_up();
            let terminal = kward.attach();
            terminal.send("\x1b1");
            terminal.wait_for("  1 unsaved");
            assert!(!kward.project.join(file).exists());
            terminal.send([SAVE, QUIT].concat());
            terminal.wait_for("Shell ~/project $\n");
            kward.wait_for_file(file, "unsaved");
        }
    });
}

#[test]
fn opening_changes_nothing_and_saving_keeps_line_ends_mode_and_links() {
    let kward = Sandbox::new();
    for (before, after) in [
        ("a\nb\n", "Xa\nY\nZb\n"),
        ("\u{feff}a\r\nb", "\u{feff}Xa\r\nY\r\nZb"),
        ("a\r\nb\r\nc\n", "Xa\r\nY\r\nZb\r\nc\n"),
    ] {
        let real = kward.write("elsewhere/real", before);
        fs::set_permissions(&real, fs::Permissions::from_mode(0o751)).unwrap();
        _ = symlink("../elsewhere/real", kward.project.join("link"));
        let stamp = || {
            real.metadata().map(|metadata| (metadata.ino(), metadata.modified().unwrap())).unwrap()
        };
        let (untouched, mut terminal) = (stamp(), edit(&kward, "link"));
        terminal.send(QUIT);
        assert_eq!((terminal.wait_for_exit(), stamp()), (0, untouched));

        let mut terminal = edit(&kward, "link");
        terminal.send("X\x05\r");
        terminal.paste("Y\nZ");
        terminal.send(["\x1b[3~", SAVE, QUIT].concat());
        assert_eq!(terminal.wait_for_exit(), 0);
        assert_eq!(fs::read_to_string(&real).unwrap(), after);
        assert_eq!(real.metadata().unwrap().mode() & 0o7777, 0o751);
        assert!(kward.project.join("link").is_symlink() && stamp().0 != untouched.0);
        wait_until("the terminal to be restored", || terminal.is_pristine());
        assert_eq!(Sandbox::files_in(real.parent().unwrap()), [real]);
    }
}

#[test]
fn it_numbers_colours_searches_selects_undoes_and_redoes() {
    let kward = Sandbox::new();
    kward.write(
        "project/a.rs",
        format!("/*\n*/ fn one() {{ \"text\" }}\n{}let needle = 1;\n", "\n".repeat(100)),
    );
    let terminal = edit(&kward, "a.rs");
    terminal.wait_for("  2 */ fn one()");
    assert_eq!(
        ["fn one", "\"text"].map(|part| terminal.cell_at(part).fg),
        [NamedColor::Magenta, NamedColor::Green].map(Color::Named)
    );
    for (keys, shown) in [
        ("\x06needle", "Match 1 of 1"),
        ("\rthread", "103 let thread = 1;"),
        ("\x1b[H\x1b[1;6C\x18\x05\x16", "103  thread = 1;let"),
        ("\x1a\x1a\x1a\x1a", "103 let needle = 1;"),
        ("\x19\x19", "103 let thread = 1;"),
    ] {
        terminal.send(keys);
        terminal.wait_for(shown);
    }
    terminal.wait_for_bytes("\x1b]52;c;bGV0");
    terminal.click("= 1;");
    terminal.send("+");
    terminal.wait_for("thread += 1;");
}

#[test]
fn it_asks_before_discarding_edits_or_overwriting_a_changed_file() {
    let kward = Sandbox::new();
    kward.write("project/f", "old\n");
    let mut terminal = edit(&kward, "f");
    terminal.send(["mine ", QUIT].concat());
    terminal.wait_for("Save your changes?");
    kward.write("project/f", "new\n");
    terminal.send("y");
    terminal.wait_for("Changed on disk. Overwrite?");
    terminal.send("n");
    terminal.wait_for("modified");
    kward.wait_for_file("f", "new\n");
    terminal.send([SAVE, "y", "lost", QUIT, "n"].concat());
    assert_eq!(terminal.wait_for_exit(), 0);
    kward.wait_for_file("f", "mine old\n");
}

#[test]
fn a_failed_save_or_a_closed_terminal_loses_no_text() {
    let kward = Sandbox::new();
    let terminal = edit(&kward, "missing/f");
    terminal.send(["precious", QUIT, "y"].concat());
    assert!(terminal.wait_for("Not saved: No such file").contains("precious"));
    terminal.hang_up();
    wait_until("the rescued text", || kward.has_on_disk("precious"));
}

#[test]
fn a_file_that_is_not_text_is_refused_by_name() {
    let kward = Sandbox::new();
    kward.write("project/a.bin", b"a\0b");
    kward.write("project/latin.txt", b"caf\xe9");
    for (file, cause) in [
        ("a.bin", "a.bin is a binary file"),
        ("latin.txt", "latin.txt is not UTF-8"),
        ("gate", "gate is not a regular file"),
    ] {
        kward.kward(&["edit", file]).assert_refused(1, cause);
    }
}

#[test]
fn it_works_as_the_editor_of_git() {
    if has(&["git"]) {
        let kward = Sandbox::new();
        let terminal = kward.shell();
        terminal.submit("git init -q; EDITOR='kward edit' git -c user.name=t -c user.email=t@example.com commit --allow-empty");
        terminal.wait_for("# Please enter the commit message");
        terminal.send(["The subject", SAVE, QUIT].concat());
        terminal.wait_for("] The subject");
    }
}

#[test]
fn two_stops_lose_no_text_and_quitting_leaves_no_copy() {
    let kward = Sandbox::new();
    let terminal = kward.attach();
    for (job, ending) in [("1", "\x1dx"), ("2", "\x11n")] {
        terminal.submit("!kward edit notes");
        terminal.wait_for("New file");
        terminal.send(format!("text{job}"));
        terminal.wait_for(&format!("1 text{job}"));
        terminal.send("\x1dx");
        terminal.wait_for("Nothing is selected");
        terminal.send(ending);
        kward.wait_for_state(job, "stopped");
        terminal.wait_for("›");
    }
    let copies = Sandbox::files_in(&kward.state_folder().join("unsaved"));
    assert_eq!(
        Vec::from_iter(copies.iter().map(|copy| fs::read_to_string(copy).unwrap())),
        ["text1"]
    );
}
