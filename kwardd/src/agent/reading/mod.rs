//! What a model gets to read of a job's output: only public lines, without colours, and masked.

mod lookup;
mod summary;

use std::ops::ControlFlow;

use kward_proto::bulk::count_lines;
use kward_proto::bulk::strip;

use super::secrets::{Masker, PrivateKeys};
use crate::job::{Job, Piece, Reader};
pub use lookup::{Page, read, search, tail};
pub use summary::{Attachment, attachment, outcome};

/// No model is shown more of one line, so no more of it is held.
const MAX_LINE_BYTES: usize = 64 << 10;
const CUT_MARK: &str = " … [line cut]";

/// Looks at output on another thread, since there may be 50 MB of it.
trait Visitor: Send + 'static {
    /// Takes whole lines, of which the first is number `first`, counted from 0. Private keys are
    /// masked in them, and other secrets are not yet.
    fn visit(&mut self, first: u64, lines: &str, masker: &Masker) -> ControlFlow<()>;
}

struct Scanner<V> {
    visitor: V,
    masker: Masker,
    keys: PrivateKeys,
    line: u64,
    end: u64,
    /// The start of a sequence, and the start of a line.
    styled: Vec<u8>,
    plain: Vec<u8>,
}

/// Shows `visitor` the lines before line `end`.
async fn scan<V: Visitor>(job: &Job, end: u64, masker: &Masker, visitor: V) -> anyhow::Result<V> {
    let (keys, styled, plain) = Default::default();
    let mut scanner =
        Scanner { visitor, masker: masker.clone(), keys, line: 0, end, styled, plain };
    let mut reader = Reader::near(0, &job.output).await;
    loop {
        let (text, is_last) = match reader.next(&job.output).await {
            Some(Piece::Text(text)) => (text, false),
            Some(Piece::Gap { .. }) => {
                (scanner.line, scanner.styled, scanner.plain) =
                    (reader.at.line, Vec::new(), Vec::new());
                continue;
            }
            None => {
                let mut output = job.output.borrow_mut();
                let before = output.scrolled_bytes;
                let screen = output.public_screen_lines(false);
                // Looking at the screen passes on what a flood has left above it, and that comes first.
                if output.scrolled_bytes != before {
                    continue;
                }
                (screen.into(), true)
            }
        };
        let flow;
        (flow, scanner) =
            tokio::task::spawn_blocking(move || (scanner.feed(text), scanner)).await?;
        if is_last || flow.is_break() {
            return Ok(scanner.visitor);
        }
    }
}

impl<V: Visitor> Scanner<V> {
    fn feed(&mut self, text: Vec<u8>) -> ControlFlow<()> {
        self.styled.extend(text);
        self.styled.drain(..strip(&self.styled, false, &mut self.plain));
        let mut whole = memchr::memrchr(b'\n', &self.plain).map_or(0, |end| end + 1);
        let count = count_lines(&self.plain);
        if self.line + count > self.end {
            whole = crate::job::line_offset(&self.plain, self.end.saturating_sub(self.line));
        }
        let lines = simdutf8::basic::from_utf8(&self.plain[..whole])
            .map_or_else(|_| String::from_utf8_lossy(&self.plain[..whole]), Into::into);
        self.visitor.visit(
            self.line,
            &self.masker.private_keys(&lines, &mut self.keys),
            &self.masker,
        )?;
        self.line += count;
        self.plain.drain(..whole);
        self.plain.truncate(MAX_LINE_BYTES);
        if self.line < self.end { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    }
}

/// Masks first, so that the cut never leaves half of a secret.
fn shown(line: &str, max_chars: usize, masker: &Masker) -> String {
    let mut text = masker.tokens(&line[..line.floor_char_boundary(MAX_LINE_BYTES)]);
    if let Some((end, _)) = text.char_indices().nth(max_chars) {
        text.replace_range(end.., CUT_MARK);
    }
    text
}

/// Passes `take` each line in which `find` finds something, with its number.
fn each_match(
    mut number: u64,
    mut lines: &str,
    find: impl Fn(&str) -> Option<usize>,
    mut take: impl FnMut(u64, &str) -> ControlFlow<()>,
) -> ControlFlow<()> {
    while let Some(at) = find(lines).filter(|at| *at < lines.len()) {
        let (before, from) = lines.split_at(lines[..at].rfind('\n').map_or(0, |end| end + 1));
        let (line, after) = from.split_once('\n').unwrap_or((from, ""));
        number += count_lines(before.as_bytes());
        take(number, line)?;
        (number, lines) = (number + 1, after);
    }
    ControlFlow::Continue(())
}
