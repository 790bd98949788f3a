//! One card as rows: its header, its output, and what is said and offered below that.

use std::borrow::Cow;
use std::ops::Range;
use std::time::Duration;

use kward_proto::job::Privacy;
use kward_proto::session::BOX_ROWS;
use kward_proto::text;
use ratatui::style::Stylize;
use ratatui::text::Span;

use super::{CHROME_ROWS, actions, header};
use crate::keymap::Action;
use crate::rows::{self, ACCENT, row};
use crate::tui::state::State;
use crate::tui::transcript::Card;
use kward_proto::label;

/// The rows of a card around its box: the gap, the header, the count of earlier lines, the buttons.
const AROUND_BOX: usize = 4;
/// A command that ends sooner never makes the transcript jump.
const BOX_OPENS_AFTER: Duration = Duration::from_secs(1);

/// A card's parts, from the top. A line keeps its number when it scrolls off the job's screen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    Header,
    Line(u64),
    Box,
    Remarks,
    Buttons,
}

pub struct Row<'a> {
    /// `None` until the line has been fetched.
    pub text: Option<Cow<'a, str>>,
    /// The line that it shows, and which of that line's rows it is.
    pub source: Option<(u64, usize)>,
}

impl Row<'_> {
    pub fn own(text: String) -> Self {
        Self { text: Some(text.into()), source: None }
    }
}

impl Part {
    /// The parts from this one to `last`, of something that has these lines outside any box.
    pub fn up_to(
        self,
        last: Self,
        lines: Range<u64>,
        has_box: bool,
    ) -> impl DoubleEndedIterator<Item = Self> {
        let number = |part, past: u64| match part {
            Self::Header => lines.start,
            Self::Line(line) => (line + past).clamp(lines.start, lines.end),
            _ => lines.end,
        };
        let below = [has_box.then_some(Self::Box), Some(Self::Remarks), Some(Self::Buttons)]
            .into_iter()
            .flatten();
        (self == Self::Header)
            .then_some(self)
            .into_iter()
            .chain((number(self, 0)..number(last, 1)).map(Self::Line))
            .chain(below.filter(move |part| (self..=last).contains(part)))
    }
}

pub fn margin(is_marked: bool) -> Span<'static> {
    if is_marked { "▌".fg(ACCENT) } else { " ".into() }
}

pub struct CardView<'a> {
    pub card: &'a Card,
    pub state: &'a State,
    pub has_keys: bool,
    pub is_selected: bool,
    pub cols: usize,
    /// All that there is to show.
    pub lines: Range<u64>,
}

impl<'a> CardView<'a> {
    pub fn new(card: &'a Card, state: &'a State) -> Self {
        let has_keys = state.tab().is_some_and(|tab| tab.foreground == Some(card.info.id));
        let screen_rows = match card.screen.as_ref().map(|screen| screen.used_rows()) {
            _ if card.is_on_alternate_screen() && !card.has_box() => 0,
            // The cursor's empty row is worth its space only to someone who types there.
            Some([above @ .., last]) if last.is_empty() && !has_keys => above.len(),
            rows => rows.map_or(0, <[String]>::len),
        };
        let is_selected = state.selected == Some(card.info.card) && !has_keys;
        Self {
            card,
            state,
            has_keys,
            is_selected,
            cols: state.size.cols.into(),
            lines: card.kept.start..card.kept.end + screen_rows as u64,
        }
    }

    pub fn rows(&self, part: Part) -> Vec<Row<'a>> {
        let own = |rows: Vec<String>| rows.into_iter().map(Row::own).collect();
        match part {
            Part::Header => own([
                vec![String::new()],
                header::draw(self),
                self.earlier_lines(if self.card.has_box() { 0 } else { self.lines.start }),
            ]
            .concat()),
            Part::Line(line) => self.line_rows(line),
            Part::Box => {
                let (rows, first_line) = self.box_rows();
                own(self.earlier_lines(first_line)).into_iter().chain(rows).collect()
            }
            Part::Remarks => own(self.remarks()),
            Part::Buttons => own(actions::buttons(self).draw()),
        }
    }

    /// Only logged cards tick, so that a client showing a quiet program never wakes.
    pub fn is_animated(&self) -> bool {
        self.card.info.is_running() && self.card.has_box()
    }

    /// The first column of each row that is Kward's own. Output has no border, so copies have none.
    pub fn margin(&self) -> Span<'static> {
        margin(self.is_selected || (self.has_keys && self.card.has_box()))
    }

    pub fn box_height(&self) -> usize {
        let window = usize::from(self.state.size.rows);
        let wanted = if self.card.is_tall { BOX_ROWS.max(window * 6 / 10) } else { BOX_ROWS };
        wanted.min(window.saturating_sub(usize::from(CHROME_ROWS) + AROUND_BOX)).max(1)
    }

    /// Where the box ends after scrolling down by `lines`, or up if that is negative.
    pub fn scrolled_box(&self, lines: isize) -> Option<u64> {
        let mut filled = 0;
        let fits = |line: &u64| {
            filled += self.line_rows(*line).len();
            filled <= self.box_height()
        };
        let lowest = self.lines.start + self.lines.clone().take_while(fits).count().max(1) as u64;
        let end = self.box_end().saturating_add_signed(lines as i64).max(lowest);
        (end < self.lines.end && lines != isize::MAX).then_some(end)
    }

    fn box_end(&self) -> u64 {
        let top_of_screen =
            self.card.screen.as_ref().filter(|screen| screen.state.takeover).map(|screen| {
                // A program that draws the whole screen puts what matters first.
                let cursor = if screen.state.cursor.visible {
                    u64::from(screen.state.cursor.row) + 1
                } else {
                    0
                };
                self.card.kept.end + cursor.max(self.box_height() as u64)
            });
        self.card
            .box_end
            .or(top_of_screen)
            .unwrap_or(u64::MAX)
            .clamp((self.lines.start + 1).min(self.lines.end), self.lines.end)
    }

    /// Also returns the number of the first line in it.
    fn box_rows(&self) -> (Vec<Row<'a>>, u64) {
        let (height, end) = (self.box_height(), self.box_end());
        let mut rows: Vec<_> = (self.lines.start..end)
            .rev()
            .flat_map(|line| self.line_rows(line).into_iter().rev())
            .take(height)
            .collect();
        rows.reverse();
        let first_line = rows.first().and_then(|row| row.source).map_or(end, |(line, _)| line);
        if self.card.info.is_running() && self.card.info.elapsed() >= BOX_OPENS_AFTER {
            let blank = (end..).map(|line| Row { text: Some("".into()), source: Some((line, 0)) });
            rows.extend(blank.take(height - rows.len()));
        }
        (rows, first_line)
    }

    fn line_rows(&self, line: u64) -> Vec<Row<'a>> {
        let row = |(index, text)| Row { text, source: Some((line, index)) };
        match self.card.line(line) {
            Some(long)
                if line < self.card.kept.end && (long.len() > self.cols || long.contains('\t')) =>
            {
                text::wrap(&text::link_addresses(long.into()), self.cols)
                    .into_iter()
                    .map(|wrapped| Some(wrapped.text.into()))
                    .enumerate()
                    .map(row)
                    .collect()
            }
            Some(_)
                if self.card.is_wrapped(line)
                    || line.checked_sub(1).is_some_and(|above| self.card.is_wrapped(above)) =>
            {
                vec![row((0, self.linked_screen_row(line)))]
            }
            short => vec![row((0, short.map(|short| text::link_addresses(short.into()))))],
        }
    }

    /// One row of a line that takes several on the screen, so that a long address is one link.
    fn linked_screen_row(&self, line: u64) -> Option<Cow<'a, str>> {
        let first =
            (0..line).rev().take_while(|&above| self.card.is_wrapped(above)).last().unwrap_or(line);
        let last = (line..).find(|&below| !self.card.is_wrapped(below))?;
        let whole: String = (first..=last).filter_map(|row| self.card.line(row)).collect();
        let cols = self.card.screen.as_ref()?.state.size.cols.into();
        let linked =
            whole.contains("://").then(|| text::wrap(&text::link_addresses(whole.into()), cols));
        let row = linked
            .filter(|rows| rows.len() as u64 == last - first + 1)
            .and_then(|rows| rows.into_iter().nth((line - first) as usize));
        row.map(|row| row.text.into()).or(self.card.line(line).map(Cow::Borrowed))
    }

    fn earlier_lines(&self, count: u64) -> Vec<String> {
        let fate = if self.card.has_box() { "" } else { " dropped" };
        if count == 0 {
            Vec::new()
        } else {
            self.remark(&format!("… {}{fate}", label::count(count, "earlier line")))
        }
    }

    fn remarks(&self) -> Vec<String> {
        let job = &self.card.info;
        let mut remarks = job.notes.clone();
        if job.privacy == Privacy::Folded {
            let key = self.state.keymap.hint(Action::Reveal, "shows it.");
            remarks
                .push(format!("Output after your typing is folded. {}", key.unwrap_or_default()));
        }
        if job.is_running() && !self.has_keys && !self.card.has_box() {
            remarks.push(match self.card.is_on_alternate_screen() {
                true => format!("A full-screen program. /fg {} returns to it.", job.id),
                false => format!("/fg {0} returns to it, /stop {0} ends it.", job.id),
            });
        }
        remarks.iter().flat_map(|remark| self.remark(remark)).collect()
    }

    fn remark(&self, text: &str) -> Vec<String> {
        let lines = rows::paragraph(text, self.cols.saturating_sub(4));
        lines
            .into_iter()
            .map(|line| row([self.margin(), "  ".into(), line.dim().italic()]))
            .collect()
    }
}
