//! The gate's end of its control socket.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use st_core::run::Budget;
use st_os::socket::AsyncStream;
use tokio::io::AsyncReadExt;

use super::{Shared, blocking};
use crate::budget::ChangeError;
use crate::control::{Answer, Channel, Order, Request, VERSION};

/// A watcher hears no more often than this, except of a limit that is reached, so a sandbox cannot flood a phone.
const WATCH_PACE: Duration = Duration::from_millis(200);
/// How long a stalled watcher can delay a refusal.
const HEARING_TIMEOUT: Duration = Duration::from_secs(3);

pub(super) async fn connection(shared: Arc<Shared>, stream: AsyncStream) {
    if st_os::socket::ensure_same_user(&stream).is_ok() {
        let _ = serve(shared, Channel::new(stream)).await;
    }
}

async fn serve(shared: Arc<Shared>, mut channel: Channel) -> Result<()> {
    let request: Request = channel.receive().await?;
    let status = shared.status.subscribe();
    if request.version > VERSION {
        return channel.send(&Answer::Error("this run was started by an older st".into())).await;
    }
    if let Some(order) = request.order {
        let answer = match blocking(move || apply(&shared, &order)).await {
            Ok(()) => Answer::Budget(status.borrow().clone().into()),
            Err(error) => match error.downcast::<ChangeError>() {
                Ok(refusal) if request.typed_errors => Answer::Refused(refusal),
                Ok(refusal) => Answer::Error(refusal.message),
                Err(error) => Answer::Error(format!("{error:#}")),
            },
        };
        return channel.send(&answer).await;
    }
    let watched = report_changes(&shared, &mut channel).await;
    shared.heard.send_replace(Heard::Nobody);
    watched
}

/// The watcher answers each budget with one byte, once it has taken that in.
async fn report_changes(shared: &Shared, channel: &mut Channel) -> Result<()> {
    let mut status = shared.status.subscribe();
    shared.heard.send_replace(Heard::UpTo(None));
    loop {
        let sent = status.borrow_and_update().clone();
        channel.send(&Answer::Budget(sent.clone().into())).await?;
        channel.stream.read_u8().await?;
        shared.heard.send_replace(Heard::UpTo(reached_number(&sent)));
        let next = async {
            let urgent = status.wait_for(|now| reached_number(now) != reached_number(&sent));
            let _ = tokio::time::timeout(WATCH_PACE, urgent).await;
            status.wait_for(|now| *now != sent).await.map(drop)
        };
        tokio::select! {
            changed = next => changed?,
            _ = channel.stream.read_u8() => return Ok(()),
        }
    }
}

/// What the gate's watcher knows.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Heard {
    Nobody,
    /// The number of the reached limit that it was last told of.
    UpTo(Option<u64>),
}

/// Lets the watcher learn that a limit is reached before the agent does, or the run would first show as failed.
pub(super) async fn let_watcher_hear(shared: &Shared) {
    let Some(number) = reached_number(&shared.status.borrow()) else { return };
    let mut heard = shared.heard.subscribe();
    let knows = |heard: &Heard| [Heard::Nobody, Heard::UpTo(Some(number))].contains(heard);
    let _ = tokio::time::timeout(HEARING_TIMEOUT, heard.wait_for(knows)).await;
}

fn reached_number(budget: &Budget) -> Option<u64> {
    budget.limit_reached.as_ref().map(|reached| reached.number)
}

fn apply(shared: &Shared, order: &Order) -> Result<()> {
    shared.update(|durable| durable.change(&order.change, &order.by, order.may_raise))?;
    shared.door.barrier().filter(|_| order.change.recheck_quota).map_or(Ok(()), |it| it.forget())
}
