//! Turning text that was written for a terminal into what reads well in a notification.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use st_core::time::Timestamp;

/// The words of `markdown` without its marks, run together as one paragraph.
pub fn plain_text(markdown: &str) -> String {
    let options = Options::ENABLE_TABLES | Options::ENABLE_TASKLISTS;
    let (mut text, mut after_block) = (String::new(), false);
    for event in Parser::new_ext(markdown, options) {
        let words = match &event {
            Event::Text(words) | Event::Code(words) => words,
            Event::Html(words) | Event::InlineHtml(words) => words,
            Event::SoftBreak | Event::HardBreak => " ",
            Event::End(TagEnd::Emphasis | TagEnd::Strong | TagEnd::Link | TagEnd::Image) => "",
            Event::End(_) | Event::Start(Tag::List(_)) => {
                after_block = !text.is_empty();
                continue;
            }
            _ => continue,
        };
        if std::mem::take(&mut after_block) {
            text.truncate(text.trim_end().len());
            text += if text.ends_with(['.', ':', '!', '?']) { " " } else { " · " };
        }
        text += words;
    }
    text.trim_end().into()
}

/// Each "until TIMESTAMP" as "for 2h 5m". The machine's time zone need not be the reader's.
pub fn with_durations(text: &str, now: Timestamp) -> String {
    let mut parts = text.split(" until ");
    let mut shown = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let (raw, rest) = part.split_at(part.find('Z').map_or(0, |end| end + 1));
        shown += &match serde_json::from_value::<Timestamp>(raw.into()) {
            Ok(time) => format!(" for {}{rest}", time_until(time, now)),
            Err(_) => format!(" until {part}"),
        };
    }
    shown
}

pub fn time_until(time: Timestamp, now: Timestamp) -> String {
    let minutes = time.since(now).as_secs().div_ceil(60);
    match (minutes / (24 * 60), minutes / 60 % 24, minutes % 60) {
        (0, 0, minutes) => format!("{minutes}m"),
        (0, hours, minutes) => format!("{hours}h {minutes}m"),
        (days, hours, _) => format!("{days}d {hours}h"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markdown_loses_its_marks_and_none_of_its_words() {
        let reply = "## Done\n\nI **fixed** [the test](src/a.rs:3):\n\n- ran `rm *.o *.a`\n  \
                     - kept my_var_name and Vec<String>\n\n```sh\nmake\n```\nAll pass.";
        assert_eq!(
            plain_text(reply),
            "Done · I fixed the test: ran rm *.o *.a · kept my_var_name and Vec<String> · make · All pass."
        );
    }

    #[test]
    fn a_time_becomes_how_long_it_is_until_then() {
        let shown = |text| with_durations(text, Timestamp(0));
        assert_eq!(shown("closed until 1970-01-01T02:05:00Z, and so"), "closed for 2h 5m, and so");
        assert_eq!(shown("closed until 1970-01-04T01:00:00Z"), "closed for 3d 1h");
        assert_eq!(shown("wait until Zoe is back"), "wait until Zoe is back");
    }
}
