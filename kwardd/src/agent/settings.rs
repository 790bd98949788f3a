//! What a client's environment and files say about agents. They are read at each use.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::io::ErrorKind;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, bail, ensure};
use kward_proto::agent::Switches;
use kward_proto::config::ConfigFile;
use kward_proto::job::Origin;
use kward_proto::provider::{EFFORTS, PROVIDERS, Provider};
use serde::{Deserialize, Serialize};

use super::provider::Target;
use super::secrets::Masker;
use crate::job::environment::Environment;
use crate::shell::Profile;
use crate::tab::Tab;

pub struct Settings {
    pub file: ConfigFile,
    pub environment: Environment,
    /// By provider. The error is for the user.
    saved_keys: Result<BTreeMap<String, String>, String>,
}

/// What takes the place of the config's choices.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Choice {
    pub provider: Option<String>,
    pub model: Option<String>,
    pub effort: Option<String>,
}

impl Settings {
    pub fn load(origin: &Origin, tab: &Tab) -> Self {
        Self::of(Profile::load(origin, &tab.workspace, tab.id))
    }

    pub fn of(Profile { config: file, environment, .. }: Profile) -> Self {
        let path = keys_path(&file);
        let saved_keys = read_keys(&path).map_err(|error| format!("{}: {error}", path.display()));
        Self { file, environment, saved_keys }
    }

    pub fn masking(mut self) -> Self {
        self.file.config.agent.mask_secrets = true;
        self
    }

    pub fn key_file_problem(&self) -> Option<&String> {
        self.saved_keys.as_ref().err()
    }

    pub fn switches(&self) -> Switches {
        self.file.config.auto.switches
    }

    pub fn masker(&self) -> Masker {
        let saved = self.saved_keys.iter().flat_map(BTreeMap::values).cloned();
        let keys = PROVIDERS
            .iter()
            .filter_map(|provider| self.variable(&provider.key_variable()))
            .chain(saved);
        Masker::new(keys.collect(), self.file.config.agent.mask_secrets)
    }

    /// Those that can be asked.
    pub fn providers(&self) -> impl Iterator<Item = &'static Provider> {
        let has_address = |provider| self.file.config.of_provider(provider, "base_url").is_some();
        let with_key = PROVIDERS.iter().filter(|provider| self.key(provider).is_some());
        with_key.chain(PROVIDERS.iter().filter(move |provider| {
            provider.is_local() && has_address(provider) && self.key(provider).is_none()
        }))
    }

    pub fn target(&self, choice: &Choice) -> anyhow::Result<Target> {
        self.resolve(choice, true)
    }

    /// The shell assistant follows the conversation, unless it is given a provider of its own.
    pub fn assistant_target(&self, conversation: &Choice) -> anyhow::Result<Target> {
        let config = &self.file.config.shell.agent;
        let pick = |variables: &[&str], setting: &Option<String>| {
            variables.iter().find_map(|name| self.variable(name)).or(filled(setting.as_deref()))
        };
        let own = Choice {
            provider: pick(&["KWSH_PROVIDER"], &config.provider),
            model: pick(&["KWSH_MODE", "KWSH_MODEL"], &config.model),
            effort: pick(&["KWSH_REASONING"], &config.reasoning_effort),
        };
        match (own, conversation.clone()) {
            (own @ Choice { provider: Some(_), .. }, _) => self.resolve(&own, false),
            (own, Choice { provider, model, effort }) => self.target(&Choice {
                provider,
                model: own.model.or(model),
                effort: own.effort.or(effort),
            }),
        }
    }

    /// `inherits` lets `model` and `reasoning_effort` count, for the provider that they are meant for.
    fn resolve(&self, choice: &Choice, inherits: bool) -> anyhow::Result<Target> {
        // With the defaults, a question could go to a provider that the user did not choose.
        ensure!(
            !self.file.is_broken,
            "no model is asked until the config is mended: {}",
            self.file.problems[0]
        );
        let config = &self.file.config;
        let find = |id: String| Provider::find(&id).map_err(anyhow::Error::msg);
        let usual = filled(config.provider.as_deref())
            .map_or_else(|| self.providers().next().ok_or_else(|| self.how_to_set_up()), find);
        let is_usual = |provider| usual.as_ref().is_ok_and(|usual| *usual == provider);
        let (provider, inherits) = match choice.provider.clone().map(find).transpose()? {
            Some(chosen) => (chosen, inherits && is_usual(chosen)),
            None => (usual?, inherits),
        };
        let setting = |name, general: &Option<String>| {
            filled(config.of_provider(provider, name))
                .or(filled(general.as_deref().filter(|_| inherits)))
        };
        let key = self.key(provider);
        let (id, variable) = (provider.id(), provider.key_variable());
        if key.is_none() && !provider.is_local() {
            self.saved_keys.as_ref().map_err(|problem| anyhow!("{problem}"))?;
            bail!(
                "{} needs an API key: export {variable} and attach again, or put {{\"{id}\": \"KEY\"}} in {}",
                provider.name,
                keys_path(&self.file).display()
            );
        }
        ensure!(
            key.iter().flat_map(|key| key.bytes()).all(|byte| byte.is_ascii_graphic()),
            "the key for {id} holds a blank or a character that no key has"
        );
        let effort = choice
            .effort
            .clone()
            .or(setting("reasoning_effort", &config.reasoning_effort))
            .map(|effort| effort.to_lowercase());
        if let Some(effort) = effort.as_deref().filter(|effort| !EFFORTS.contains(effort)) {
            bail!(
                "there is no reasoning effort {effort:?}; the efforts are {}",
                EFFORTS.join(", ")
            );
        }
        let base_url = setting("base_url", &None).unwrap_or(provider.base_url.into());
        let url = reqwest::Url::parse(&base_url)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.with_context(|| {
            format!("{id}_base_url is not a web address such as {}", provider.base_url)
        })?;
        let model = choice
            .model
            .clone()
            .or(setting("model", &config.model))
            .or(provider.default_model.map(Into::into));
        Ok(Target {
            provider,
            base_url: url.as_str().trim_end_matches('/').into(),
            key,
            model,
            effort,
        })
    }

    fn how_to_set_up(&self) -> anyhow::Error {
        match &self.saved_keys {
            Err(problem) => anyhow!("{problem}"),
            Ok(_) => anyhow!(
                "no model provider is set up: export ANTHROPIC_API_KEY, OPENAI_API_KEY or OPENROUTER_API_KEY and attach again, \
                 or put {{\"provider\": \"local\"}} in {} for Ollama. To run a command, put ! before it",
                self.file.path.display()
            ),
        }
    }

    fn key(&self, provider: &Provider) -> Option<String> {
        let saved = || self.saved_keys.as_ref().ok()?.get(provider.id()).cloned();
        self.variable(&provider.key_variable()).or_else(saved)
    }

    fn variable(&self, name: &str) -> Option<String> {
        filled(self.environment.get(name)?.to_str())
    }
}

fn filled(value: Option<&str>) -> Option<String> {
    value.map(str::trim).filter(|value| !value.is_empty()).map(Into::into)
}

fn keys_path(config: &ConfigFile) -> PathBuf {
    config.path.with_file_name("api_keys.json")
}

/// No error repeats what the file holds.
fn read_keys(path: &Path) -> anyhow::Result<BTreeMap<String, String>> {
    let metadata = match path.metadata() {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(BTreeMap::new()),
        metadata => metadata?,
    };
    ensure!(metadata.is_file(), "not a file");
    if metadata.permissions().mode() & 0o077 != 0 {
        fs::set_permissions(path, Permissions::from_mode(0o600))
            .context("others can read it; give it mode 0600")?;
    }
    let text = fs::read_to_string(path)?;
    let json = Some(text.trim_start_matches('\u{feff}'))
        .filter(|json| !json.trim().is_empty())
        .unwrap_or("{}");
    let keys: BTreeMap<String, Option<String>> = serde_json::from_str(json).map_err(|error| {
        anyhow!("line {} is not of the form {{\"anthropic\": \"KEY\"}}", error.line())
    })?;
    let entry = |(name, key): (String, Option<String>)| {
        let name = name.to_lowercase();
        let provider = Provider::find(name.strip_suffix("_api_key").unwrap_or(&name));
        Some((
            provider.map_or(name.clone(), |provider| provider.id().into()),
            filled(key.as_deref())?,
        ))
    };
    Ok(keys.into_iter().filter_map(entry).collect())
}
