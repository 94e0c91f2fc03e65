//! What an edit changes, from its call's arguments alone. The file itself is never opened.

use std::time::Duration;

use serde_json::Value;
use similar::TextDiff;

/// After this long, a diff settles for marking more lines than changed.
const PATIENCE: Duration = Duration::from_millis(50);
const REPLACEMENTS: [[&str; 2]; 5] = [
    ["old_string", "new_string"],
    ["oldString", "newString"],
    ["oldText", "newText"],
    ["old_str", "new_str"],
    ["before", "after"],
];
const EVERYWHERE: [&str; 3] = ["replace_all", "replaceAll", "allow_multiple"];

pub fn diff(input: &Value) -> Option<String> {
    if let Some(content) = input["content"].as_str().or(input["file_text"].as_str()) {
        let heading = if input["mode"] == "append" { "added at the end" } else { "the whole file" };
        let lines = content.lines().map(|line| format!("+{line}\n"));
        return Some(format!("@@ {heading}\n{}", String::from_iter(lines)));
    }
    match input["edits"].as_array() {
        Some(edits) => edits.iter().map(replacement).collect(),
        None => replacement(input),
    }
}

fn replacement(edit: &Value) -> Option<String> {
    let mut pairs = REPLACEMENTS.iter();
    let (old, new) = pairs.find_map(|[old, new]| edit[*old].as_str().zip(edit[*new].as_str()))?;
    let everywhere = EVERYWHERE.iter().any(|key| edit[*key] == true);
    let mut diff = String::from(if everywhere { "@@ wherever it occurs\n" } else { "@@\n" });
    let (old, new) = (format!("{old}\n"), format!("{new}\n"));
    let changes = TextDiff::configure().timeout(PATIENCE).diff_lines(old.as_str(), new.as_str());
    for change in changes.iter_all_changes() {
        diff += &format!("{}{}\n", change.tag(), change.value().trim_end_matches('\n'));
    }
    Some(diff)
}

/// The files, one a line, and the diff of a patch in the form that `apply_patch` takes.
pub fn patch(text: &str) -> Option<(String, String)> {
    let (mut files, mut diff) = (Vec::new(), String::new());
    for line in text.trim_start().strip_prefix("*** Begin Patch")?.lines().skip(1) {
        match line.strip_prefix("*** ").map(|heading| (heading, heading.split_once(": "))) {
            Some((heading, Some((_, file)))) => {
                files.push(file);
                diff += &format!("@@ {heading}\n");
            }
            Some((_, None)) => {}
            None => diff += &format!("{line}\n"),
        }
    }
    Some((files.join("\n"), diff))
}
