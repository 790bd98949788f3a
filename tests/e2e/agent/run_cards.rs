use serde_json::json;

use alacritty_terminal::vte::ansi::{Color, NamedColor};

use super::{DOWN, SELECT, UP, block};
use crate::harness::Chat;

#[test]
fn each_block_gets_one_card_that_can_be_run_copied_or_dismissed() {
    let chat = Chat::new();
    let reply = [
        block("Greet", "echo hello$?; read -r name; echo hi $name"),
        block("Tidy", "rm -r build"),
        block("Twice", "rm -r build"),
    ]
    .concat();
    let screen = chat.ask("help", &reply);
    assert!(
        screen.matches("Suggested by Claude").count() == 2
            && screen.contains("▸ Greet")
            && screen.contains("Run 2 ─"),
        "{screen}"
    );
    assert_eq!(chat.terminal.cell_at("⚠ Deletes files").fg, Color::Named(NamedColor::Yellow));
    assert_eq!(chat.ask("thanks", "Welcome.").matches("Suggested by").count(), 2);
    assert_eq!(chat.kward.ok(&["jobs", "--all", "--json"]).trim(), "[]");

    chat.terminal.send(format!("{SELECT}c"));
    chat.terminal.wait_for_clipboard("rm -r build");
    chat.terminal.send("d");
    chat.terminal.wait_until_gone("▸ Tidy");
    chat.terminal.click("Run   Copy");
    chat.terminal.wait_for("hello0");
    chat.terminal.submit("you");
    let screen = chat.terminal.wait_for("Send to Claude");
    assert!(
        screen.find("hi you") < screen.find("Welcome.") && !screen.contains("Suggested by"),
        "{screen}"
    );
    assert_eq!(
        chat.kward.job(&chat.kward.id_of("hello"))["cwd"],
        chat.kward.project.to_str().unwrap()
    );
}

#[test]
fn a_command_that_is_not_what_it_seems_is_never_offered() {
    let chat = Chat::new();
    let blocks = ["echo a\x1b[8m; rm b", "echo \u{202e}a", "ls\u{200b} a"]
        .map(|command| block("Odd", command));
    let screen = chat.ask("help", &(blocks.concat() + "Or `echo \u{2066}b`.\n\nEnd."));
    assert!(
        screen.matches("was not offered").count() == 3
            && !screen.contains("Suggested by")
            && screen.contains(" Run ─"),
        "{screen}"
    );
}

#[test]
fn sh_alone_offers_up_to_four_plain_blocks_once() {
    let chat = Chat::new();
    chat.terminal.submit("/sh");
    chat.terminal.wait_for("write it as /sh COMMAND");
    chat.terminal.send("\x03");
    let reply: String =
        (1..=5).map(|number| format!("```bash\n$ echo plain{number}\n```\n")).collect();
    assert!(!chat.ask("help", &reply).contains("Suggested by"));
    chat.terminal.submit("/sh");
    assert_eq!(chat.terminal.wait_for("Run   Copy").matches("Suggested by").count(), 4);
    chat.terminal.submit("/sh");
    chat.terminal.wait_for("have their cards already");
}

#[test]
fn the_run_window_lists_runs_edits_and_takes_pastes() {
    let chat = Chat::new();
    chat.kward.write_program("deploy", "echo deployed $1");
    std::fs::rename(chat.kward.home.join("bin/deploy"), chat.kward.project.join("deploy.sh"))
        .unwrap();
    let many: String = (1..9).map(|number| format!("`echo n{number}` ")).collect();
    chat.ask("help", &format!("{}Use `./deploy.sh now`, not `git`, `package.json` or `nothing here`; `rm -rf x`. {many}\n\nEnd.", block("Card", "echo card$?")));
    chat.terminal.click("Run 8");
    let screen = chat.terminal.wait_for("Auto forward results");
    let listed: Vec<_> = screen
        .lines()
        .filter(|row| row.contains('✎'))
        .map(|row| row.trim_start_matches(['│', ' ', '▸']).split("  ").next().unwrap())
        .collect();
    assert_eq!(
        listed,
        [
            "echo card$?",
            "./deploy.sh now",
            "rm -rf x",
            "echo n1",
            "echo n2",
            "echo n3",
            "echo n4",
            "echo n5"
        ]
    );
    assert!(screen.contains("⚠ Deletes files"));
    chat.terminal.send("\r");
    assert!(!chat.settled("card0").contains("Suggested by"));

    chat.terminal.wait_for("Done");
    chat.terminal.send(format!("\x0f{DOWN}{DOWN}{UP}\t-edited\r"));
    chat.terminal.wait_for("deployed now-edited");
    chat.terminal.wait_until_gone("Keys go to");
    chat.terminal.submit("/run");
    chat.terminal.paste("$ echo one$?");
    chat.terminal.send("\x1b[13;2uecho two$?\r");
    chat.terminal.wait_for("one0\ntwo0");
}

#[test]
fn it_all_fits_forty_columns() {
    let chat = Chat::new();
    chat.terminal.resize(40, 24);
    chat.ask(
        "help",
        &block(
            "Publish the package to the registry",
            "sudo npm publish --access public --tag next && true\nls",
        ),
    );
    chat.terminal.wait_for("Suggested by");
    insta::assert_snapshot!("run_card_40", chat.terminal.wait_for("[1 project] Ctrl"));
    chat.terminal.send("\x0f");
    insta::assert_snapshot!("run_window_40", chat.terminal.wait_for("Auto-run"));
    for (cols, rows) in [(20, 5), (5, 2), (21, 7)] {
        chat.terminal.resize(cols, rows);
        chat.terminal.send(format!("x{DOWN}{UP}{UP}"));
    }
    chat.terminal.resize(100, 50);
    chat.terminal.wait_for("Nothing runs until you press Run, and nothing is sent");
}

#[test]
fn the_run_window_runs_nothing_that_it_does_not_show() {
    let chat = Chat::with(json!({}));
    chat.ask("go", &format!("```sh\n{}echo last$?\n```\nThere.", "true\n".repeat(12)));
    chat.terminal.send("\x0f");
    chat.terminal.wait_for("more rows");
    chat.terminal.send("\r");
    chat.terminal.wait_for("too long to show here");
    assert_eq!(chat.kward.json(&["jobs", "--all"]), json!([]));
    chat.terminal.send("\r");
    chat.terminal.wait_for("last0");
}
