use crate::harness::Sandbox;

fn asking(queries: &str) -> String {
    format!("stty raw -echo; printf '{queries}'; cat > got")
}

#[test]
fn queries_are_answered_while_detached() {
    let kward = Sandbox::new();
    kward.start(&asking(r"\033[cab\033[6n\033]11;?\007\033[18t"));
    kward.wait_for_file(
        "got",
        "\x1b[?62;22;52c\x1b[1;3R\x1b]11;rgb:0000/0000/0000\x07\x1b[8;40;120t",
    );
}

#[test]
fn queries_are_answered_once_however_many_clients_watch_and_with_their_colours() {
    let kward = Sandbox::new();
    let (terminal, _other) = (kward.attach(), kward.attach());
    terminal.wait_for_mode(alacritty_terminal::term::TermMode::DISAMBIGUATE_ESC_CODES);
    terminal.submit(&format!("!{}", asking(r"\033]11;?\033\\\033[?u\033[5n")));
    let answers = "\x1b]11;rgb:1212/3434/5656\x1b\\\x1b[?0u\x1b[0n";
    kward.wait_for_file("got", answers);
    assert_eq!(kward.kward(&["screen", "1"]).stderr, "", "an answer is not typing");
    terminal.send("x");
    kward.wait_for_file("got", format!("{answers}x"));
}
