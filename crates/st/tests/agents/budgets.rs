//! Each real agent under a budget with no sandbox.

use serde_json::Value;
use st_core::agent::AgentKind::Claude;
use st_core::listing::{PromptKind, State};
use st_core::usage::UsageSource;
use st_core::wire::Effect;
use st_testkit::agents::FAKE_KEY;
use st_testkit::{Agent, Ran, Reply, Terminal, wait_for};

use crate::desk::{Desk, answer};

/// The gate has to be in the agent's network, so the command that starts it is too.
fn st_in_the_network(desk: &Desk, arguments: &[&str]) -> String {
    let st = desk.home.script("st-there", &desk.provider.shell_exec("st \"$@\""));
    Ran::from(desk.home.command(st).args(arguments), b"").ok()
}

fn desk_for(agent: Agent) -> Desk {
    let desk = Desk::with_hooks(&[agent]);
    if agent.kind == Claude {
        // As a company sets it: in the settings, which outrank any variable.
        let script = desk.home.read("../bin/claude");
        let lines: Vec<_> = script.lines().skip(1).filter(|it| !it.contains("BASE_URL")).collect();
        desk.home.script("claude", &lines.join("\n"));
        let mut settings: Value =
            serde_json::from_str(&desk.home.read(".claude/settings.json")).unwrap();
        settings["env"]["ANTHROPIC_BASE_URL"] = desk.provider.url().into();
        desk.home.write(".claude/settings.json", settings.to_string());
    }
    desk
}

fn start(desk: &Desk, agent: Agent) -> Terminal<'_> {
    let id = st_in_the_network(
        desk,
        &["new", "-d", "--size", "200x50", "--max-usd", "20", agent.kind.name()],
    );
    let terminal = desk.home.terminal_with_id(id.trim());
    terminal.wait_text(agent.ready);
    terminal
}

/// Waits until the ledger has just what the provider has served.
#[track_caller]
fn settled(desk: &Desk, terminal: &Terminal) -> Value {
    wait_for("the ledger to equal the provider's count", || {
        let budget = desk.home.st(&["limit", &terminal.id, "--json"]).json();
        let sent = desk.provider.requests();
        let asked = sent.iter().filter(|request| request.api().is_some()).count();
        let is_equal =
            budget["settled"]["tokens"] == 15 * asked && budget["reserved"]["tokens"] == 0;
        is_equal.then(|| budget.clone()).ok_or(format!("{budget} after {sent:#?}"))
    })
}

fn keeps_to_its_budget(agent: Agent) {
    let (desk, kind) = (desk_for(agent), agent.kind);
    let home = &desk.home;
    desk.provider
        .on("first task", [Reply::shell("touch made"), Reply::text("The first is made.")])
        .on("third task", [Reply::text("The third is made.")]);
    let terminal = start(&desk, agent);
    desk.prompt(kind, &terminal, "first task");
    answer(&terminal, Effect::Allow);
    terminal.wait_text("The first is made.");
    terminal.wait_state(State::Done);
    assert_eq!(settled(&desk, &terminal)["refused"], 0, "{}", terminal.screen());
    terminal.wait_agent("the ledger's cost beside the transcript's context", |agent| {
        agent.usage.as_ref().is_some_and(|it| {
            it.source == UsageSource::Ledger && it.usd > Some(0.0) && it.context.is_some()
        })
    });
    for sent in desk.provider.requests().iter().filter(|request| request.api().is_some()) {
        assert!(sent.headers.iter().any(|(_, value)| value.ends_with(FAKE_KEY)), "{sent:?}");
    }

    home.st(&["limit", &terminal.id, "--max-usd", "0.01"]).ok();
    terminal.submit("second task");
    let waiting = terminal.wait_state(State::Waiting);
    assert_eq!(waiting.prompt.unwrap().kind, PromptKind::Limit);
    println!("{}", terminal.wait_text("st: the limit of"));
    // The turn ends, so the refusal was not tried again and again.
    let raised = home.st(&["limit", &terminal.id, "--max-usd", "20", "--json"]).json();
    terminal.wait_agent("the turn to end", |agent| {
        !matches!(agent.state, State::Working | State::Waiting)
    });
    assert!(
        !desk.provider.requests().iter().any(|it| it.is_in_a_turn() && it.user_said("second task")),
        "{raised}"
    );
    desk.prompt(kind, &terminal, "third task");
    terminal.wait_text("The third is made.");
    settled(&desk, &terminal);

    let budget = home.dirs().state.join("budgets").join(terminal.listed().budget_id.unwrap());
    let setup: Value =
        serde_json::from_slice(&std::fs::read(budget.join("budget.json")).unwrap()).unwrap();
    let found = |text: &str, dir: &std::path::Path| {
        let search = [
            "-rlF",
            "--devices=skip",
            "--include=*.json",
            "--include=*.toml",
            "--include=ledger.jsonl",
            text,
        ];
        Ran::from(home.command("grep").args(search).arg(dir), b"").stdout
    };
    assert_eq!(
        found(setup["secret"].as_str().unwrap(), &home.path()),
        "",
        "its settings name the gate"
    );
    assert_eq!(found(FAKE_KEY, &home.dirs().state), "", "st has stored the key");
}

macro_rules! each {
    ($($name:ident: $agent:ident),*) => {$(
        #[test]
        fn $name() {
            keeps_to_its_budget(Agent::$agent);
        }
    )*};
}

each!(claude: CLAUDE, codex: CODEX, gemini: GEMINI, opencode: OPENCODE, pi: PI, kimi: KIMI, qwen: QWEN);

#[test]
fn codex_resumes_under_its_budget_though_its_shared_daemon_runs() {
    let (desk, kind) = (desk_for(Agent::CODEX), Agent::CODEX.kind);
    desk.home.start_agent(Agent::CODEX).wait_state(State::Idle);
    let terminal = start(&desk, Agent::CODEX);
    desk.provider.on("remember", [Reply::text("The kettle is on.")]);
    desk.prompt(kind, &terminal, "remember");
    let session = terminal.wait_state(State::Done).session_id.unwrap();
    let before = settled(&desk, &terminal)["forwarded"].as_u64();
    st_testkit::wait_until("it to be stored", || {
        desk.home.read("../st/terminals.json").contains(&session)
    });
    let record = crate::environment::lose(&desk.home, &terminal);

    assert!(
        st_in_the_network(&desk, &["restore"])
            .contains(&format!("resume {session}, under its budget"))
    );
    let id = st_term::record::Record::find(&desk.home.dirs(), &record.name).unwrap().id;
    let terminal = desk.home.terminal_with_id(id.as_str());
    terminal.wait_text("The kettle is on.");
    desk.prompt(kind, &terminal, "go on");
    let after = settled(&desk, &terminal);
    assert!(after["forwarded"].as_u64() > before && after["limits"]["max_usd"] == 20.0);
}

#[test]
fn a_program_that_the_agent_runs_is_left_alone_and_another_client_of_its_own_is_stopped() {
    let desk = Desk::without_hooks(&[]);
    // As on a Mac.
    desk.home.set_env("ST_HOME", desk.home.root().join("st/Application Support"));
    let code = format!(
        r#"const url = '{}/v1/chat/completions', options = {{method: 'POST', body: '{{"model": "k3"}}'}};
        const by = (what) => (result) => console.log(what, result.status ?? result.statusCode ?? result.message);
        fetch(url, options).then(by('fetch')).then(() => {{
          require('http').request(url, options, by('http')).on('error', by('http')).end(options.body);
        }});"#,
        desk.provider.url()
    );
    desk.home.write("project/app.js", &code);
    desk.home.write("project/kimi-code/main.js", &code);
    let node = st_testkit::programs::NODE.path();
    desk.home.script(
        "kimi",
        &format!("{0} kimi-code/main.js; [ \"$1\" ] && exit; {0} app.js; exec cat", node.display()),
    );
    let screen = desk.home.terminal_with(&["--max-requests", "0"], &["kimi"]).wait_text("http 200");
    let expected = [
        "fetch 402",
        "http st: under a budget, this provider cannot be used",
        "fetch 200",
        "http 200",
    ];
    assert_eq!(screen.trim().lines().collect::<Vec<_>>(), expected);
    assert_eq!(desk.provider.requests().len(), 2);
}
