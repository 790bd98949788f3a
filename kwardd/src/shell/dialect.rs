//! How the shells differ. Each prelude defines the same three functions:
//!
//! - `__kward_after STATUS` runs on a command's own line, and takes the prompt and its hooks out of
//!   the shell's hands, since each of our lines would set them off.
//! - `__kward_hooks` runs those hooks once for each command, which direnv and the like rely on.
//! - `__kward_names` lists the variables, then a NUL, then the functions.

use std::path::Path;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Dialect {
    #[default]
    Sh,
    Bash,
    Zsh,
}

impl Dialect {
    pub fn of(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_str()?;
        match name.trim_end_matches(|version: char| {
            version.is_ascii_digit() || matches!(version, '.' | '-')
        }) {
            "sh" | "dash" | "ash" => Some(Self::Sh),
            "bash" => Some(Self::Bash),
            "zsh" => Some(Self::Zsh),
            _ => None,
        }
    }

    /// Interactive, without a line editor, and without startup files, which could eat our first line.
    pub fn arguments(self) -> &'static [&'static str] {
        match self {
            Self::Sh => &["-i"],
            Self::Bash => &["--norc", "--noediting", "-i"],
            Self::Zsh => &["-f", "+Z", "+o", "promptsp", "+o", "promptcr", "-i", "-s"],
        }
    }

    pub fn prelude(self) -> &'static str {
        match self {
            Self::Sh => concat!(include_str!("prelude.sh"), include_str!("source.sh")),
            Self::Bash => include_str!("prelude.bash"),
            Self::Zsh => include_str!("prelude.zsh"),
        }
    }

    /// A line for `-c`, made to work even if it uses the `source` that dash lacks.
    pub fn with_source(self, line: String) -> String {
        if self == Self::Sh && line.contains("source") {
            [include_str!("source.sh"), &line].concat()
        } else {
            line
        }
    }

    /// Reads the files that the shell would read in a new terminal window.
    pub fn startup(self) -> Option<&'static str> {
        match self {
            Self::Sh => None,
            Self::Bash => Some(
                r#"if [ -r /etc/bash.bashrc ]; then . /etc/bash.bashrc; fi; if [ -r ~/.bashrc ]; then . ~/.bashrc; fi; \true"#,
            ),
            Self::Zsh => Some(
                r#"setopt rcs; PS1='%# '
                if [ -r "${ZDOTDIR:-$HOME}/.zshenv" ]; then . "${ZDOTDIR:-$HOME}/.zshenv"; fi
                if [ -r /etc/zsh/zshrc ]; then . /etc/zsh/zshrc; elif [ -r /etc/zshrc ]; then . /etc/zshrc; fi
                if [ -r "${ZDOTDIR:-$HOME}/.zshrc" ]; then . "${ZDOTDIR:-$HOME}/.zshrc"; fi; \true"#,
            ),
        }
    }

    /// What goes before a built-in, so that the assignments are exported for just as long as it runs.
    pub fn lend(self, assignments: &str) -> String {
        if self == Self::Zsh {
            format!("\\__kward_lend {assignments}; ")
        } else {
            assignments.into()
        }
    }

    /// Follows a command, and saves `$?` and `$_` without a trace under `set -x`.
    pub fn save_status(self) -> &'static str {
        match self {
            // Braces would empty `$_`.
            Self::Zsh => "\n\n() { __kward_status=$1 __kward_last=$2; } $? \"${_-}\" 2>/dev/null",
            _ => "\n\n{ __kward_status=$? __kward_last=${_-}; } 2>/dev/null",
        }
    }

    /// Takes the prelude out of the shell's history.
    pub fn forget_history(self) -> &'static str {
        match self {
            Self::Sh => "",
            Self::Bash => "history -c\n",
            Self::Zsh => "setopt histignorespace\n fc -p\n HISTSIZE=1000\n",
        }
    }

    /// What adds a line to the shell's own history, which stays in its memory.
    pub fn add_to_history(self) -> Option<&'static str> {
        match self {
            Self::Sh => None,
            Self::Bash => Some("\\command history -s --"),
            Self::Zsh => Some("\\builtin print -rs --"),
        }
    }

    /// Runs a built-in past any function of its name. In sh, it also keeps an error from being fatal.
    pub fn builtin(self) -> &'static str {
        if self == Self::Zsh { "\\builtin" } else { "\\command" }
    }
}
