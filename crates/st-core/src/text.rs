//! Making outside text safe to keep and to show.

/// Ends every text that was cut, within its limit.
pub const CUT_MARK: char = '…';

/// The longest prefix of `text` that fits in `limit` bytes and ends on a character boundary.
pub fn prefix(text: &str, limit: usize) -> &str {
    &text[..text.floor_char_boundary(limit)]
}

/// `text` as one line that cannot steer a terminal or reorder what is around it. Line breaks become
/// `⏎`, so that two commands never read as one; other controls are spelled out.
pub fn one_line(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\n' | '\u{2028}' | '\u{2029}' => line.push('⏎'),
            '\t' => line.push(' '),
            _ if steers_display(character) => line.extend(character.escape_default()),
            _ => line.push(character),
        }
    }
    line
}

/// `text` with its line breaks and tabs, and with any other control spelled out.
pub fn lines(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.replace("\r\n", "\n").chars() {
        match character {
            '\n' | '\t' => shown.push(character),
            _ if steers_display(character) => shown.extend(character.escape_default()),
            _ => shown.push(character),
        }
    }
    shown
}

/// Whether `character` is a control or changes the direction of the text after it.
pub fn steers_display(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{061c}' | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// A program's output without the sequences that colour it.
pub fn without_colours(text: &str) -> String {
    let mut pieces = text.split("\x1b[");
    let mut plain = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match piece.trim_start_matches(|it| matches!(it, '0'..='9' | ';')).strip_prefix('m') {
            Some(rest) => plain += rest,
            None => plain.extend(["\x1b[", piece]),
        }
    }
    plain
}

/// Advice to add to a parser's error at `offset`, if the character there is not ASCII. A curly quote
/// or a no-break space from a web page looks like the plain one.
pub fn retype_hint(text: &str, offset: usize) -> Option<String> {
    let odd = text.get(offset..)?.chars().next().filter(|it| !it.is_ascii())?;
    Some(format!("; retype U+{:04X} as a plain character", u32::from(odd)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prefix_never_splits_a_character() {
        assert_eq!(prefix("aé", 2), "a");
        assert_eq!(prefix("aé", 9), "aé");
    }

    #[test]
    fn controls_are_spelled_out() {
        assert_eq!(one_line("a\x1b[2J\nb\u{9b}\u{202e}é"), r"a\u{1b}[2J⏎b\u{9b}\u{202e}é");
    }
}
