//! Each agent's conversation under a second account: after a new one, and resumed outside st.

use st_core::agent::AgentKind::{Codex, Copilot, Gemini, Pi, Qwen};
use st_core::conversation::{Item, ItemKind};
use st_core::listing::State;
use st_testkit::{Agent, Home, Ran, Reply, wait_for};

use crate::desk::Desk;

#[track_caller]
fn wait_said(home: &Home, of: &str, expected: &[&str]) {
    wait_for("the conversation", || {
        let log = home.st(&["log", of, "--json"]);
        let json: serde_json::Value = serde_json::from_str(&log.stdout).unwrap_or_default();
        let items: Vec<Item> = serde_json::from_value(json["items"].clone()).unwrap_or_default();
        let said = items.iter().filter(|it| it.kind != ItemKind::Notice);
        let said = said.map(|it| it.text.trim()).filter(|it| !it.starts_with('/'));
        (said.eq(expected.iter().copied()) && log.stderr.is_empty())
            .then_some(())
            .ok_or(format!("{log:#?}"))
    });
}

fn is_read_wherever_it_goes(agent: Agent) {
    let (desk, kind) = (Desk::without_hooks(&[agent]), agent.kind);
    let (home, name) = (&desk.home, kind.name());
    let account = home.second_account(kind);
    home.listing();
    Ran::from(home.command("env").args([&account, "st", "hooks", "install", name]), b"").ok();
    for turn in ["first", "second", "third"] {
        desk.provider.on(&format!("the {turn} thing"), [Reply::text(&format!("Reply {turn}."))]);
    }
    let terminal = home.terminal(&["env", &account, name]);
    desk.prompt(kind, &terminal, "the first thing");
    let first = terminal.wait_state(State::Done).session_id.unwrap();
    wait_said(home, &terminal.id, &["the first thing", "Reply first."]);

    terminal.submit(if matches!(kind, Gemini | Qwen | Copilot) { "/clear" } else { "/new" });
    wait_for("a clear screen", || {
        let screen = terminal.screen();
        (kind == Codex || !screen.contains("Reply first.")).then_some(()).ok_or(screen)
    });
    desk.prompt(kind, &terminal, "the second thing");
    wait_said(home, &terminal.id, &["the second thing", "Reply second."]);
    terminal.wait_agent("its end", |it| matches!(it.state, State::Done | State::Idle));
    terminal.submit(if matches!(kind, Codex | Gemini | Pi | Qwen) { "/quit" } else { "/exit" });
    terminal.wait_exit();
    wait_said(home, &terminal.id, &["the second thing", "Reply second."]);

    let window = home.pty(&["env", &account, name, kind.profile().resume, &first]);
    window.wait_text("Reply first.");
    window.submit("the third thing");
    desk.wait_prompted(kind, "the third thing", || window.screen(), || window.send("\r"));
    wait_said(
        home,
        &first,
        &["the first thing", "Reply first.", "the third thing", "Reply third."],
    );
}

macro_rules! for_each_agent {
    ($($test:ident: $agent:ident),*) => {$(
        #[test]
        fn $test() {
            is_read_wherever_it_goes(Agent::$agent);
        }
    )*};
}

for_each_agent!(
    codex: CODEX, gemini: GEMINI, opencode: OPENCODE, pi: PI, kimi: KIMI, qwen: QWEN, copilot: COPILOT
);
