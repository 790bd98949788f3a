//! A card's output as it is sent: whole, or its start, its errors and its end.

use std::collections::{BTreeMap, HashSet};
use std::fmt::Write;
use std::ops::{ControlFlow, Range};
use std::sync::LazyLock;

use kward_proto::agent::Sent;
use kward_proto::bulk::count_lines;
use kward_proto::job::{JobInfo, State};
use kward_proto::label;
use kward_proto::text::printable;
use regex::{Match, Regex};

use super::{Visitor, each_match, scan, shown};
use crate::agent::history::{Quote, fenced};
use crate::agent::secrets::{Masker, count_masked, pattern};
use crate::job::{Job, line_offset};

const WHOLE_LINES: u64 = 200;
const WHOLE_CHARS: usize = 16_000;
const FIRST_LINES: u64 = 10;
const LAST_LINES: u64 = 60;
const ERROR_LINES: usize = 30;
/// In a summary, where a few long lines must not crowd out the rest.
const LINE_CHARS: usize = 400;
const COMMAND_CHARS: usize = 4000;
const RECEIPT_CHARS: usize = 40;

/// Any line that looks like an error has one of these, and they are quick to find.
static HINT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        "(?i-u:err|fail|fatal|panic|exception|traceback|fault|denied|not found|not ok|no such|cannot|undefined ref|abort|timed out|refused)",
        "|CRITICAL|Killed|nable to|E   |✗|✖|✘",
    ))
});
/// The first two forms, which say that there were none, take their words from the rest.
static ERROR: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?:(?i-u:(?:(?:^|[ (\[])0|\b(?:no|zero|without)) +(?:[a-z]+ )?(?:error|fail|exception|panic)[a-z]*",
        r"|\b(?:error|fail)[a-z()]* *[:=] *0(?:[,;)]|\.? *$| +[a-z]+[:=])))",
        r"|(?i-u:\b(?:errors?|err|fail(?:s|ed|ing|ures?)?|fatal|panic(?:ked)?|exception|traceback|segmentation fault|segfault|denied",
        r"|not found|not ok|no such file|cannot|undefined reference|abort(?:ed|ing)|timed out|refused|unable to)\b)",
        r"|(?-u:[a-z](?:Error|Exception)\b|\b(?:CRITICAL|Killed)\b)|^E   |✗|✖|✘"
    ))
});

pub struct Attachment {
    pub quote: Quote,
    /// One line that tells the user what went.
    pub receipt: String,
    pub lines: u64,
    pub was_running: bool,
    pub masked: u32,
}

struct Picker {
    /// The lines that only get in by looking like errors.
    middle: Range<u64>,
    may_be_whole: bool,
    lines: BTreeMap<u64, String>,
    errors: BTreeMap<u64, String>,
    seen_errors: HashSet<String>,
}

/// With `as_sent`, it is the job as it was when it was sent.
pub async fn attachment(
    job: &Job,
    as_sent: Option<&Sent>,
    masker: &Masker,
) -> anyhow::Result<Attachment> {
    let mut info = job.info();
    if as_sent.is_some_and(|sent| sent.was_running) {
        info.state = State::Running;
    }
    let total =
        as_sent.map_or_else(|| job.output.borrow_mut().public_line_count(false), |sent| sent.lines);
    let middle = FIRST_LINES..total.saturating_sub(LAST_LINES).max(FIRST_LINES);
    let (lines, errors, seen_errors) = Default::default();
    let picker = Picker { middle, may_be_whole: total <= WHOLE_LINES, lines, errors, seen_errors };
    let picker = scan(job, total, masker, picker).await?;
    let is_whole = picker.lines.len() as u64 == total
        && picker.may_be_whole
        && picker.lines.values().map(|line| line.chars().count() + 1).sum::<usize>()
            <= WHOLE_CHARS + 1;

    let count = label::grouped(total);
    let (extent, told, body) = match (total, is_whole) {
        (0, _) => ("no output".into(), "It printed nothing.".into(), None),
        (_, true) => {
            let extent = if total == 1 {
                "1 line attached".into()
            } else {
                format!("all {count} lines attached")
            };
            (
                extent,
                if info.is_running() { "Its output so far:" } else { "All of its output:" }.into(),
                Some(picker.lines.into_values().collect::<Vec<_>>().join("\n")),
            )
        }
        (_, false) => {
            job.output.borrow_mut().flush_log();
            let (extent, place) = match job.tab.daemon.logs.first_file(job.tab.id, job.id).await {
                Some(file) => (
                    format!("full {count}-line log saved for the agent"),
                    format!("The log is saved at {}.", printable(&file.to_string_lossy())),
                ),
                None => (
                    format!("the {count}-line log is no longer kept"),
                    "Only its end is still kept.".into(),
                ),
            };
            let told = format!(
                "It printed {total} lines. {place} Your tools can read and search it as job {}. \
                Its first and last lines, and those between that look like errors, with their numbers:",
                job.id
            );
            (format!("summary attached, {extent}"), told, Some(picker.summary(total, masker)))
        }
    };
    let (command, outcome) =
        (shown(&masker.mask(&info.command), COMMAND_CHARS, masker), outcome(&info));
    let heading =
        format!("Job {} ({outcome}) ran this command:\n{}\n{told}", job.id, fenced(&command));
    let quote = Quote { heading, body };
    let masked = count_masked(&quote.to_string());
    let secrets = if masked > 0 {
        format!(" · {} masked", label::count(masked.into(), "secret"))
    } else {
        String::new()
    };
    let brief: String = printable(&command).chars().take(RECEIPT_CHARS).collect();
    let more = if command.chars().count() > RECEIPT_CHARS { "…" } else { "" };
    let receipt = format!("Output of `{brief}{more}` ({outcome}) · {extent}{secrets}");
    Ok(Attachment { quote, receipt, lines: total, was_running: info.is_running(), masked })
}

pub fn outcome(job: &JobInfo) -> String {
    let time = label::duration(job.elapsed());
    match job.state {
        State::Running => "still running".into(),
        State::Done | State::Failed => {
            format!("exit {}, {time}", job.exit_code.unwrap_or_default())
        }
        State::Stopped => format!("stopped, {time}"),
        State::Interrupted => "interrupted".into(),
    }
}

fn looks_like_error(line: &str) -> bool {
    let says_none = |found: Match<'_>| {
        let (text, before) = (found.as_str(), &line[..found.start()]);
        let first = text.split(' ').next().unwrap_or(text);
        // In `worker 0 panicked` and `node 0 ERROR`, the zero is a name.
        let is_name = text.starts_with(" 0")
            && before.ends_with(char::is_alphabetic)
            && (text.ends_with("ed") || text.ends_with("ERROR"))
            && !before.ends_with("ed");
        (text.contains('0') && !is_name)
            || (["no", "zero", "without"].iter().any(|word| word.eq_ignore_ascii_case(first))
                && !text.ends_with("file"))
    };
    !ERROR.find_iter(line).all(says_none)
}

impl Visitor for Picker {
    fn visit(&mut self, first: u64, lines: &str, masker: &Masker) -> ControlFlow<()> {
        let [start, end] =
            [self.middle.start, self.middle.end].map(|line| line.saturating_sub(first));
        let count = count_lines(lines.as_bytes());
        let offset =
            |line| if line < count { line_offset(lines.as_bytes(), line) } else { lines.len() };
        let (middle, last) = (offset(start)..offset(end), offset(end)..lines.len());
        let head = 0..if self.may_be_whole { middle.end } else { middle.start };
        for (range, first) in [(head, first), (last, first + end)] {
            let numbered = (first..).zip(lines[range].split_terminator('\n'));
            self.lines
                .extend(numbered.map(|(number, line)| (number, shown(line, WHOLE_CHARS, masker))));
        }
        let mut last_passed = String::new();
        let take = |number, line: &str| {
            if self.errors.len() == ERROR_LINES {
                return ControlFlow::Break(());
            }
            let key = line[..line.floor_char_boundary(4 * LINE_CHARS)].trim();
            if key != last_passed && !self.seen_errors.contains(key) && looks_like_error(line) {
                self.seen_errors.insert(key.into());
                self.errors.insert(number, shown(line, LINE_CHARS, masker));
            }
            key.clone_into(&mut last_passed);
            ControlFlow::Continue(())
        };
        _ = each_match(
            first + start,
            &lines[middle],
            |text| HINT.find(text).map(|found| found.start()),
            take,
        );
        ControlFlow::Continue(())
    }
}

impl Picker {
    fn summary(mut self, total: u64, masker: &Masker) -> String {
        self.lines.retain(|number, _| !self.middle.contains(number));
        self.lines.append(&mut self.errors);
        let max_chars =
            LINE_CHARS.max(WHOLE_CHARS / self.lines.len().max(1)) + super::CUT_MARK.len();
        let (mut text, mut next) = (String::new(), 0);
        for (number, line) in
            self.lines.iter().map(|(number, line)| (*number, Some(line))).chain([(total, None)])
        {
            if number > next {
                _ = writeln!(text, "[… {} left out …]", label::count(number - next, "line"));
            }
            if let Some(line) = line {
                _ = writeln!(text, "{}: {}", number + 1, shown(line, max_chars, masker));
            }
            next = number + 1;
        }
        text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_count_of_none_is_no_error() {
        let is_picked = |line: &&str| HINT.is_match(line) && looks_like_error(line);
        let errors = [
            "error[E0308]: types",
            "npm ERR! code 1",
            "0 errors, 3 failed",
            "10 errors",
            "TypeError: x",
            "✗ parses",
            "FAILED a.py",
            "thread 'a' panicked at",
            "cat: a: No such file or directory",
            "errors: 05",
            "postgres-0 ERROR",
            "building 1.2.0 failed",
            "worker 0 panicked",
            "Error: 0 is not a port",
            "ERROR: 0:12: syntax",
            "CRITICAL disk",
            "Killed",
            "Unable to lock",
            "E   assert 1 == 2",
        ];
        let others = [
            "0 errors",
            "no failures",
            "41 passed; 0 failed",
            "Failures: 0, Errors: 0",
            "Compiling thiserror v2",
            "built without errors",
            "No errors found",
            "0 tests failed",
            "default",
            "found 0 errors",
            "3 passed 0 failed",
            "failed=0 skipped=1",
        ];
        assert_eq!(errors.into_iter().chain(others).filter(is_picked).collect::<Vec<_>>(), errors);
    }
}
