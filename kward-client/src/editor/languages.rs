//! What the editor knows of each language: enough for comments, strings and keywords.

use std::path::Path;

pub struct Language {
    /// Extensions, file names and interpreters.
    names: &'static str,
    pub line_comment: &'static str,
    /// Each opener with its closer. These may span lines.
    pub block_comments: &'static [(&'static str, &'static str)],
    pub long_strings: &'static [&'static str],
    /// Quotes that end with their line at the latest.
    pub quotes: &'static str,
    pub keywords: &'static str,
}

const HASH: Language = Language {
    names: "",
    line_comment: "#",
    block_comments: &[],
    long_strings: &[],
    quotes: "\"'",
    keywords: "",
};
const SLASH: Language = Language { line_comment: "//", block_comments: &[("/*", "*/")], ..HASH };
const TAGS: Language =
    Language { line_comment: "", block_comments: &[("<!--", "-->")], quotes: "\"", ..HASH };

const LANGUAGES: &[Language] = &[
    Language {
        names: "rs",
        quotes: "\"",
        keywords: "as async await break const continue crate dyn else enum extern false fn for if impl in let loop match mod \
                   move mut pub ref return self Self static struct super trait true type unsafe use where while",
        ..SLASH
    },
    Language {
        names: "c h cc cpp cxx hpp java cs kt scala swift dart php zig proto",
        keywords: "abstract auto bool break case catch char class const continue default define do double else endif enum \
                   extends extern false final float for fun func function if ifdef ifndef implements import include int interface \
                   let long namespace new null nullptr package private protected public return short sizeof static struct switch \
                   template this throw true try typedef union unsigned using val var virtual void while",
        ..SLASH
    },
    Language {
        names: "js jsx mjs cjs ts tsx node",
        long_strings: &["`"],
        keywords: "as async await break case catch class const continue default delete do else enum export extends false \
                   finally for from function if import in instanceof interface let new null of return static super switch this \
                   throw true try type typeof undefined var void while yield",
        ..SLASH
    },
    Language {
        names: "go",
        long_strings: &["`"],
        keywords: "break case chan const continue default defer else false for func go goto if import interface map nil \
                   package range return select struct switch true type var",
        ..SLASH
    },
    Language { names: "json jsonc css scss", keywords: "true false null important", ..SLASH },
    Language {
        names: "py pyi python python3",
        long_strings: &["\"\"\"", "'''"],
        keywords: "and as assert async await break class continue def del elif else except False finally for from global if \
                   import in is lambda None nonlocal not or pass raise return True try while with yield",
        ..HASH
    },
    Language {
        names: "rb ruby Gemfile Rakefile pl perl ex exs",
        keywords: "and begin break case class def do else elsif end ensure false for if in module my next nil not or require \
                   rescue return self sub super then true unless until use when while yield",
        ..HASH
    },
    Language {
        names: "sh bash zsh dash .bashrc .zshrc .profile .kwshrc kwshrc Makefile mk Dockerfile",
        keywords: "alias case do done elif else esac export fi for function if in local return source then until while \
                   ARG CMD COPY ENTRYPOINT ENV FROM RUN WORKDIR",
        ..HASH
    },
    Language {
        names: "toml yaml yml ini conf cfg service socket .env .gitignore",
        quotes: "\"",
        keywords: "true false null",
        ..HASH
    },
    Language { names: "COMMIT_EDITMSG MERGE_MSG TAG_EDITMSG git-rebase-todo", quotes: "", ..HASH },
    Language {
        names: "sql lua hs",
        line_comment: "--",
        keywords: "AND AS BY CREATE DELETE FROM GROUP INDEX INSERT INTO JOIN NOT NULL ON OR ORDER SELECT SET TABLE UPDATE \
                   VALUES WHERE and do else end false for from function if in local nil not or return select then true where while",
        ..SLASH
    },
    Language { names: "html htm xml svg vue", ..TAGS },
    Language { names: "md markdown", long_strings: &["```"], quotes: "`", ..TAGS },
];

/// By the file's name, its extension, or the interpreter on its first line.
pub fn of(path: &Path, first_line: &str) -> Option<&'static Language> {
    let interpreter = first_line.strip_prefix("#!").and_then(|line| {
        line.split([' ', '/']).rfind(|word| !word.is_empty() && !word.starts_with('-'))
    });
    let names = [path.file_name(), path.extension()]
        .map(|name| name?.to_str())
        .into_iter()
        .chain([interpreter])
        .flatten();
    names.into_iter().find_map(|name| {
        LANGUAGES.iter().find(|language| language.names.split(' ').any(|known| known == name))
    })
}
