//! The calls in a script of Codex's, where the script does nothing else.

use serde_json::Value;

use crate::format::first_value;

const WRAPPING: [&str; 9] = ["text(", "await ", "Promise.all(", "[", "]", ")", ",", ";", "\n"];

/// Each tool's name and input. `None` unless every input is a JSON literal: a script that computes
/// one could run something other than what it seems to.
pub fn calls(script: &str) -> Option<Vec<(&str, Value)>> {
    let mut rest = match script.split_once('\n') {
        Some((options, rest)) if options.starts_with("// @exec:") && is_one_line(options) => rest,
        _ => script,
    };
    let mut calls = Vec::new();
    while !rest.is_empty() {
        if let Some(after) = WRAPPING.iter().find_map(|word| rest.strip_prefix(word)) {
            rest = after.trim_start();
            continue;
        }
        let (name, after) = rest.strip_prefix("tools.")?.split_once('(')?;
        let (input, after) = first_value(after)?;
        let is_a_name = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        rest = after.strip_prefix(')').filter(|_| is_a_name)?;
        calls.push((name, input));
    }
    Some(calls)
}

/// JavaScript ends a comment at any of these too.
fn is_one_line(text: &str) -> bool {
    !text.contains(['\r', '\u{2028}', '\u{2029}'])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_script_that_does_more_than_call_with_literals_gives_nothing() {
        let plain = "// @exec: {}\ntext(await Promise.all([tools.apply_patch(\"a\")]));";
        assert_eq!(calls(plain), Some(vec![("apply_patch", "a".into())]));
        for script in [
            r#"await tools.apply_patch("a" + more)"#,
            "// tools.apply_patch(\"a\")\nawait tools[name](other)",
            "// @exec: {}\rrun()\nawait tools.apply_patch(\"a\")",
            r#"tools.x = tools.apply_patch("a")"#,
        ] {
            assert_eq!(calls(script), None, "{script}");
        }
    }
}
