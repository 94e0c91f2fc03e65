//! One device's connection, from the handshake to its end.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use st_core::wire::{self, Event, Hello, MachineInfo, Refusal, Welcome};
use st_link::channel::Channel;
use st_link::pipe::Pipe;
use st_link::registry::{Device, Paired};
use st_link::transport::{Receiver, Sender};
use st_os::clock;
use tokio::sync::{mpsc, watch};
use tokio::time::{Instant, sleep_until, timeout};

use super::Devices;
use super::failure::DeviceResult;
use super::requests::Requests;
use crate::config::Config;

/// A longer `Hello`, or session name in it, ends the connection.
const MAX_HELLO: usize = 4 << 10;
const MAX_SESSION_NAME: usize = 64;
/// A connection that sends nothing, or takes nothing, for this long is dropped.
const SILENCE: Duration = Duration::from_secs(75);
/// How long a device is given to take its `refused` and the close.
const FAREWELL: Duration = Duration::from_secs(5);
/// How long a device that is not paired is given to say that it has heard. If it does not, its
/// route stays open to tell it again.
const ACKNOWLEDGING: Duration = Duration::from_secs(2);
/// Replies and output waiting to be sent. When it is full, whoever adds to it waits.
const OUTBOX: usize = 16;
/// Under a stream of changes a device is sent a listing at most this often: about once a frame.
const LISTING_PAUSE: Duration = Duration::from_millis(15);
/// `last_seen` is written no more often than this.
const SEEN_STEP: Duration = Duration::from_secs(60);

/// The way to the device for replies and terminal output.
#[derive(Clone)]
pub struct Outbox(mpsc::Sender<(Event, Vec<u8>)>);

impl Outbox {
    pub fn new() -> (Self, mpsc::Receiver<(Event, Vec<u8>)>) {
        let (outbox, outgoing) = mpsc::channel(OUTBOX);
        (Self(outbox), outgoing)
    }

    pub async fn closed(&self) {
        self.0.closed().await;
    }

    /// Does nothing once the connection has ended.
    pub async fn send(&self, event: Event, body: Vec<u8>) {
        self.0.send((event, body)).await.ok();
    }

    pub async fn report(&self, call: Option<u32>, outcome: DeviceResult) {
        let Some(call) = call else { return };
        let event = match outcome {
            Ok(reply) => Event::Reply { call, reply },
            Err(failure) => Event::Failed { call, code: failure.code, message: failure.message },
        };
        self.send(event, Vec::new()).await;
    }

    pub fn is_closed(&self) -> bool {
        self.0.is_closed()
    }
}

struct Connection {
    sender: Sender,
    receiver: Receiver,
    peer: [u8; 32],
}

pub async fn run(devices: &Devices, pipe: Pipe) -> Result<()> {
    let greeted = devices.0.strangers.run(greet(devices, pipe)).await;
    let Some((mut connection, hello, device)) = greeted.context("no hello in time")?? else {
        return Ok(());
    };
    let Connection { sender, receiver, .. } = &mut connection;
    let conversation = converse(devices, &device, &hello, sender, receiver);
    let (ended, ()) = tokio::join!(conversation, note_seen(devices, &device.id));
    let parting =
        timeout(FAREWELL, part(devices, connection, ended.as_ref().ok().copied().flatten()));
    let _ = tokio::join!(parting, note_seen(devices, &device.id));
    ended.map(drop)
}

/// `None` for a device that was refused.
async fn greet(devices: &Devices, pipe: Pipe) -> Result<Option<(Connection, Hello, Device)>> {
    let Channel { sender, receiver, peer } = Channel::accept(pipe, devices.identity()?).await?;
    let mut channel =
        Connection { sender: Sender::Sealed(sender), receiver: Receiver::Sealed(receiver), peer };
    let message = channel.receiver.receive(MAX_HELLO).await?.context("closed before its hello")?;
    let hello: serde_json::Value = serde_json::from_slice(&message)?;
    let refusal = if hello["version"] == wire::VERSION {
        let hello: Hello = serde_json::from_value(hello)?;
        ensure!(hello.session.len() <= MAX_SESSION_NAME, "the session's name is too long");
        let (key, pair) = (channel.peer, hello.pair.clone());
        let admit = move |paired: &mut Paired| paired.admit(&key, pair.as_ref(), clock::wall());
        match devices.0.registry.change(admit).await {
            Ok(Ok(device)) => return Ok(Some((channel, hello, device))),
            Ok(Err(refusal)) => refusal,
            Err(error) => {
                tracing::warn!("cannot admit a device: {error:#}");
                Refusal::Busy
            }
        }
    } else {
        Refusal::Version
    };
    timeout(FAREWELL, part(devices, channel, Some(refusal))).await.ok();
    Ok(None)
}

/// Reads on until the device closes too: unread input would reset the connection, and the device
/// could lose the refusal.
async fn part(devices: &Devices, channel: Connection, refusal: Option<Refusal>) {
    let Connection { mut sender, mut receiver, peer } = channel;
    if let Some(reason) = refusal {
        send(&mut sender, &Event::Refused { reason }, &[]).await.ok();
    }
    if refusal == Some(Refusal::NotPaired) {
        let heard = timeout(ACKNOWLEDGING, async {
            while let Ok(Some(message)) = receiver.receive(wire::MAX_REQUEST).await {
                if let Ok(wire::Request::Unpair) = serde_json::from_slice(&message) {
                    return true;
                }
            }
            false
        });
        if heard.await == Ok(true) {
            devices.0.registry.withdraw(move |paired| paired.ended.forget_device(&peer)).await.ok();
        }
    }
    sender.close().await;
    while refusal.is_some() && matches!(receiver.receive(wire::MAX_REQUEST).await, Ok(Some(_))) {}
}

/// Gives the refusal to part with, if any.
async fn converse(
    devices: &Devices,
    device: &Device,
    hello: &Hello,
    sender: &mut Sender,
    receiver: &mut Receiver,
) -> Result<Option<Refusal>> {
    let shared = &devices.0;
    let mut paired = shared.registry.watch();
    shared.input_sessions.keep_only(|id| shared.registry.current().device(id).is_some());
    let claim = shared.input_sessions.claim(&device.id, &hello.session).await;
    let welcome = Welcome {
        version: wire::VERSION,
        machine: describe_machine(devices)?,
        device: device.info(),
        now: clock::wall(),
        last_input: claim.was_known.then_some(*claim.last_input),
        clock: Some(shared.messages.clock()),
        features: features(),
    };
    let (outbox, outgoing) = Outbox::new();
    let requests = Requests::new(devices.clone(), &welcome.device, outbox, claim.last_input);
    tokio::select! {
        biased;
        // Pairing again gives a device another id, and this connection still has the old terms.
        now = paired.wait_for(|paired| paired.device(&device.id).is_none()) => {
            let paired_again = now?.devices.iter().any(|other| other.key == device.key);
            Ok((!paired_again).then_some(Refusal::NotPaired))
        }
        _ = claim.replaced => Ok(None),
        ended = listen(devices, device, receiver, requests) => ended,
        ended = speak(devices, welcome, sender, outgoing) => ended.map(|()| None),
    }
}

async fn listen(
    devices: &Devices,
    device: &Device,
    receiver: &mut Receiver,
    mut requests: Requests,
) -> Result<Option<Refusal>> {
    while let Some(message) = timeout(SILENCE, receiver.receive(wire::MAX_REQUEST)).await?? {
        if !devices.0.registry.current().is_paired(&device.id, clock::wall()) {
            return Ok(Some(Refusal::NotPaired));
        }
        requests.handle(&message).await?;
    }
    Ok(None)
}

/// States are read from their watches at the moment of sending, so a slow link skips old ones.
pub async fn speak(
    devices: &Devices,
    welcome: Welcome,
    sender: &mut Sender,
    mut outgoing: mpsc::Receiver<(Event, Vec<u8>)>,
) -> Result<()> {
    let shared = &devices.0;
    let mut told = welcome.device.clone();
    let (mut listing, mut paired) = (shared.hub.listing(), shared.registry.watch());
    let (mut dialogs, mut hooks) = (shared.dialogs.watch(), shared.hooks.watch());
    send(sender, &Event::Welcome { welcome: welcome.into() }, &[]).await?;
    let first = Event::Listing { listing: listing.borrow_and_update().clone() };
    send(sender, &first, &[]).await?;
    dialogs.mark_changed();
    hooks.mark_changed();
    paired.mark_changed();
    let mut listing_due = Instant::now();
    loop {
        let (event, body) = tokio::select! {
            Some(queued) = outgoing.recv() => queued,
            Ok(()) = changed_after(&mut listing, listing_due) => {
                listing_due = Instant::now() + LISTING_PAUSE;
                (Event::Listing { listing: listing.borrow_and_update().clone() }, Vec::new())
            }
            Ok(()) = dialogs.changed() => {
                (dialogs.borrow_and_update().event(), Vec::new())
            }
            Ok(()) = hooks.changed() => match hooks.borrow_and_update().clone() {
                Some(hooks) => (Event::Hooks { hooks }, Vec::new()),
                None => continue,
            },
            Ok(()) = paired.changed() => match paired.borrow().device(&told.id).map(Device::info) {
                Some(device) if device != told => {
                    told = device.clone();
                    (Event::Device { device }, Vec::new())
                }
                _ => continue,
            },
            else => bail!("the daemon is stopping"),
        };
        send(sender, &event, &body).await?;
    }
}

async fn changed_after<T>(value: &mut watch::Receiver<T>, due: Instant) -> Result<()> {
    if due > Instant::now() {
        sleep_until(due).await;
    }
    Ok(value.changed().await?)
}

async fn send(sender: &mut Sender, event: &Event, body: &[u8]) -> Result<()> {
    timeout(SILENCE, sender.send(&wire::encode(event, body)?)).await?
}

/// With a mistake in the settings, conversations are offered, and opening one shows the mistake.
pub fn features() -> Vec<String> {
    let reads = Config::load().unwrap_or_default().read_conversations;
    let offered = wire::FEATURES
        .iter()
        .filter(|&&name| reads || ![wire::CONVERSATIONS, wire::USAGE].contains(&name));
    offered.map(|&name| name.into()).collect()
}

fn describe_machine(devices: &Devices) -> Result<MachineInfo> {
    Ok(MachineInfo {
        id: devices.identity()?.id().to_string(),
        name: devices.0.name.clone(),
        os: std::env::consts::OS.into(),
        st_version: env!("CARGO_PKG_VERSION").into(),
        home: st_os::dirs::home().unwrap_or_default().to_string_lossy().into(),
        agents: devices.0.startable.agents(),
    })
}

async fn note_seen(devices: &Devices, device: &str) {
    let (id, now) = (device.to_owned(), clock::wall());
    let noted = devices.0.registry.change(move |paired| {
        if let Some(device) =
            paired.device_mut(&id).filter(|it| now.since(it.last_seen) > SEEN_STEP)
        {
            device.last_seen = now;
        }
    });
    if let Err(error) = noted.await {
        tracing::warn!("cannot note when a device was seen: {error:#}");
    }
}
