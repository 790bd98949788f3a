//! Parts of a job's output that a model asks for, or is given along with a question.

use kward_proto::bulk::count_lines;
use std::collections::VecDeque;
use std::fmt::Write;
use std::ops::{ControlFlow, Range};

use anyhow::anyhow;
use regex::{Regex, RegexBuilder};

use super::{MAX_LINE_BYTES, Visitor, each_match, scan, shown};
use crate::agent::history::Quote;
use crate::agent::secrets::Masker;
use crate::job::Job;

/// For one answer of a tool, and for the output that goes with `?`.
const MAX_BYTES: usize = 32_000;
const LINE_CHARS: usize = 4000;
const USUAL_COUNT: u64 = 200;
const MAX_MATCHES: usize = 100;

/// Numbered lines, up to [`MAX_BYTES`].
pub struct Page {
    wanted: Range<u64>,
    text: String,
    /// The numbers of the first line and the last, counted from 1.
    held: Option<(u64, u64)>,
}

impl Page {
    pub fn new(first_line: Option<u64>, count: Option<u64>) -> Self {
        let start = first_line.unwrap_or(1).saturating_sub(1);
        Self {
            wanted: start..start.saturating_add(count.unwrap_or(USUAL_COUNT).max(1)),
            text: String::new(),
            held: None,
        }
    }

    /// For text whose private keys are masked already.
    pub fn of_text(mut self, text: &str, name: &str, masker: &Masker) -> Quote {
        _ = self.visit(0, text, masker);
        self.into_quote(name, text.lines().count() as u64)
    }

    fn add(&mut self, number: u64, line: &str) -> ControlFlow<()> {
        if self.text.len() + line.len() > MAX_BYTES {
            return ControlFlow::Break(());
        }
        _ = writeln!(self.text, "{}: {line}", number + 1);
        self.held = Some((self.held.map_or(number + 1, |(first, _)| first), number + 1));
        ControlFlow::Continue(())
    }

    fn into_quote(self, name: &str, total: u64) -> Quote {
        match self.held {
            Some((first, last)) => {
                Quote::new(format!("Lines {first} to {last} of the {total} in {name}:"), self.text)
            }
            None if self.wanted.start < total => {
                Quote::remark(format!("Those lines of {name} are no longer kept."))
            }
            None => Quote::remark(format!("There are only {total} lines in {name}.")),
        }
    }
}

impl Visitor for Page {
    fn visit(&mut self, first: u64, lines: &str, masker: &Masker) -> ControlFlow<()> {
        if first + count_lines(lines.as_bytes()) < self.wanted.start {
            return ControlFlow::Continue(());
        }
        let Range { start, end } = self.wanted;
        (first..).zip(lines.lines()).skip_while(|(number, _)| *number < start).try_for_each(
            |(number, line)| {
                if number < end {
                    self.add(number, &shown(line, LINE_CHARS, masker))
                } else {
                    ControlFlow::Break(())
                }
            },
        )
    }
}

/// Reads within the first `total` lines, as does [`search`].
pub async fn read(job: &Job, total: u64, page: Page, masker: &Masker) -> anyhow::Result<Quote> {
    Ok(scan(job, total, masker, page).await?.into_quote(&format!("job {}", job.id), total))
}

struct Matches {
    regex: Regex,
    page: Page,
    count: usize,
    has_more: bool,
}

impl Visitor for Matches {
    fn visit(&mut self, first: u64, lines: &str, masker: &Masker) -> ControlFlow<()> {
        let find = |text: &str| self.regex.find(text).map(|found| found.start());
        each_match(first, lines, find, |number, line| {
            // Or else a secret could be found out a character at a time.
            let masked = shown(line, MAX_LINE_BYTES, masker);
            let Some(found) = self.regex.find(&masked) else { return ControlFlow::Continue(()) };
            let from = if found.end() > LINE_CHARS {
                masked.floor_char_boundary(found.start().saturating_sub(200))
            } else {
                0
            };
            let part =
                [if from > 0 { "… " } else { "" }, &shown(&masked[from..], LINE_CHARS, masker)]
                    .concat();
            self.has_more = self.count == MAX_MATCHES || self.page.add(number, &part).is_break();
            self.count += 1;
            if self.has_more { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })
    }
}

pub async fn search(
    job: &Job,
    total: u64,
    pattern: &str,
    masker: &Masker,
) -> anyhow::Result<Quote> {
    let regex = RegexBuilder::new(pattern).case_insensitive(true).multi_line(true).build();
    let regex =
        regex.map_err(|error| anyhow!("the pattern is not a regular expression: {error}"))?;
    let matches = Matches { regex, page: Page::new(None, None), count: 0, has_more: false };
    let Matches { page, has_more, .. } = scan(job, total, masker, matches).await?;
    Ok(match (page.held, has_more) {
        (None, _) => Quote::remark(format!("No line of job {} matches.", job.id)),
        (_, true) => Quote::new(
            format!("The first lines of job {} that match. There are more.", job.id),
            page.text,
        ),
        (_, false) => Quote::new(format!("The lines of job {} that match:", job.id), page.text),
    })
}

/// Holds enough whole lines to fill [`MAX_BYTES`].
#[derive(Default)]
struct Tail(VecDeque<String>);

impl Visitor for Tail {
    fn visit(&mut self, _: u64, lines: &str, _: &Masker) -> ControlFlow<()> {
        let far_enough = lines.floor_char_boundary(lines.len().saturating_sub(MAX_BYTES));
        self.0.push_back(lines[lines[..far_enough].rfind('\n').map_or(0, |end| end + 1)..].into());
        while self.0.iter().skip(1).map(String::len).sum::<usize>() >= MAX_BYTES {
            self.0.pop_front();
        }
        ControlFlow::Continue(())
    }
}

/// The end of the output, and whether that is all of it.
pub async fn tail(job: &Job, masker: &Masker) -> anyhow::Result<(String, bool)> {
    let total = job.output.borrow_mut().public_line_count(false);
    let text = masker.tokens(
        &scan(job, total, masker, Tail::default()).await?.0.into_iter().collect::<String>(),
    );
    let start = text.ceil_char_boundary(text.len().saturating_sub(MAX_BYTES));
    Ok((text[start..].into(), start == 0 && text.matches('\n').count() as u64 == total))
}
