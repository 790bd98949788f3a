//! The parts of a transcript that are not jobs, as rows.

use kward_proto::agent::{Approval, Entry, Hold, RunCard, STARTS_AN_HOUR, Wish};
use kward_proto::ids::JobId;
use kward_proto::paths::abbreviate;
use kward_proto::risk::risks;
use kward_proto::text;
use ratatui::style::{Style, Stylize};
use ratatui::text::Span;

use super::buttons::Buttons;
use super::card::{Part, Row, margin};
use crate::keymap::OnCard;
use crate::rows::{self, ACCENT, row, spread};
use crate::tui::markdown::Layout;
use crate::tui::state::State;
use crate::tui::transcript::Message;

pub struct EntryView<'a> {
    message: &'a Message,
    state: &'a State,
    is_selected: bool,
}

impl<'a> EntryView<'a> {
    pub fn new(id: JobId, message: &'a Message, state: &'a State) -> Self {
        Self { message, state, is_selected: state.selected == Some(id) }
    }

    /// Laid out once, so that scrolling through a long reply costs only the rows in view.
    pub fn lines(&self) -> &'a [String] {
        &self.message.layout.get_or_init(|| self.lay_out()).rows
    }

    pub fn rows(&self, part: Part) -> Vec<Row<'a>> {
        match part {
            Part::Header => vec![Row::own(String::new())],
            Part::Line(line) => {
                let text = self.lines()[line as usize].as_str();
                let marked = text
                    .strip_prefix(' ')
                    .filter(|_| self.is_selected)
                    .map(|rest| row([margin(true)]) + rest);
                vec![Row {
                    text: Some(marked.map_or(text.into(), Into::into)),
                    source: Some((line, 0)),
                }]
            }
            Part::Buttons => self.buttons().draw().into_iter().map(Row::own).collect(),
            Part::Box | Part::Remarks => Vec::new(),
        }
    }

    pub fn buttons(&self) -> Buttons {
        let offered = match self.message.entry {
            Entry::RunCard(_) => {
                &[(OnCard::Rerun, "Run"), (OnCard::Copy, "Copy"), (OnCard::Dismiss, "Dismiss")][..]
            }
            _ => &[],
        };
        let offered = offered.iter().map(|&(action, label)| (action, label.into()));
        Buttons::new(offered, self.state, self.is_selected, margin(self.is_selected))
    }

    fn lay_out(&self) -> Layout {
        let (cols, mut layout) = (usize::from(self.state.size.cols), Layout::default());
        match &self.message.entry {
            Entry::Question(question) => {
                layout.rows = words(" you  ".fg(ACCENT).bold(), question, Style::new(), cols)
            }
            Entry::Reply { agent, text } => layout.extend(speaker(agent), text, cols),
            Entry::Remark(remark) => {
                layout.rows = words(" · ".dim(), remark, Style::new().dim(), cols)
            }
            Entry::Problem(problem) => {
                layout.rows = words(" ! ".yellow().bold(), problem, Style::new().yellow(), cols)
            }
            Entry::Approval(approval) => layout.rows = question(approval, cols),
            Entry::Prepared(line) => {
                layout.rows = [
                    words(" · ".dim(), "Prepared, and not run:", Style::new().dim(), cols),
                    command(line, cols),
                    warnings(line, cols),
                ]
                .concat()
            }
            Entry::RunCard(card) => layout.rows = self.run_card(card, cols),
            Entry::Dismissed(_) => {}
        }
        layout
    }

    fn run_card(&self, card: &RunCard, cols: usize) -> Vec<String> {
        let title = Some(card.suggested.title.as_str())
            .filter(|title| !title.is_empty())
            .unwrap_or("Command");
        let by = format!("Suggested by {} ", card.suggested.by.name);
        let remark = |text: &str| words("   ".into(), text, Style::new().dim().italic(), cols);
        let mut rows = match 4 + text::width(title) + text::width(&by) < cols {
            true => {
                vec![spread(vec![" ".into(), "▸ ".fg(ACCENT), title.bold()], vec![by.dim()], cols)]
            }
            false => {
                [words(" ▸ ".fg(ACCENT), title, Style::new().bold(), cols), remark(by.trim_end())]
                    .concat()
            }
        };
        rows.extend(command(&card.command, cols));
        if self.state.tab().is_some_and(|tab| tab.workspace != card.cwd) {
            rows.extend(remark(&format!("Runs in {}", abbreviate(&card.cwd, &self.state.home))));
        }
        rows.extend(warnings(&card.command, cols));
        rows.extend(match card.hold {
            Some(Hold::Queued) => remark("Auto-run starts this in its turn."),
            Some(Hold::Risky) => remark("Auto-run is paused here, because of the warning."),
            Some(Hold::HourlyLimit) => remark(&format!(
                "Auto-run has reached its limit of {STARTS_AN_HOUR} commands an hour."
            )),
            Some(Hold::Starting) | None => Vec::new(),
        });
        rows
    }
}

pub fn speaker(agent: &str) -> Span<'static> {
    format!("{agent}  ").magenta().bold()
}

fn question(Approval { agent, wish }: &Approval, cols: usize) -> Vec<String> {
    let (what, subject, risks) = match wish {
        Wish::Run(line) => {
            ("run this in the shell, and see its output", line, warnings(line, cols))
        }
        Wish::Read(file) => ("read this file", file, Vec::new()),
    };
    let title = words(
        " ? ".yellow().bold(),
        &format!("{agent} asks to {what}:"),
        Style::new().bold(),
        cols,
    );
    let subject = command(subject, cols);
    // Its start may be above the screen.
    let length = (subject.len() > 3)
        .then(|| row([format!("   That is {} rows in all.", subject.len()).yellow()]));
    [title, subject, length.into_iter().collect(), risks].concat()
}

/// Text after `lead`, whose width its later rows are indented by. Each row starts with a plain blank.
fn words(lead: Span<'static>, text: &str, style: Style, cols: usize) -> Vec<String> {
    let indent = rows::width(std::slice::from_ref(&lead));
    let mut lead = Some(row([" ".into(), Span::styled(&lead.content[1..], lead.style)]));
    let wrapped = text
        .split('\n')
        .flat_map(|line| text::wrap_words(&row([Span::styled(line, style)]), cols - indent - 1));
    wrapped.map(|text| lead.take().unwrap_or_else(|| " ".repeat(indent)) + &text).collect()
}

/// Every character of it, since what is shown is what runs.
fn command(line: &str, cols: usize) -> Vec<String> {
    let wrapped = line.split('\n').flat_map(|line| text::wrap(&row([line.green()]), cols - 4));
    wrapped.map(|wrapped| format!("   {}", wrapped.text)).collect()
}

fn warnings(line: &str, cols: usize) -> Vec<String> {
    risks(line)
        .into_iter()
        .flat_map(|risk| words("   ⚠ ".yellow(), risk.warning(), Style::new().yellow(), cols))
        .collect()
}
