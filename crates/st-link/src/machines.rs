//! The machines that this computer is a device of, and reaching one.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use st_core::wire::{self, Hello, Pair};
use st_os::dirs::Dirs;
use st_os::files::Lock;
use st_os::stored::Stored;
use url::Position;

use crate::channel::Channel;
use crate::identity::{Identity, MachineId};
use crate::pipe::{Pipe, websocket_limits};
use crate::route::Address;
use crate::session::{Events, Session};
use crate::{outbound, transport};

/// A machine that takes longer to say welcome is out of reach.
const CONNECTING: Duration = Duration::from_secs(8);

#[derive(Default, Serialize, Deserialize)]
pub struct Machines {
    pub machines: Vec<Machine>,
}

impl Stored for Machines {
    const VERSION: u32 = 1;
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Machine {
    /// What stands before the colon in `MACHINE:TERM`.
    pub name: String,
    pub url: Address,
    /// `url` is a relay.
    pub relayed: bool,
    #[serde(with = "crate::base64url::key")]
    pub machine_key: [u8; 32],
    /// This computer's key, which no other machine knows it by.
    #[serde(with = "crate::base64url::key")]
    pub private_key: [u8; 32],
}

impl Machines {
    fn path(dirs: &Dirs) -> PathBuf {
        dirs.state.join("machines.json")
    }

    pub fn all(dirs: &Dirs) -> Result<Vec<Machine>> {
        Ok(Self::load(&Self::path(dirs))?.unwrap_or_default().machines)
    }

    pub fn change<T>(dirs: &Dirs, edit: impl FnOnce(&mut Vec<Machine>) -> Result<T>) -> Result<T> {
        let path = dirs.runtime.join("machines.lock");
        let _alone =
            Lock::wait(&path).with_context(|| format!("cannot lock {}", path.display()))?;
        let mut machines = Self::all(dirs)?;
        let outcome = edit(&mut machines)?;
        Self { machines }.save(&Self::path(dirs)).map(|()| outcome)
    }
}

impl Machine {
    pub fn id(&self) -> MachineId {
        MachineId::of(&self.machine_key)
    }

    /// `beat` is how often to make sure that it is still there.
    pub async fn connect(
        &self,
        dirs: &Dirs,
        pair: Option<Pair>,
        beat: Duration,
    ) -> Result<(Session, Events)> {
        let connect = async {
            let Channel { mut sender, receiver, .. } = self.open_channel(dirs).await?;
            let session = st_os::random::name::<24>()?;
            let hello = Hello { version: wire::VERSION, session, pair };
            sender.send(&wire::encode(&hello, &[])?).await?;
            let receiver = transport::Receiver::Sealed(receiver);
            Session::start(transport::Sender::Sealed(sender), receiver, Some(beat)).await
        };
        let outcome = tokio::time::timeout(CONNECTING, connect).await.ok();
        outcome.with_context(|| format!("no answer from {} in {CONNECTING:?}", self.url))?
    }

    async fn open_channel(&self, dirs: &Dirs) -> Result<Channel> {
        let server = self.url.url()[..Position::AfterPort].parse()?;
        let stream = outbound::dialer(dirs)?.connect(&server).await?.io;
        let url = format!("{}m/{}", self.url, self.id()).replacen("http", "ws", 1);
        let shake_hands = async {
            let limits = Some(websocket_limits());
            let (socket, _) = tokio_tungstenite::client_async_with_config(url, stream, limits)
                .await
                .map_err(|error| anyhow::anyhow!("{error}"))?;
            let key = Identity::from_private(self.private_key)?;
            Channel::connect(Pipe::websocket(socket), &key, &self.machine_key).await
        };
        shake_hands.await.with_context(|| match self.relayed {
            true => format!("it is not at its relay {}, and may be asleep", self.url),
            false => format!("{} does not lead to it", self.url),
        })
    }
}

/// The pauses between tries at a machine that is out of reach.
pub struct Retries {
    next: Duration,
    longest: Duration,
}

impl Retries {
    const FIRST: Duration = Duration::from_millis(250);

    pub fn up_to(longest: Duration) -> Self {
        Self { next: Self::FIRST, longest }
    }

    pub fn succeeded(&mut self) {
        self.next = Self::FIRST;
    }

    pub async fn pause(&mut self) {
        tokio::time::sleep(self.next).await;
        self.next = self.longest.min(self.next * 2);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn machines_of_version_1_are_read() {
        let sample = include_bytes!("samples/machines-1.json");
        let Machines { machines } = Machines::parse(sample, "machines.json".as_ref()).unwrap();
        assert_eq!((&*machines[0].name, machines[0].relayed), ("lab", true));
    }
}
