//! A computer's connection to a machine, as its device: calls, events, and whether it still lives.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use st_core::text::one_line;
use st_core::wire::{
    self, Call, Clock, Event, FailureCode, Refusal, Reply, Request, Stamp, Welcome,
};
use st_os::clock;
use tokio::sync::{mpsc, oneshot};
use tokio::time::{sleep, timeout};

use crate::transport::{Receiver, Sender};

/// A machine that says nothing for this long after a question is stale, and for this long is lost.
const STALE: Duration = Duration::from_secs(2);
const LOST: Duration = Duration::from_secs(10);
/// Events that wait to be taken. When there are more, the connection is not read.
const UNREAD: usize = 64;

/// The machine did not do what was asked.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Failed {
    pub code: FailureCode,
    pub message: String,
}

#[derive(Debug, thiserror::Error)]
#[error("the connection was lost")]
pub struct Lost;

/// The machine will not talk to this computer.
#[derive(Debug, thiserror::Error)]
#[error("{}", match .0 {
    Refusal::NotPaired => "it has revoked this computer, or the pairing has expired; run st pair there, and st machines add here",
    Refusal::BadSecret => "the link is spent or expired; run st pair there for a new one",
    Refusal::Version => "it speaks another version of the protocol; upgrade st on both",
    Refusal::Busy => "it has too many devices or connections",
})]
pub struct Refused(pub Refusal);

#[derive(Debug)]
pub enum Incoming {
    Event(Event, Vec<u8>),
    /// The machine has stopped answering, or with `false` answers again.
    Stale(bool),
}

/// Ends with the connection, and ends it when dropped.
pub type Events = mpsc::Receiver<Incoming>;

#[derive(Clone)]
pub struct Session(Arc<Shared>);

struct Shared {
    welcome: Welcome,
    /// How far the machine's wall clock is ahead of this one's, in milliseconds.
    lead: i64,
    outgoing: mpsc::UnboundedSender<Vec<u8>>,
    state: Mutex<State>,
}

struct State {
    last_call: u32,
    /// `None` once the connection has ended.
    calls: Option<HashMap<u32, oneshot::Sender<Result<Reply, Failed>>>>,
    /// The machine's clock, and this computer's uptime when that reading came.
    reading: Option<(Clock, u64)>,
    /// How many messages have come.
    heard: u64,
}

#[derive(serde::Deserialize)]
struct AnyAnswer {
    call: u32,
}

fn uptime_ms() -> u64 {
    clock::now().uptime_us / 1000
}

impl Session {
    /// Waits for the welcome. With a `beat`, the machine is asked that often whether it is there.
    pub async fn start(
        mut sender: Sender,
        mut receiver: Receiver,
        beat: Option<Duration>,
    ) -> Result<(Self, Events)> {
        let first = receiver.receive(wire::MAX_EVENT).await?.ok_or(Lost)?;
        let welcome = match serde_json::from_slice(&first).context("its answer is not st's")? {
            Event::Welcome { welcome } => *welcome,
            Event::Refused { reason } => bail!(Refused(reason)),
            _ => bail!("its answer is not st's"),
        };
        let (outgoing, mut unsent) = mpsc::unbounded_channel::<Vec<u8>>();
        let reading = welcome.clock.clone().map(|clock| (clock, uptime_ms()));
        let state = State { last_call: 0, calls: Some(HashMap::new()), reading, heard: 0 };
        let lead = welcome.now.0.saturating_sub(clock::wall().0);
        let session = Self(Arc::new(Shared { welcome, lead, outgoing, state: Mutex::new(state) }));
        let ((incoming, events), this) = (mpsc::channel(UNREAD), session.clone());
        tokio::spawn(async move {
            let write = async {
                while let Some(message) = unsent.recv().await
                    && sender.send(&message).await.is_ok()
                {}
            };
            tokio::select! {
                () = write => {}
                () = this.read(&mut receiver, &incoming) => {}
                () = this.check(beat, &incoming) => {}
                () = incoming.closed() => {}
            }
            this.state().calls = None;
        });
        Ok((session, events))
    }

    pub fn welcome(&self) -> &Welcome {
        &self.0.welcome
    }

    pub fn has(&self, feature: &str) -> bool {
        self.0.welcome.features.iter().any(|it| it == feature)
    }

    /// How far the machine's wall clock is ahead of this one's, in milliseconds.
    pub fn lead(&self) -> i64 {
        self.0.lead
    }

    /// Lets the machine refuse input that reaches it late. `None` if it is too old to do that.
    pub fn stamp(&self, answered: u32) -> Option<Stamp> {
        let (reading, came) = self.state().reading.clone()?;
        let ms = reading.ms.saturating_add(uptime_ms().saturating_sub(came));
        Some(Stamp { at: Clock { ms, ..reading }, answered, scrolled: false })
    }

    /// Sends a request whose outcome is not wanted.
    pub fn tell(&self, request: Request) {
        if let Ok(message) = wire::encode(&Call { call: None, request }, &[]) {
            let _ = self.0.outgoing.send(message);
        }
    }

    /// Sends a request at once, and gives its outcome. The error may be a `Failed`, or `Lost`.
    pub fn ask(&self, request: Request) -> impl Future<Output = Result<Reply>> + use<> {
        self.ask_with(request, &[])
    }

    pub fn ask_with(
        &self,
        request: Request,
        body: &[u8],
    ) -> impl Future<Output = Result<Reply>> + use<> {
        let sent = self.send(request, body);
        async move { Ok(sent?.await.map_err(|_| Lost)??) }
    }

    fn send(
        &self,
        request: Request,
        body: &[u8],
    ) -> Result<oneshot::Receiver<Result<Reply, Failed>>> {
        let (outcome, awaited) = oneshot::channel();
        let mut state = self.state();
        state.last_call = state.last_call.wrapping_add(1);
        let call = state.last_call;
        let message = wire::encode(&Call { call: Some(call), request }, body)?;
        if message.len() > wire::MAX_REQUEST {
            bail!("it is over {} KiB, so it was not sent", wire::MAX_REQUEST >> 10);
        }
        state.calls.as_mut().ok_or(Lost)?.insert(call, outcome);
        self.0.outgoing.send(message).map_err(|_| Lost)?;
        Ok(awaited)
    }

    async fn read(&self, receiver: &mut Receiver, incoming: &mpsc::Sender<Incoming>) {
        while let Ok(Some(message)) = receiver.receive(wire::MAX_EVENT).await {
            self.state().heard += 1;
            let (json, body) = wire::split(&message);
            let (call, outcome) = match serde_json::from_slice(json) {
                Ok(Event::Reply { call, reply }) => (call, Ok(reply)),
                Ok(Event::Failed { call, code, message }) => {
                    (call, Err(Failed { code, message: one_line(&message) }))
                }
                Ok(event) => {
                    let _ = incoming.send(Incoming::Event(event, body.into())).await;
                    continue;
                }
                // From a newer machine. Whoever waits for it must not wait for ever.
                Err(_) => {
                    let Ok(AnyAnswer { call }) = serde_json::from_slice(json) else { continue };
                    let message = "its answer is from a newer st; upgrade st here".into();
                    (call, Err(Failed { code: FailureCode::Unsupported, message }))
                }
            };
            if let Some(waiting) = self.state().calls.as_mut().and_then(|it| it.remove(&call)) {
                let _ = waiting.send(outcome);
            }
        }
    }

    /// Returns when the machine is lost.
    async fn check(&self, beat: Option<Duration>, incoming: &mpsc::Sender<Incoming>) {
        let Some(beat) = beat else { return std::future::pending().await };
        loop {
            sleep(beat).await;
            let (asked, mut silence) = (uptime_ms(), Duration::ZERO);
            let mut answer = std::pin::pin!(self.ask(Request::Clock));
            loop {
                let heard = self.state().heard;
                let answered = timeout(STALE, &mut answer).await;
                let is_silent = answered.is_err() && self.state().heard == heard;
                if is_silent == silence.is_zero() {
                    let _ = incoming.send(Incoming::Stale(is_silent)).await;
                }
                silence = if is_silent { silence + STALE } else { Duration::ZERO };
                match answered {
                    Ok(Ok(Reply::Clock { clock }))
                        if uptime_ms().saturating_sub(asked) < STALE.as_millis() as u64 =>
                    {
                        break self.state().reading = Some((clock, uptime_ms()));
                    }
                    Ok(_) => break,
                    Err(_) if silence >= LOST => return,
                    Err(_) => {}
                }
            }
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
