use kward_proto::style::Style;
use kward_proto::text;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::laws::{all_lines, respelt};
use super::*;

fn fed(cols: u16, rows: u16, output: &str) -> Terminal {
    let mut terminal = Terminal::new(Size { cols, rows });
    terminal.feed_all(output.as_bytes());
    terminal
}

fn plain_lines(terminal: &mut Terminal) -> Vec<String> {
    all_lines(terminal).lines().map(text::plain).collect()
}

fn visible_cells(row: &str) -> Vec<(usize, char, Style)> {
    let cells =
        text::spans(row).flat_map(|span| span.text.chars().map(move |each| (each, span.style)));
    let shows = |(_, each, style): &(usize, char, Style)| {
        *each != ' ' || style.background != Style::default().background
    };
    cells.enumerate().map(|(at, (each, style))| (at, each, style)).filter(shows).collect()
}

/// NUL stands for a byte that is not UTF-8.
fn output() -> impl Strategy<Value = String> {
    let pick = |choices: &'static [&'static str]| proptest::sample::select(choices);
    let piece = prop_oneof![
        40 => pick(&["\r\n", "\r\n", "\r\n", "\r\r\n"]),
        40 => pick(&["a", "word ", "  ", "a much longer run of text", "x\t", "日本", "e\u{301}", "👩\u{200d}💻", "é"]),
        12 => pick(&["\x1b[31m", "\x1b[0m", "\x1b[m", "\x1b[1;4m", "\x1b[38;5;200m", "\x1b[44mx\x1b[49m", "\x1b[39m", "\x1b[K"]),
        8 => pick(&["\r\x1b[K", "\r\x1b[2K", "\rab\r\x1b[0K", "\x1b(B\x1b[m"]),
        2 => pick(&[
            "\x0e", "\x0f", "\r", "\n", "\x08", "\x1b[A", "\x1b[2;3H", "\x1b[2J", "\x1b[6n", "\x1b[42m", "\x1b[2;3r", "\x1b[r",
            "\x1b[?1049h", "\x1b[?1049l", "\x1b[?7l", "\x1b[?7h", "\x1b(0", "\x1b(B", "\x1b[2S", "\x1b7", "\x1b8",
            "\x1b]8;;u\x07", "\x1b]8;;\x07", "\x1b]0;t\x1b\\", "\u{85}", "\x1b[3b", "\x1b[4h", "\x1b[4l", "\x1bc",
        ]),
        1 => Just("\0"),
    ];
    proptest::collection::vec(piece, 0..400).prop_map(|pieces| pieces.concat())
}

fn size() -> impl Strategy<Value = Size> {
    (2..30u16, 1..6u16).prop_map(|(cols, rows)| Size { cols, rows })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 600,
        max_shrink_iters: 20_000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn the_short_cut_equals_the_grid_at_any_chunking(
        output in output(), size in size(), chunk in 1..600usize, look_every in 1..40usize,
    ) {
        let output: Vec<u8> = output.bytes().map(|byte| if byte == 0 { 0xff } else { byte }).collect();
        let [quick, slow] = laws::check(&output, size, chunk, look_every);
        prop_assert_eq!(quick, slow);
    }

    #[test]
    fn a_saved_terminal_goes_on_as_the_original_would(output in output(), size in size(), cut in any::<proptest::sample::Index>()) {
        let (mut original, mut copy) = (Terminal::new(size), Terminal::new(size));
        let (before, after) = output.as_bytes().split_at(cut.index(output.len() + 1));
        original.feed_all(before);
        copy.restore(serde_json::from_str(&serde_json::to_string(&original.save()).unwrap()).unwrap());
        copy.effects().scrolled.clone_from(&original.effects().scrolled);
        [&mut original, &mut copy].into_iter().for_each(|terminal| terminal.feed_all(after));
        // A blank that was skipped over comes back as one that was written.
        let seen = |terminal: &mut Terminal| {
            let (state, rows) = terminal.screen();
            let rows: Vec<_> = rows.iter().map(|row| visible_cells(row)).collect();
            (state.cursor, state.modes, state.title, state.alternate, rows, respelt(terminal).concat().replace([' ', '\t'], ""))
        };
        prop_assert_eq!(seen(&mut original), seen(&mut copy));
    }

    #[test]
    fn random_sequences_and_resizes_leave_rows_that_fit(
        steps in proptest::collection::vec((
            "(\x1b\\[[?>]?[0-9]{0,5}(;[0-9]{0,2})?[ $!]?[@-~]|\x1b[ -~]|[\x00-\x1f]|[ -~日\u{301}🇩]{1,9}){0,12}",
            size(),
        ), 0..8),
    ) {
        let mut terminal = Terminal::new(Size::DEFAULT);
        for (output, size) in steps {
            terminal.resize(size);
            terminal.feed_all(output.as_bytes());
            let (state, rows) = terminal.screen();
            prop_assert!(state.cursor.row < size.rows && state.cursor.col < size.cols);
            prop_assert!(rows.iter().all(|row| text::width(&text::plain(row)) <= usize::from(size.cols)));
            terminal.remaining_lines();
        }
    }
}

#[test]
fn lines_keep_their_tabs_and_trailing_spaces_and_lose_their_wraps() {
    let sparse = format!("a{0}b{0}c", "\t".repeat(40));
    let lines = ["a\tb  ", "", &sparse, "123456789\tx\ty", "0123456789\tz", "日本語日x本語", " "];
    assert_eq!(plain_lines(&mut fed(10, 3, &(lines.join("\r\n") + "\r\n"))), lines);
}

#[test]
fn progress_is_reduced_to_its_final_lines() {
    let output = "10%\r100%\r\nworking\r       \rok\r\na 1\r\nb 1\r\n\x1b[2Aa 2\r\nb 2\r\n";
    let mut terminal = fed(20, 10, output);
    assert_eq!(plain_lines(&mut terminal), ["100%", "ok", "a 2", "b 2"]);
    assert_eq!(terminal.completed_lines(), "100%\nok\n");
}

#[test]
fn narrowing_the_screen_loses_no_text() {
    let mut terminal = fed(20, 3, "first line of text\r\nsecond line of text\r\n");
    terminal.resize(Size { cols: 4, rows: 2 });
    assert_eq!(plain_lines(&mut terminal), ["first line of text", "second line of text"]);
}

#[test]
fn the_alternate_screen_leaves_nothing_behind_in_any_of_its_modes() {
    for mode in [47, 1047, 1049] {
        let mut terminal = fed(9, 2, &format!("kept\r\n\x1b[?{mode}ha\r\nb\r\nc\r\n"));
        assert!(terminal.screen().0.alternate);
        terminal.feed_all(format!("\x1b[?{mode}l").as_bytes());
        assert_eq!(plain_lines(&mut terminal), ["kept"]);
    }
}

#[test]
fn only_full_screen_drawing_takes_the_terminal_over() {
    for taking in ["\x1b[?1049h", "\x1b[2J", "\x1b[H", "\x1b[3;4f"] {
        assert!(fed(9, 9, taking).screen().0.takeover, "{taking:?}");
    }
    let inline =
        "\x1b[31m\x1b]0;t\x07\x1b]8;;u\x07\x1b[6n\x1b[?2026h\x1b[2A\x1b[1G\x1b[J\x1b[?2026l";
    assert!(!fed(9, 9, inline).screen().0.takeover);
}

#[test]
fn a_huge_move_stops_at_the_edge() {
    assert_eq!(fed(80, 2, "\x1b[500000000C").screen().0.cursor.col, 79);
}

#[test]
fn stacks_marks_and_strings_are_bounded() {
    let output = "\x1b[>1u\x1b[22t".repeat(5000) + "e" + &"\u{301}".repeat(5000) + "\x1b]0;";
    let mut terminal = fed(80, 2, &output);
    for _ in 0..40 {
        terminal.feed(&[b'x'; 64 << 10], OuterTerminal::default());
        assert!(terminal.held.len() <= MAX_STRING);
    }
    terminal.feed_all(b"\x07after");
    assert_eq!(
        plain_lines(&mut terminal),
        [format!("e{}after", "\u{301}".repeat(text::MAX_MARKS))]
    );
}

#[test]
fn a_program_can_set_the_clipboard_but_not_read_it() {
    let mut terminal = fed(80, 2, "\x1b]52;c;aGk=\x07\x1b]52;c;?\x07");
    assert_eq!(terminal.effects().alerts, [Alert::Clipboard("aGk=".into())]);
    assert_eq!(terminal.effects().replies, b"");
}

#[test]
fn outputs_that_the_fuzzer_found_keep_the_laws() {
    let found: &[&[u8]] = &[
        b"\x3c\x1b\0\0\x9d\xff\0\xff ]]\x8a\x1b\x1b[b",
        b"\xaa\0\0${\r\n\xcc\x81\r\n\r\n\r\n",
        b"\0\x03\0\xff\xcc\xe6\x97\xa5\x08{\xff",
    ];
    found.iter().for_each(|bytes| laws::check_any_output(bytes));
}
