//! A client of Codex's shared daemon, which speaks JSON-RPC over a WebSocket on a Unix socket.

use std::ffi::OsStr;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use futures_util::{SinkExt, StreamExt};
use serde_json::{Value, json};
use st_core::ids::ProcessId;
use st_os::process;
use st_os::socket::{AsyncStream, same_user_peer};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;

pub struct CodexDaemon {
    socket: WebSocketStream<AsyncStream>,
    process: Option<ProcessId>,
    asked: u64,
}

/// A conversation that the daemon has loaded: a session's own, or one of its subagents'.
pub struct Thread {
    pub id: String,
    pub session: String,
    pub cwd: String,
    /// A turn runs.
    pub is_active: bool,
    has_commands: bool,
}

impl Thread {
    pub fn has_work(&self) -> bool {
        self.is_active || self.has_commands
    }
}

/// Where the daemon listens that this Codex process would use.
pub fn socket_of(codex: ProcessId) -> Option<PathBuf> {
    let mut variables = process::environment(codex)?;
    let mut take = |name: &str| variables.remove(OsStr::new(name)).map(PathBuf::from);
    let named = take("CODEX_HOME").filter(|path| !path.as_os_str().is_empty());
    let home = named.or_else(|| Some(take("HOME")?.join(".codex")))?;
    let home = process::cwd(codex.pid).unwrap_or_default().join(home);
    // It is a link, because the path itself can be too long for a socket's address.
    st_os::files::canonical(home.join("app-server-control/app-server-control.sock")).ok()
}

/// The commands that `owner` runs for this session's own turns. They are its children, and Codex
/// names the conversation in their environment.
pub fn commands_of(owner: ProcessId, session: &str) -> Vec<ProcessId> {
    let children = process::children(owner.pid).into_iter().filter_map(process::inspect);
    children
        .map(|child| child.id)
        .filter(|id| has_variable(*id, "CODEX_THREAD_ID", session))
        .collect()
}

fn has_variable(process: ProcessId, name: &str, value: &str) -> bool {
    let variables = process::environment(process).unwrap_or_default();
    variables.get(OsStr::new(name)).is_some_and(|found| found == value)
}

impl CodexDaemon {
    pub async fn over(stream: AsyncStream) -> Result<Self> {
        let pid = same_user_peer(&stream).ok();
        let (socket, _) = tokio_tungstenite::client_async("ws://localhost/", stream).await?;
        let process = pid.and_then(process::inspect).map(|process| process.id);
        let mut daemon = Self { socket, process, asked: 0 };
        let client = json!({"name": "st", "version": env!("CARGO_PKG_VERSION")});
        // Background commands are in the experimental part.
        let hello = json!({"clientInfo": client, "capabilities": {"experimentalApi": true}});
        daemon.ask("initialize", hello).await??;
        Ok(daemon)
    }

    pub async fn threads(&mut self) -> Result<Vec<Thread>> {
        let loaded = self.ask("thread/loaded/list", json!({})).await??;
        let mut threads = Vec::new();
        for id in loaded["data"].as_array().context("it listed no threads")? {
            let about = json!({"threadId": id});
            // It may have been unloaded since.
            let Ok(read) = self.ask("thread/read", about.clone()).await? else { continue };
            let commands = self.ask("thread/backgroundTerminals/list", about).await?;
            let text = |field: &Value| field.as_str().map(str::to_owned);
            let (thread, id) = (&read["thread"], text(id).unwrap_or_default());
            let status = text(&thread["status"]["type"]).context("it gave a thread no status")?;
            threads.push(Thread {
                session: text(&thread["sessionId"]).unwrap_or_else(|| id.clone()),
                cwd: text(&thread["cwd"]).unwrap_or_default(),
                is_active: status == "active",
                has_commands: commands.is_ok_and(|it| it["data"][0].is_object()),
                id,
            });
        }
        Ok(threads)
    }

    pub async fn directory_of(&mut self, session: &str) -> Result<String> {
        let read = self.ask("thread/read", json!({"threadId": session})).await??;
        Ok(read["thread"]["cwd"].as_str().context("it gave the thread no directory")?.into())
    }

    /// Asks for the thread's turn and commands to end. A refusal may only mean that they have.
    pub async fn stop(&mut self, thread: &Thread) -> Result<()> {
        if thread.is_active {
            let turn =
                json!({"threadId": thread.id, "turnId": self.latest_turn(thread).await?["id"]});
            let _ = self.ask("turn/interrupt", turn).await?;
        }
        let _ =
            self.ask("thread/backgroundTerminals/clean", json!({"threadId": thread.id})).await?;
        Ok(())
    }

    pub async fn was_interrupted(&mut self, thread: &Thread) -> Result<bool> {
        Ok(self.latest_turn(thread).await?["status"] == "interrupted")
    }

    async fn latest_turn(&mut self, thread: &Thread) -> Result<Value> {
        let turns =
            self.ask("thread/turns/list", json!({"threadId": thread.id, "limit": 1})).await?;
        Ok(turns.unwrap_or_default()["data"][0].clone())
    }

    /// The daemon's descendants that `session` started, by the variable that Codex gives them.
    pub fn processes_of(&self, session: &str) -> Vec<ProcessId> {
        let below = self.process.map(process::tree).unwrap_or_default().into_iter().skip(1);
        let is_its = |id: &ProcessId| has_variable(*id, "CODEX_SESSION_ID", session);
        below.map(|process| process.id).filter(is_its).collect()
    }

    /// The inner error is the daemon's refusal.
    async fn ask(&mut self, method: &str, params: Value) -> Result<Result<Value>> {
        self.asked += 1;
        let request = json!({"id": self.asked, "method": method, "params": params});
        self.socket.send(Message::text(request.to_string())).await?;
        while let Some(message) = self.socket.next().await {
            let mut answer: Value =
                serde_json::from_slice(&message?.into_data()).unwrap_or_default();
            if answer["id"] == self.asked && answer["method"].is_null() {
                return Ok(match answer["error"]["message"].as_str() {
                    Some(refusal) => Err(anyhow::anyhow!("it refused {method}: {refusal}")),
                    None => Ok(answer["result"].take()),
                });
            }
        }
        bail!("it hung up")
    }
}
