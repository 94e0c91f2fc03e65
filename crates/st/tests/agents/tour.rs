//! Every scenario, one after another in a single launch of each agent.
//!
//! With `ST_TEST_RECORD` set to a directory, each tour is saved there as `AGENT/tour.jsonl`.

mod asking;
mod reading;

use std::fs;
use std::path::PathBuf;

use st_core::agent::AgentKind::{self, Claude, Codex, Copilot, Gemini, Kimi, Opencode, Pi, Qwen};
use st_core::listing::{PromptKind, State};
use st_core::wire::Effect;
use st_testkit::{Agent, Hold, Recorder, Reply, Terminal, wait_until};

use crate::desk::{Desk, answer};
use crate::habits;

#[test]
fn claude() {
    tour(Claude);
}

#[test]
fn codex() {
    tour(Codex);
}

#[test]
fn gemini() {
    tour(Gemini);
}

#[test]
fn opencode() {
    tour(Opencode);
}

#[test]
fn pi() {
    tour(Pi);
}

#[test]
fn kimi() {
    tour(Kimi);
}

#[test]
fn qwen() {
    tour(Qwen);
}

#[test]
fn copilot() {
    tour(Copilot);
}

struct Tour<'a> {
    kind: AgentKind,
    desk: &'a Desk,
    terminal: Terminal<'a>,
    recorder: Recorder<'a>,
}

fn tour(kind: AgentKind) {
    let agent = Agent::of(kind);
    let desk = Desk::with_hooks(&[agent]);
    let recorder = Recorder::start(&desk.home);
    desk.follow_events();
    // The screens in st-core's tests are narrower, and opencode adds a side bar at this width.
    let terminal = desk.home.terminal_with(&["--size", "132x40"], &[kind.name()]);
    terminal.wait_text(agent.ready);
    recorder.watch(&terminal);
    let tour = Tour { kind, desk: &desk, terminal, recorder };
    tour.launch();
    tour.plain_turn();
    tour.approved();
    tour.denied();
    tour.interrupted();
    tour.api_error();
    tour.subagent();
    tour.background();
    if kind != Pi {
        tour.two_at_once();
        tour.edit();
        tour.question();
    }
    if matches!(kind, Gemini | Kimi | Qwen | Copilot) {
        tour.plan();
    }
    if kind == Codex {
        tour.plan_after_the_turn();
    }
    tour.all_is_read();
    tour.exit();
}

impl Drop for Tour<'_> {
    fn drop(&mut self) {
        if let Some(directory) = std::env::var_os("ST_TEST_RECORD") {
            let directory = PathBuf::from(directory).join(self.kind.name());
            fs::create_dir_all(&directory).unwrap();
            // These three tell every state by hooks, so a replay needs no screens.
            let skips_screens = matches!(self.kind, Opencode | Pi | Kimi);
            let recording = self.recorder.recording();
            let rows = recording.split_inclusive('\n');
            let rows = rows.filter(|row| !(skips_screens && row.contains(r#","screen":["#)));
            fs::write(directory.join("tour.jsonl"), rows.collect::<String>()).unwrap();
        }
    }
}

impl Tour<'_> {
    /// Prompts for `replies`, runs `middle`, and expects the turn to go through `states`.
    #[track_caller]
    fn turn<const N: usize>(
        &self,
        prompt: &str,
        replies: [Reply; N],
        states: &str,
        middle: impl FnOnce(),
    ) {
        eprintln!("{}: {prompt}", self.kind);
        self.desk.provider.on(prompt, replies);
        self.desk.expect_states(&self.terminal, states, || {
            self.desk.prompt(self.kind, &self.terminal, prompt);
            middle();
            self.terminal.wait_agent(states, |agent| states.ends_with(agent.state.name()));
        });
    }

    fn listed(&self) -> st_core::listing::Agent {
        self.terminal.listed().agent.unwrap()
    }

    fn launch(&self) {
        // These two say nothing before their first prompt.
        let state = if matches!(self.kind, Kimi | Copilot) { State::Unknown } else { State::Idle };
        assert_eq!(self.terminal.wait_state(state).kind, self.kind.name());
    }

    fn plain_turn(&self) {
        let hold = Hold::new();
        self.turn("say hello", [Reply::text("Hello there.").held(&hold)], "working done", || {
            self.terminal.wait_agent("a hooked turn", |agent| {
                agent.state == State::Working && agent.hooked && agent.session_id.is_some()
            });
            hold.release();
        });
        self.replied("Hello there.");
        if self.kind == Codex {
            self.terminal
                .wait_agent("its reply", |it| it.last_reply.as_deref() == Some("Hello there."));
        } else {
            assert_eq!(self.listed().last_reply, None);
        }
    }

    fn approved(&self) {
        self.turn("run the build", [Reply::shell("./job build")], "waiting working done", || {
            let prompt = answer(&self.terminal, Effect::Allow);
            assert_eq!(prompt.kind, PromptKind::Permission);
            assert_eq!(prompt.detail.as_deref(), Some("./job build"));
            wait_until("the tool to start", || self.desk.job_ran("build"));
            // The tool cannot end before this, so its end is not what tells of the approval.
            assert_eq!(self.terminal.wait_state(State::Working).prompt, None);
            self.desk.finish_job("build");
        });
    }

    fn denied(&self) {
        // Pi and Kimi Code tell the model, and go on.
        let states = if matches!(self.kind, Pi | Kimi) { "waiting done" } else { "waiting idle" };
        self.turn("run the release", [Reply::shell("./job release")], states, || {
            answer(&self.terminal, Effect::Deny);
        });
        assert!(!self.desk.job_ran("release"));
    }

    fn interrupted(&self) {
        let hold = Hold::new();
        self.turn(
            "think it over",
            [Reply::text("Thinking.\n").held(&hold)],
            "working idle",
            || {
                hold.wait_reached();
                self.terminal.wait_state(State::Working);
                self.terminal.key("Esc");
                if self.kind == Opencode {
                    self.terminal.wait_text("again to interrupt");
                }
                if matches!(self.kind, Opencode | Copilot) {
                    self.terminal.key("Esc");
                }
            },
        );
        hold.release();
    }

    fn api_error(&self) {
        self.turn("break down", [Reply::error(400, "Scripted refusal")], "failed", || {});
        let kind = if self.kind == Kimi { "APIStatusError" } else { "invalid_request" };
        self.terminal.wait_agent(kind, |agent| agent.error.as_deref() == Some(kind));
        if matches!(self.kind, Claude | Codex | Gemini | Copilot) {
            wait_until("the provider's words", || {
                self.desk.home.st(&["ls"]).ok().contains("Scripted refusal")
            });
        }
    }

    /// A server that is left running holds up neither its own turn's end nor a later one's.
    fn background(&self) {
        let Some(call) = habits::in_background(self.kind, "./job server") else { return };
        self.turn("start the server", [call], "waiting done", || {
            answer(&self.terminal, Effect::Allow);
        });
        self.terminal.wait_agent("the server", |agent| agent.background == 1);
        assert!(self.desk.home.st(&["ls"]).ok().contains("1 in the background"));
        let hold = Hold::new();
        self.turn("and meanwhile", [Reply::text("Yes.").held(&hold)], "working done", || {
            self.terminal.wait_state(State::Working);
            hold.release();
        });
        assert_eq!(self.listed().background, 1);

        let asked = || self.desk.provider.requests().len();
        let (before, since) = (asked(), self.listed().since);
        self.desk.finish_job("server");
        if matches!(self.kind, Claude | Kimi | Qwen) {
            wait_until("a turn that reads the result", || asked() > before);
            self.terminal.wait_agent("its end", |it| it.state == State::Done && it.since != since);
        }
        self.terminal.wait_agent("no server", |it| (it.state, it.background) == (State::Done, 0));
        wait_until("st events", || self.desk.states(&self.terminal).last().unwrap() == "done");
    }

    fn subagent(&self) {
        let (hold, session) = (Hold::new(), self.listed().session_id);
        let (call, sort) = habits::delegate(self.kind, "survey the land");
        let report = habits::report_back(self.kind).held(&hold);
        // Qwen Code's subagents may not ask, and nor may a Pi with no screen: the call itself does.
        let child_asks = !matches!(self.kind, Pi | Qwen);
        let steps = child_asks.then(|| Reply::shell("touch surveyed")).into_iter().chain([report]);
        self.desk.provider.on("survey the land", steps);
        self.turn("send a scout", [call], "waiting working done", || {
            answer(&self.terminal, Effect::Allow);
            hold.wait_reached();
            let agent = self.terminal.wait_agent("the subagent to be listed", |agent| {
                agent.state == State::Working
                    && agent.subagents.len() == usize::from(self.kind != Pi)
            });
            if let Some(subagent) = agent.subagents.first() {
                assert_eq!(subagent.kind.as_deref(), Some(sort));
                assert_eq!(subagent.description.as_deref(), habits::description(self.kind));
            }
            hold.release();
        });
        let agent = self.listed();
        assert_eq!((agent.subagents, agent.session_id), (Vec::new(), session));
        assert_eq!(self.desk.home.project().join("surveyed").exists(), child_asks);
    }

    fn two_at_once(&self) {
        let both = Reply::shell("touch left").and_shell("touch right");
        self.desk.provider.on("do both", [both]);
        self.desk.prompt(self.kind, &self.terminal, "do both");
        if matches!(self.kind, Codex | Gemini | Copilot) {
            // Their hooks come in either order, so `st` has to find the front one on the screen.
            let (shown, _) = self.terminal.wait_dialog();
            self.terminal.wait_agent("that prompt first", |agent| {
                agent.prompt.as_ref().is_some_and(|first| first.id == shown.id)
            });
        }
        let first = answer(&self.terminal, Effect::Allow);
        wait_until("the other dialog", || self.terminal.wait_dialog().0.id != first.id);
        self.terminal.wait_agent("the first prompt to close", |agent| {
            agent.prompts.len() == 1 && agent.prompts[0].id != first.id
        });
        assert_ne!(answer(&self.terminal, Effect::Allow).detail, first.detail);
        self.terminal.wait_state(State::Done);
        assert!(["left", "right"].iter().all(|name| self.desk.home.project().join(name).exists()));
        wait_until("st events", || self.desk.states(&self.terminal).last().unwrap() == "done");
    }

    fn edit(&self) {
        // Codex asks only before it changes what its sandbox guards.
        let name = if self.kind == Codex { ".codex/notes.txt" } else { "notes.txt" };
        let file = self.desk.home.project().join(name);
        let path = file.to_str().unwrap();
        self.turn("take notes", [habits::write(self.kind, path)], "waiting done", || {
            self.edit_is_read();
            assert_eq!(answer(&self.terminal, Effect::Allow).detail.as_deref(), Some(path));
        });
        assert_eq!(self.desk.home.read(&file), "hi\n");
    }

    fn exit(&self) {
        self.terminal.submit(habits::exit_command(self.kind));
        assert_eq!(self.terminal.wait_exit(), 0);
        self.terminal.wait_listed("the agent to go", |listed| listed.agent.is_none().then_some(()));
        assert_eq!(self.desk.home.listing().elsewhere, []);
    }
}
