//! Typing a task for an agent that takes none on its command line.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use st_core::ids::TerminalId;
use st_os::dirs::create_private;
use st_os::files::{Durability, replace_private};
use tokio::time::{Instant, sleep};

use super::{Hub, Message, Refused, Sender};

/// How long a person has to answer what the agent asks first, such as whether to trust the folder.
const PATIENCE: Duration = Duration::from_secs(3600);
const PAUSE: Duration = Duration::from_millis(500);
const NOTICES: &str = "first prompt";
/// The ending of a prompt's file while it waits to be typed. One that was not typed ends in `txt`.
const WAITING: &str = "waiting";

impl Hub {
    /// Returns once the text is saved. It is typed when the agent shows its prompt box. If that
    /// never happens, a notice says where the text is.
    pub fn type_first_prompt(
        &self,
        terminal: TerminalId,
        text: String,
        sender: Sender,
    ) -> Result<()> {
        let path = self.prompts_dir().join(terminal.as_str()).with_extension(WAITING);
        create_private(&self.prompts_dir())?;
        replace_private(&path, text.as_bytes(), Durability::Cached)?;
        let hub = self.clone();
        tokio::spawn(async move {
            hub.fresh_listing().await;
            let notice = match hub.type_when_ready(&terminal, &text, sender).await {
                Ok(()) => None,
                Err(error) => Some(give_up(&path, &format!("{error:#}"))),
            };
            if notice.is_none() {
                let _ = fs::remove_file(path);
            }
            hub.set_notices(NOTICES, Vec::from_iter(notice));
        });
        Ok(())
    }

    /// Those that an earlier daemon left may have been typed, so none is typed again.
    pub(super) fn report_untyped_prompts(&self) {
        let files = fs::read_dir(self.prompts_dir()).into_iter().flatten().flatten();
        let left = files.map(|it| it.path()).filter(|it| it.extension() == Some(WAITING.as_ref()));
        let notices = Vec::from_iter(left.map(|path| give_up(&path, "the daemon was restarted")));
        if !notices.is_empty() {
            self.set_notices(NOTICES, notices);
        }
    }

    fn prompts_dir(&self) -> PathBuf {
        self.dirs().state.join("prompts")
    }

    async fn type_when_ready(
        &self,
        terminal: &TerminalId,
        text: &str,
        sender: Sender,
    ) -> Result<()> {
        let began = Instant::now();
        while began.elapsed() < PATIENCE {
            let runs = self.knowledge().terminals.get(terminal).map(|it| it.exit_code.is_none());
            anyhow::ensure!(runs == Some(true), "it ended first");
            if self.agent(terminal).is_some() {
                let message = Message::whole(text.into());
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

/// Gives the notice.
fn give_up(waiting: &Path, why: &str) -> String {
    let kept = waiting.with_extension("txt");
    let path = if fs::rename(waiting, &kept).is_ok() { &kept } else { waiting };
    let terminal = path.file_stem().unwrap_or_default().display();
    format!(
        "The prompt for terminal {terminal} may not have reached its agent: {why}. It is saved in {}.",
        path.display()
    )
}
