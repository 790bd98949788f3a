use crate::harness::{Outcome, Sandbox};

const SECRET: &str = "hunter2";
const ASK: &str = "echo public$?; printf 'Password: '; stty -echo; read -r word; stty echo; echo; echo you said $word";

#[track_caller]
fn assert_withheld(kward: &Sandbox, verb: &str, job: &str) -> String {
    let Outcome { stdout, stderr, .. } = kward.kward(&[verb, job]);
    assert!(!stdout.contains(SECRET) && stderr.contains("withheld"), "{stdout}{stderr}");
    assert!(!kward.has_on_disk(SECRET));
    stdout
}

#[test]
fn output_after_typing_is_shown_then_folded_and_never_leaves_memory() {
    let kward = Sandbox::new();
    Outcome::of(kward.command(&["tabs"]).env("KWARD_LOG", "trace"), b"");
    let terminal = kward.attach();
    terminal.submit(&format!("!{ASK}; printf '\\033[3Aredrawn %s\\n\\n\\n' $word; read -r _"));
    terminal.wait_for("[1 project ?]");
    terminal.submit(SECRET);
    terminal.wait_for("redrawn hunter2");
    assert!(assert_withheld(&kward, "screen", "1").starts_with("public0\nPassword:\n\n"));
    terminal.send("\r");
    terminal.wait_for("Done");
    assert_eq!(assert_withheld(&kward, "logs", "1"), "public0\nPassword: \n");

    terminal.run("!true");
    let screen = terminal.wait_for("folded. Alt+R shows it.");
    assert!(screen.contains("public0") && !screen.contains(SECRET));
    terminal.send("\x1br");
    terminal.wait_for("you said hunter2");
    terminal.send("\x1bt\x1b1");
    terminal.wait_for("folded. Alt+R shows it.");
    terminal.send("\x0c\x1br");
    terminal.wait_for("no ended job in this tab has private output");
}

#[test]
fn private_output_that_nobody_has_seen_waits_for_the_user() {
    let kward = Sandbox::new();
    let terminal = kward.attach();
    terminal.submit(&format!("!{ASK}"));
    terminal.wait_for("Password:");
    terminal.hang_up();
    kward.type_into("1", "hunter2\n");
    kward.wait_for_state("1", "done");
    let mut terminal = kward.attach();
    terminal.wait_for("you said hunter2");
    terminal.send("\x1bq");
    terminal.wait_for_exit();
    assert!(!kward.attach().wait_for("is folded").contains(SECRET));
}

#[test]
fn enter_and_arrows_do_not_make_output_private_and_cards_have_none() {
    let kward = Sandbox::new();
    let terminal = kward.attach();
    terminal.submit("!stty -echo; echo up$?; read -r _; echo after");
    terminal.wait_for("up0");
    terminal.send("\x1b[A\x1bOB\r");
    assert_eq!(kward.ok(&["logs", "-f", "1"]), "up0\nafter\n");
    let card = kward.start("read -r word; echo got $word");
    kward.type_into(&card, "this\n");
    assert_eq!(kward.ok(&["logs", "-f", &card]), "this\ngot this\n");
}

#[test]
fn a_suspended_job_stays_private_when_it_is_resumed() {
    let kward = Sandbox::new();
    let terminal = kward.shell();
    terminal.submit("sh -c 'echo up$?; read -r word; echo read$?; read -r _ < gate; echo $word'");
    terminal.wait_for("up0");
    terminal.submit(SECRET);
    terminal.wait_for("read0");
    terminal.send("\x1a");
    terminal.wait_for("Suspended");
    terminal.run("echo unrelated");
    assert_eq!(kward.ok(&["logs", "2"]), "unrelated\n");
    terminal.submit("fg");
    kward.open_gate();
    kward.wait_for_state("3", "done");
    terminal.wait_for("\nhunter2\n");
    assert_withheld(&kward, "logs", "3");
}

#[test]
fn a_password_that_was_never_read_does_not_land_in_the_composer() {
    let kward = Sandbox::new();
    let terminal = kward.shell();
    terminal.submit("stty -echo; echo up$?; read -r _ < gate; stty echo");
    terminal.wait_for("up0");
    terminal.submit(SECRET);
    crate::harness::wait_until("the keys to arrive", || {
        kward.kward(&["screen", "1"]).stderr.contains("withheld")
    });
    kward.open_gate();
    terminal.wait_for("Done");
    assert_eq!(terminal.run("echo next"), "Done\nnext");
    assert!(!terminal.received().contains(SECRET));
}
