//! Between a shell word and the text that it stands for.

pub(super) fn name_length(text: &str) -> usize {
    text.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_').count()
}

/// Whether it can name a variable.
pub fn is_name(text: &str) -> bool {
    name_length(text) == text.len() && text.starts_with(|first: char| !first.is_ascii_digit())
}

/// The value of a word, with `$VAR`, `${VAR}`, `${VAR:-default}` and a leading `~` taken from
/// `variable`. A quote may be left open. `None` if it would take running something.
pub fn unquote(word: &str, variable: &impl Fn(&str) -> Option<String>) -> Option<String> {
    let (mut value, mut rest, mut quote) = (String::new(), word, None);
    if word == "~" || word.starts_with("~/") {
        (value, rest) = (variable("HOME")?, &word[1..]);
    }
    while let Some(next) = rest.chars().next() {
        rest = &rest[next.len_utf8()..];
        match (quote, next) {
            (Some(open), _) if open == next => quote = None,
            (Some('\''), _) => value.push(next),
            (None, '\'' | '"') => quote = Some(next),
            (_, '`') | (None, '(') => return None,
            (_, '\\') => {
                let is_escape = |escaped: &char| quote.is_none() || "$`\"\\\n".contains(*escaped);
                match rest.chars().next().filter(is_escape) {
                    Some(escaped) => {
                        value.extend((escaped != '\n').then_some(escaped));
                        rest = &rest[escaped.len_utf8()..];
                    }
                    None => value.extend((!rest.is_empty()).then_some('\\')),
                }
            }
            (_, '$') if rest.starts_with('{') => {
                let (inside, after) = rest[1..].split_once('}')?;
                let (name, default) = inside.split_once(":-").unwrap_or((inside, ""));
                let own = is_name(name).then(|| variable(name))?.filter(|own| !own.is_empty());
                value += &own.or_else(|| unquote(default, variable))?;
                rest = after;
            }
            (_, '$') if rest.starts_with('(') || (quote.is_none() && rest.starts_with('\'')) => {
                return None;
            }
            (_, '$') if name_length(rest) > 0 => {
                let (name, after) = rest.split_at(name_length(rest));
                value.extend(variable(name));
                rest = after;
            }
            _ => value.push(next),
        }
    }
    Some(value)
}

/// One word that stands for `text` in every POSIX shell.
pub fn quote(text: &str) -> String {
    // Two quotes in a row are avoided, since zsh can be set to read them as one.
    let pieces = text
        .split('\'')
        .map(|piece| if piece.is_empty() { String::new() } else { format!("'{piece}'") });
    let word = pieces.collect::<Vec<_>>().join("\\'").replace('\0', "");
    if word.is_empty() { "''".into() } else { word }
}

/// So that a command can be pasted from a README as it stands.
pub fn without_prompt(line: &str) -> &str {
    let rest = line.strip_prefix('!').or(line.strip_prefix("$ ")).map(str::trim_start);
    rest.filter(|rest| !rest.is_empty()).unwrap_or(line)
}

/// How to type `text` inside an open quote, or outside any.
pub fn escape(text: &str, open_quote: Option<char>) -> String {
    let mut typed = String::new();
    for (at, next) in text.char_indices() {
        match (open_quote, next) {
            (Some('\''), '\'') => typed.push_str("'\\'"),
            (Some('"'), '"' | '\\' | '$' | '`') => typed.push('\\'),
            // A backslash would join the lines.
            (None, '\n') => typed.push_str("'\n"),
            (None, '~' | '#' | '=') if at == 0 => typed.push('\\'),
            (None, _) if " \t'\"\\$`&|;<>()[]{}*?!^".contains(next) => typed.push('\\'),
            _ => {}
        }
        typed.push(if (open_quote, next) == (None, '\n') { '\'' } else { next });
    }
    typed
}

#[cfg(test)]
mod tests {
    use super::*;

    fn value(word: &str) -> Option<String> {
        unquote(word, &|name| ["HOME", "A"].contains(&name).then(|| format!("<{name}>")))
    }

    #[test]
    fn quotes_and_variables_are_read_as_a_shell_reads_them() {
        assert_eq!(
            value(r#"~/a\ "$A ${A}x \$A \q"'$A'$B${B:-$A}$"#).unwrap(),
            r"<HOME>/a <A> <A>x $A \q$A<A>$"
        );
        assert_eq!(["$(a)", "\"`a`\"", "${A#x}"].map(value), [None, None, None]);
    }

    #[test]
    fn awkward_names_survive_each_way_of_writing_them() {
        for name in ["my file", "it's", "''", "", "a\"$(b)`c`\\", "~x\ny*"] {
            let words = [
                quote(name),
                escape(name, None),
                format!("'{}", escape(name, Some('\''))),
                format!("\"{}", escape(name, Some('"'))),
            ];
            assert_eq!(words.each_ref().map(|word| value(word).unwrap()), [name; 4], "{words:?}");
        }
    }
}
