//! Masking credentials in what a model is to read. It works on text without colours.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};

pub const MASK: &str = "[masked secret]";
/// Stands for each further line of a private key, so that line numbers hold.
const MASK_CONTINUED: &str = "[masked]";
/// A shorter key is a stand-in such as `ollama`, and an ordinary word in output.
const SHORTEST_KEY: usize = 8;

/// Where a pattern has a group, only that is the secret.
#[rustfmt::skip]
const TOKENS: &[&str] = &[
    // Model providers.
    r"sk-(?:ant|or|proj|svcacct|admin)-[\w-]{16,}", r"\bc?sk-[A-Za-z0-9]{20}[\w-]*", r"gsk_\w{20,}", r"\bxai-[A-Za-z0-9]{20,}",
    r"nvapi-[\w-]{20,}", r"\b(?:hf|fw|r8)_[A-Za-z0-9]{20,}", r"tgp_v1_[\w-]{20,}", r"pplx-\w{20,}",
    // Clouds.
    r"(?:AKIA|ASIA)[A-Z0-9]{16}\b", r#"(?i:secret_?access_?key|aws_secret_key|session_?token)["']?\s*[:= ]\s*["']?([\w/+=]{30,})"#,
    r"AIza[\w-]{30,}", r"ya29\.[\w.-]{20,}", r"GOCSPX-[\w-]{20,}", r"(?:AccountKey|SharedAccessKey)=([\w/+=]{30,})",
    r"do[por]_v1_[a-f0-9]{40,}", r"\bhv[sb]\.[\w-]{24,}", r"tskey-[\w-]{20,}",
    // Forges and registries.
    r"gh[pousr]_[A-Za-z0-9]{20,}", r"github_pat_\w{20,}", r"gl(?:pat|dt|rt|cbt|ptt|oas)-[\w.-]{20,}", r"AT(?:ATT|CTT|BB)[\w=-]{24,}",
    r"npm_[A-Za-z0-9]{30,}", r"pypi-Ag[\w-]{30,}", r"\bcio[A-Za-z0-9]{32}\b", r"rubygems_[a-f0-9]{40,}", r"dckr_pat_[\w-]{20,}",
    // Services, and forms that any of them use.
    r"xox[abceoprs]-[\w-]{10,}", r"xapp-\d-[\w-]{10,}", r"hooks\.slack\.com/services/([\w/]{20,})", r"[sr]k_(?:live|test)_\w{16,}",
    r"whsec_\w{20,}", r"\bSG\.[\w-]{20,}\.[\w-]{20,}", r"AGE-SECRET-KEY-1\w{20,}", r"eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,}",
    r#"(?i:authorization)["']?: *["']?(?i:bearer|basic|token) +([\w.~+/=-]{16,})"#, r"://[\w.%+-]*:([\w.%+~!*=&-]{3,})@",
];

static TOKEN: LazyLock<Regex> = LazyLock::new(|| pattern(&format!("(?-u){}", TOKENS.join("|"))));
static KEY_START: LazyLock<Regex> =
    LazyLock::new(|| pattern("-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----"));
static KEY_END: LazyLock<Regex> =
    LazyLock::new(|| pattern("-----END [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----"));
static KEY_MATERIAL: LazyLock<Regex> = LazyLock::new(|| pattern("[A-Za-z0-9+/]{16}"));

pub fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is part of this program")
}

#[derive(Clone)]
pub struct Masker {
    /// Masked whatever the config says, since a key goes only to its own provider.
    own_keys: Vec<String>,
    masks_known: bool,
}

/// Follows private keys from line to line, so that one is masked even where its start is left out.
#[derive(Default)]
pub struct PrivateKeys {
    is_inside: bool,
    had_material: bool,
}

impl Masker {
    pub fn new(mut own_keys: Vec<String>, masks_known: bool) -> Self {
        own_keys.retain(|key| key.len() >= SHORTEST_KEY);
        own_keys.sort_by_key(|key| std::cmp::Reverse(key.len()));
        Self { own_keys, masks_known }
    }

    pub fn mask(&self, text: &str) -> String {
        self.tokens(&self.private_keys(text, &mut PrivateKeys::default()))
    }

    /// Masks what is never longer than a line.
    pub fn tokens(&self, text: &str) -> String {
        let text = self.own_keys.iter().fold(text.to_owned(), |text, key| text.replace(key, MASK));
        let mask = |found: &Captures<'_>| {
            let (whole, secret) =
                (found.get_match(), found.iter().flatten().last().unwrap_or(found.get_match()));
            [&text[whole.start()..secret.start()], MASK, &text[secret.end()..whole.end()]].concat()
        };
        if self.masks_known { TOKEN.replace_all(&text, mask).into() } else { text }
    }

    /// Takes whole lines, and returns as many.
    pub fn private_keys<'a>(&self, lines: &'a str, state: &mut PrivateKeys) -> Cow<'a, str> {
        if !self.masks_known || (!state.is_inside && !KEY_START.is_match(lines)) {
            return lines.into();
        }
        let mut masked = String::new();
        for line in lines.split_inclusive('\n') {
            let mut rest = line.trim_end_matches('\n');
            let line_end = &line[rest.len()..];
            if state.is_inside && state.holds(rest) {
                masked.push_str(MASK_CONTINUED);
                rest = state.after_end(rest);
            }
            while let Some(start) = KEY_START.find(rest) {
                masked.extend([&rest[..start.start()], MASK]);
                state.had_material = false;
                rest = state.after_end(&rest[start.end()..]);
            }
            masked.extend([rest, line_end]);
        }
        masked.into()
    }
}

impl PrivateKeys {
    /// A key that lacks its last line must not swallow the rest of the output.
    fn holds(&mut self, line: &str) -> bool {
        let follows_material =
            std::mem::replace(&mut self.had_material, KEY_MATERIAL.is_match(line));
        let is_header = ["Proc-Type:", "DEK-Info:", "Version:", "Comment:"]
            .iter()
            .any(|name| line.contains(name));
        let is_blank = !line.trim_end().ends_with(char::is_alphanumeric);
        self.is_inside = self.had_material || follows_material || is_header || is_blank;
        self.is_inside
    }

    fn after_end<'a>(&mut self, line: &'a str) -> &'a str {
        let end = KEY_END.find(line);
        self.is_inside = end.is_none();
        end.map_or("", |end| &line[end.end()..])
    }
}

pub fn count_masked(text: &str) -> u32 {
    text.matches(MASK).count() as u32
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mask(text: &str) -> String {
        Masker::new(vec!["own-key-value".into(), "ollama".into()], true).mask(text)
    }

    #[test]
    fn tokens_go_and_their_surroundings_stay() {
        let tail = "A1b2C3d4".repeat(5);
        for start in [
            "sk-",
            "sk-ant-api03-",
            "ghp_",
            "github_pat_",
            "glpat-",
            "xoxb-",
            "npm_",
            "AIza",
            "sk_live_",
            "hf_",
        ] {
            assert_eq!(mask(&format!("a=\"{start}{tail}\", b")), format!("a=\"{MASK}\", b"));
        }
        assert_eq!(
            mask(&format!("aws_secret_access_key = {tail}\n")),
            format!("aws_secret_access_key = {MASK}\n")
        );
        assert_eq!(
            mask("postgres://app:hunter2@db/x own-key-value"),
            format!("postgres://app:{MASK}@db/x {MASK}")
        );
    }

    #[test]
    fn ids_hashes_and_addresses_stay() {
        let text = "550e8400-e29b-41d4-a716-446655440000 da39a3ee5e6b4b0d3255bfef95601890afd80709 10.0.0.1 a@b.test \
            https://a.test:8080/x@y git@a.test:b/c task-1234567890123456789012 npm_config_registry ollama";
        assert_eq!(mask(text), text);
    }

    #[test]
    fn a_private_key_goes_in_any_layout() {
        let [begin, end] = ["BEGIN", "END"].map(|word| format!("-----{word} RSA PRIVATE KEY-----"));
        let row = "QUJD".repeat(16);
        assert_eq!(
            mask(&format!("a\n{begin}\n{row}\nQQ\n{end}\nb\n")),
            format!("a\n{MASK}\n[masked]\n[masked]\n[masked]\nb\n")
        );
        assert_eq!(
            mask(&format!(r#"{{"key": "{begin}\n{row}\n{end}", "b": 1}}"#)),
            format!(r#"{{"key": "{MASK}", "b": 1}}"#)
        );
        assert!(
            !mask(&format!("web | {begin}\nweb | \nweb | {row}\nweb | {end}")).contains("QUJD")
        );
        assert_eq!(mask(&format!("f:1:{begin}\nerror: next")), format!("f:1:{MASK}\nerror: next"));
    }
}
