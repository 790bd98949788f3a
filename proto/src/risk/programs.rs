//! What programs do with their arguments, as far as warnings need it.

use std::ops::Range;

use super::{Risk, git};

const ADMINISTRATORS: &str = "sudo sudoedit doas su pkexec run0 runas gsudo";
const DELETERS: &str = "rm rmdir unlink shred srm truncate wipefs mkfs mke2fs blkdiscard rimraf \
    remove-item ri del erase rd clear-content format-volume clear-disk";
const DOWNLOADERS: &str =
    "curl wget http https xh aria2c invoke-webrequest iwr invoke-restmethod irm";
const SHELLS: &str = "sh bash zsh dash ksh ash fish csh tcsh";
const INTERPRETERS: &str = "python perl ruby node php lua deno bun";

/// Programs that run the command which follows their own arguments: the options that take a
/// value, and how many other words come first.
const WRAPPERS: [(&str, &str, usize); 19] = [
    ("sudo", "-u -g -h -p -C -D -R -T -U -r -t --user --group --chdir", 0),
    ("doas pkexec run0 gsudo", "-u -C --user", 0),
    ("env", "-u -C --unset --chdir", 0),
    ("command builtin nohup setsid busybox noglob caffeinate unbuffer", "", 0),
    ("exec", "-a", 0),
    ("time", "-f -o", 0),
    ("sshpass", "-p -f -d -P", 0),
    ("nice", "-n", 0),
    ("ionice", "-c -n", 0),
    ("stdbuf", "-i -o -e", 0),
    ("timeout", "-s -k --signal --kill-after", 1),
    ("flock", "-w -E", 1),
    ("chroot taskset chrt", "", 1),
    ("xargs", "-I -n -P -L -d -E -a -s --max-args --max-procs --delimiter --arg-file", 0),
    ("parallel", "-j -n -P", 0),
    ("npx bunx", "-p", 0),
    ("strace", "-o -e -p", 0),
    ("watch", "-n --interval", 0),
    ("ssh", "-b -c -D -E -e -F -i -J -L -l -m -o -p -R -S -W -w", 1),
];

/// The same, for programs that do so only after a verb of their own.
const VERB_WRAPPERS: [(&str, &str, &str, usize); 6] = [
    ("docker podman docker-compose", "exec", "-e -u -w --env --user --workdir", 1),
    ("kubectl oc", "exec", "-n -c --namespace --container", 1),
    ("uv poetry pipenv pdm conda", "run", "-n -p --with --python", 0),
    ("npm pnpm yarn bundle", "exec dlx", "", 0),
    ("git", "foreach", "", 0),
    ("deno", "run", "", 0),
];

pub struct Call<'a> {
    /// In lower case, without its folder or a suffix such as `.exe` or `3.12`.
    pub name: String,
    pub arguments: &'a [&'a str],
}

/// Where a program takes something to run from. The numbers count its arguments.
pub enum Code {
    Words(Range<usize>),
    Text { words: Range<usize>, is_shell: bool },
    File(usize),
    Input { is_shell: bool },
}

pub fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

/// For an expression of PowerShell's.
pub fn names_downloader(expression: &str) -> bool {
    let lower = expression.to_lowercase();
    let mut words = lower.split(|next: char| next.is_whitespace() || "().".contains(next));
    words.any(|word| word == "downloadstring" || is_among(word, DOWNLOADERS))
}

/// Forms of PowerShell's that no POSIX lexer can take apart.
pub fn is_download_expression(line: &str) -> bool {
    line.to_lowercase().split(['\n', ';']).any(|statement| {
        let statement = statement.trim_start_matches([' ', '&', '.', '(']);
        ["iex (", "iex(", "invoke-expression (", "[scriptblock]::create"]
            .iter()
            .any(|start| statement.starts_with(start))
            && names_downloader(statement)
    })
}

fn is_among(word: &str, list: &str) -> bool {
    list.split(' ').any(|listed| listed == word && !word.is_empty())
}

/// Whether `argument` is a group of short options that holds `letter`.
pub fn has_letter(argument: &str, letter: char) -> bool {
    argument.strip_prefix('-').is_some_and(|letters| {
        letters.contains(letter) && letters.chars().all(|each| each.is_ascii_alphanumeric())
    })
}

/// Where the first argument is that is neither an option nor the value of one.
pub fn first_operand(arguments: &[&str], take_values: &str) -> usize {
    let mut at = 0;
    while let Some(option) =
        arguments.get(at).filter(|word| word.len() > 1 && word.starts_with('-'))
    {
        // In a group such as `-iu`, the last option takes the value.
        let takes_value = |known: &str| {
            known == *option
                || (known.len() == 2
                    && option.ends_with(&known[1..])
                    && option.len() <= 4
                    && !option.starts_with("--"))
        };
        at += 1 + usize::from(take_values.split(' ').any(takes_value));
        if *option == "--" {
            break;
        }
    }
    at.min(arguments.len())
}

impl<'a> Call<'a> {
    pub fn of(words: &'a [&'a str]) -> Option<Self> {
        let (program, arguments) = words.split_first()?;
        let name = file_name(program).to_lowercase();
        let name = match name.split_once('.') {
            Some(("mkfs", _)) => "mkfs",
            _ if name.starts_with("python") => "python",
            _ => name.trim_end_matches(".exe"),
        };
        Some(Self { name: name.into(), arguments })
    }

    fn is(&self, list: &str) -> bool {
        is_among(&self.name, list)
    }

    fn has(&self, test: impl Fn(&str) -> bool) -> bool {
        self.arguments.iter().any(|argument| test(&argument.to_lowercase()))
    }

    pub fn is_downloader(&self) -> bool {
        self.is(DOWNLOADERS) || self.has(|word| word.starts_with(".downloadstring"))
    }

    pub fn risks(&self) -> Option<Risk> {
        let deletes = match self.name.as_str() {
            _ if matches!(self.arguments, ["--help" | "--version"]) => return None,
            "git" if matches!(self.arguments, [_, "--help" | "-h"]) => return None,
            "git" => return git::risk(self.arguments),
            _ if self.is(ADMINISTRATORS) => return Some(Risk::Administrator),
            "start-process" | "saps" | "start" => {
                return self.has(|word| word == "runas").then_some(Risk::Administrator);
            }
            "find" => self.has(|word| word == "-delete"),
            "aws" | "gsutil" => {
                matches!(self.arguments, ["s3", "rm" | "rb", ..] | ["rm", ..] | ["-m", "rm", ..])
            }
            "docker" | "podman" | "docker-compose" => {
                (self.has(|word| word == "down") && self.has(|word| is_among(word, "-v --volumes")))
                    || matches!(self.arguments, ["volume", "rm" | "prune", ..])
            }
            "dd" => self.has(|word| {
                word.strip_prefix("of=")
                    .is_some_and(|file| !is_among(file, "/dev/null /dev/stdout"))
            }),
            "rsync" => {
                self.has(|word| {
                    word.starts_with("--delete") || is_among(word, "--del --remove-source-files")
                }) && !self
                    .arguments
                    .iter()
                    .any(|word| *word == "--dry-run" || has_letter(word, 'n'))
            }
            _ => self.is(DELETERS) && !self.has(|word| word == "-whatif"),
        };
        deletes.then_some(Risk::Deletes)
    }

    /// The names under which it saves a download.
    pub fn saved_files(&self, reads_download: bool) -> Vec<&'a str> {
        let is_target = |(at, word): &(usize, &&str)| {
            let before = at.checked_sub(1).map_or("", |before| self.arguments[before]);
            word.contains("://")
                || (self.name == "wget" && word.contains('/'))
                || (before.ends_with(['o', 'O']) && before.starts_with('-'))
                || is_among(&before.to_lowercase(), "--output --output-document -outfile")
        };
        let all = self.arguments.iter().enumerate();
        match self.name.as_str() {
            "tee" if reads_download => self.arguments.iter().map(|file| file_name(file)).collect(),
            _ if self.is_downloader() => {
                let joined = self.arguments.iter().filter_map(|word| {
                    word.strip_prefix("-o")
                        .or(word.strip_prefix("-O"))
                        .or(word.strip_prefix("--output="))
                });
                all.filter(is_target)
                    .map(|(_, file)| *file)
                    .chain(joined)
                    .map(file_name)
                    .filter(|name| !is_among(name, "-") && !name.is_empty())
                    .collect()
            }
            _ => Vec::new(),
        }
    }

    pub fn code(&self) -> Vec<Code> {
        let (arguments, end) = (self.arguments, self.arguments.len());
        let find = |test: &dyn Fn(&str) -> bool| arguments.iter().position(|word| test(word));
        let shell_text = |words| Code::Text { words, is_shell: true };
        match self.name.as_str() {
            "command" if matches!(arguments, ["-v" | "-V", ..]) => vec![],
            "find" | "fd" => self.executed_by_find(),
            "eval" | "iex" | "invoke-expression" if end > 0 => vec![shell_text(0..end)],
            "iex" | "invoke-expression" => vec![Code::Input { is_shell: true }],
            // What is left of `time -p`, once the lexer has taken its keyword.
            "-p" => vec![Code::Words(0..end)],
            "trap" if end > 1 => vec![shell_text(0..1)],
            "source" | "." if end > 0 => vec![self.script(0, true)],
            "foreach-object" | "%" => {
                find(&|word| word == "{").map(|at| Code::Words(at + 1..end)).into_iter().collect()
            }
            "pwsh" | "powershell" | "cmd" => {
                let after = |options| {
                    find(&|word| is_among(&word.to_lowercase(), options))
                        .map(|at| at + 1)
                        .filter(|at| *at < end)
                };
                let text = after("-c -command /c").map(|at| shell_text(at..end));
                vec![
                    text.or(after("-f -file").map(Code::File))
                        .unwrap_or_else(|| self.script(first_operand(arguments, ""), true)),
                ]
            }
            "su" | "flock" | "env"
                if let Some(at) = find(&|word| {
                    is_among(word, if self.name == "env" { "-S" } else { "-c --command" })
                }) =>
            {
                vec![shell_text(at + 1..end.min(at + 2))]
            }
            _ if self.is(SHELLS) => {
                let at = first_operand(arguments, "-o -O --rcfile");
                let has = |letter| arguments[..at].iter().any(|option| has_letter(option, letter));
                if has('n') {
                    return vec![];
                }
                vec![match () {
                    () if has('c') => shell_text(at..end.min(at + 1)),
                    () if has('s') => Code::Input { is_shell: true },
                    () => self.script(at, true),
                }]
            }
            _ if let Some(code) = self.wrapped_after_verb() => vec![code],
            _ if self.is(INTERPRETERS) => {
                let at = first_operand(arguments, "");
                let has = |letters: &str| {
                    arguments[..at]
                        .iter()
                        .any(|option| letters.chars().any(|letter| has_letter(option, letter)))
                };
                match () {
                    () if has("m")
                        || arguments[..at].iter().any(|option| option.starts_with("-m")) =>
                    {
                        vec![]
                    }
                    () if self.name == "php" && arguments[..at].ends_with(&["--"]) => {
                        vec![Code::Input { is_shell: false }]
                    }
                    () if has("cepr") => {
                        vec![Code::Text { words: at..end.min(at + 1), is_shell: false }]
                    }
                    () => vec![self.script(at, false)],
                }
            }
            _ => self.wrapped().into_iter().collect(),
        }
    }

    fn script(&self, at: usize, is_shell: bool) -> Code {
        match self.arguments.get(at) {
            None | Some(&("-" | "/dev/stdin")) => Code::Input { is_shell },
            Some(_) => Code::File(at),
        }
    }

    fn wrapped(&self) -> Option<Code> {
        let (_, take_values, operands) = WRAPPERS.iter().find(|(names, ..)| self.is(names))?;
        Some(self.command_after(0, take_values, *operands))
    }

    fn wrapped_after_verb(&self) -> Option<Code> {
        let (_, verbs, take_values, operands) =
            VERB_WRAPPERS.iter().find(|(names, ..)| self.is(names))?;
        let verb = self.arguments.iter().take(5).position(|word| is_among(word, verbs))?;
        Some(self.command_after(verb + 1, take_values, *operands))
    }

    fn command_after(&self, from: usize, take_values: &str, operands: usize) -> Code {
        let end = self.arguments.len();
        let past_options = |from: usize| from + first_operand(&self.arguments[from..], take_values);
        // Options may follow the host too.
        let start = past_options(end.min(past_options(from) + operands));
        let is_setting = |word: &&&str| {
            word.split_once('=').is_some_and(|(name, _)| crate::syntax::is_name(name))
        };
        let start = start + self.arguments[start..].iter().take_while(is_setting).count();
        match self.name.as_str() {
            // `sudo -s` and a bare `ssh host` start a shell.
            "sudo" | "ssh" if start == end => Code::Input { is_shell: true },
            // These join their words into one line for a shell.
            "ssh" | "watch" | "parallel" | "git"
                if self
                    .arguments
                    .get(start)
                    .is_some_and(|first| start + 1 == end || first.contains(' ')) =>
            {
                Code::Text { words: start..end, is_shell: true }
            }
            _ => Code::Words(start..end),
        }
    }

    fn executed_by_find(&self) -> Vec<Code> {
        let (mut found, mut start) = (Vec::new(), None);
        for (at, word) in self.arguments.iter().chain(&[";"]).enumerate() {
            match start {
                None if is_among(word, "-exec -execdir -ok -okdir -x -X --exec --exec-batch") => {
                    start = Some(at + 1)
                }
                Some(from) if matches!(*word, ";" | "+") => {
                    found.push(Code::Words(from..at));
                    start = None;
                }
                _ => {}
            }
        }
        found
    }
}
