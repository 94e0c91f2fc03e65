//! What `st log` and `st reply` make of the tour.

use st_core::agent::AgentKind::{Codex, Copilot, Kimi, Pi, Qwen};
use st_core::conversation::{Item, ItemKind, Topic, waiting_call};
use st_testkit::wait_for;

use super::Tour;

impl Tour<'_> {
    fn items(&self) -> Vec<Item> {
        let log = self.desk.home.st(&["log", &self.terminal.id, "--json"]).json();
        assert_eq!(log["notes"], serde_json::json!([]));
        serde_json::from_value(log["items"].clone()).unwrap()
    }

    pub fn replied(&self, text: &str) {
        assert_eq!(self.desk.home.st(&["reply", &self.terminal.id]).ok(), format!("{text}\n"));
    }

    /// While its dialog is open.
    pub fn edit_is_read(&self) {
        let (prompt, _) = self.terminal.wait_dialog();
        let call = wait_for("the waiting edit", || {
            let items = self.items();
            waiting_call(&self.listed(), &prompt.id, items.iter().rev().cloned())
                .ok_or(format!("{items:#?}"))
        });
        assert!(call.tool.unwrap().diff.unwrap().ends_with("\n+hi\n"));
    }

    pub fn all_is_read(&self) {
        let items = self.items();
        let has = |topic, text: &str| {
            let found = items
                .iter()
                .find(|it| it.topic == Some(topic) && it.texts().any(|it| it.contains(text)));
            found.unwrap_or_else(|| panic!("no {topic:?} with {text:?} in {items:#?}"))
        };
        let prompts = items.iter().filter(|item| item.kind == ItemKind::User).map(|it| &it.text);
        assert_eq!(
            Vec::from_iter(prompts.take(3)),
            ["say hello", "run the build", "run the release"]
        );
        assert!(has(Topic::Command, "./job build").tool.as_ref().unwrap().result.is_some());
        has(Topic::Error, "Scripted refusal");
        // Qwen Code writes nothing of an interruption.
        if self.kind != Qwen {
            has(Topic::Interruption, "");
        }
        if self.kind != Pi {
            has(Topic::Subagent, "survey the land");
            has(Topic::Command, "touch left");
            has(Topic::Command, "touch right");
        }
        // Gemini CLI keeps its plan in a file, and gives the call only its name.
        if matches!(self.kind, Codex | Kimi | Qwen | Copilot) {
            has(Topic::Plan, "Tidy the parser");
        }
    }
}
