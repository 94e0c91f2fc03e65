//! The tour's questions and plans.

use serde_json::json;
use st_core::agent::AgentKind::{Codex, Copilot, Gemini, Kimi, Qwen};
use st_core::listing::{PromptKind, State};
use st_core::wire::Effect;
use st_testkit::{Hold, Reply, Request};

use super::Tour;
use crate::desk::answer;
use crate::habits;

const PLAN: &str = "# Tidy the parser\n\n1. Move **tokens** into `lexer.rs`\n2. Keep the API\n";

impl Tour<'_> {
    pub fn question(&self) {
        if self.kind == Codex {
            return self.question_aside();
        }
        let told = Reply::text("Noted.");
        self.turn("ask me", [habits::ask(self.kind), told], "waiting done", || {
            let (prompt, reading) = self.terminal.wait_dialog();
            assert_eq!(prompt.kind, PromptKind::Question);
            assert_eq!(prompt.detail.as_deref(), Some(habits::QUESTION));
            if self.kind == Copilot {
                assert_eq!(reading.choices[1].label, "Blue");
                self.terminal.key("Down");
                self.terminal.wait_text("❯ Blue");
                answer(&self.terminal, Effect::Other);
                return;
            }
            assert_eq!(reading.choices[1].label, "Blue · cold");
            self.terminal.choose(&reading.choices[1]);
            if self.kind == Kimi {
                self.terminal.wait_text("Ready to submit");
                answer(&self.terminal, Effect::Other);
            }
        });
        // The call that offered the choices names each once, and the answer names one again.
        let mentions = |request: &Request| request.body.to_string().matches("Blue").count();
        let asked = self.desk.provider.wait_request("the prompt", |it| it.user_said("ask me"));
        self.desk.provider.wait_request("the answer", |it| mentions(it) >= mentions(&asked) + 2);
    }

    /// Codex goes on with its turn, and keeps the question folded until it is asked for.
    fn question_aside(&self) {
        let hold = Hold::new();
        let replies = [habits::ask(Codex), Reply::text("Going on.").held(&hold)];
        self.turn("ask me", replies, "waiting working done", || {
            let prompt = self.terminal.wait_state(State::Waiting).prompt.unwrap();
            assert_eq!(prompt.kind, PromptKind::Question);
            assert_eq!(prompt.detail.as_deref(), Some(habits::QUESTION));
            hold.wait_reached();
            self.terminal.wait_text("to answer");
            self.terminal.key("S-Left");
            self.terminal.wait_text("2. Blue");
            assert_eq!(self.listed().prompt.map(|it| it.id), Some(prompt.id));
            self.terminal.key("2");
            self.terminal.wait_state(State::Working);
            hold.release();
        });
        self.desk.provider.wait_request("the answer", |it| it.user_said(r#""answer":"Blue""#));
    }

    pub fn plan(&self) {
        if self.kind == Copilot {
            self.terminal.key("S-Tab");
            self.terminal.wait_text("Plan ·");
        } else {
            self.terminal.submit("/plan");
            self.terminal.wait_screen("plan mode", |it| it.to_lowercase().contains("plan mode"));
        }
        let reply = match self.kind {
            Gemini => Reply::tool("exit_plan_mode", json!({"plan_filename": "tidy.md"})),
            Qwen => Reply::tool("exit_plan_mode", json!({"plan": PLAN})),
            Copilot => Reply::tool("exit_plan_mode", json!({"summary": PLAN})),
            _ => Reply::tool("ExitPlanMode", json!({})),
        };
        let hold = Hold::new();
        self.turn("draw it up", [reply.delayed(&hold)], "waiting done", || {
            if matches!(self.kind, Gemini | Kimi) {
                self.write_plan_file();
            }
            hold.release();
            assert_eq!(answer(&self.terminal, Effect::Allow).kind, PromptKind::Plan);
        });
    }

    /// Codex asks once its turn is over, and tells neither its hooks nor its terminal.
    pub fn plan_after_the_turn(&self) {
        self.terminal.key("S-Tab");
        self.terminal.wait_text("Plan mode");
        let plan = format!("<proposed_plan>\n{PLAN}</proposed_plan>");
        self.desk.provider.on("draw it up", [Reply::text(&plan)]);
        self.desk.prompt(Codex, &self.terminal, "draw it up");
        assert_eq!(self.terminal.wait_state(State::Waiting).prompt.unwrap().kind, PromptKind::Plan);
        self.terminal.key("Esc");
        self.terminal.wait_state(State::Idle);
    }

    /// Where the agent has told the model to put its plan.
    fn write_plan_file(&self) {
        let request = self.desk.provider.wait_request("the plan's place", |request| {
            request.user_said("draw it up") && request.contains("/plans/")
        });
        let body = request.body.to_string();
        let mut words = body.split(|it: char| !it.is_alphanumeric() && !"/._-".contains(it));
        let path = words.rfind(|word| word.starts_with('/') && word.contains("/plans/")).unwrap();
        let (directory, name) = path.split_once("/plans/").unwrap();
        let name = if self.kind == Gemini { "tidy.md" } else { name };
        self.desk.home.write(format!("{directory}/plans/{name}"), PLAN);
    }
}
