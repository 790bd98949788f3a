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
    kind: Kind,
    matcher: Matcher,
}

enum Kind {
    History,
    /// The job that each item stands for.
    Jobs(Vec<JobId>),
    Models,
}

pub enum Outcome {
    Stay,
    Close,
    Line(String),
    Job(JobId),
    Model(String),
}

impl Finder {
    pub fn new(title: &'static str, items: Vec<String>, query: &str) -> Self {
        let mut finder = Self {
            title,
            query: Buffer::default(),
            items,
            found: Vec::new(),
            picked: 0,
            kind: Kind::History,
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
                kward_proto::label::state(job),
                crate::rows::shorten(&job.command, 500)
            )
        };
        Self {
            kind: Kind::Jobs(jobs.iter().map(|(job, _)| job.id).collect()),
            ..Self::new("Jobs", jobs.iter().map(item).collect(), "")
        }
    }

    pub fn of_models(choices: Vec<String>) -> Self {
        Self { kind: Kind::Models, ..Self::new("Model", choices, "") }
    }

    /// Takes a list that starts with the one it has.
    pub fn add_models(&mut self, choices: Vec<String>) {
        if matches!(self.kind, Kind::Models) {
            let picked = self.found.get(self.picked).copied();
            self.items = choices;
            self.search();
            self.picked = self.found.iter().position(|index| Some(*index) == picked).unwrap_or(0);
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
                return match &self.kind {
                    Kind::History => Outcome::Line(self.items[index].clone()),
                    Kind::Jobs(jobs) => Outcome::Job(jobs[index]),
                    Kind::Models => Outcome::Model(self.items[index].clone()),
                };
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
