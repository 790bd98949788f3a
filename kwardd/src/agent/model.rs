//! `/model`.

use std::rc::Rc;

use anyhow::bail;
use kward_proto::agent::Entry;
use kward_proto::provider::{EFFORTS, Provider};
use kward_proto::session::Update;

use super::provider::{Http, Target};
use super::settings::Choice;
use crate::tab::{Tab, Viewer};

const MAX_LISTED: usize = 2000;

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
