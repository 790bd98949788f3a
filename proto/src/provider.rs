//! The one table of model providers.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Chat,
    Responses,
    Messages,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Provider {
    /// The first is the usual one.
    pub ids: &'static [&'static str],
    pub name: &'static str,
    pub base_url: &'static str,
    pub dialect: Dialect,
    pub default_model: Option<&'static str>,
}

const fn chat(
    ids: &'static [&'static str],
    name: &'static str,
    base_url: &'static str,
) -> Provider {
    Provider { ids, name, base_url, dialect: Dialect::Chat, default_model: None }
}

/// Without a `provider` setting, the first one that has a key is used.
#[rustfmt::skip]
pub const PROVIDERS: &[Provider] = &[
    Provider { dialect: Dialect::Responses, default_model: Some("gpt-5.6-sol"), ..chat(&["openai", "openai_api"], "OpenAI", "https://api.openai.com/v1") },
    Provider { dialect: Dialect::Messages, default_model: Some("claude-sonnet-5"), ..chat(&["anthropic"], "Anthropic", "https://api.anthropic.com/v1") },
    Provider { default_model: Some("openai/gpt-5.6-sol"), ..chat(&["openrouter"], "OpenRouter", "https://openrouter.ai/api/v1") },
    chat(&["local"], "The local server", "http://127.0.0.1:11434/v1"),
    chat(&["gemini"], "Gemini", "https://generativelanguage.googleapis.com/v1beta/openai"),
    chat(&["groq"], "Groq", "https://api.groq.com/openai/v1"),
    chat(&["deepseek"], "DeepSeek", "https://api.deepseek.com"),
    chat(&["fireworks"], "Fireworks", "https://api.fireworks.ai/inference/v1"),
    chat(&["mistral"], "Mistral", "https://api.mistral.ai/v1"),
    chat(&["xai"], "xAI", "https://api.x.ai/v1"),
    chat(&["cerebras"], "Cerebras", "https://api.cerebras.ai/v1"),
    chat(&["together"], "Together", "https://api.together.xyz/v1"),
    chat(&["nvidia"], "NVIDIA", "https://integrate.api.nvidia.com/v1"),
];

/// What may follow a provider's id in a setting's name.
pub const SETTINGS: [&str; 3] = ["model", "reasoning_effort", "base_url"];

pub const EFFORTS: [&str; 7] = ["none", "minimal", "low", "medium", "high", "xhigh", "max"];

impl Provider {
    pub fn find(id: &str) -> Result<&'static Self, String> {
        let has_id = |provider: &&Self| provider.ids.iter().any(|own| own.eq_ignore_ascii_case(id));
        PROVIDERS.iter().find(has_id).ok_or_else(|| {
            let ids: Vec<_> = PROVIDERS.iter().map(Self::id).collect();
            format!("there is no provider {id:?}; the providers are {}", ids.join(", "))
        })
    }

    pub fn id(&self) -> &'static str {
        self.ids[0]
    }

    pub fn key_variable(&self) -> String {
        format!("{}_API_KEY", self.id().to_uppercase())
    }

    /// It needs no key, and says itself which model it has.
    pub fn is_local(&self) -> bool {
        self.id() == "local"
    }
}
