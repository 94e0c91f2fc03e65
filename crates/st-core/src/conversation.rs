//! An agent's conversation, as `st log --json` prints it and the phone shows it.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::listing::{Agent, PromptKind};
use crate::text;
use crate::text::CUT_MARK;
use crate::time::Timestamp;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, TS)]
pub struct Item {
    /// The same each time that the conversation is read.
    pub id: String,
    pub kind: ItemKind,
    /// Markdown from the assistant or in a plan. Of another tool call: its command, file or subject.
    pub text: String,
    pub topic: Option<Topic>,
    pub time: Option<Timestamp>,
    pub tool: Option<ToolCall>,
    /// Some text here is only the start of what the transcript has.
    pub cut: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, TS)]
#[serde(rename_all = "lowercase")]
pub enum ItemKind {
    User,
    Assistant,
    Tool,
    Notice,
}

/// What a tool call or a notice is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, TS)]
#[serde(rename_all = "lowercase")]
pub enum Topic {
    Command,
    Edit,
    Plan,
    Question,
    Subagent,
    Error,
    Interruption,
    Compaction,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, TS)]
pub struct ToolCall {
    pub name: String,
    /// Its arguments, where the item's text and `diff` do not say it all.
    pub input: Option<String>,
    /// Lines that start with `+`, `-` or a space, under headings that start with `@@`.
    pub diff: Option<String>,
    /// Null until the call has ended.
    pub result: Option<String>,
    pub failed: bool,
}

impl Item {
    pub fn new(kind: ItemKind, topic: Option<Topic>, text: impl Into<String>) -> Self {
        let (id, text) = (String::new(), text.into());
        Self { id, kind, text, topic, time: None, tool: None, cut: false }
    }

    /// Its text, and then its tool's input, diff and result.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        let details = self.tool.iter().flat_map(|tool| [&tool.input, &tool.diff, &tool.result]);
        std::iter::once(&self.text).chain(details.flatten()).map(String::as_str)
    }

    /// Keeps at most `limit` bytes of each of its texts.
    pub fn cut_to(&mut self, limit: usize) {
        let details =
            self.tool.iter_mut().flat_map(|it| [&mut it.input, &mut it.diff, &mut it.result]);
        for long in std::iter::once(&mut self.text).chain(details.flatten()) {
            self.cut |= long.len() > limit;
            long.truncate(text::prefix(long, limit).len());
        }
    }
}

/// The edit or the over-long command that `agent`'s prompt asks about, among the latest items of
/// its conversation. People approve by what this shows, so any doubt gives `None`.
pub fn waiting_call(
    agent: &Agent,
    prompt: &str,
    newest_first: impl Iterator<Item = Item>,
) -> Option<Item> {
    let prompt = agent.prompts.iter().find(|it| it.id == prompt)?;
    let detail = prompt.detail.as_deref().filter(|_| prompt.kind == PromptKind::Permission)?;
    let alike = agent.prompts.iter().filter(|it| it.detail == prompt.detail).count();
    // A subagent's call is not in this conversation, and may look like one that is.
    if alike > 1 || !agent.subagents.is_empty() {
        return None;
    }
    let is_asked = |item: &Item| match (item.topic, detail.strip_suffix(CUT_MARK)) {
        (Some(Topic::Command), Some(start)) if prompt.cut => item.text.starts_with(start),
        // Either may be a relative path.
        (Some(Topic::Edit), _) => {
            let ends = |long: &str, short: &str| long.ends_with(&format!("/{short}"));
            item.text == detail || ends(&item.text, detail) || ends(detail, &item.text)
        }
        _ => false,
    };
    let turn = newest_first.take_while(|item| item.kind != ItemKind::User);
    let open = turn.filter(|item| item.tool.as_ref().is_some_and(|tool| tool.result.is_none()));
    let mut asked = open.filter(is_asked);
    asked.next().filter(|_| asked.next().is_none())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn asking(details: &[&str]) -> Agent {
        let prompts = details.iter().enumerate().map(|(id, detail)| {
            let cut = detail.ends_with(CUT_MARK);
            json!({"id": id.to_string(), "kind": "permission", "detail": detail, "cut": cut})
        });
        let agent = json!({
            "kind": "claude", "hooked": true, "state": "waiting", "since": "2026-01-01T00:00:00Z",
            "evidence": "", "stale": false, "prompts": Vec::from_iter(prompts), "subagents": [], "tasks": [],
        });
        serde_json::from_value(agent).unwrap()
    }

    fn call(topic: Topic, text: &str, result: Option<&str>) -> Item {
        let tool = Some(ToolCall { result: result.map(Into::into), ..ToolCall::default() });
        Item { tool, ..Item::new(ItemKind::Tool, Some(topic), text) }
    }

    #[test]
    fn only_the_one_open_call_of_this_turn_is_taken_for_a_prompt() {
        let found = |agent: &Agent, items: &[&Item]| {
            waiting_call(agent, "0", items.iter().copied().cloned()).map(|item| item.text)
        };
        let (open, done) = (call(Topic::Edit, "/p/a", None), call(Topic::Edit, "/p/a", Some("")));
        let (prompt, mut agent) = (Item::new(ItemKind::User, None, "go"), asking(&["/p/a"]));
        assert_eq!(found(&agent, &[&open, &done, &prompt, &open]).unwrap(), "/p/a");
        assert_eq!(found(&agent, &[&done, &prompt, &open]), None);
        assert_eq!(found(&agent, &[&open, &open]), None);
        assert_eq!(found(&agent, &[&call(Topic::Edit, "/p/ba", None)]), None);
        assert_eq!(found(&asking(&["/p/a", "/p/a"]), &[&open]), None);
        agent.subagents.push(serde_json::from_value(json!({"id": "child"})).unwrap());
        assert_eq!(found(&agent, &[&open]), None);

        let [one, other] = ["echo 1; ls", "echo 1; rm a"].map(|it| call(Topic::Command, it, None));
        assert_eq!(found(&asking(&["echo 1…"]), &[&one]).unwrap(), "echo 1; ls");
        assert_eq!(found(&asking(&["echo 1…"]), &[&one, &other]), None);
    }
}
