//! Agents inside tmux inside an `st` terminal.

use st_core::agent::AgentKind::Codex;
use st_core::listing::State;
use st_core::wire::Effect;
use st_testkit::{Agent, Ran, Reply, needs};

use crate::desk::{Desk, answer};

#[test]
fn each_is_listed_once_and_the_one_on_screen_is_the_terminals() {
    needs::programs(&["tmux"]);
    let desk = Desk::with_hooks(&[Agent::CLAUDE, Agent::CODEX]);
    desk.home.set_env("TMUX_TMPDIR", desk.home.root().join("tmp"));
    let tmux = |arguments: &[&str]| {
        Ran::from(desk.home.command("tmux").args(["-L", "work"]).args(arguments), b"").ok()
    };
    let listed = |inside: Option<&str>, elsewhere: &[&str]| {
        desk.home.wait_listing(&format!("{inside:?} and {elsewhere:?}"), |listing| {
            let agent = listing.terminals.first().and_then(|terminal| terminal.agent.as_ref());
            let mut others: Vec<_> = listing.elsewhere.iter().map(|it| &it.agent.kind).collect();
            others.sort();
            (agent.map(|agent| &*agent.kind) == inside && others == elsewhere).then_some(())
        });
    };
    desk.provider.on("make it", [Reply::shell("touch made")]);
    let terminal = desk.home.terminal(&["tmux", "-L", "work", "new", "claude 'make it'"]);
    let asked = terminal.wait_agent("its request", |it| it.prompt.is_some()).prompt.unwrap();
    assert_eq!(asked.detail.as_deref(), Some("touch made"));
    listed(Some("claude"), &[]);

    tmux(&["new-window", "codex"]);
    terminal.wait_text(Agent::CODEX.ready);
    listed(Some("codex"), &["claude"]);
    desk.prompt(Codex, &terminal, "hello");
    terminal.wait_agent("its turn", |agent| agent.hooked && agent.state == State::Done);
    listed(Some("codex"), &["claude"]);
    desk.provider.on("break down", [Reply::error(400, "Scripted refusal")]);
    desk.prompt(Codex, &terminal, "break down");
    assert_eq!(terminal.wait_state(State::Failed).error.as_deref(), Some("invalid_request"));

    tmux(&["previous-window"]);
    listed(Some("claude"), &["codex"]);
    assert_eq!(answer(&terminal, Effect::Allow), asked);
    terminal.wait_state(State::Done);

    desk.home.st(&["kill", &terminal.id]).ok();
    listed(None, &["claude", "codex"]);
}

#[test]
fn codex_in_plain_panes_is_listed_with_its_own_directory_and_pane_until_it_ends() {
    needs::programs(&["tmux"]);
    let desk = Desk::with_hooks(&[Agent::CODEX]);
    let home = &desk.home;
    home.set_env("TMUX_TMPDIR", home.root().join("tmp"));
    let tmux = |arguments: &[&str]| Ran::from(home.command("tmux").args(arguments), b"").ok();
    let open = |directory: &str, task: &str| {
        desk.provider.on(task, [Reply::shell("touch made")]);
        let start = if directory == "api" { "codex -C api" } else { "cd web; codex" };
        let command = format!("mkdir -p {directory}; {start} '{task}'");
        tmux(&["new", "-d", &command]);
    };
    let listed = |wanted: &[(&str, Option<&str>)]| {
        home.wait_listing(&format!("{wanted:?}"), |listing| {
            let mut found = Vec::from_iter(listing.elsewhere.iter().map(|other| {
                let directory = other.cwd.as_deref().and_then(|cwd| cwd.rsplit('/').next());
                (directory.unwrap_or_default(), other.pane.as_ref().map(|pane| pane.id.as_str()))
            }));
            found.sort_unstable();
            let all_wait = listing.elsewhere.iter().all(|it| it.agent.state == State::Waiting);
            (found == wanted && all_wait).then_some(())
        });
    };
    let told = home.path().join("told");
    home.st(&["notify", "add", "command", "--detail", "--", "sh", "-c", "cat >>~/told"]).ok();

    // The first starts the daemon, which keeps its directory and its pane's variables.
    open("api", "first job");
    listed(&[("api", Some("%0"))]);
    open("web", "second job");
    listed(&[("api", Some("%0")), ("web", Some("%1"))]);
    // Nothing says which of two in one directory has the new session.
    open("web", "third job");
    listed(&[("api", Some("%0")), ("web", None), ("web", Some("%1"))]);
    st_testkit::wait_until("a notification for each", || {
        let lines = std::fs::read_to_string(&told).unwrap_or_default();
        let own = lines.lines().filter(|line| line.contains("is waiting"));
        own.clone().count() == 3 && own.filter(|line| line.contains("api is")).count() <= 1
    });

    tmux(&["send-keys", "-t", "%0", "Escape"]);
    home.wait_listing("the refusal", |listing| {
        listing.elsewhere.iter().any(|it| it.agent.state == State::Idle).then_some(())
    });
    tmux(&["kill-pane", "-t", "%0"]);
    listed(&[("web", None), ("web", Some("%1"))]);
}
