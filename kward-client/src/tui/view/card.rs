//! One card: its header, its lines and what is said below them.

use std::borrow::Cow;
use std::ops::Range;

use kward_proto::job::{Kind, Privacy, State as JobState};
use kward_proto::text;
use ratatui::style::{Color, Stylize};
use ratatui::text::Span;

use crate::keymap::Action;
use crate::label;
use crate::rows::{self, ACCENT, row, spread};
use crate::tui::state::State;
use crate::tui::transcript::Card;

/// A logged card shows this much of its end. Other output is shown whole, as in a terminal.
const CARD_LINES: u64 = 20;
const MAX_COMMAND_ROWS: usize = 6;
/// Below this width a header leaves out the job's id.
const WIDE: usize = 60;

/// A card's parts, from the top. A line keeps its number when it scrolls off the job's screen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    Header,
    Line(u64),
    Footer,
}

pub struct CardView<'a> {
    pub card: &'a Card,
    state: &'a State,
    has_keys: bool,
    lines: Range<u64>,
}

impl<'a> CardView<'a> {
    pub fn new(card: &'a Card, state: &'a State) -> Self {
        let has_keys = state.tab().is_some_and(|tab| tab.foreground == Some(card.info.id));
        let screen_rows =
            match card.screen.as_ref().map(|screen| (screen.state.alternate, screen.used_rows())) {
                None | Some((true, _)) => 0,
                // The cursor's empty row is worth its space only to someone who types there.
                Some((false, [above @ .., last])) if last.is_empty() && !has_keys => above.len(),
                Some((false, rows)) => rows.len(),
            };
        let end = card.kept.end + screen_rows as u64;
        let start = if card.info.kind == Kind::Card && !has_keys {
            end.saturating_sub(CARD_LINES)
        } else {
            0
        };
        Self { card, state, has_keys, lines: start.max(card.kept.start)..end }
    }

    /// The parts from `first` to `last`, as far as they exist.
    pub fn parts(&self, first: Part, last: Part) -> impl DoubleEndedIterator<Item = Part> + use<> {
        let number = |part, past: u64| match part {
            Part::Header => self.lines.start,
            Part::Line(line) => (line + past).clamp(self.lines.start, self.lines.end),
            Part::Footer => self.lines.end,
        };
        let (header, footer) =
            ((first == Part::Header).then_some(first), (last == Part::Footer).then_some(last));
        header.into_iter().chain((number(first, 0)..number(last, 1)).map(Part::Line)).chain(footer)
    }

    /// `None` for a line that has not been fetched.
    pub fn rows(&self, part: Part) -> Option<Vec<Cow<'a, str>>> {
        let owned = |rows: Vec<String>| rows.into_iter().map(Cow::Owned).collect();
        Some(match part {
            Part::Header => owned(self.header()),
            Part::Footer => owned(self.footer()),
            Part::Line(line) => match line.checked_sub(self.card.kept.end) {
                Some(row) => vec![self.card.screen.as_ref()?.rows.get(row as usize)?.into()],
                None => match self.card.lines.get(&line)? {
                    short if short.len() <= self.cols() && !short.contains('\t') => {
                        vec![short.into()]
                    }
                    long => text::wrap(long, self.cols())
                        .into_iter()
                        .map(|row| row.text.into())
                        .collect(),
                },
            },
        })
    }

    /// Only logged cards tick, so that a client showing a quiet program never wakes.
    pub fn has_timer(&self) -> bool {
        self.card.info.is_running() && self.card.info.kind == Kind::Card
    }

    fn cols(&self) -> usize {
        self.state.size.cols.into()
    }

    fn header(&self) -> Vec<String> {
        let mut header = vec![String::new()];
        match self.card.info.command.as_str() {
            "" => header.push(row([" · Background output".dim()])),
            command => header.extend(self.command_rows(command)),
        }
        if self.lines.start > 0 {
            let earlier = label::count(self.lines.start, "earlier line");
            header.extend(self.remark(&match self.lines.start > self.card.kept.start {
                true => format!("… {earlier}: kward logs {}", self.card.info.id),
                false => format!("… {earlier} dropped"),
            }));
        }
        header
    }

    fn command_rows(&self, command: &str) -> Vec<String> {
        let job = &self.card.info;
        let (mark, color) = match job.state {
            JobState::Running => ("●", ACCENT),
            JobState::Done => ("✓", Color::Green),
            JobState::Failed if label::is_suspended(job) => ("‖", Color::Yellow),
            JobState::Failed => ("✗", Color::Red),
            JobState::Stopped => ("■", Color::Yellow),
        };
        let sigil = match job.kind {
            Kind::Oneoff => "! ",
            Kind::Shell => "$ ",
            Kind::Capture => "capture ",
            Kind::Card => "",
        };
        let time = job
            .duration
            .map(label::duration)
            .or_else(|| self.has_timer().then(|| label::whole_seconds(job.elapsed())));
        let id = (self.cols() >= WIDE).then(|| format!("#{}", job.id));
        let details: String =
            time.into_iter().chain(id).flat_map(|detail| [" · ".into(), detail]).collect();
        let outcome = if job.state == JobState::Done {
            label::state(job).dim()
        } else {
            label::state(job).fg(color)
        };
        let status = vec![outcome, (details + " ").dim()];

        let indent = 3 + sigil.len();
        let beside = self.cols().saturating_sub(indent + rows::width(&status) + 2);
        let is_beside = beside >= self.cols() / 2 || text::width(command) <= beside;
        let cols = if is_beside { beside } else { self.cols().saturating_sub(indent + 1) }.max(2);
        let shown = &command[..command.floor_char_boundary((MAX_COMMAND_ROWS + 1) * cols * 4)];
        let lines = shown.trim_end().lines().flat_map(|line| rows::paragraph(line, cols));
        let mut lines: Vec<_> = lines.take(MAX_COMMAND_ROWS + 1).collect();
        if let Some(surplus) = lines.get_mut(MAX_COMMAND_ROWS) {
            *surplus = "…".into();
        }
        let mut rows: Vec<Vec<Span<'_>>> =
            lines.into_iter().map(|line| vec![" ".repeat(indent).into(), line.bold()]).collect();
        rows.iter_mut().take(1).for_each(|first| {
            drop(first.splice(..1, [format!(" {mark} ").fg(color), sigil.dim()]))
        });
        if !is_beside {
            rows.push(Vec::new());
        }
        let (status_row, mut status) = (if is_beside { 0 } else { rows.len() - 1 }, Some(status));
        let finish = |(index, left)| {
            spread(left, status.take_if(|_| index == status_row).unwrap_or_default(), self.cols())
        };
        rows.into_iter().enumerate().map(finish).map(|row| row.trim_end().into()).collect()
    }

    fn footer(&self) -> Vec<String> {
        let job = &self.card.info;
        let mut remarks = job.notes.clone();
        if job.privacy == Privacy::Folded {
            let key = self.state.keymap.hint(Action::Reveal, "shows it.");
            remarks
                .push(format!("Output after your typing is folded. {}", key.unwrap_or_default()));
        }
        if job.is_running() && !self.has_keys {
            match self.card.screen.as_ref().is_some_and(|screen| screen.state.alternate) {
                true => {
                    remarks.push(format!("A full-screen program. /fg {} returns to it.", job.id))
                }
                false if job.kind != Kind::Card => {
                    remarks.push(format!("/fg {0} returns to it, /stop {0} ends it.", job.id))
                }
                false => {}
            }
        }
        remarks.iter().flat_map(|remark| self.remark(remark)).collect()
    }

    fn remark(&self, text: &str) -> Vec<String> {
        let lines = rows::paragraph(text, self.cols().saturating_sub(4));
        lines.into_iter().map(|line| row(["   ".into(), line.dim().italic()])).collect()
    }
}
