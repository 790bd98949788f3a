//! `/model`, and the check of its settings.

use std::rc::Rc;
use std::time::Duration;

use anyhow::bail;
use kward_proto::agent::Entry;
use kward_proto::finding::Finding;
use kward_proto::provider::{EFFORTS, Provider};
use kward_proto::session::Update;

use super::Settings;
use super::provider::{Cause, Http, Target};
use super::settings::Choice;
use crate::tab::{Tab, Viewer};

const MAX_LISTED: usize = 2000;
const CHECK_TIME: Duration = Duration::from_secs(5);

/// Takes `[PROVIDER] [MODEL] [EFFORT]`, or `default`.
pub fn choose(tab: &Tab, text: &str) -> anyhow::Result<()> {
    let (settings, mut words) = (tab.settings()?, text.split_whitespace().collect::<Vec<_>>());
    let effort = words.pop_if(|last| EFFORTS.contains(last)).map(String::from);
    let provider = words
        .first()
        .and_then(|first| Provider::find(first).ok())
        .map(|provider| provider.id().to_owned());
    let now = tab.choice();
    let choice = match (&words[usize::from(provider.is_some())..], provider) {
        (["default"], None) => Choice { effort, ..Choice::default() },
        ([], None) => Choice { effort, ..now },
        (model @ ([] | [_]), provider) => {
            // A model's name means nothing to another provider, so the two are kept together.
            let provider = provider
                .map_or_else(|| anyhow::Ok(settings.target(&now)?.provider.id().into()), Ok)?;
            Choice {
                provider: Some(provider),
                model: model.first().map(|&model| model.into()),
                effort,
            }
        }
        _ => bail!(
            "write it as /model [PROVIDER] [MODEL] [EFFORT]; the efforts are {}",
            EFFORTS.join(", ")
        ),
    };
    let target = settings.target(&choice)?;
    let effort =
        target.effort.as_ref().map(|effort| format!(", with effort {effort}")).unwrap_or_default();
    tab.change_saved(|saved| saved.choice = choice);
    tab.add_entry(
        Entry::Remark(format!("This tab now uses {}{effort}.", target.label().trim_end())),
        true,
    );
    tab.settings().map(drop)
}

/// What is known at once. The provider in use is then asked for its own list.
pub fn list(tab: &Tab, viewer: Rc<Viewer>) -> anyhow::Result<Update> {
    let settings = tab.settings()?;
    let current = settings.target(&tab.choice())?;
    let of_provider = |provider: &Provider| {
        settings.target(&Choice { provider: Some(provider.id().into()), ..Choice::default() }).ok()
    };
    let label = |target: &Target| target.label().trim_end().to_owned();
    let others = settings.providers().filter_map(of_provider).map(|target| label(&target));
    let known: Vec<_> = [label(&current)]
        .into_iter()
        .chain(others.filter(|other| *other != label(&current)))
        .collect();
    let mut choices = known.clone();
    tokio::task::spawn_local(async move {
        let listing =
            async { Http::new(&current, &settings.environment).await?.models(&current).await };
        viewer.tell(match listing.await {
            Ok(models) => {
                let listed = models
                    .iter()
                    .take(MAX_LISTED)
                    .map(|model| format!("{} {model}", current.provider.id()));
                choices
                    .extend(listed.filter(|choice| !choices.contains(choice)).collect::<Vec<_>>());
                Update::Models { choices, is_first: false }
            }
            Err(failure) => Update::Notice(format!(
                "cannot list the models: {}",
                failure.explain(&current, &settings.masker())
            )),
        });
    });
    Ok(Update::Models { choices: known, is_first: true })
}

/// For `kward doctor`. Only a server on this machine is contacted.
pub async fn check(settings: &Settings) -> Vec<Finding> {
    let usual = Choice::default();
    let keys = settings
        .key_file_problem()
        .map(|problem| Finding::fault("provider", problem, "mend that file"));
    let is_wanted =
        settings.file.config.provider.is_some() || settings.providers().next().is_some();
    let target = match settings.target(&usual) {
        Ok(target) => target,
        Err(_) if keys.is_some() => return Vec::from_iter(keys),
        Err(error) => {
            let error = error.to_string();
            let (text, remedy) = error
                .split_once(": ")
                .or(error.split_once("; "))
                .unwrap_or((&error, "mend the config"));
            return vec![if is_wanted {
                Finding::fault("provider", text, remedy)
            } else {
                Finding::note("provider", text, remedy)
            }];
        }
    };
    let label = target.label().trim_end().to_owned();
    let host =
        reqwest::Url::parse(&target.base_url).ok().and_then(|url| url.host_str().map(String::from));
    let is_here =
        host.is_some_and(|host| ["localhost", "127.0.0.1", "[::1]"].contains(&host.as_str()));
    let listing = async { Http::new(&target, &settings.environment).await?.models(&target).await };
    let provider = match () {
        () if target.model.is_none() && !target.provider.is_local() => Finding::fault(
            "provider",
            format!("{label} has no default model"),
            format!("set {label}_model"),
        ),
        () if !is_here => {
            Finding::fine("provider", format!("{label} has a key, and was not contacted"))
        }
        () => match tokio::time::timeout(CHECK_TIME, listing).await {
            Ok(Err(failure)) if matches!(failure.cause, Cause::Unreachable | Cause::Key) => {
                Finding::fault(
                    "provider",
                    failure.explain(&target, &settings.masker()),
                    "start that server, or mend its settings",
                )
            }
            Ok(_) => Finding::fine("provider", format!("{label} answers")),
            Err(_) => Finding::fault(
                "provider",
                format!("{label} does not answer"),
                "restart that server",
            ),
        },
    };
    let assistant = settings.assistant_target(&usual).err().map(|error| {
        Finding::fault(
            "provider",
            format!("for ?, {error}"),
            "mend shell.agent or the KWSH_ variables",
        )
    });
    [provider].into_iter().chain(keys).chain(assistant).collect()
}
