//! The guard in front of alacritty: decides what each token does. Everything that alacritty would
//! keep without bound, get wrong or take slowly is done here, and the rest is forwarded.

use alacritty_terminal::index::Line;
use alacritty_terminal::term::TermMode;
use alacritty_terminal::vte::ansi::{CharsetIndex, Handler, LineClearMode, StandardCharset};
use kward_proto::ansi::{Csi, Token, number};
use kward_proto::screen::{
    Alert, Cursor, InputModes, MouseEncoding, MouseTracking, OuterTerminal, ScreenState, Size,
};
use kward_proto::{VERSION, text};
use serde::{Deserialize, Serialize};

use super::grid::Grid;
use super::keyboard::KeyboardStack;
use super::query;

const MAX_TITLE_CHARS: usize = 256;
const MAX_SAVED_TITLES: usize = 10;
/// terminfo sends this with every reset of the style.
pub const SELECT_ASCII: &[u8] = b"(B";

pub struct Emulator {
    pub grid: Grid,
    pub outer: OuterTerminal,
    pub is_lines_only: bool,
    pub extras: Extras,
}

/// The state that is kept here, and not in the grid.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Extras {
    pub synchronizing: bool,
    /// The most rows that the program has gone up to redraw.
    pub redraw_reach: u16,
    /// How far the cursor is above the lowest row that it has reached.
    climbed: u16,
    pub takeover: bool,
    last_printed: Option<char>,
    /// For the primary screen and the alternate one.
    keyboards: [KeyboardStack; 2],
    modify_other_keys: u8,
    cursor_shape: u8,
    title: String,
    saved_titles: Vec<String>,
}

impl Emulator {
    pub fn new(size: Size) -> Self {
        Self {
            grid: Grid::new(size),
            outer: OuterTerminal::default(),
            is_lines_only: false,
            extras: Extras::default(),
        }
    }

    #[inline(always)]
    pub fn apply(&mut self, token: Token<'_>, raw: &[u8]) {
        match token {
            Token::Text(text) => {
                self.grid.print(text);
                self.extras.last_printed = last_character(text);
            }
            _ if self.is_lines_only && !belongs_in_lines(token) => {}
            Token::Control(control) => self.control(control),
            Token::Csi(csi) if csi.is_standard() => self.standard(csi, raw),
            Token::Csi(csi) => self.private(csi, raw),
            Token::Escape(escape) => self.escape(escape, raw),
            Token::Osc(payload) => self.osc(payload, raw),
            Token::Ignored => {}
        }
    }

    pub fn screen(&mut self) -> (ScreenState, &[String]) {
        let (row, col) = self.grid.cursor();
        let visible = self.grid.has(TermMode::SHOW_CURSOR);
        let mut state = ScreenState {
            size: self.grid.size(),
            used_rows: row as u16 + 1,
            cursor: Cursor {
                row: row as u16,
                col: col as u16,
                visible,
                shape: self.extras.cursor_shape,
            },
            modes: self.input_modes(),
            alternate: self.grid.has(TermMode::ALT_SCREEN),
            takeover: self.extras.takeover,
            title: self.extras.title.clone(),
            wrapped: self.grid.wrapped_rows(),
        };
        let rows = self.grid.display_rows();
        let filled = rows.iter().rposition(|row| !row.is_empty()).map_or(0, |row| row + 1);
        state.used_rows = state.used_rows.max(filled as u16);
        (state, rows)
    }

    pub fn input_modes(&self) -> InputModes {
        let kitty_flags =
            self.extras.keyboards[usize::from(self.grid.has(TermMode::ALT_SCREEN))].flags;
        let has = |mode| self.grid.has(mode);
        InputModes {
            cursor_keys: has(TermMode::APP_CURSOR),
            keypad: has(TermMode::APP_KEYPAD),
            paste: has(TermMode::BRACKETED_PASTE),
            focus: has(TermMode::FOCUS_IN_OUT),
            mouse: match () {
                () if has(TermMode::MOUSE_MOTION) => MouseTracking::Motion,
                () if has(TermMode::MOUSE_DRAG) => MouseTracking::Drags,
                () if has(TermMode::MOUSE_REPORT_CLICK) => MouseTracking::Clicks,
                () => MouseTracking::Off,
            },
            mouse_encoding: match () {
                () if has(TermMode::SGR_MOUSE) => MouseEncoding::Sgr,
                () if has(TermMode::UTF8_MOUSE) => MouseEncoding::Utf8,
                () => MouseEncoding::Legacy,
            },
            kitty_flags,
            modify_other_keys: self.extras.modify_other_keys,
        }
    }

    #[inline]
    fn control(&mut self, control: u8) {
        self.extras.last_printed = None;
        match control {
            b'\r' => self.grid.term.carriage_return(),
            b'\n' | 0x0b | 0x0c => {
                self.grid.line_feed();
                self.extras.climbed = self.extras.climbed.saturating_sub(1);
            }
            b'\t' => self.grid.tab(),
            0x08 => self.grid.term.backspace(),
            0x07 => self.alert(Alert::Bell),
            0x0e | 0x0f => {
                self.grid.charset =
                    if control == 0x0e { CharsetIndex::G1 } else { CharsetIndex::G0 };
                self.grid.term.set_active_charset(self.grid.charset);
            }
            _ => {}
        }
    }

    fn standard(&mut self, csi: Csi<'_>, raw: &[u8]) {
        let grid = &mut self.grid;
        let Size { cols, rows } = grid.size();
        let count = |most: u16| csi.first().clamp(1, most.into()) as usize;
        let second = || csi.numbers().nth(1).unwrap_or(0);
        match csi.action {
            b'm' => {
                let mut pen = grid.pen();
                pen.apply(csi.body);
                grid.set_pen(pen);
            }
            b'H' | b'f' => {
                grid.term.goto(count(rows) as i32 - 1, second().clamp(1, cols.into()) as usize - 1);
                self.extras.takeover = true;
            }
            b'K' => {
                grid.term.clear_line(match csi.first() {
                    0 => LineClearMode::Right,
                    1 => LineClearMode::Left,
                    _ => LineClearMode::All,
                });
                grid.touch_cursor_row();
            }
            b'G' => grid.term.goto_col(count(cols) - 1),
            b'C' => grid.term.move_forward(count(cols)),
            b'D' => grid.term.move_backward(count(cols)),
            b'A' | b'F' => {
                grid.forward(raw);
                self.extras.climbed = (self.extras.climbed + count(rows) as u16).min(rows);
                self.extras.redraw_reach = self.extras.redraw_reach.max(self.extras.climbed);
            }
            b'd' => {
                grid.forward(raw);
                self.extras.takeover = true;
            }
            b'J' if csi.first() == 2 => {
                grid.clear();
                self.extras.takeover = true;
            }
            b'J' => {
                // alacritty leaves the top row when it erases above the second.
                if csi.first() == 1 && grid.cursor().0 == 1 {
                    grid.term.grid_mut().reset_region(..Line(1));
                }
                grid.forward(raw);
            }
            b'P' => {
                // With a larger count, alacritty also erases to the left of the cursor.
                grid.term.delete_chars(count(cols - grid.cursor().1 as u16));
                grid.touch_cursor_row();
            }
            b'S' => grid.scroll_up(count(rows)),
            b'r' => {
                grid.set_region(csi.first(), second());
                self.extras.takeover = true;
            }
            b'b' => self
                .extras
                .last_printed
                .into_iter()
                .cycle()
                .take(count(cols))
                .for_each(|last| grid.print_char(last)),
            b'g' => {
                grid.default_tab_stops = false;
                grid.forward(raw);
            }
            // A VT220 with colour and clipboard access.
            b'c' if csi.first() == 0 => self.reply("\x1b[?62;22;52c"),
            b't' => self.window(csi.first()),
            _ => grid.forward(raw),
        }
    }

    fn window(&mut self, operation: u32) {
        let Size { cols, rows } = self.grid.size();
        match operation {
            // There are no images, so there are no pixels to count.
            14 => self.reply("\x1b[4;0;0t"),
            16 => self.reply("\x1b[6;0;0t"),
            18 => self.reply(&format!("\x1b[8;{rows};{cols}t")),
            22 if self.extras.saved_titles.len() < MAX_SAVED_TITLES => {
                self.extras.saved_titles.push(self.extras.title.clone())
            }
            23 => self.extras.title = self.extras.saved_titles.pop().unwrap_or_default(),
            _ => {}
        }
    }

    fn private(&mut self, csi: Csi<'_>, raw: &[u8]) {
        let after_marker = Csi { body: &csi.body[1..], ..csi };
        let (first, second) = (after_marker.first(), after_marker.numbers().nth(1).unwrap_or(0));
        match (csi.body, csi.action) {
            ([b'?', ..], b'h' | b'l') => {
                after_marker.numbers().for_each(|mode| self.set_mode(mode, csi.action))
            }
            ([b'>', ..], b'u') => self.keyboard().push(first),
            ([b'<', ..], b'u') => self.keyboard().pop(first),
            ([b'=', ..], b'u') => self.keyboard().set(first, second),
            (b"?", b'u') if self.outer.kitty_keyboard => {
                let flags = self.keyboard().flags;
                self.reply(&format!("\x1b[?{flags}u"));
            }
            ([b'>', ..], b'm') if matches!(first, 0 | 4) => {
                self.extras.modify_other_keys = second.min(2) as u8
            }
            (b"?4", b'm') => self.reply(&format!("\x1b[>4;{}m", self.extras.modify_other_keys)),
            (b">" | b">0", b'q') => self.reply(&format!("\x1bP>|Kward {VERSION}\x1b\\")),
            ([.., b' '], b'q') => self.extras.cursor_shape = csi.first().min(6) as u8,
            (b"!", b'p') => self.soft_reset(),
            _ => self.grid.forward(raw),
        }
    }

    fn set_mode(&mut self, mode: u32, action: u8) {
        let on = action == b'h';
        match mode {
            47 | 1047 | 1049 => {
                self.grid.set_alternate(on);
                self.extras.takeover |= on;
            }
            1048 => self.grid.forward(if on { b"\x1b7" } else { b"\x1b8" }),
            2026 => self.extras.synchronizing = on,
            // Switching to 132 columns would change the scroll region behind the grid's back.
            3 => {}
            _ => self.grid.forward(format!("\x1b[?{mode}{}", char::from(action)).as_bytes()),
        }
    }

    fn soft_reset(&mut self) {
        let cursor = self.grid.term.grid().cursor.point;
        self.grid.set_region(0, 0);
        self.grid.forward(b"\x1b[?25;7h\x1b[?1;6l\x1b[4l\x1b>\x1b(B\x1b[m");
        self.grid.term.grid_mut().cursor.point = cursor;
    }

    fn escape(&mut self, escape: &[u8], raw: &[u8]) {
        match escape {
            SELECT_ASCII => {
                self.grid.term.configure_charset(CharsetIndex::G0, StandardCharset::Ascii)
            }
            b"D" => self.control(b'\n'),
            b"E" => b"\r\n".iter().for_each(|&control| self.control(control)),
            b"c" => {
                self.grid.reset();
                self.extras.keyboards = Default::default();
                (self.extras.modify_other_keys, self.extras.cursor_shape) = (0, 0);
                (self.extras.takeover, self.extras.synchronizing) = (true, false);
            }
            _ => {
                self.grid.default_tab_stops &= escape != b"H";
                self.grid.forward(raw);
            }
        }
    }

    fn osc(&mut self, payload: &[u8], raw: &[u8]) {
        let text = String::from_utf8_lossy(payload);
        let arguments = text.split_once(';').map_or("", |(_, arguments)| arguments);
        match number(payload) {
            0 | 2 if payload.first().is_some_and(u8::is_ascii_digit) => {
                self.extras.title =
                    arguments.chars().filter(|c| !c.is_control()).take(MAX_TITLE_CHARS).collect();
            }
            8 => self.grid.set_link(text::link_target(payload).unwrap_or_default()),
            code @ (4 | 10..=12) => {
                let terminator = if raw.ends_with(b"\x07") { "\x07" } else { "\x1b\\" };
                self.reply(&query::colors(code, arguments, self.outer, terminator));
            }
            // Only base64 passes, so the `?` that asks to read the clipboard gets nothing.
            52 => {
                let is_base64 = |byte: u8| byte.is_ascii_alphanumeric() || b"+/=".contains(&byte);
                let data = arguments
                    .split_once(';')
                    .map_or("", |(_, data)| data)
                    .replace(['\r', '\n'], "");
                if !data.is_empty() && data.bytes().all(is_base64) {
                    self.alert(Alert::Clipboard(data));
                }
            }
            _ => {}
        }
    }

    fn keyboard(&mut self) -> &mut KeyboardStack {
        &mut self.extras.keyboards[usize::from(self.grid.has(TermMode::ALT_SCREEN))]
    }

    fn reply(&mut self, reply: &str) {
        self.grid.effects.replies.extend_from_slice(reply.as_bytes());
    }

    fn alert(&mut self, alert: Alert) {
        alert.replace_in(&mut self.grid.effects.alerts);
    }
}

#[inline]
fn last_character(text: &[u8]) -> Option<char> {
    if let Some(&ascii @ ..0x80) = text.last() {
        return Some(ascii.into());
    }
    let end = text[text.len().saturating_sub(4)..].utf8_chunks().last();
    end.filter(|chunk| chunk.invalid().is_empty())?.valid().chars().next_back()
}

fn belongs_in_lines(token: Token<'_>) -> bool {
    match token {
        Token::Control(control) => b"\r\n\t\x08".contains(&control),
        Token::Csi(csi) => {
            csi.is_standard()
                && (b"mKGABCDEF".contains(&csi.action) || (csi.action, csi.first()) == (b'J', 0))
        }
        _ => false,
    }
}
