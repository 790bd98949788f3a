//! Masking credentials in what a model is to read. It works on text without colours.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};

const MASK: &str = "[masked secret]";
/// Stands for each further line of a private key, so that line numbers hold.
const MASK_CONTINUED: &str = "[masked]";
/// A shorter key is a stand-in such as `ollama`, and an ordinary word in output.
const SHORTEST_KEY: usize = 8;
const LINES_WITHOUT_MATERIAL: u8 = 4;

/// Where a pattern has a group, only that is the secret.
#[rustfmt::skip]
const TOKENS: &[&str] = &[
    // Model providers.
    r"sk-ant-[a-z]+\d\d-[\w-]{16,}", r"\bsk-(?:ant|or|proj|svcacct|admin)-[\w-]{16,}", r"\bc?sk-[A-Za-z0-9]{20}[\w-]*", r"gsk_\w{20,}", r"\bxai-[A-Za-z0-9]{20,}",
    r"nvapi-[\w-]{20,}", r"\b(?:hf|fw|r8)_[A-Za-z0-9]{20,}", r"tgp_v1_[\w-]{20,}", r"pplx-\w{20,}",
    // Clouds.
    r"(?:AKIA|ASIA)[A-Z0-9]{16}\b", r"\b1//0[\w-]{30,}", r"\b[\w~.-]{3}\dQ~[\w~.-]{30,}", r"[?&]sig=([\w%/+=]{30,})",
    r#"(?i:secret[_ ]?access[_ ]?key|aws_secret_key|session_?token)(?: \[\w+\])?["']?\s*[:= \t]\s*["']?([A-Za-z_]*[\d/+][\w/+=]{19,}|[\w/+=]{20,}[\d/+][\w/+=]*)"#,
    r"AIza[\w-]{30,}", r"ya29\.[\w.-]{20,}", r"GOCSPX-[\w-]{20,}", r"(?:AccountKey|SharedAccessKey)=([\w/+=]{30,})",
    r"do[por]_v1_[a-f0-9]{40,}", r"\bhv[sb]\.[\w-]{24,}", r"tskey-[\w-]{20,}",
    // Forges and registries.
    r"gh[pousr]_[A-Za-z0-9]{20,}", r"github_pat_\w{20,}", r"gl(?:pat|dt|rt|cbt|ptt|oas)-[\w.-]{20,}", r"\bAT(?:[AC]TT\d|BB)[\w=-]{24,}",
    r"npm_[A-Za-z0-9]{30,}", r"pypi-Ag[\w-]{30,}", r"\bcio[A-Za-z0-9]{32}\b", r"rubygems_[a-f0-9]{40,}", r"dckr_pat_[\w-]{20,}",
    // Services, and forms that any of them use.
    r"xox[abceoprs]-[\w-]{10,}", r"xapp-\d-[\w-]{10,}", r"hooks\.slack\.com/services/([\w/]{20,})", r"\b[sr]k_(?:live|test)_\w{16,}",
    r"whsec_\w{20,}", r"\bSG\.[\w-]{20,}\.[\w-]{20,}", r"AGE-SECRET-KEY-1\w{20,}", r"eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,}",
    r#"(?i:authorization)["'\]]* *(?::|=>?) *["']?(?:(?i:bearer|token) +([\w.~+/=-]{16,})|(?i:basic) +([A-Za-z0-9+/]{6,}=+|[A-Za-z]*[\d+/][\w+/]{6,}|[\w+/]{16,}))"#,
    r#"(?i:x-(?:goog-)?api-key|private-token)["']?: *["']?([\w.-]{16,})"#, r#""auth": *"([\w+/=]{12,})""#, r"https?://([A-Za-z0-9_]{32,})@",
    // A private key in base64, as Kubernetes prints it: the five dashes and `BEGIN`, then `PRIVATE` at any of three offsets.
    r"LS0tLS1CRUdJTi[\w+/]{0,14}(?:UFJJVkFUR|BSSVZBVE|QUklWQVRF)[\w+/=]{40,}",
    // The password in an address. A port with a path after it is none.
    r#"(?u:://[^\s/:"'<>\[]*:((?:[^\s\d/"'<>@]|\d+[^\s\d/"'<>@])[^\s"'<>@]*(?:@[^\s"'<>@/]*)*|\d{3,})@(?:sha256:)?)"#,
];

static TOKEN: LazyLock<Regex> = LazyLock::new(|| pattern(&format!("(?-u){}", TOKENS.join("|"))));
static KEY_START: LazyLock<Regex> =
    LazyLock::new(|| pattern("-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----"));
static KEY_END: LazyLock<Regex> =
    LazyLock::new(|| pattern("-----END [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----"));
static KEY_MATERIAL: LazyLock<Regex> = LazyLock::new(|| pattern("[A-Za-z0-9+/]{32}"));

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
    /// How many more lines may still belong to a key.
    lines_left: u8,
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
            // An image's tag and a variable's name stand where a password would.
            let is_secret =
                !whole.as_str().ends_with("@sha256:") && !secret.as_str().starts_with("${");
            [
                &text[whole.start()..secret.start()],
                if is_secret { MASK } else { secret.as_str() },
                &text[secret.end()..whole.end()],
            ]
            .concat()
        };
        if self.masks_known { TOKEN.replace_all(&text, mask).into() } else { text }
    }

    /// Takes whole lines, and returns as many.
    pub fn private_keys<'a>(&self, lines: &'a str, state: &mut PrivateKeys) -> Cow<'a, str> {
        if !self.masks_known || (state.lines_left == 0 && !lines.contains("PRIVATE KEY")) {
            return lines.into();
        }
        let mut masked = Vec::<String>::new();
        for line in lines.split_inclusive('\n') {
            let (mut rest, mut shown) = (line.trim_end_matches('\n'), String::new());
            let line_end = &line[rest.len()..];
            if state.holds(rest) {
                shown.push_str(MASK_CONTINUED);
                rest = state.after_end(rest);
            } else if KEY_END.is_match(rest) && !KEY_START.is_match(rest) {
                mask_rows_at_end(&mut masked);
            }
            while let Some(start) = KEY_START.find(rest) {
                shown.extend([&rest[..start.start()], MASK]);
                state.had_material = false;
                rest = state.after_end(&rest[start.end()..]);
            }
            masked.push(shown + rest + line_end);
        }
        masked.concat().into()
    }
}

/// For a key of which only the end was printed. Its last row may be short, and a checksum may follow.
fn mask_rows_at_end(lines: &mut [String]) {
    let Some(short) = lines.iter().rev().take(3).position(|line| KEY_MATERIAL.is_match(line))
    else {
        return;
    };
    let full =
        lines.iter().rev().skip(short).take_while(|line| KEY_MATERIAL.is_match(line)).count();
    let start = lines.len() - short - full;
    lines[start..].fill(format!("{MASK_CONTINUED}\n"));
    lines[start] = format!("{MASK}\n");
}

impl PrivateKeys {
    /// A key that lacks its last line, or a mere mention of its first, must not swallow what follows.
    fn holds(&mut self, line: &str) -> bool {
        if self.lines_left == 0 {
            return false;
        }
        self.lines_left -= 1;
        let is_header = ["Proc-Type:", "DEK-Info:", "Version:", "Comment:"]
            .iter()
            .any(|name| line.contains(name));
        let follows_material =
            std::mem::replace(&mut self.had_material, !is_header && KEY_MATERIAL.is_match(line));
        self.had_material || follows_material || is_header || KEY_END.is_match(line)
    }

    fn after_end<'a>(&mut self, line: &'a str) -> &'a str {
        let end = KEY_END.find(line);
        self.lines_left = if end.is_some() { 0 } else { LINES_WITHOUT_MATERIAL };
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
    #[rustfmt::skip]
    fn secrets_are_found_by_what_stands_around_them() {
        let long = "A1b2C3d4".repeat(5);
        for (before, secret, after) in [
            ("redis://me@a.test:", "p$a#s/s@w", "@db/x"), ("Authorization: Basic ", "dTpwdw==", ""), ("'Authorization' => 'Bearer ", &long, "'"),
            ("x-api-key: ", &long, ""), ("\"auth\": \"", &long, "\""), ("https://", &long, "@a.test/b"), ("AWS Secret Access Key [None]: ", &long, ""),
            ("aws_secret_access_key\t", &long, ""), ("https://a.test/b?se=1&sig=", &long, "&x"), ("", &format!("abc8Q~{long}"), ""),
            ("tls.key: ", &format!("LS0tLS1CRUdJTiBSU0EgUFJJVkFURSBLRVk{long}"), ""), ("", &format!("LS0tLS1CRUdJTiBQUklWQVRFIEtFWS0t{long}"), ""),
        ] {
            assert_eq!(mask(&[before, secret, after].concat()), [before, MASK, after].concat());
        }
    }

    #[test]
    fn ids_hashes_and_addresses_stay() {
        let text = "550e8400-e29b-41d4-a716-446655440000 da39a3ee5e6b4b0d3255bfef95601890afd80709 10.0.0.1 a@b.test \
            https://a.test:8080/x@y git@a.test:b/c task-1234567890123456789012 npm_config_registry ollama \
 network_test_connection_timeout helpdesk-admin-deployment-5d9f8 ATATTGCGATATTGCGATATTGCGATATTGCG docker://alpine:3.19@sha256:ab \
 sessionToken = getSessionTokenFromRequestHeaders https://me:${TOKEN}@a.test Authorization: Basic realm";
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
        assert_eq!(
            mask(&format!("a\n{row}\n{row}\nQQ\n{end}\n")),
            format!("a\n{MASK}\n[masked]\n[masked]\n{end}\n")
        );
        assert_eq!(
            mask(&format!("if {begin}\n  run();\n}}\n")),
            format!("if {MASK}\n  run();\n}}\n")
        );
        assert_eq!(mask(&format!("f:1:{begin}\nerror: next")), format!("f:1:{MASK}\nerror: next"));
    }
}
