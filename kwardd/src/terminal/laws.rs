//! What holds for any output. The property tests and the fuzzer both check it.

use kward_proto::ansi::{self, Token};
use kward_proto::screen::{OuterTerminal, Screen, Size};
use kward_proto::style::Style;
use kward_proto::text::{self, LineWriter};

use super::Terminal;

impl Terminal {
    pub fn feed_all(&mut self, bytes: &[u8]) {
        self.feed(bytes, OuterTerminal::default());
        self.catch_up();
    }
}

/// The first bytes choose the size and the chunking.
pub fn check_any_output(bytes: &[u8]) {
    if let Some(([cols, rows, chunk, look_every], output)) = bytes.split_first_chunk() {
        let size = Size { cols: 2 + u16::from(cols % 30), rows: 1 + u16::from(rows % 6) };
        // The short cut keeps marks for which the grid has no place, as at the start of a line.
        let without_marks = |lines: Vec<String>| {
            lines.iter().map(|line| respell(&line.replace(is_mark, ""))).collect::<Vec<_>>()
        };
        let [quick, slow] =
            check(output, size, 1 + usize::from(*chunk), 1 + usize::from(*look_every))
                .map(without_marks);
        assert_eq!(quick, slow);
    }
}

fn is_mark(character: char) -> bool {
    unicode_width::UnicodeWidthChar::width(character) == Some(0)
}

/// The short cut shows what the grid does, and no control gets through. Returns the lines of each.
pub fn check(output: &[u8], size: Size, chunk: usize, look_every: usize) -> [Vec<String>; 2] {
    let (mut quick, mut slow) = (Terminal::new(size), Terminal::new(size));
    slow.advance(output, false);
    slow.catch_up();
    let mut copy = None;
    for (index, bytes) in output.chunks(chunk).enumerate() {
        quick.feed_all(bytes);
        if (index + 1) % look_every == 0 || (index + 1) * chunk >= output.len() {
            quick.shrink();
            let (state, rows) = quick.screen();
            if let Some(change) = Screen::change(copy.as_ref(), state, rows) {
                Screen::apply(&mut copy, change);
            }
        }
    }
    if let Some(copy) = copy {
        let (state, rows) = slow.screen();
        assert_eq!((copy.rows.as_slice(), copy.state.cursor), (rows, state.cursor));
        rows.iter().for_each(|row| assert_is_text(row));
    }
    assert_eq!(quick.effects().replies, slow.effects().replies);
    let lines = [&mut quick, &mut slow].map(respelt);
    assert_is_text(&all_lines(&mut quick));

    let mut next = Terminal::new(size);
    next.restore(quick.save());
    next.shrink();
    next.resize(Size { cols: size.rows + 1, rows: size.cols });
    next.feed_all(output);
    next.screen().1.iter().for_each(|row| assert_is_text(row));
    lines
}

fn assert_is_text(styled: &str) {
    assert!(!styled.contains(|each| ('\u{7f}'..='\u{9f}').contains(&each)), "{styled:?}");
    for (token, _) in ansi::tokens(styled.as_bytes()) {
        let is_allowed = match token {
            Token::Text(_) | Token::Control(b'\n' | b'\t') => true,
            Token::Csi(csi) => csi.is_standard() && csi.action == b'm',
            Token::Osc(payload) => payload.starts_with(b"8;"),
            _ => false,
        };
        assert!(is_allowed, "{styled:?}");
    }
}

pub fn all_lines(terminal: &mut Terminal) -> String {
    let remaining = terminal.remaining_lines();
    String::from_utf8(terminal.effects().scrolled.clone()).unwrap() + &remaining
}

/// The lines in one spelling, since the two paths may spell a style differently.
pub fn respelt(terminal: &mut Terminal) -> Vec<String> {
    all_lines(terminal).lines().map(respell).collect()
}

fn respell(line: &str) -> String {
    let mut writer = LineWriter::default();
    for span in text::spans(line) {
        writer.set(if span.text == "\t" { Style::default() } else { span.style }, span.link);
        writer.push_str(span.text);
    }
    writer.finish()
}
