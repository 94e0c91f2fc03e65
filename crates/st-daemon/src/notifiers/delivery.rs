//! What a notifier is told, and trying until it has been.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use futures_util::future::join_all;
use serde::Serialize;
use st_core::ids::TerminalId;
use st_core::text::{one_line, prefix};
use st_core::time::Timestamp;
use st_core::wire::{Alert, PushKind};
use st_link::webhook::Undelivered;
use st_os::clock;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::time::{sleep, timeout};

use super::{Failure, Listed, Notifier, Notifiers, Target};

/// All that is said without `--detail`.
const PLAIN: &str = "An agent needs you.";
const TEST: &str = "Notifications from st work.";
/// Longer texts are cut. ntfy makes a file of one over 4 KiB.
const MAX_TITLE: usize = 160;
const MAX_BODY: usize = 500;
/// How long a notification is worth delivering.
const LIFETIME: Duration = Duration::from_secs(60 * 60);
/// The pause after a failure doubles from the first to the longest.
const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// A command that fails may have done half of its work, so it gets few tries.
const COMMAND_TRIES: u32 = 3;
const COMMAND_TIMEOUT: Duration = Duration::from_secs(20);
const MAX_COMPLAINT: u64 = 300;

pub struct News<'a> {
    pub alert: &'a Alert,
    /// The terminal's name.
    pub name: Option<&'a str>,
}

/// What a webhook and a command get. The last four are null without `--detail`.
#[derive(Serialize)]
struct Document<'a> {
    version: u32,
    event: &'static str,
    time: Timestamp,
    title: String,
    text: String,
    state: Option<PushKind>,
    machine: Option<&'a str>,
    terminal: Option<&'a TerminalId>,
    name: Option<&'a str>,
}

impl Document<'_> {
    fn plain(event: &'static str, text: &str) -> Self {
        let (time, title, text) = (clock::wall(), "st".into(), text.into());
        let (state, machine, terminal, name) = (None, None, None, None);
        Self { version: 1, event, time, title, text, state, machine, terminal, name }
    }
}

impl Notifiers {
    /// Tells every notifier, and returns when there is no more to try. `mark` names a file for each,
    /// which exists once it has been told, and keeps a later daemon from telling it again.
    pub async fn announce(
        &self,
        news: News<'_>,
        still_true: &(dyn Fn() -> bool + Sync),
        mark: impl Fn(&str) -> PathBuf,
    ) -> Result<()> {
        let all = self.all()?;
        let deliveries = all.iter().map(|notifier| {
            let mark = mark(&format!("notifier-{}", notifier.id));
            self.deliver(notifier, self.document(notifier, &news), still_true, mark)
        });
        join_all(deliveries.collect::<Vec<_>>()).await;
        Ok(())
    }

    pub(super) async fn test(&self, notifier: Notifier) -> Listed {
        let outcome = self.attempt(&notifier, &Document::plain("test", TEST), None).await;
        let failure = outcome.err().map(|it| Failure::now(it.reason));
        Listed { failure, ..notifier.listed() }
    }

    fn document<'a>(&'a self, notifier: &Notifier, news: &News<'a>) -> Document<'a> {
        let (plain, alert) = (Document::plain("attention", PLAIN), news.alert);
        if !notifier.detail {
            return plain;
        }
        Document {
            title: one_line(prefix(&format!("{} · {}", alert.title, self.machine), MAX_TITLE)),
            text: match one_line(&alert.body) {
                line if line.len() > MAX_BODY => format!("{}…", prefix(&line, MAX_BODY)),
                line => line,
            },
            state: Some(alert.kind),
            machine: Some(&self.machine),
            terminal: alert.terminal.as_ref(),
            name: news.name,
            ..plain
        }
    }

    async fn deliver(
        &self,
        notifier: &Notifier,
        document: Document<'_>,
        still_true: &(dyn Fn() -> bool + Sync),
        mark: PathBuf,
    ) {
        if mark.exists() {
            return;
        }
        let Ok(_place) = self.pending.try_acquire() else {
            return self.record(&notifier.id, Some("too many are waiting".into())).await;
        };
        let (give_up, mut pause) = (clock::wall().plus(LIFETIME), FIRST_PAUSE);
        let is_command = matches!(notifier.target, Target::Command { .. });
        let is_same = |it: &Notifier| (&it.id, it.detail) == (&notifier.id, notifier.detail);
        for _ in 0..if is_command { COMMAND_TRIES } else { u32::MAX } {
            let outcome = self.attempt(notifier, &document, Some(&mark)).await;
            let Err(Undelivered { retry: Some(least), .. }) = outcome else { return };
            let _ = std::fs::remove_file(&mark);
            sleep(pause.max(least).min(LIFETIME)).await;
            pause = LONGEST_PAUSE.min(pause * 2);
            let is_wanted = self.all().is_ok_and(|all| all.iter().any(is_same));
            if clock::wall() > give_up || !still_true() || !is_wanted {
                return;
            }
        }
    }

    async fn attempt(
        &self,
        notifier: &Notifier,
        document: &Document<'_>,
        mark: Option<&Path>,
    ) -> Result<(), Undelivered> {
        let json = serde_json::to_vec(document).unwrap_or_default();
        let outcome = match &notifier.target {
            Target::Ntfy { url } => {
                let is_urgent = document.state == Some(PushKind::Waiting);
                let request = url.ntfy(&document.title, &document.text, is_urgent);
                url.post(&self.dirs, request, mark).await
            }
            Target::Webhook { url } => url.post(&self.dirs, url.json(json), mark).await,
            Target::Command { command } => {
                let _ = mark.map(st_os::files::create_new_private);
                run(command, json).await.map_err(|error| Undelivered {
                    reason: format!("{error:#}"),
                    retry: Some(Duration::ZERO),
                })
            }
        };
        self.record(&notifier.id, outcome.as_ref().err().map(|it| it.reason.clone())).await;
        outcome
    }
}

/// The event is only ever on its standard input, so no shell can read it as a command.
async fn run(words: &[String], mut event: Vec<u8>) -> Result<()> {
    let (program, arguments) = words.split_first().context("the command is empty")?;
    // Windows itself would find no batch file by its bare name.
    let found = cfg!(windows).then(|| st_os::programs::find(program)).flatten();
    let mut command = tokio::process::Command::new(found.unwrap_or_else(|| program.into()));
    command.args(arguments).current_dir(st_os::dirs::home()?);
    command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped());
    st_os::spawn::in_own_group(command.as_std_mut());
    let mut child = command.spawn().with_context(|| format!("cannot run {program}"))?;
    let (input, errors) = (child.stdin.take(), child.stderr.take());
    let complaint = tokio::spawn(async move {
        let (mut errors, mut start) = (errors?, Vec::new());
        (&mut errors).take(MAX_COMPLAINT).read_to_end(&mut start).await.ok()?;
        tokio::io::copy(&mut errors, &mut tokio::io::sink()).await.ok()?;
        Some(start)
    });
    event.push(b'\n');
    let finish = async {
        if let Some(mut input) = input {
            let _ = input.write_all(&event).await;
        }
        child.wait().await
    };
    let Ok(status) = timeout(COMMAND_TIMEOUT, finish).await else {
        let root = child.id().and_then(st_os::process::inspect);
        for process in root.map(|it| st_os::process::tree(it.id)).unwrap_or_default() {
            st_os::process::signal(process.id, st_os::signal::Signal::KILL);
        }
        anyhow::bail!("{program} did not finish in {COMMAND_TIMEOUT:?}, and was killed");
    };
    let status = status?;
    let said = async { timeout(FIRST_PAUSE, complaint).await.ok()?.ok()? };
    ensure!(
        status.success(),
        "{program} ended with {status} {}",
        st_os::subprocess::complaint(&said.await.unwrap_or_default())
    );
    Ok(())
}
