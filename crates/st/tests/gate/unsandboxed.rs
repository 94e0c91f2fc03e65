//! `st new` with limits, and the gate's own process. The test makes the agent's requests itself.

#[path = "../relay/support/certificate.rs"]
#[allow(dead_code, reason = "shared with other test programs")]
mod certificate;

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;

use st_core::ids::ProcessId;
use st_core::listing::PromptKind;
use st_os::process;
use st_os::signal::Signal;
use st_term::record::Record;
use st_testkit::{Home, Provider, Terminal, wait_for, wait_until};
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::rustls::{ServerConfig, ServerConnection, StreamOwned};

use self::certificate::Certificate;
use crate::rig::{message, post};

const KEY: &str = "x-api-key: sk-ant-the-agents-own\r\n";

fn home_for(upstream: &str) -> Home {
    let home = Home::new();
    home.script("claude", "env >variables.tmp; mv variables.tmp variables; while read -r line; do eval \"$line\"; done");
    home.set_env("ANTHROPIC_BASE_URL", upstream);
    home
}

/// Where the agent that has just started is told to send messages.
fn messages_url(home: &Home) -> String {
    let file = home.project().join("variables");
    let variables =
        wait_for("the agent", || fs::read_to_string(&file).map_err(|it| it.to_string()));
    fs::remove_file(file).unwrap();
    let base = variables.lines().find_map(|line| line.strip_prefix("ANTHROPIC_BASE_URL="));
    format!("{}/v1/messages", base.unwrap())
}

fn gate_of(home: &Home, terminal: &Terminal) -> ProcessId {
    let socket = home
        .dirs()
        .state
        .join("budgets")
        .join(terminal.listed().budget_id.unwrap())
        .join("control.sock");
    let pid = st_os::socket::same_user_peer(&st_os::socket::connect(&socket).unwrap()).unwrap();
    process::inspect(pid).unwrap().id
}

fn kill(id: ProcessId) {
    process::signal(id, Signal::KILL);
    wait_until("a process to end", || !process::is_alive(id));
}

#[test]
fn a_gate_outlives_the_daemon_comes_back_if_killed_and_ends_with_its_agent() {
    let provider = Provider::start();
    let home = home_for(&provider.url());
    let terminal = home.terminal_with(&["--max-requests", "3", "--name", "capped"], &["claude"]);
    let url = messages_url(&home);
    let ask = || post(&url, KEY, &message(100));
    assert_eq!(terminal.listed().command, ["claude"]);
    ask().assert_ok();
    home.st(&["agent", "stop"]).ok();
    ask().assert_ok();

    kill(gate_of(&home, &terminal));
    wait_until("the daemon to start another", || {
        TcpStream::connect(url.split('/').nth(2).unwrap()).is_ok()
    });
    ask().assert_ok();
    wait_until("the warning", || {
        home.st(&["ls"]).ok().contains("capped is near its --max-requests")
    });
    ask().assert_refused("the limit of 3 requests is reached");
    terminal.wait_agent("the limit", |agent| {
        agent.prompts.iter().any(|it| it.kind == PromptKind::Limit)
    });

    // What the agent runs may not raise its limit, and a terminal that it opens is not led to its gate.
    let line = "st limit capped --max-requests 9; st new -d sh -c 'env >other'; echo 'tried'it\n";
    home.st(&["send", "capped", "--force", line]).ok();
    assert!(terminal.wait_text("triedit").contains("under an agent"));
    wait_until("the other terminal", || {
        fs::metadata(home.project().join("other")).is_ok_and(|it| it.len() > 0)
    });
    let other = home.read("project/other");
    assert!(
        other.contains(&format!("ANTHROPIC_BASE_URL={}\n", provider.url()))
            && !other.contains("BUDGET"),
        "{other}"
    );

    assert!(
        home.st(&["limit", "capped", "--max-requests", "9"]).ok().contains("requests  3 of 9\n")
    );
    ask().assert_ok();
    assert!(
        provider
            .requests()
            .iter()
            .all(|sent| sent.header("x-api-key") == Some("sk-ant-the-agents-own"))
    );
    st_testkit::files::assert_nowhere(&home.dirs().state, "the-agents-own");

    let (gate, budget) = (gate_of(&home, &terminal), terminal.listed().budget_id.unwrap());
    home.st(&["kill", "capped"]).ok();
    wait_until("the gate to end", || !process::is_alive(gate));
    assert!(home.st(&["limit", &budget]).ok().contains("requests  4 of 9\n"));
    assert!(
        home.st(&["limit", &budget, "--max-usd", "1"]).fails(1).contains("the agent has ended")
    );
}

#[test]
fn the_warning_reaches_notifiers_and_windows_even_if_st_does_not_recognise_the_agent() {
    let provider = Provider::start();
    let home = home_for(&provider.url());
    // Its process is perl, which st does not take for an agent.
    let agent = "#!/usr/bin/perl\nsystem 'env >new; mv new variables'; 1 while <STDIN>;\n";
    fs::write(home.script("claude", ""), agent).unwrap();
    home.st(&["notify", "add", "command", "sh", "-c", "cat >>events", "--detail"]).ok();
    home.terminal_with(&["--max-requests", "5", "--name", "capped"], &["claude"]);
    let url = messages_url(&home);
    (0..4).for_each(|_| post(&url, KEY, &message(100)).assert_ok());
    wait_until("the warning", || {
        let events = fs::read_to_string(home.path().join("events"));
        events.is_ok_and(|it| it.contains("capped is near a limit"))
    });
    assert!(home.read("events").contains(r#""state":"warning""#));

    // A window begins to listen at a moment of its own, so each round brings a new warning.
    let (window, mut limit) = (home.pty(&["st", "top"]), 5);
    wait_until("an alert", || {
        limit += 1;
        home.st(&["limit", "capped", "--max-requests", &limit.to_string()]).ok();
        post(&url, KEY, &message(100)).assert_ok();
        String::from_utf8_lossy(&window.output()).contains("\x1b]9;st: capped is near a limit")
    });
}

#[test]
fn a_restored_terminal_keeps_its_limits_and_its_ledger() {
    let provider = Provider::start();
    let home = home_for(&provider.url());
    let terminal =
        home.terminal_with(&["--max-requests", "5", "--upstream", &provider.url()], &["claude"]);
    post(&messages_url(&home), KEY, &message(100)).assert_ok();
    home.st(&["limit", &terminal.id, "--max-requests", "2"]).ok();
    let (gate, record) =
        (gate_of(&home, &terminal), Record::find(&home.dirs(), &terminal.id).unwrap());
    let daemon = st_daemon::instance::running_process(&home.dirs()).unwrap();
    [daemon, gate, record.holder, record.program].into_iter().for_each(kill);

    assert!(home.st(&["limit", &record.name]).ok().contains("requests  1 of 2\n"));
    assert!(home.st(&["restore"]).ok().contains("claude afresh, under its budget"));
    let url = messages_url(&home);
    post(&url, KEY, &message(100)).assert_ok();
    post(&url, KEY, &message(100)).assert_refused("the limit of 2 requests is reached");
}

#[test]
fn what_cannot_be_kept_to_a_budget_does_not_start() {
    let home = home_for(&Provider::start().url());
    home.script("kimi", "echo 2.1.0");
    for (arguments, reason) in [
        (&["bash"][..], "a budget needs an agent as the command"),
        (&[], "a budget needs an agent as the command"),
        (&["codex"], "cannot find codex"),
        (&["kimi"], "does not load the script"),
        (&["--max-quota", "50", "kimi"], "--max-quota is for a Claude or ChatGPT subscription"),
        (&["--upstream", "nowhere", "claude"], "cannot use --upstream"),
        (&["--cwd", "missing", "claude"], "no such directory"),
    ] {
        let said = home.st(&[&["new", "-d", "--max-usd", "5"], arguments].concat()).fails(1);
        assert!(said.contains(reason), "{said}");
    }
    assert!(home.listing().terminals.is_empty());
    assert_eq!(fs::read_dir(home.dirs().state.join("budgets")).unwrap().count(), 0);
    let plain = home.terminal(&["claude"]);
    assert!(home.st(&["limit", &plain.id]).fails(1).contains("has no budget"));
}

#[test]
fn the_gate_goes_by_the_agents_proxy_and_trusts_its_authority() {
    // The proxy is the provider too, so the name is never looked up.
    let (proxy, upstream) = (TcpListener::bind("127.0.0.1:0").unwrap(), "provider.test:443");
    let home = home_for(&format!("https://{upstream}"));
    let certificate = Certificate::new(&home, &["provider.test"]);
    home.set_env("HTTPS_PROXY", format!("http://{}", proxy.local_addr().unwrap()));
    let settings = serde_json::json!({"env": {"NODE_EXTRA_CA_CERTS": certificate.ca}});
    home.write(".claude/settings.json", settings.to_string());
    home.terminal_with(&["--max-usd", "5"], &["claude"]);
    let pending =
        crate::rig::request("POST", &messages_url(&home), KEY, message(9).to_string().as_bytes());

    let head = |stream: &mut dyn std::io::Read| -> Vec<String> {
        BufReader::new(stream)
            .lines()
            .map(Result::unwrap)
            .take_while(|line| !line.is_empty())
            .collect()
    };
    let mut tunnel = proxy.accept().unwrap().0;
    assert_eq!(head(&mut tunnel)[0], format!("CONNECT {upstream} HTTP/1.1"));
    tunnel.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
    let chain = vec![CertificateDer::from_pem_file(&certificate.chain).unwrap()];
    let config = ServerConfig::builder_with_provider(st_http::tls::provider())
        .with_safe_default_protocol_versions();
    let key = PrivateKeyDer::from_pem_file(&certificate.key).unwrap();
    let config = config.unwrap().with_no_client_auth().with_single_cert(chain, key).unwrap();
    let mut secured = StreamOwned::new(ServerConnection::new(Arc::new(config)).unwrap(), tunnel);
    assert!(head(&mut secured).contains(&KEY.trim().to_owned()));
    secured.write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\n{}").unwrap();
    pending.answer().assert_ok();
}
