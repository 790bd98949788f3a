//! Fuzzy search in a list.

use nucleo_matcher::pattern::{AtomKind, CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Config, Matcher, Utf32Str};

use crate::buffer::{Buffer, Motion};
use crate::keymap::Action;
use crate::outer::key::Key;

pub struct Finder {
    pub title: &'static str,
    pub query: Buffer,
    /// The likeliest first, which decides between equally good matches.
    pub items: Vec<String>,
    /// Indexes of the items that match, the best first.
    pub found: Vec<usize>,
    pub picked: usize,
    matcher: Matcher,
}

pub enum Outcome {
    Stay,
    Close,
    Picked(String),
}

impl Finder {
    pub fn new(title: &'static str, items: Vec<String>, query: &str) -> Self {
        let mut finder = Self {
            title,
            query: Buffer::default(),
            items,
            found: Vec::new(),
            picked: 0,
            matcher: Matcher::new(Config::DEFAULT),
        };
        finder.insert(crate::buffer::first_line(query));
        finder
    }

    pub fn insert(&mut self, text: &str) {
        /// More than anyone types to find something.
        const MAX_QUERY: usize = 200;
        self.query.insert(
            &text[..text.floor_char_boundary(MAX_QUERY.saturating_sub(self.query.text().len()))],
        );
        self.search();
    }

    /// `action` is what the key does in the composer.
    pub fn press(&mut self, key: Key, action: Option<Action>) -> Outcome {
        match (action, key.text()) {
            (Some(Action::Submit | Action::Complete), _) => {
                return self
                    .found
                    .get(self.picked)
                    .map_or(Outcome::Close, |&index| Outcome::Picked(self.items[index].clone()));
            }
            (Some(Action::Cancel | Action::Dismiss), _) => return Outcome::Close,
            // The list grows upwards from the query.
            (Some(Action::Go(Motion::Up) | Action::SearchHistory), _) => {
                self.picked = (self.picked + 1).min(self.found.len().saturating_sub(1))
            }
            (Some(Action::Go(Motion::Down)), _) => self.picked = self.picked.saturating_sub(1),
            (Some(action), _) if self.query.perform(action) => self.search(),
            (None, Some(character)) => self.insert(character.encode_utf8(&mut [0; 4])),
            _ => {}
        }
        Outcome::Stay
    }

    fn search(&mut self) {
        // Plain fuzzy words, since `!`, `$` and `^` are ordinary in a command.
        let pattern = Pattern::new(
            self.query.text(),
            CaseMatching::Smart,
            Normalization::Smart,
            AtomKind::Fuzzy,
        );
        let mut characters = Vec::new();
        let score = |(index, item): (usize, &String)| {
            Some((pattern.score(Utf32Str::new(item, &mut characters), &mut self.matcher)?, index))
        };
        let mut scored: Vec<_> = self.items.iter().enumerate().filter_map(score).collect();
        scored.sort_by_key(|&(score, _)| std::cmp::Reverse(score));
        (self.found, self.picked) = (scored.into_iter().map(|(_, index)| index).collect(), 0);
    }
}
