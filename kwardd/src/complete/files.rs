//! The entries of a folder that complete a name.

use std::collections::BTreeSet;
use std::fs::DirEntry;
use std::path::Path;

use super::Found;
use crate::job::environment::is_program;

/// Folders are always offered, since they lead to the rest.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wanted {
    Anything,
    Folders,
    Programs,
}

pub fn matching(folder: &Path, prefix: &str, wanted: Wanted) -> BTreeSet<Found> {
    let found = |entry: DirEntry| {
        let name = entry.file_name().into_string().ok().filter(|name| name.starts_with(prefix))?;
        let kind = entry.file_type().ok()?;
        // The composer cannot hold most controls, so it could only type some other name.
        let is_offered = (!name.starts_with('.') || !prefix.is_empty())
            && !name.contains(|c: char| c.is_control() && !matches!(c, '\n' | '\t'));
        match wanted {
            _ if !is_offered => None,
            _ if kind.is_dir() || (kind.is_symlink() && entry.path().is_dir()) => {
                Some(Found { name: name + "/", is_open: true })
            }
            Wanted::Folders => None,
            Wanted::Programs if !is_program(&entry.path()) => None,
            _ => Some(Found { name, is_open: false }),
        }
    };
    let parent = (prefix == "..").then(|| Found { name: "../".into(), is_open: true });
    std::fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(found)
        .chain(parent)
        .collect()
}
