//! The daemon's end of the control socket.

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};
use st_core::summary::Summary;
use st_os::socket::{AsyncListener, AsyncStream};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, WriteHalf};
use tokio::sync::broadcast::{self, error::RecvError};

use super::error::UnknownRequest;
use super::{Envelope, Request, RequestError};
use crate::devices::Devices;
use crate::hub::{Hub, Sender};
use crate::relay::Relay;

/// A longer request is refused. It fits the longest text for `st send` at JSON's worst.
const MAX_REQUEST: u64 = 8 << 20;

/// Stands for any request, known or not.
#[derive(Deserialize)]
struct NoFields {}

/// Everything that a request can reach.
#[derive(Clone)]
pub struct Services {
    pub hub: Hub,
    pub devices: Devices,
    pub relay: Relay,
}

impl Services {
    pub async fn start(hub: Hub) -> Self {
        let devices = Devices::start(hub.clone()).await;
        Self { relay: Relay::start(hub.dirs().clone(), devices.clone()), devices, hub }
    }

    async fn answer(&self, request: Request, caller: Option<u32>) -> Result<Box<RawValue>> {
        let hub = &self.hub;
        // macOS does not say who a caller was once it has closed, and it may have been an agent.
        let is_under_agent = || caller.is_none_or(|pid| hub.is_under_agent(pid));
        Ok(match request {
            Request::List | Request::Watch => to_raw_value(&hub.fresh_listing().await)?,
            Request::Wait { terminal, states, turn } => {
                to_raw_value(&hub.wait(terminal, states, turn).await?)?
            }
            Request::ExpectTurn { terminal } => to_raw_value(&hub.expect_turn(terminal).await)?,
            Request::Summary => to_raw_value(&Summary::of(&hub.listing_after_hooks()))?,
            Request::MachinesChanged => to_raw_value(&self.devices.alerts().machines_changed())?,
            Request::Alerts | Request::Session => anyhow::bail!(UnknownRequest),
            Request::Notify(action) => {
                to_raw_value(&self.devices.notifiers().control(action, is_under_agent()).await?)?
            }
            Request::Send { terminal, message, from } => {
                let under_agent = is_under_agent() || from.as_ref() == Some(&terminal);
                let sender = if under_agent { Sender::Agent } else { Sender::Script };
                to_raw_value(&hub.send(&terminal, message, sender).await?)?
            }
            Request::FirstPrompt { terminal, text } => {
                let sender = if is_under_agent() { Sender::Agent } else { Sender::Script };
                to_raw_value(&hub.type_first_prompt(terminal, text, sender)?)?
            }
            Request::Recount => {
                hub.recount();
                to_raw_value(&())?
            }
            Request::Devices(action) => {
                to_raw_value(&self.devices.control(action, is_under_agent()).await?)?
            }
            Request::Relay(action) => {
                to_raw_value(&self.relay.control(action, is_under_agent()).await?)?
            }
            Request::ProbeArrived { token } => to_raw_value(&hub.probe_arrived(&token))?,
            Request::RestoreDetails { terminal } => to_raw_value(&hub.restore_details(&terminal))?,
            Request::Resuming { lost, attempt } => {
                to_raw_value(&hub.resuming(lost, attempt).await?)?
            }
            Request::End { terminal } => to_raw_value(&hub.end_terminal(&terminal).await?)?,
            Request::Conversations => {
                hub.fresh_listing().await;
                to_raw_value(&hub.conversations(None))?
            }
            Request::Repair => to_raw_value(&hub.repair().await)?,
            Request::UnderAgent => to_raw_value(&is_under_agent())?,
        })
    }

    /// A watcher that falls behind skips listings, and never holds the daemon up.
    async fn watch(&self, writer: &mut WriteHalf<AsyncStream>) -> Result<()> {
        self.hub.fresh_listing().await;
        let (first, later) = self.hub.every_listing();
        reply(writer, Ok::<_, ()>(first)).await?;
        pass_on(later, writer).await
    }
}

async fn pass_on(
    mut news: broadcast::Receiver<impl Serialize + Clone>,
    writer: &mut WriteHalf<AsyncStream>,
) -> Result<()> {
    loop {
        match news.recv().await {
            Ok(next) => reply(writer, Ok::<_, ()>(next)).await?,
            Err(RecvError::Lagged(_)) => {}
            Err(RecvError::Closed) => return Ok(()),
        }
    }
}

pub async fn serve(services: Services, listener: AsyncListener) {
    loop {
        let stream = crate::hub::accept::accept(&listener).await;
        let caller = st_os::socket::same_user_peer(&stream).ok();
        tokio::spawn(converse(services.clone(), stream, caller));
    }
}

async fn converse(services: Services, stream: AsyncStream, caller: Option<u32>) -> Result<()> {
    let mut reader = BufReader::new(stream.take(MAX_REQUEST));
    let mut line = Vec::new();
    if reader.read_until(b'\n', &mut line).await? == 0 {
        return Ok(());
    }
    let typed_errors =
        serde_json::from_slice(&line).is_ok_and(|it: Envelope<NoFields>| it.typed_errors);
    let request = serde_json::from_slice(&line).context(UnknownRequest);
    let request = request.and_then(|request| match request {
        Request::Watch | Request::Wait { .. } | Request::Alerts | Request::Session => {
            services.hub.may_keep(reader.get_ref().get_ref()).map(|()| request)
        }
        _ => Ok(request),
    });
    let (mut reader, mut writer) = tokio::io::split(reader.into_inner().into_inner());
    if let Ok(Request::Session) = request {
        reply(&mut writer, Ok::<_, ()>(())).await?;
        let under_agent = caller.is_none_or(|pid| services.hub.is_under_agent(pid));
        return services.devices.serve_local(reader.unsplit(writer), under_agent).await;
    }
    let hung_up = reader.read_u8();
    let answer = match request {
        Ok(Request::Watch) => tokio::select! {
            watched = services.watch(&mut writer) => return watched,
            _ = hung_up => return Ok(()),
        },
        Ok(Request::Alerts) => tokio::select! {
            passed = pass_on(services.devices.alerts().all(), &mut writer) => return passed,
            _ = hung_up => return Ok(()),
        },
        // A caller that gave up on a frozen daemon must not have its text typed long after.
        Ok(request @ (Request::Wait { .. } | Request::Send { .. })) => tokio::select! {
            biased;
            _ = hung_up => return Ok(()),
            answer = services.answer(request, caller) => answer,
        },
        Ok(request) => services.answer(request, caller).await,
        Err(error) => Err(error),
    };
    match answer.map_err(|error| RequestError::of(&error)) {
        answer if typed_errors => reply(&mut writer, answer).await,
        answer => reply(&mut writer, answer.map_err(|error| error.message)).await,
    }
}

async fn reply(
    writer: &mut WriteHalf<AsyncStream>,
    answer: Result<impl Serialize, impl Serialize>,
) -> Result<()> {
    let mut line = serde_json::to_vec(&answer)?;
    line.push(b'\n');
    Ok(writer.write_all(&line).await?)
}
