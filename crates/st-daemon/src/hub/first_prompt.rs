//! Typing a task for an agent that takes none on its command line.

use std::time::Duration;

use st_core::ids::TerminalId;
use tokio::time::{Instant, sleep};

use super::{Hub, Message, Refused, Sender};

/// How long a person has to answer what the agent asks first, such as whether to trust the folder.
const PATIENCE: Duration = Duration::from_secs(3600);
const PAUSE: Duration = Duration::from_millis(500);

impl Hub {
    /// Returns at once. The text is typed when the agent shows its prompt box. If it never does,
    /// the text is saved, and a notice says where.
    pub fn type_first_prompt(&self, terminal: TerminalId, text: String, sender: Sender) {
        let hub = self.clone();
        tokio::spawn(async move {
            hub.fresh_listing().await;
            if let Err(error) = hub.type_when_ready(&terminal, &text, sender).await {
                let path = hub.dirs().state.join("untyped-prompt.txt");
                let saved = st_os::files::replace_private(
                    &path,
                    text.as_bytes(),
                    st_os::files::Durability::Synced,
                );
                let place = saved
                    .map(|()| format!(" It is saved in {}.", path.display()))
                    .unwrap_or_default();
                let notice = format!(
                    "The prompt for terminal {terminal} may not have reached its agent: {error:#}.{place}"
                );
                hub.set_notices("first prompt", vec![notice]);
            } else {
                hub.set_notices("first prompt", Vec::new());
            }
        });
    }

    async fn type_when_ready(
        &self,
        terminal: &TerminalId,
        text: &str,
        sender: Sender,
    ) -> anyhow::Result<()> {
        let began = Instant::now();
        while began.elapsed() < PATIENCE {
            let runs = self.knowledge().terminals.get(terminal).map(|it| it.exit_code.is_none());
            anyhow::ensure!(runs == Some(true), "it ended first");
            if self.agent(terminal).is_some() {
                let message = Message { text: text.into(), enter: true, ..Message::default() };
                let sent = self.send(terminal, message, sender).await;
                let refused = sent.as_ref().err().and_then(|error| error.downcast_ref());
                if !matches!(
                    refused,
                    Some(
                        Refused::DialogOpen
                            | Refused::NotForAgents
                            | Refused::Unrecognised
                            | Refused::NotStarted
                    )
                ) {
                    return sent;
                }
            }
            sleep(PAUSE).await;
        }
        anyhow::bail!("it showed no prompt box for an hour")
    }
}
