//! Each real agent under a budget with no sandbox.

use std::path::Path;

use serde_json::{Value, json};
use st_core::agent::AgentKind::Claude;
use st_core::listing::{PromptKind, State};
use st_core::usage::UsageSource;
use st_core::wire::Effect;
use st_testkit::agents::FAKE_KEY;
use st_testkit::{Agent, Ran, Reply, Terminal, files, wait_for};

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
    // On a login, Codex shows now its model's name and now its id, which differ in case.
    let ready = agent.ready.to_lowercase();
    terminal.wait_screen(agent.ready, |screen| screen.to_lowercase().contains(&ready));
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
    if agent == Agent::QWEN {
        // After a turn it asks for a suggestion, and the lower limit would refuse that request too.
        let suggests = |body: &Value| body.to_string().contains("SUGGESTION MODE");
        st_testkit::wait_until("its request for a suggestion", || {
            desk.provider.requests().iter().any(|it| suggests(&it.body))
        });
    }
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
    terminal.wait_text("st: the limit of");
    let budget = || home.st(&["limit", &terminal.id, "--json"]).json();
    home.st(&["limit", &terminal.id, "--max-usd", "20"]).ok();
    terminal
        .wait_agent("the turn to end", |it| !matches!(it.state, State::Working | State::Waiting));
    // A retry would have been refused again, or have got through by now.
    assert_eq!(budget()["refused"], 1);
    assert!(
        !desk.provider.requests().iter().any(|it| it.is_in_a_turn() && it.user_said("second task"))
    );
    desk.prompt(kind, &terminal, "third task");
    terminal.wait_text("The third is made.");
    settled(&desk, &terminal);

    let budget = home.dirs().state.join("budgets").join(terminal.listed().budget_id.unwrap());
    let setup: Value =
        serde_json::from_slice(&std::fs::read(budget.join("budget.json")).unwrap()).unwrap();
    let is_setting = |path: &Path| path.extension().is_some_and(|it| it == "json" || it == "toml");
    let found = files::holding(&home.path(), setup["secret"].as_str().unwrap(), is_setting);
    assert!(found.is_empty(), "its settings name the gate: {found:?}");
    let is_record = |path: &Path| is_setting(path) || path.ends_with("ledger.jsonl");
    let found = files::holding(&home.dirs().state, FAKE_KEY, is_record);
    assert!(found.is_empty(), "st has stored the key: {found:?}");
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
        const post = (body) => fetch(new URL('/new', url), {{method: 'POST', headers: {{'content-type': 'application/json'}}, body}});
        fetch(url, options).then(by('fetch'))
          .then(() => post('{{"model": "k3", "context": []}}')).then((reply) => reply.text())
          .then((text) => console.log('another API', text.includes('st: under a budget')))
          .then(() => post('{{"model": "k3", "event": "é"}}')).then(() => {{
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
        "another API true",
        "http st: under a budget, this provider cannot be used",
        "fetch 200",
        "another API false",
        "http 200",
    ];
    assert_eq!(screen.trim().lines().collect::<Vec<_>>(), expected);
    let sent = desk.provider.requests();
    assert_eq!((sent.len(), &sent[0].body), (5, &json!({"model": "k3", "event": "é"})));
}

/// A turn, after which the ledger is whole and the provider has seen only this credential.
fn works_on(desk: &Desk, agent: Agent, credential: &str) {
    desk.provider.on("a task", [Reply::text("It is made.")]);
    let terminal = start(desk, agent);
    desk.prompt(agent.kind, &terminal, "a task");
    terminal.wait_text("It is made.");
    assert_eq!(settled(desk, &terminal)["refused"], 0, "{}", terminal.screen());
    for sent in desk.provider.requests().iter().filter(|request| request.api().is_some()) {
        assert_eq!(sent.header("authorization"), Some(&*format!("Bearer {credential}")));
    }
}

#[test]
fn claude_code_works_on_a_subscription() {
    let (desk, token) = (desk_for(Agent::CLAUDE), "sk-ant-oat01-stand-in");
    desk.home.set_env("ANTHROPIC_API_KEY", "");
    desk.home.set_env("CLAUDE_CODE_OAUTH_TOKEN", token);
    works_on(&desk, Agent::CLAUDE, token);
}

#[test]
fn codex_works_on_its_own_provider_with_a_key_and_with_a_login() {
    // Unsigned, for the account "acct".
    let token = "eyJhbGciOiJub25lIn0.eyJleHAiOjQxMDI0NDQ4MDAsImh0dHBzOi8vYXBpLm9wZW5haS5jb20vYXV0aCI6eyJjaGF0Z3B0X2FjY291bnRfaWQiOiJhY2N0IiwiY2hhdGdwdF9wbGFuX3R5cGUiOiJwcm8ifX0.c2ln";
    let tokens = json!({"id_token": token, "access_token": token, "refresh_token": "r", "account_id": "acct"});
    let login = json!({"tokens": tokens, "last_refresh": st_os::clock::wall()});
    for (auth, credential) in [(json!({"OPENAI_API_KEY": FAKE_KEY}), FAKE_KEY), (login, token)] {
        let desk = desk_for(Agent::CODEX);
        let own = format!(
            "openai_base_url = \"{0}/v1\"\nchatgpt_base_url = \"{0}\"",
            desk.provider.url()
        );
        let config =
            desk.home.read(".codex/config.toml").replace("model_provider = \"mock\"", &own);
        desk.home.write(".codex/config.toml", config);
        desk.home.write(".codex/auth.json", auth.to_string());
        let origin = desk.provider.url().replace("http", "https");
        let account = json!({"id": "acct", "workspace_backend_origin": origin, "account_routing_override": "NO_CONSTRAINT"});
        let accounts = Reply::raw(
            200,
            "application/json",
            json!({"accounts": [account]}).to_string().as_bytes(),
            b"",
        );
        desk.provider
            .respond(move |it| it.path.ends_with("/accounts/check").then(|| accounts.clone()));
        works_on(&desk, Agent::CODEX, credential);
    }
}

#[test]
fn pi_and_opencode_are_led_to_the_gate_on_their_other_apis() {
    for agent in [Agent::PI, Agent::OPENCODE] {
        let desk = Desk::without_hooks(&[agent]);
        let url = |version| desk.provider.url() + version;
        let pis = |version| json!({"baseUrl": url(version), "apiKey": FAKE_KEY});
        let pis = json!({"anthropic": pis(""), "openai": pis("/v1"), "google": pis("/v1beta")});
        desk.home.write(".pi/agent/models.json", json!({"providers": pis}).to_string());
        let its = json!({"openai": {"options": {"baseURL": url("/v1"), "apiKey": FAKE_KEY}}});
        desk.home.set_env("OPENCODE_CONFIG_CONTENT", json!({"provider": its}).to_string());
        let models =
            ["openai/gpt-6.1-sol", "anthropic/claude-sonnet-5-5", "google/gemini-3.1-pro-preview"];
        // opencode is slow to start.
        let (once, models) =
            if agent == Agent::PI { ("-p", &models[..]) } else { ("run", &models[..1]) };
        for &model in models {
            let command = [
                "new",
                "-d",
                "--max-usd",
                "20",
                agent.kind.name(),
                once,
                "--model",
                model,
                "hello",
            ];
            let terminal = desk.home.terminal_with_id(st_in_the_network(&desk, &command).trim());
            let budget = terminal.listed().budget_id.unwrap();
            let ledger = wait_for("a turn's request to end", || {
                let ledger = desk.home.read(format!("../st/budgets/{budget}/ledger.jsonl"));
                let (asked, name) = (desk.provider.requests(), model.rsplit('/').next().unwrap());
                let has_come = asked.iter().any(|it| {
                    it.is_in_a_turn() && (it.body["model"] == name || it.path.contains(name))
                });
                let has_ended = (has_come && ledger.contains("\"answered\""))
                    || ledger.contains("\"kind\":\"refused\"");
                has_ended.then_some(ledger).ok_or_else(|| terminal.screen())
            });
            assert!(!ledger.contains("\"kind\":\"refused\""), "{}: {ledger}", agent.kind);
            desk.home.st(&["kill", &terminal.id]).ok();
        }
    }
}
