//! What an agent's reader does: say what one record holds.

use serde_json::Value;
use st_core::conversation::{Item, ItemKind, Topic};
use st_core::text::without_colours;
use st_core::time::Timestamp;

use crate::tools;

/// It is given a transcript's records last first, so a result comes before its call.
pub trait Format: Send {
    /// For a transcript that is a tree, where a rewind leaves a branch behind.
    fn link<'a>(&self, _record: &'a Value) -> Option<Link<'a>> {
        None
    }

    fn read(&mut self, record: &Value, found: &mut Found);
}

pub struct Link<'a> {
    pub id: &'a str,
    /// The id of the record before it, or null at the root. `None` to take whichever lies before it.
    pub parent: Option<&'a Value>,
}

/// What one record holds, oldest first.
#[derive(Default)]
pub struct Found {
    /// A tool call comes with the id that its result has.
    pub items: Vec<(Item, Option<String>)>,
    pub results: Vec<ToolResult>,
    /// Names the record, where its place does not.
    pub key: Option<String>,
    pub is_unknown: bool,
    /// The records before it are no part of the conversation.
    pub is_first: bool,
    /// The transcript that has what came before, and where that ends in it.
    pub continues: Option<(String, u64)>,
}

pub struct ToolResult {
    pub call: String,
    pub text: String,
    pub failed: bool,
}

impl Found {
    pub fn user(&mut self, text: &str) {
        self.say(ItemKind::User, None, text);
    }

    pub fn assistant(&mut self, text: &str) {
        self.say(ItemKind::Assistant, None, text);
    }

    pub fn notice(&mut self, topic: Option<Topic>, text: &str) {
        self.say(ItemKind::Notice, topic, &without_colours(text));
    }

    /// Agents often pass on a provider's whole JSON body, of which only the message is kept.
    pub fn error(&mut self, text: &str) {
        let body = text.find('{').and_then(|start| first_value(&text[start..]));
        let (body, _) = body.unwrap_or_default();
        let message = body["error"]["message"].as_str().or(body["message"].as_str());
        self.notice(Some(Topic::Error), message.unwrap_or(text));
    }

    pub fn interruption(&mut self) {
        self.notice(Some(Topic::Interruption), "Interrupted.");
    }

    pub fn compaction(&mut self) {
        self.notice(Some(Topic::Compaction), "The conversation was compacted.");
    }

    pub fn call(&mut self, id: &Value, name: &str, input: &Value) {
        self.items.push((tools::call(name, input), id.as_str().map(Into::into)));
    }

    pub fn result(&mut self, call: &Value, text: &str, failed: bool) {
        if let Some(call) = call.as_str() {
            self.results.push(ToolResult {
                call: call.into(),
                text: without_colours(text),
                failed,
            });
        }
    }

    /// For a record whose `kind` gives no item. `known` lists such kinds with spaces between, and
    /// one that ends in `*` stands for all that start so.
    pub fn nothing(&mut self, kind: &str, known: &str) {
        self.is_unknown |= !known.split_whitespace().any(|name| match name.strip_suffix('*') {
            Some(start) => kind.starts_with(start),
            None => kind == name,
        });
    }

    fn say(&mut self, kind: ItemKind, topic: Option<Topic>, text: &str) {
        if !text.trim().is_empty() {
            self.items.push((Item::new(kind, topic, text), None));
        }
    }
}

/// Empty for anything but a string.
pub fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Empty for anything but an array.
pub fn list(value: &Value) -> &[Value] {
    value.as_array().map(Vec::as_slice).unwrap_or_default()
}

/// The words of a message's content, which is a string or a list of parts. Thoughts are left out.
pub fn words(content: &Value) -> String {
    let parts = list(content).iter().filter(|part| part["thought"] != true).filter_map(|part| {
        let is_image = string(&part["type"]).contains("image") || part["inlineData"].is_object();
        part["text"].as_str().or(is_image.then_some("[image]"))
    });
    content.as_str().map_or_else(|| Vec::from_iter(parts).join("\n"), Into::into)
}

pub fn time_of(record: &Value) -> Option<Timestamp> {
    let written =
        record["timestamp"].as_str().and_then(|it| serde_json::from_value(it.into()).ok());
    written.or(record["time"].as_i64().map(Timestamp))
}

/// What stands between `<tag>` and `</tag>`.
pub fn tagged<'a>(text: &'a str, tag: &str) -> Option<&'a str> {
    let (_, rest) = text.split_once(&format!("<{tag}>"))?;
    Some(rest.split_once(&format!("</{tag}>"))?.0)
}

/// The JSON value that `text` starts with, and the rest.
pub fn first_value(text: &str) -> Option<(Value, &str)> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter();
    let value = values.next()?.ok()?;
    Some((value, text.get(values.byte_offset()..)?))
}
