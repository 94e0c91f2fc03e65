//! A command on this machine, such as `st top`, served as a device is.

use anyhow::Result;
use st_core::wire::{self, DeviceInfo, MachineInfo, Notifications, Welcome};
use st_link::transport;
use st_os::socket::AsyncStream;

use super::requests::Requests;
use super::{Devices, session};

const NAME: &str = "local";

impl Devices {
    /// A program under an agent may only look.
    pub(crate) async fn serve_local(&self, socket: AsyncStream, under_agent: bool) -> Result<()> {
        let (mut sender, mut receiver) = transport::local(socket);
        self.0.hub.fresh_listing().await;
        let welcome = Welcome {
            version: wire::VERSION,
            machine: MachineInfo {
                id: String::new(),
                name: self.0.name.clone(),
                os: std::env::consts::OS.into(),
                st_version: env!("CARGO_PKG_VERSION").into(),
                home: st_os::dirs::home().unwrap_or_default().to_string_lossy().into(),
                agents: Vec::new(),
            },
            device: DeviceInfo {
                id: NAME.into(),
                name: NAME.into(),
                read_only: under_agent,
                may_read: true,
                expires: None,
                notifications: Notifications::default(),
                subscribed: false,
                push_error: None,
            },
            now: st_os::clock::wall(),
            last_input: None,
            clock: Some(self.0.messages.clock()),
            features: session::features(),
        };
        let (outbox, outgoing) = session::Outbox::new();
        let last_input = std::sync::Arc::new(tokio::sync::Mutex::new(0)).lock_owned().await;
        let mut requests = Requests::new(self.clone(), &welcome.device, outbox, last_input);
        let listen = async {
            while let Some(message) = receiver.receive(wire::MAX_REQUEST).await? {
                requests.handle(&message).await?;
            }
            Ok(())
        };
        tokio::select! {
            ended = listen => ended,
            ended = session::speak(self, welcome, &mut sender, outgoing) => ended,
        }
    }
}
