//! Fuzzy search in a list.

use kward_proto::ids::JobId;
use kward_proto::job::JobInfo;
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
    /// The job that each item stands for, if they are not lines of history.
    pub jobs: Vec<JobId>,
    matcher: Matcher,
}

pub enum Outcome {
    Stay,
    Close,
    Line(String),
    Job(JobId),
}

impl Finder {
    pub fn new(title: &'static str, items: Vec<String>, query: &str) -> Self {
        let mut finder = Self {
            title,
            query: Buffer::default(),
            items,
            found: Vec::new(),
            picked: 0,
            jobs: Vec::new(),
            matcher: Matcher::new(Config::DEFAULT),
        };
        finder.insert(crate::buffer::first_line(query));
        finder
    }

    /// Takes jobs with the names of their tabs, oldest first.
    pub fn of_jobs(mut jobs: Vec<(JobInfo, String)>) -> Self {
        jobs.sort_by_key(|(job, _)| std::cmp::Reverse((job.is_running(), job.id)));
        let id_width =
            jobs.iter().map(|(job, _)| job.id).max().map_or(0, |id| id.to_string().len());
        let tab_width = jobs.iter().map(|(_, tab)| tab.chars().count()).max().unwrap_or(0);
        let item = |(job, tab): &(JobInfo, String)| {
            format!(
                "{:>id_width$}  {tab:tab_width$}  {:8}  {}",
                job.id,
                crate::label::state(job),
                crate::rows::shorten(&job.command, 500)
            )
        };
        Self {
            jobs: jobs.iter().map(|(job, _)| job.id).collect(),
            ..Self::new("Jobs", jobs.iter().map(item).collect(), "")
        }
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
                let Some(&index) = self.found.get(self.picked) else { return Outcome::Close };
                return self.jobs.get(index).map_or_else(
                    || Outcome::Line(self.items[index].clone()),
                    |job| Outcome::Job(*job),
                );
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
