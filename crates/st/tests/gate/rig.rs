//! A gate in the test's own process, and a client that writes HTTP by hand.

use std::fmt::Display;
use std::fs;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use st_core::run::{Budget, LimitChange, Limits};
use st_gate::apis::anthropic::Anthropic;
use st_gate::control::{self, Opening, Order};
use st_gate::{Choices, Config, Credential, Gate, LoopbackConfig, Policy, Route};
use st_os::dirs::Dirs;
use st_testkit::{Provider, wait_for};
use tempfile::TempDir;
use tokio::runtime::Runtime;

pub const SECRET: &str = "sk-ant-api03-stand-in-secret";
pub const MODEL: &str = "claude-sonnet-5-6";
pub const PROMPT: &str = "a private prompt";

pub struct Rig {
    pub gate: Gate,
    pub client: Client,
    pub policy: Policy,
    runtime: Runtime,
    home: TempDir,
}

#[derive(Clone)]
pub struct Client {
    pub socket: PathBuf,
    /// A whole header line.
    pub credential: String,
}

/// A request whose reply has yet to be read.
pub struct Pending<S = UnixStream>(S, Vec<u8>);

#[derive(Debug)]
pub struct Answer {
    /// Zero when no reply came.
    pub status: u16,
    /// Headers and body.
    pub text: String,
}

pub fn policy(provider: &Provider, home: &Path, choose: impl FnOnce(&mut Choices)) -> Policy {
    let mut choices = Choices {
        upstream: Some(provider.url()),
        model: "claude-sonnet-5-6".into(),
        worker_model: "claude-haiku-5-5".into(),
        ..Choices::default()
    };
    choose(&mut choices);
    Policy::new(&Dirs::under(home.into()), &Anthropic, choices, |model| model).unwrap()
}

/// Serves at `gate.sock` in `home`, for as long as the runtime lives.
pub fn serve(policy: &Policy, home: &Path, accounts: &Path) -> (Runtime, Gate) {
    let runtime = runtime();
    let config = Config {
        run_id: "r1".into(),
        api: &Anthropic,
        policy: policy.clone(),
        credential: Credential::new(SECRET.into()),
        dir: home.join("gate"),
        accounts: accounts.into(),
        listener: st_os::socket::listen_replacing(&home.join("gate.sock")).unwrap(),
    };
    let gate = runtime.block_on(Gate::start(config)).unwrap();
    (runtime, gate)
}

pub fn message(max_tokens: u64) -> Value {
    let messages = json!([{"role": "user", "content": PROMPT}]);
    json!({"model": MODEL, "max_tokens": max_tokens, "stream": true, "messages": messages})
}

impl Rig {
    pub fn new(provider: &Provider, choose: impl FnOnce(&mut Choices)) -> Self {
        Self::sharing(provider, None, choose)
    }

    /// On the same machine as `other`.
    pub fn sharing(
        provider: &Provider,
        other: Option<&Self>,
        choose: impl FnOnce(&mut Choices),
    ) -> Self {
        let home = tempfile::tempdir().unwrap();
        let policy = policy(provider, home.path(), choose);
        let accounts = other.map_or(&home, |other| &other.home).path().join("accounts");
        let (runtime, gate) = serve(&policy, home.path(), &accounts);
        Self { gate, client: Client::new(&policy, home.path()), policy, runtime, home }
    }

    pub fn ask(&self) -> Answer {
        self.client.send(&message(100), "").answer()
    }

    pub fn budget(&self) -> Budget {
        self.gate.status().borrow().clone()
    }

    #[track_caller]
    pub fn wait_budget(&self, what: &str, holds: impl Fn(&Budget) -> bool) -> Budget {
        wait_for(what, || Some(self.budget()).filter(&holds).ok_or(format!("{:?}", self.budget())))
    }

    pub fn change(&self, change: LimitChange, may_raise: bool) -> anyhow::Result<Budget> {
        let (dir, order) = (self.dir(), Order { change, by: "test".into(), may_raise });
        self.runtime.block_on(control::change_limits(&dir, &self.policy, order))
    }

    pub fn set(&self, set: Limits) {
        self.change(LimitChange { set, ..LimitChange::default() }, true).unwrap();
    }

    pub fn close(&self) {
        self.runtime.block_on(self.gate.close());
    }

    pub fn dir(&self) -> PathBuf {
        self.home.path().join("gate")
    }

    pub fn ledger_file(&self) -> PathBuf {
        st_gate::ledger::path(&self.dir())
    }

    pub fn ledger(&self) -> String {
        fs::read_to_string(self.ledger_file()).unwrap()
    }
}

impl Client {
    pub fn new(policy: &Policy, home: &Path) -> Self {
        let credential = match policy.subscription {
            true => format!("authorization: Bearer {SECRET}\r\n"),
            false => format!("x-api-key: {}\r\n", policy.placeholder),
        };
        Self { socket: home.join("gate.sock"), credential }
    }

    /// `headers` is whole lines.
    pub fn send(&self, body: &dyn Display, headers: &str) -> Pending {
        self.try_send("POST /v1/messages?beta=true", body, headers).unwrap()
    }

    pub fn try_send(
        &self,
        line: &str,
        body: &dyn Display,
        headers: &str,
    ) -> std::io::Result<Pending> {
        let (mut stream, body) = (UnixStream::connect(&self.socket)?, body.to_string());
        stream.set_read_timeout(Some(st_testkit::wait::deadline()))?;
        let head = format!("{line} HTTP/1.1\r\nconnection: close\r\n{}{headers}", self.credential);
        let request = format!("{head}content-length: {}\r\n\r\n{body}", body.len());
        stream.write_all(request.as_bytes())?;
        Ok(Pending(stream, Vec::new()))
    }
}

/// A request to a URL on loopback. `headers` is whole lines.
pub fn request(method: &str, url: &str, headers: &str, body: &[u8]) -> Pending<TcpStream> {
    let (address, path) = url.strip_prefix("http://").unwrap().split_once('/').unwrap();
    let mut stream = TcpStream::connect(address).unwrap();
    stream.set_read_timeout(Some(st_testkit::wait::deadline())).unwrap();
    let head = format!(
        "{method} /{path} HTTP/1.1\r\nconnection: close\r\n{headers}content-length: {}\r\n\r\n",
        body.len()
    );
    stream.write_all(&[head.as_bytes(), body].concat()).unwrap();
    Pending(stream, Vec::new())
}

pub fn post(url: &str, headers: &str, body: &dyn Display) -> Answer {
    request("POST", url, headers, body.to_string().as_bytes()).answer()
}

/// A gate for an agent with no sandbox.
pub struct LoopbackRig {
    gate: Gate,
    /// Of its one route.
    pub base: String,
    _runtime: Runtime,
    home: TempDir,
}

impl LoopbackRig {
    pub fn new(route: Route, limits: Limits) -> Self {
        let (home, runtime) = (tempfile::tempdir().unwrap(), runtime());
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let base = format!("http://{}/secret/0", listener.local_addr().unwrap());
        let config = LoopbackConfig {
            id: "b1".into(),
            opening: Opening { limits, subscription: limits.max_quota.is_some() },
            secret: "secret".into(),
            routes: vec![route],
            dir: home.path().join("gate"),
            dirs: Dirs::under(home.path().into()),
            listener,
        };
        let gate = runtime.block_on(Gate::start_on_loopback(config)).unwrap();
        Self { gate, base, _runtime: runtime, home }
    }

    /// Once nothing is in flight.
    #[track_caller]
    pub fn budget(&self) -> Budget {
        wait_for("every request to settle", || {
            let budget = self.gate.status().borrow().clone();
            Some(budget.clone()).filter(|budget| budget.in_flight == 0).ok_or(format!("{budget:?}"))
        })
    }

    pub fn ledger(&self) -> String {
        fs::read_to_string(st_gate::ledger::path(&self.home.path().join("gate"))).unwrap()
    }
}

fn runtime() -> Runtime {
    tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build().unwrap()
}

impl Pending {
    /// Hangs up, and returns once the gate has done so too.
    pub fn give_up(self) {
        self.0.shutdown(std::net::Shutdown::Write).unwrap();
        self.answer();
    }
}

impl<S: Read> Pending<S> {
    pub fn read_until(&mut self, text: &str) {
        while !String::from_utf8_lossy(&self.1).contains(text) {
            let mut chunk = [0; 4096];
            let count = self.0.read(&mut chunk).unwrap();
            assert!(count > 0, "the reply ended before {text:?}");
            self.1.extend(&chunk[..count]);
        }
    }

    pub fn answer(mut self) -> Answer {
        let _ = self.0.read_to_end(&mut self.1);
        Answer { status: self.status(), text: String::from_utf8_lossy(&self.1).into_owned() }
    }

    /// Zero until it has been read.
    pub fn status(&self) -> u16 {
        self.1.get(9..12).map_or(0, |status| str::from_utf8(status).unwrap().parse().unwrap())
    }
}

impl Answer {
    #[track_caller]
    pub fn assert_ok(&self) {
        assert_eq!(self.status, 200, "{}", self.text);
    }

    /// As Claude Code shows and does not retry.
    #[track_caller]
    pub fn assert_refused(&self, reason: &str) {
        let is_final = self.status == 402 && self.text.contains("x-should-retry: false");
        assert!(is_final && self.text.contains(reason), "{}", self.text);
    }
}
