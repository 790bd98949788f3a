//! The config file. Client and daemon each read it when they need it, so edits need no restart.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::num::NonZero;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;

use crate::agent::Switches;
use crate::provider::{PROVIDERS, Provider, SETTINGS};

type Unknown = BTreeMap<String, Value>;

#[derive(Debug, Default, Deserialize)]
#[cfg_attr(test, derive(serde::Serialize))]
#[serde(default, expecting = "an object of settings")]
pub struct Config {
    /// Keys by action. `null` unbinds the action.
    pub keys: BTreeMap<String, Option<KeyNames>>,
    pub jobs: Jobs,
    pub logs: Logs,
    pub shell: Shell,
    pub notify: Notify,
    pub provider: Option<String>,
    pub model: Option<String>,
    pub reasoning_effort: Option<String>,
    pub agent: Agent,
    pub auto: Auto,
    /// Those whose names start with a provider's id. Reading the file takes out the unknown ones.
    #[serde(flatten)]
    of_providers: BTreeMap<String, Value>,
}

impl Config {
    /// Takes one of [`SETTINGS`].
    pub fn of_provider(&self, provider: &Provider, setting: &str) -> Option<&str> {
        provider
            .ids
            .iter()
            .find_map(|id| self.of_providers.get(&format!("{id}_{setting}"))?.as_str())
    }
}

#[derive(Debug, Deserialize)]
#[cfg_attr(test, derive(serde::Serialize))]
#[serde(untagged, expecting = "expected a key such as \"alt+t\", a list of keys, or null")]
pub enum KeyNames {
    One(String),
    Many(Vec<String>),
}

impl KeyNames {
    pub fn as_slice(&self) -> &[String] {
        match self {
            Self::One(name) => std::slice::from_ref(name),
            Self::Many(names) => names,
        }
    }
}

#[derive(Debug, Deserialize)]
#[cfg_attr(test, derive(serde::Serialize))]
#[serde(default, expecting = "an object of job settings")]
pub struct Jobs {
    pub max_running: NonZero<u32>,
    #[serde(flatten)]
    unknown: Unknown,
}

impl Default for Jobs {
    fn default() -> Self {
        Self { max_running: const { NonZero::new(256).unwrap() }, unknown: Unknown::new() }
    }
}

#[derive(Debug, Deserialize)]
#[cfg_attr(test, derive(serde::Serialize))]
#[serde(default, expecting = "an object of log settings")]
pub struct Logs {
    /// For all logs together. One log may take half of it.
    pub max_mb: NonZero<u32>,
    pub max_days: NonZero<u32>,
    #[serde(flatten)]
    unknown: Unknown,
}

impl Default for Logs {
    fn default() -> Self {
        Self {
            max_mb: const { NonZero::new(100).unwrap() },
            max_days: const { NonZero::new(7).unwrap() },
            unknown: Unknown::new(),
        }
    }
}

#[derive(Debug, Default, Deserialize)]
#[cfg_attr(test, derive(serde::Serialize))]
#[serde(default, expecting = "an object of shell settings")]
pub struct Shell {
    pub path: Option<PathBuf>,
    pub agent: ShellAgent,
    #[serde(flatten)]
    unknown: Unknown,
}

#[derive(Debug, Default, Deserialize)]
#[cfg_attr(test, derive(serde::Serialize))]
#[serde(default, expecting = "an object of shell assistant settings")]
pub struct ShellAgent {
    pub provider: Option<String>,
    pub model: Option<String>,
    pub reasoning_effort: Option<String>,
    #[serde(flatten)]
    unknown: Unknown,
}

#[derive(Debug, Deserialize)]
#[cfg_attr(test, derive(serde::Serialize))]
#[serde(default, expecting = "an object of agent settings")]
pub struct Agent {
    pub mask_secrets: bool,
    #[serde(flatten)]
    unknown: Unknown,
}

impl Default for Agent {
    fn default() -> Self {
        Self { mask_secrets: true, unknown: Unknown::new() }
    }
}

#[derive(Debug, Default, Deserialize)]
#[cfg_attr(test, derive(serde::Serialize))]
#[serde(default, expecting = "an object of switches")]
pub struct Auto {
    #[serde(flatten)]
    pub switches: Switches,
    #[serde(flatten)]
    unknown: Unknown,
}

#[derive(Debug, Default, Deserialize)]
#[cfg_attr(test, derive(serde::Serialize))]
#[serde(default, expecting = "an object of notification settings")]
pub struct Notify {
    /// A line for `/bin/sh -c`.
    pub command: Option<String>,
    #[serde(flatten)]
    unknown: Unknown,
}

/// A config file as read. Defaults stand in for whatever is wrong with it, so that a typo never
/// locks anyone out of running work.
#[derive(Debug, Default)]
pub struct ConfigFile {
    pub config: Config,
    /// Each names the file, the line and the cause.
    pub problems: Vec<String>,
    /// The first problem is such that the file's settings are not known.
    pub is_broken: bool,
    pub path: PathBuf,
    text: String,
}

impl ConfigFile {
    pub fn load(path: &Path) -> Self {
        let mut file = Self { path: path.into(), ..Self::default() };
        match std::fs::read_to_string(path) {
            Ok(text) => file.parse(text),
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(error) => file.fail(format!("{}: {error}", path.display())),
        }
        file
    }

    /// Records a problem at the first line that holds `word` in quotes.
    pub fn report(&mut self, word: &str, cause: &str) {
        let quoted = format!("\"{word}\"");
        let line = self.text.lines().position(|line| line.contains(&quoted)).unwrap_or(0) + 1;
        self.problems.push(format!("{}:{line}: {cause}", self.path.display()));
    }

    /// Saves one of the switches under `auto`, and leaves all other settings as they are.
    pub fn save_switch(&self, key: &str, is_on: bool) -> std::io::Result<()> {
        if self.is_broken {
            return Err(std::io::Error::other(self.problems[0].clone()));
        }
        let mut settings = match self.json().trim() {
            "" => Value::Null,
            json => serde_json::from_str(json)?,
        };
        settings["auto"][key] = is_on.into();
        self.path.parent().map_or(Ok(()), crate::paths::create_private_folder)?;
        crate::replace::replace_file(&self.path, format!("{settings:#}\n").as_bytes())
    }

    fn json(&self) -> &str {
        self.text.trim_start_matches('\u{feff}')
    }

    fn fail(&mut self, problem: String) {
        self.problems.insert(0, problem);
        self.is_broken = true;
    }

    fn parse(&mut self, text: String) {
        self.text = text;
        let json = self.json();
        if json.trim().is_empty() {
            return;
        }
        match serde_json::from_str(json) {
            Ok(config) => self.config = config,
            Err(error) => {
                let text = error.to_string();
                let cause = text.rsplit_once(" at line ").map_or(text.as_str(), |(cause, _)| cause);
                let (path, line) = (self.path.display(), error.line());
                let text: String = json
                    .lines()
                    .nth(line.saturating_sub(1))
                    .unwrap_or_default()
                    .trim()
                    .chars()
                    .take(40)
                    .collect();
                self.fail(format!(
                    "{path}:{line}: {cause}, in `{text}`; using the default settings"
                ));
            }
        }
        let Config { of_providers, jobs, logs, shell, notify, agent, auto, .. } = &mut self.config;
        let is_known = |name: &str| {
            let ids = PROVIDERS.iter().flat_map(|provider| provider.ids);
            ids.filter_map(|id| name.strip_prefix(id)?.strip_prefix('_'))
                .any(|rest| SETTINGS.contains(&rest))
        };
        let mut unknown: Unknown = of_providers.extract_if(.., |name, _| !is_known(name)).collect();
        let not_text =
            of_providers.iter().find(|(_, value)| !value.is_string() && !value.is_null());
        let not_text = not_text.map(|(name, _)| name.clone());
        let sections = [
            ("", &mut unknown),
            ("jobs.", &mut jobs.unknown),
            ("logs.", &mut logs.unknown),
            ("shell.", &mut shell.unknown),
            ("shell.agent.", &mut shell.agent.unknown),
            ("notify.", &mut notify.unknown),
            ("agent.", &mut agent.unknown),
            ("auto.", &mut auto.unknown),
        ];
        for (section, names) in sections.map(|(section, names)| (section, std::mem::take(names))) {
            for name in names.keys().filter(|name| *name != "$schema") {
                let cause = match name.split_once('.') {
                    Some((outer, inner)) => format!(
                        "a dot stands for nesting, so write \"{name}\" as \"{outer}\": {{\"{inner}\": …}}"
                    ),
                    None => format!("there is no setting \"{section}{name}\""),
                };
                self.report(name, &cause);
            }
        }
        if let Some(name) = not_text {
            self.report(&name, &format!("{name} must be text in quotes"));
            self.problems.rotate_right(1);
            self.is_broken = true;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> ConfigFile {
        let mut file = ConfigFile { path: "c.json".into(), ..ConfigFile::default() };
        file.parse(text.into());
        file
    }

    #[test]
    fn a_file_saved_on_windows_reads_like_a_clean_one() {
        let file = read("\u{feff}{\r\n\r\n\t\"logs\" : { \"max_mb\": 5 }\r\n}\r\n");
        assert_eq!((file.config.logs.max_mb.get(), file.config.logs.max_days.get()), (5, 7));
        assert!(file.problems.is_empty() && read(" \n").problems.is_empty());
    }

    #[test]
    fn a_wrong_value_names_its_line() {
        let file = read("{\n\"logs\": {\n\"max_mb\": \"big\"}}");
        assert!(file.problems[0].starts_with("c.json:3: invalid type: string \"big\""));
    }

    #[test]
    fn an_unknown_setting_is_reported_and_the_rest_still_counts() {
        let file = read("{\"jobs\": {\"max_running\": 2,\n\"max_runing\": 3}}");
        assert_eq!(file.problems, ["c.json:2: there is no setting \"jobs.max_runing\""]);
        assert_eq!(file.config.jobs.max_running.get(), 2);
        assert!(read(r#"{"logs.max_mb": 5}"#).problems[0].ends_with(r#"as "logs": {"max_mb": …}"#));
    }

    fn settings(path: &str, value: &Value) -> Vec<(String, String)> {
        match value {
            Value::Object(inner) if !inner.is_empty() => inner
                .iter()
                .flat_map(|(key, value)| settings(&format!("{path}.{key}"), value))
                .collect(),
            Value::Null | Value::Object(_) => vec![(path[1..].into(), String::new())],
            default => vec![(path[1..].into(), default.to_string())],
        }
    }

    #[test]
    fn the_manual_lists_every_setting_with_its_default_and_no_other() {
        let manual = include_str!("../../docs/configuration.md");
        let rows = manual
            .lines()
            .skip_while(|line| !line.starts_with("| Setting"))
            .skip(2)
            .take_while(|line| line.starts_with('|'));
        let mut listed = BTreeMap::new();
        for cells in rows.map(|row| row.split('|').map(str::trim).collect::<Vec<_>>()) {
            let default = Some(cells[2].trim_matches('`'))
                .filter(|text| text.parse::<Value>().is_ok())
                .unwrap_or_default();
            listed.extend(
                cells[1]
                    .split(", ")
                    .map(|name| (name.trim_matches('`').to_owned(), default.to_owned())),
            );
        }
        let mut known =
            BTreeMap::from_iter(settings("", &serde_json::to_value(Config::default()).unwrap()));
        known.extend(SETTINGS.map(|setting| (format!("<id>_{setting}"), String::new())));
        assert_eq!(listed, known);
    }
}
