//! A process on Windows is given one line of text, and finds its own words in it.

/// The words that Microsoft's C runtime finds.
pub fn split(line: &str) -> Vec<String> {
    let (mut words, mut word) = (Vec::new(), None::<String>);
    let (mut rest, mut quoted) = (line, false);
    while let Some(character) = rest.chars().next() {
        let slashes = rest.len() - rest.trim_start_matches('\\').len();
        let (mut text, mut length) = (&rest[..character.len_utf8()], character.len_utf8());
        match character {
            '\\' if !words.is_empty() && rest[slashes..].starts_with('"') => {
                // Half of them stay. An odd one makes the quote an ordinary character.
                (text, length) =
                    (&rest[slashes.div_ceil(2)..slashes + slashes % 2], slashes + slashes % 2);
            }
            '\\' => (text, length) = (&rest[..slashes], slashes),
            // cmd.exe takes one more pair of quotes around all that it is to run.
            '"' if word.is_none() && runs_the_rest(&words) && rest.starts_with("\"\"") => {
                rest = rest[1..].strip_suffix('"').unwrap_or(&rest[1..]);
                (text, length) = ("", rest.len().min(1));
                quoted = true;
            }
            '"' if quoted && rest.starts_with("\"\"") => length = 2,
            '"' => (text, quoted) = ("", !quoted),
            ' ' | '\t' if !quoted => {
                words.extend(word.take());
                rest = &rest[1..];
                continue;
            }
            _ => {}
        }
        word.get_or_insert_default().push_str(text);
        rest = &rest[length..];
    }
    words.into_iter().chain(word).collect()
}

fn runs_the_rest(words: &[String]) -> bool {
    words.last().is_some_and(|last| last.eq_ignore_ascii_case("/c"))
}

/// The line in which a program finds these words.
pub fn join(words: impl IntoIterator<Item = String>) -> String {
    let one = |word: String| match word.is_empty() || word.contains([' ', '\t', '\n', '"']) {
        true => quote(&word, "\\\""),
        false => word,
    };
    Vec::from_iter(words.into_iter().map(one)).join(" ")
}

/// Backslashes count double before a quote, the closing one included.
fn quote(word: &str, inner_quote: &str) -> String {
    let doubled = |part: &str| format!("{part}{}", &part[part.trim_end_matches('\\').len()..]);
    format!("\"{}\"", Vec::from_iter(word.split('"').map(doubled)).join(inner_quote))
}

/// The line for cmd.exe to run a batch file, such as npm's shims, and to act on nothing in its
/// arguments. `None` if one has a line break, at which cmd.exe would stop reading.
pub fn for_batch_file(path: &str, arguments: impl IntoIterator<Item = String>) -> Option<String> {
    // A `%` has no escape here. An empty piece of a variable after it keeps it from opening a name.
    let guarded = |word: &str| quote(word, "\"\"").replace('%', "%%cd:~,%");
    let is_plain = |it: char| it.is_alphanumeric() || "-_./:\\@+".contains(it);
    let mut line = format!("cmd.exe /e:on /v:off /d /c \"{}", guarded(path));
    for argument in arguments {
        if argument.contains(['\n', '\r']) {
            return None;
        }
        let needs_nothing = !argument.is_empty() && argument.chars().all(is_plain);
        line += &format!(" {}", if needs_nothing { argument } else { guarded(&argument) });
    }
    Some(line + "\"")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_splits_as_in_microsofts_examples() {
        for (line, words) in [
            (r#"p "a b c" d e"#, &["a b c", "d", "e"][..]),
            (r#"p "ab\"c" "\\" d"#, &["ab\"c", "\\", "d"]),
            (r#"p a\\\b d"e f"g h"#, &[r"a\\\b", "de fg", "h"]),
            (r#"p a\\\"b c d"#, &[r#"a\"b"#, "c", "d"]),
            (r#"p a\\\\"b c" d e"#, &[r"a\\b c", "d", "e"]),
            (r#"p a"b"" c d"#, &["ab\" c d"]),
            (r#"cmd /c ""C:\a b\claude.cmd" "x y"""#, &["/c", r"C:\a b\claude.cmd", "x y"]),
            (r#"cmd /c """#, &["/c", ""]),
        ] {
            assert_eq!(split(line)[1..], *words, "{line}");
        }
    }

    #[test]
    fn every_short_word_comes_back_from_its_line() {
        let letters = ["", "é", " ", "\\", "\""];
        for number in 0..letters.len().pow(5) {
            let word: String =
                (0..5).map(|place| letters[number / 5_usize.pow(place) % 5]).collect();
            let words = [r"C:\a b\p.exe".into(), word, "last".into()];
            assert_eq!(split(&join(words.clone())), words);
        }
    }

    #[test]
    fn a_batch_files_arguments_mean_nothing_to_cmd() {
        let line = |argument: &str| for_batch_file(r"C:\a b\x.cmd", ["-v".into(), argument.into()]);
        let expected =
            r#"cmd.exe /e:on /v:off /d /c ""C:\a b\x.cmd" -v "a ""& calc %%cd:~,%X%%cd:~,% \\"""#;
        assert_eq!(line(r#"a "& calc %X% \"#).unwrap(), expected);
        assert_eq!(line("two\nlines"), None);
    }
}
