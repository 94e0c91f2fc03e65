//! The gate's socket outside the sandbox: watching its budget and changing its limits.
//!
//! One JSON line asks, and JSON lines answer. A gate outlives upgrades of st, so fields only grow.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use st_core::run::{Budget, LimitChange, Limits};
use st_os::socket::AsyncStream;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::task::spawn_blocking;

use crate::budget::ChangeErrorKind::Ended;
use crate::budget::{BudgetState, ChangeError, DurableBudget};
use crate::ledger::{self, Line};
use crate::policy::Policy;

pub(crate) const VERSION: u32 = 1;
/// A longer message ends the connection.
const MAX_LINE: u64 = 4 << 20;
const ANSWER_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Serialize, Deserialize)]
pub(crate) struct Request {
    pub version: u32,
    /// Without one, the gate sends its budget now and after every change.
    pub order: Option<Order>,
    /// The asker knows `Answer::Refused`. One that does not is given the message as `Answer::Error`.
    #[serde(default)]
    pub typed_errors: bool,
}

/// A change of limits and who wants it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Order {
    pub change: LimitChange,
    /// For the ledger.
    pub by: String,
    /// False for a process under an agent, which can only tighten limits.
    pub may_raise: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Answer {
    Budget(Box<Budget>),
    Refused(ChangeError),
    Error(String),
}

/// What a ledger that has yet to be written would begin with.
#[derive(Clone, Copy)]
pub struct Opening {
    pub limits: Limits,
    pub subscription: bool,
}

impl From<&Policy> for Opening {
    fn from(policy: &Policy) -> Self {
        Self { limits: policy.limits, subscription: policy.subscription }
    }
}

pub(crate) fn socket(dir: &Path) -> PathBuf {
    dir.join("control.sock")
}

/// Whether a gate is serving from `dir`.
pub fn is_running(dir: &Path) -> bool {
    st_os::socket::connect_nonblocking(&socket(dir)).is_ok()
}

/// A running gate's budget, as it changes.
pub struct Watch {
    channel: Channel,
    owes_answer: bool,
}

impl Watch {
    /// Fails when no gate is running.
    pub async fn start(dir: &Path) -> Result<Self> {
        Ok(Self { channel: Channel::ask(dir, None).await?, owes_answer: false })
    }

    /// Tells the gate that the last one was taken in. Fails once the gate is gone. Cancelling it loses nothing.
    pub async fn next(&mut self) -> Result<Budget> {
        if self.owes_answer {
            self.channel.stream.write_u8(b'\n').await?;
            self.owes_answer = false;
        }
        self.channel.budget().await.inspect(|_| self.owes_answer = true)
    }
}

/// Changes the limits of a run that is running or has yet to start. A refusal is a [`ChangeError`],
/// unless it comes from a gate of the first release.
pub async fn change_limits(
    dir: &Path,
    opening: impl Into<Opening>,
    order: Order,
) -> Result<Budget> {
    let Opening { limits, subscription } = opening.into();
    if let Ok(mut channel) = Channel::ask(dir, Some(order.clone())).await {
        return tokio::time::timeout(ANSWER_TIMEOUT, channel.budget())
            .await
            .context("the run's gate does not answer")?;
    }
    let dir = dir.to_owned();
    spawn_blocking(move || {
        let mut durable = DurableBudget::open(&dir, limits, subscription)?;
        ensure!(durable.state().started.is_none(), ChangeError::new(Ended, "the run has ended"));
        durable.change(&order.change, &order.by, order.may_raise)?;
        Ok(durable.state().budget())
    })
    .await?
}

/// The state as the ledger has it, showing `each` line on the way. Blocks on the disk.
pub fn replay(
    dir: &Path,
    opening: impl Into<Opening>,
    mut each: impl FnMut(&Line),
) -> Result<BudgetState> {
    let (mut state, opening) = (BudgetState::default(), opening.into());
    (state.limits, state.subscription) = (opening.limits, opening.subscription);
    let (was_running, mut last) = (is_running(dir), None);
    ledger::read(&ledger::path(dir), |line| {
        each(&line);
        last = Some(line.at);
        state.apply(line);
    })?;
    if let Some(at) = last.filter(|_| !was_running && !is_running(dir)) {
        state.end(at);
    }
    Ok(state)
}

pub(crate) struct Channel {
    pub stream: BufReader<AsyncStream>,
    /// What a cancelled `receive` had read.
    line: Vec<u8>,
}

impl Channel {
    pub fn new(stream: AsyncStream) -> Self {
        Self { stream: BufReader::new(stream), line: Vec::new() }
    }

    async fn ask(dir: &Path, order: Option<Order>) -> Result<Self> {
        let stream = AsyncStream::connect(&socket(dir))?;
        let mut channel = Self::new(stream);
        channel.send(&Request { version: VERSION, order, typed_errors: true }).await?;
        Ok(channel)
    }

    async fn budget(&mut self) -> Result<Budget> {
        match self.receive().await.context("the run's gate has gone")? {
            Answer::Budget(budget) => Ok(*budget),
            Answer::Refused(refusal) => Err(refusal.into()),
            Answer::Error(message) => Err(anyhow!(message)),
        }
    }

    pub async fn send(&mut self, message: &impl Serialize) -> Result<()> {
        let mut line = serde_json::to_vec(message)?;
        line.push(b'\n');
        Ok(self.stream.write_all(&line).await?)
    }

    pub async fn receive<T: DeserializeOwned>(&mut self) -> Result<T> {
        (&mut self.stream).take(MAX_LINE).read_until(b'\n', &mut self.line).await?;
        Ok(serde_json::from_slice(&std::mem::take(&mut self.line))?)
    }
}
