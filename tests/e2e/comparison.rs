//! A real program shows the same screen directly in tmux and through Kward in tmux.

use crate::harness::{Sandbox, Tmux, eventually, has};

/// Each step is keys for `tmux send-keys`, and text that shows once they have had their effect.
fn compare(kward: &Sandbox, line: &str, steps: &[(&[&str], &str)]) {
    let direct = Tmux::start(kward, "direct", line);
    let through =
        Tmux::start(kward, "through", "while kward attach; do echo away; read -r _; done");
    through.wait_for("Run a command");
    through.run(&["send-keys", &format!("!{line}"), "Enter"]);
    let assert_same = || {
        eventually(|| {
            let (expected, found) = (direct.screen(), through.screen());
            if expected == found {
                Ok(())
            } else {
                Err(format!("directly:\n{expected}\nthrough Kward:\n{found}"))
            }
        });
    };
    for (keys, text) in steps {
        for tmux in [&direct, &through] {
            keys.iter().for_each(|key| drop(tmux.run(&["send-keys", key])));
            tmux.wait_for(text);
        }
        assert_same();
        through.run(&["send-keys", "C-]", "d"]);
        through.wait_for("away");
        through.run(&["send-keys", "Enter"]);
        assert_same();
    }
}

#[test]
fn vim() {
    if has(&["tmux", "vim"]) {
        let kward = Sandbox::new();
        let source: String = (1..200)
            .map(|line| format!("\tint v{line} = {line}; /* 日本語 e\u{301} */\n"))
            .collect();
        kward.write("project/a.c", source);
        let steps: [(&[&str], &str); 4] = [
            (&[], "v1 = 1"),
            (&["C-f", "C-e", "C-e"], "v40 = 40"),
            (&[":vsplit", "Enter", "/v150", "Enter"], "v150 ="),
            (&["Down", "o", "typed"], "typed"),
        ];
        compare(
            &kward,
            "vim -n -u NONE -i NONE -N -c 'syntax on | set number hlsearch background=dark' a.c",
            &steps,
        );
    }
}

#[test]
fn less() {
    if has(&["tmux", "less"]) {
        let steps: [(&[&str], &str); 3] =
            [(&[], "23"), (&["Space", "Up"], "45"), (&["/12", "Enter"], "129")];
        compare(&Sandbox::new(), "seq 500 | less", &steps);
    }
}

#[test]
fn git_log_with_its_pager() {
    if has(&["tmux", "less", "git"]) {
        let kward = Sandbox::new();
        let commits = "git init -q; for n in $(seq 20); do git -c user.name=t -c user.email=t@example.com commit -q --allow-empty -m change-$n; done";
        assert!(kward.program("sh", &["-c", commits]).status().unwrap().success());
        compare(
            &kward,
            "GIT_PAGER=less git log",
            &[(&[], "change-18"), (&["Space"], "change-14"), (&["b"], "change-20")],
        );
    }
}

#[test]
fn htop() {
    if has(&["tmux", "htop"]) {
        let kward = Sandbox::new();
        // Without meters, and on a process whose figures do not change.
        kward.write("htoprc", "config_reader_min_version=3\nfields=0 48 1\ncolumn_meters_0=Hostname\ncolumn_meter_modes_0=2\ncolumn_meters_1=Blank\ncolumn_meter_modes_1=2\nhide_userland_threads=1\n");
        let other = Sandbox::new();
        let idle = other.job(&other.start("exec sleep 999"))["pid"].clone();
        compare(
            &kward,
            &format!("HTOPRC=~/htoprc htop -p {idle}"),
            &[(&[], "Command"), (&["F1"], "CPU usage bar")],
        );
    }
}

#[test]
fn a_python_repl_after_clearing_the_screen() {
    if has(&["tmux", "python3"]) {
        let steps: [(&[&str], &str); 3] = [
            (&[], ">>>"),
            (&["print('\\x1b[1;32m日本\\x1b[m\\n' * 30, 6 * 7)", "Enter"], " 42"),
            (&["Up", "Home", "x="], "x=print"),
        ];
        compare(&Sandbox::new(), "printf '\\033[H\\033[2J'; python3 -q", &steps);
    }
}
