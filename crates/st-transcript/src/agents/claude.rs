//! Claude Code: a line for each block of a message, in a tree by `parentUuid`.

use serde_json::Value;
use st_core::conversation::Topic;

use super::Transcripts;
use crate::format::{Format, Found, Link, list, string, tagged, words};
use crate::places::{entries, newest};

pub const TRANSCRIPTS: Transcripts = Transcripts {
    directory: |environment| environment.chosen("CLAUDE_CONFIG_DIR", ".claude").join("projects"),
    find: |projects, session| {
        newest(entries(projects).map(|it| it.join(format!("{session}.jsonl"))))
    },
    format: || Box::new(Claude),
};

const BOOKKEEPING: &str = "agent-* ai-title api-request* atis-latch attribution-snapshot call-started \
    content-replacement cost-state custom-title declined-call file-history-* last-prompt mode permission-mode pr-link \
    progress queue-operation summary tag tools-used worktree-state";

struct Claude;

impl Format for Claude {
    /// A rewind is followed by something that the user typed. The parents of other rows cannot be
    /// used, since parallel tool calls branch too.
    fn link<'a>(&self, record: &'a Value) -> Option<Link<'a>> {
        let id = record["uuid"].as_str().filter(|_| record["isSidechain"] != true)?;
        let parent = match (string(&record["type"]), string(&record["subtype"])) {
            ("user", _) if results(record).next().is_none() => record.get("parentUuid"),
            ("system", "local_command") => record.get("parentUuid"),
            ("system", "compact_boundary") => {
                record.get("logicalParentUuid").filter(|it| it.is_string())
            }
            _ => None,
        };
        Some(Link { id, parent })
    }

    fn read(&mut self, record: &Value, found: &mut Found) {
        let content = &record["message"]["content"];
        match string(&record["type"]) {
            _ if record["isSidechain"] == true => {}
            "user" if record["isMeta"] == true || record["isCompactSummary"] == true => {}
            "user" => {
                for block in results(record) {
                    let text = words(&block["content"]);
                    found.result(&block["tool_use_id"], &text, block["is_error"] == true);
                }
                typed(&words(content), found);
            }
            "assistant" if record["isApiErrorMessage"] == true => found.error(&words(content)),
            // It makes these up, to close a turn that was cut off.
            "assistant" if record["message"]["model"] == "<synthetic>" => {}
            "assistant" => {
                found.assistant(string(content));
                for block in list(content) {
                    match string(&block["type"]) {
                        "text" => found.assistant(string(&block["text"])),
                        "tool_use" => {
                            found.call(&block["id"], string(&block["name"]), &block["input"])
                        }
                        _ => {}
                    }
                }
            }
            "system" if record["subtype"] == "compact_boundary" => found.compaction(),
            "system" if record["subtype"] == "local_command" => {
                typed(string(&record["content"]), found)
            }
            // A prompt that was typed during a turn.
            "attachment" if record["attachment"]["type"] == "queued_command" => {
                typed(&words(&record["attachment"]["prompt"]), found);
            }
            "system" | "attachment" => {}
            other => found.nothing(other, BOOKKEEPING),
        }
    }
}

fn results(record: &Value) -> impl Iterator<Item = &Value> {
    list(&record["message"]["content"]).iter().filter(|block| block["type"] == "tool_result")
}

/// Commands, their output and news of background work are all written as the user's words.
fn typed(text: &str, found: &mut Found) {
    let inside = |tag| tagged(text, tag).unwrap_or_default();
    match text.strip_prefix('<').and_then(|rest| rest.split_once('>')).map(|(tag, _)| tag) {
        Some("command-name" | "command-message") => {
            found.user(format!("{} {}", inside("command-name"), inside("command-args")).trim());
        }
        Some("bash-input") => found.user(&format!("!{}", inside("bash-input"))),
        Some("bash-stdout") => {
            found.notice(None, &[inside("bash-stdout"), inside("bash-stderr")].concat())
        }
        Some(tag @ ("local-command-stdout" | "local-command-stderr")) => {
            found.notice(None, inside(tag))
        }
        Some("task-notification") => {
            let report = format!("{}\n\n{}", inside("summary"), inside("result"));
            let is_agents = inside("summary").starts_with("Agent");
            found.notice(is_agents.then_some(Topic::Subagent), report.trim());
        }
        _ if text.starts_with("[Request interrupted by user") => found.interruption(),
        _ => found.user(&without_paste_marks(text)),
    }
}

/// A long paste is put between tags, each on a line of its own.
fn without_paste_marks(text: &str) -> String {
    let is_mark = |line: &&str| {
        let tag = line.trim_end().strip_prefix('<').map(|rest| rest.trim_start_matches('/'));
        tag.is_some_and(|tag| tag.starts_with("pasted_content id=\"") && tag.ends_with("\">"))
    };
    match text.split_inclusive('\n').any(|line| is_mark(&line)) {
        true => {
            String::from_iter(text.split_inclusive('\n').filter(|it| !is_mark(it))).trim().into()
        }
        false => text.into(),
    }
}
