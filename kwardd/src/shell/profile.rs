//! What a client's environment, config and rc files make of a shell or a job.

use std::path::{Path, PathBuf};

use kward_proto::config::ConfigFile;
use kward_proto::ids::TabId;
use kward_proto::job::Origin;
use kward_proto::paths::Paths;

use super::dialect::Dialect;
use super::rc::Rc;
use crate::job::environment::{Environment, is_program};

pub const DEFAULT_SHELL: &str = "/bin/sh";

pub struct Profile {
    pub config: ConfigFile,
    pub environment: Environment,
    pub rc: Rc,
    pub shell: PathBuf,
    pub dialect: Dialect,
    pub shell_problem: Option<String>,
}

impl Profile {
    /// The files are read each time, so an edit counts from the next job on.
    pub fn load(origin: &Origin, cwd: &Path, tab: TabId) -> Self {
        let (paths, config) = (paths_of(origin), Self::config(origin));
        let rc_files = paths
            .iter()
            .flat_map(|paths| [paths.config.with_file_name("kwshrc"), paths.home.join(".kwshrc")]);
        let mut environment = Environment::new(origin, cwd, tab);
        let rc = Rc::load(&rc_files.collect::<Vec<_>>(), &mut environment);
        environment.add_rbenv();
        let (chosen, shell_problem) =
            match config.config.shell.path.as_deref().map(|path| (path, check(path))) {
                Some((path, Err(cause))) => {
                    (None, Some(format!("shell.path {path:?} {cause}, so {DEFAULT_SHELL} is used")))
                }
                chosen => (chosen.and_then(|(_, shell)| shell.ok()), None),
            };
        let (shell, dialect) = chosen.unwrap_or((DEFAULT_SHELL.into(), Dialect::Sh));
        Self { config, environment, rc, shell, dialect, shell_problem }
    }

    pub fn config(origin: &Origin) -> ConfigFile {
        paths_of(origin).map(|paths| ConfigFile::load(&paths.config)).unwrap_or_default()
    }

    /// What is wrong with the rc files or the choice of shell.
    pub fn problems(&self) -> Vec<String> {
        self.rc.problems.iter().chain(&self.shell_problem).cloned().collect()
    }
}

fn paths_of(origin: &Origin) -> Option<Paths> {
    Paths::resolve(|name| origin.var(name).map(Into::into), &origin.cwd).ok()
}

fn check(path: &Path) -> Result<(PathBuf, Dialect), &'static str> {
    match Dialect::of(path) {
        _ if !path.is_absolute() => Err("is not an absolute path"),
        _ if !is_program(path) => Err("is not a program"),
        Some(dialect) => Ok((path.into(), dialect)),
        None => Err("is not sh, dash, bash or zsh"),
    }
}
