//! The short cut for floods: whole lines of text and colour skip the grid, unless they are among
//! the last screenful when someone looks.

use kward_proto::ansi::{self, Csi, Token};
use kward_proto::bulk;
use kward_proto::style::{Color, Style};
use unicode_width::UnicodeWidthChar;

use super::emulator::{Emulator, SELECT_ASCII};
use super::grid::Grid;

/// A longer line goes through the grid, because an unfinished one is scanned again at each read.
const MAX_LINE: usize = 16 << 10;
/// Lines are passed on in batches, since each batch moves the last screenful.
const BATCH: usize = if cfg!(test) { 48 } else { 48 << 10 };

/// Why [`PlainLines::take_lines`] stopped.
pub enum Scan {
    Unfinished,
    NotPlain,
}

/// Lines that belong below the grid's last row, which is empty and holds the cursor.
#[derive(Default)]
pub struct PlainLines {
    /// The style after the last line. `None` while the short cut is not in use.
    pen: Option<Style>,
    /// Styled text, in whole lines.
    lines: Vec<u8>,
}

/// What a program prints up to a carriage return.
struct Stretch<'a> {
    text: &'a [u8],
    pen_before: Style,
    pen_after: Style,
    /// It holds sequences that do nothing here, and do not belong in styled text.
    has_idle_sequences: bool,
}

impl PlainLines {
    pub fn is_open(&self) -> bool {
        self.pen.is_some()
    }

    pub fn open(&mut self, pen: Style) {
        self.pen = Some(pen);
    }

    /// Takes the plain lines that `input` starts with.
    pub fn take_lines(&mut self, input: &mut &[u8], grid: &mut Grid) -> Scan {
        let mut pen = self.pen.unwrap_or_default();
        let stop = loop {
            match scan_line(input, pen, grid.size().cols.into()) {
                Ok((line, length)) => {
                    self.push(&line);
                    (pen, *input) = (line.pen_after, &input[length..]);
                }
                Err(stop) => break stop,
            }
        };
        self.pen = Some(pen);
        if self.lines.len() > BATCH {
            self.pass_on_hidden_lines(grid);
        }
        stop
    }

    /// Draws the lines that would still be on the screen.
    pub fn close(&mut self, emulator: &mut Emulator) {
        let pen = self.pen.take().unwrap_or_default();
        self.pass_on_hidden_lines(&mut emulator.grid);
        emulator.grid.set_pen(Style::default());
        for (token, raw) in ansi::tokens(&self.lines) {
            if token == Token::Control(b'\n') {
                emulator.apply(Token::Control(b'\r'), b"\r");
            }
            emulator.apply(token, raw);
        }
        emulator.grid.set_pen(pen);
        self.lines.clear();
    }

    fn push(&mut self, line: &Stretch<'_>) {
        if !line.pen_before.is_plain() {
            let mut opening = String::new();
            line.pen_before.write(&mut opening);
            self.lines.extend_from_slice(opening.as_bytes());
        }
        if line.has_idle_sequences {
            let kept = ansi::tokens(line.text).filter(|(token, _)| {
                !matches!(token, Token::Csi(Csi { action: b'K', .. }) | Token::Escape(_))
            });
            kept.for_each(|(_, raw)| self.lines.extend_from_slice(raw));
        } else {
            self.lines.extend_from_slice(line.text);
        }
        if !line.pen_after.is_plain() {
            self.lines.extend_from_slice(b"\x1b[0m");
        }
        self.lines.push(b'\n');
    }

    /// Each line takes at least a row, so a screenful of lines pushes off all that came before.
    fn pass_on_hidden_lines(&mut self, grid: &mut Grid) {
        if let Some(end) = memchr::memrchr_iter(b'\n', &self.lines).nth(grid.size().rows.into()) {
            grid.scroll_off_all_above_cursor();
            grid.effects.scrolled.extend_from_slice(&self.lines[..=end]);
            self.lines.drain(..=end);
        }
    }
}

/// Finds the end of a plain line, and passes over a status line that was erased to make room for it.
#[inline]
fn scan_line(input: &[u8], mut pen: Style, cols: usize) -> Result<(Stretch<'_>, usize), Scan> {
    let window = &input[..input.len().min(MAX_LINE)];
    let ran_out = || if input.len() < MAX_LINE { Scan::Unfinished } else { Scan::NotPlain };
    let (mut at, mut is_row_empty) = (0, true);
    loop {
        let stretch = scan_stretch(&window[at..], pen, ran_out)?;
        at += stretch.text.len();
        at += window[at..].iter().position(|&byte| byte != b'\r').ok_or_else(ran_out)?;
        if window[at] == b'\n' {
            return if is_row_empty { Ok((stretch, at + 1)) } else { Err(Scan::NotPlain) };
        }
        if !fits_in_row(stretch.text, cols) {
            return Err(Scan::NotPlain);
        }
        let (token, length) = ansi::token(&window[at..]).ok_or_else(ran_out)?;
        is_row_empty = matches!(token, Token::Csi(Csi { action: b'K', body: b"" | b"0" | b"2" }));
        at += if is_row_empty { length } else { 0 };
        pen = stretch.pen_after;
    }
}

fn fits_in_row(stretch: &[u8], cols: usize) -> bool {
    let width = |token| match token {
        Token::Text(text) if text.is_ascii() => Some(text.len()),
        Token::Text(text) => str::from_utf8(text).ok()?.chars().map(UnicodeWidthChar::width).sum(),
        Token::Control(_) => None,
        _ => Some(0),
    };
    let total: Option<usize> = ansi::tokens(stretch).map(|(token, _)| width(token)).sum();
    total.is_some_and(|total| total <= cols)
}

/// Finds the next carriage return, if only text, tabs, colours and harmless erases come before it.
#[inline(always)]
fn scan_stretch(
    window: &[u8],
    pen_before: Style,
    ran_out: impl Fn() -> Scan,
) -> Result<Stretch<'_>, Scan> {
    // Most colours are reset within their line, so only those after the last reset are parsed.
    let (mut pen, mut unparsed) = (pen_before, None);
    let (mut at, mut has_idle_sequences) = (0, false);
    let catch_up = |pen: &mut Style, from: Option<usize>, to: usize| {
        for (token, _) in ansi::tokens(&window[from.unwrap_or(to)..to]) {
            if let Token::Csi(csi) = token {
                pen.apply(csi.body);
            }
        }
        // Erasing and scrolling would paint the background beyond the text.
        if pen.background == Color::Default { Ok(()) } else { Err(Scan::NotPlain) }
    };
    loop {
        let (token, length) = ansi::token(&window[at..]).ok_or_else(&ran_out)?;
        match token {
            Token::Text(_) | Token::Control(b'\t') => {}
            Token::Control(b'\r') => break,
            Token::Escape(SELECT_ASCII) => has_idle_sequences = true,
            Token::Csi(csi) => match (csi.action, csi.body) {
                (b'm', b"" | b"0" | b"00") => {
                    (pen, unparsed) = (Style::default(), None);
                    at += bulk::colored_prefix(&window[at + length..]);
                }
                (b'm', _) if csi.is_standard() => unparsed = unparsed.or(Some(at)),
                (b'K', b"" | b"0") => {
                    catch_up(&mut pen, unparsed.take(), at)?;
                    has_idle_sequences = true;
                }
                _ => return Err(Scan::NotPlain),
            },
            _ => return Err(Scan::NotPlain),
        }
        at += length;
    }
    if !is_clean(&window[..at]) {
        return Err(Scan::NotPlain);
    }
    catch_up(&mut pen, unparsed, at)?;
    Ok(Stretch { text: &window[..at], pen_before, pen_after: pen, has_idle_sequences })
}

/// Whether text is valid UTF-8 without C1 controls.
#[inline]
fn is_clean(text: &[u8]) -> bool {
    text.is_ascii()
        || (simdutf8::basic::from_utf8(text).is_ok()
            && memchr::memchr_iter(0xc2, text).all(|lead| text[lead + 1] >= 0xa0))
}
