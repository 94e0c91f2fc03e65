//! Notifications on this machine's own screen.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};
use st_core::text;
use st_os::dirs::Dirs;
use st_os::programs::find_on;
use st_os::stored::Stored;
use tokio::io::AsyncReadExt;
use tokio::process::Command;
use tokio::sync::oneshot::{self, error::TryRecvError};
use tokio::time::timeout;

/// A notifier that takes longer is killed.
const TIMEOUT: Duration = Duration::from_secs(10);
/// Longer text is cut.
const MAX_TEXT: usize = 300;
const MAX_SUMMARY: usize = 2000;
/// Notifications this close together count as one burst.
const GATHER: Duration = Duration::from_millis(30);
/// A larger burst is summed up in one notification.
const MAX_APART: usize = 4;
/// Takes marks, `--` and a command, and runs the command unless every mark was there already. The
/// notifier's own process makes the marks, so no kill of the daemon can come between the two.
const MARK_THEN_RUN: &str = r#"set -C; new=; [ "$1" = -- ] && new=1
while [ "$1" != -- ]; do { true >"$1"; } 2>/dev/null && new=1; [ -e "$1" ] || new=1; shift; done
shift; [ -z "$new" ] || exec "$@""#;

/// A toast needs the id of an installed program, and PowerShell has one.
const SHOW_TOAST: &str = r"$ErrorActionPreference = 'Stop';
$toasts = [Windows.UI.Notifications.ToastNotificationManager, Windows.UI.Notifications, ContentType = WindowsRuntime];
$content = $toasts::GetTemplateContent('ToastText02'); $lines = $content.GetElementsByTagName('text');
$lines.Item(0).InnerText = $env:ST_TITLE; $lines.Item(1).InnerText = $env:ST_BODY;
$notifier = $toasts::CreateToastNotifier('{1AC14E77-02E7-4E5D-B744-2EB1AE5198B7}\WindowsPowerShell\v1.0\powershell.exe');
$notifier.Show([Windows.UI.Notifications.ToastNotification]::new($content))";

#[derive(Default, Serialize, Deserialize)]
struct Settings {
    desktop: bool,
}

impl Stored for Settings {
    const VERSION: u32 = 1;
}

fn path(dirs: &Dirs) -> PathBuf {
    dirs.state.join("notifications.json")
}

pub fn is_on(dirs: &Dirs) -> Result<bool> {
    Ok(Settings::load(&path(dirs))?.unwrap_or_default().desktop)
}

pub fn switch(dirs: &Dirs, on: bool) -> Result<()> {
    if on {
        program()?;
    }
    Settings { desktop: on }.save(&path(dirs))
}

fn program() -> Result<PathBuf> {
    let (name, remedy) = match std::env::consts::OS {
        "macos" => ("osascript", "it is in /usr/bin"),
        "windows" => ("powershell", r"it is in System32\WindowsPowerShell\v1.0"),
        _ => ("notify-send", "install libnotify-bin, or libnotify outside Debian and Ubuntu"),
    };
    find_on(&std::env::var_os("PATH").unwrap_or_default(), name).with_context(|| {
        format!("desktop notifications need {name}, which is not on st agent's PATH; {remedy}")
    })
}

/// A notification that waits for its turn.
struct Waiting {
    title: String,
    body: String,
    mark: PathBuf,
    /// Dropped once it has been shown.
    _shown: oneshot::Sender<()>,
}

#[derive(Default)]
pub struct Desktop {
    queue: Mutex<Vec<Waiting>>,
    /// Held while a notifier runs.
    turn: tokio::sync::Mutex<()>,
    last_failure: Mutex<Option<String>>,
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Desktop {
    /// Why notifications, which are on, are not shown.
    pub fn problem(&self) -> Option<String> {
        program().err().map(|error| error.to_string()).or(locked(&self.last_failure).clone())
    }

    pub async fn test(&self, body: &str) -> Result<()> {
        self.show("st", body, &[]).await
    }

    /// Shows it unless the file `mark` exists, alone or with those that came with it.
    pub async fn tell(&self, title: String, body: String, mark: PathBuf) {
        if mark.exists() {
            return;
        }
        let (shown, mut is_shown) = oneshot::channel();
        locked(&self.queue).push(Waiting { title, body, mark, _shown: shown });
        let _turn = self.turn.lock().await;
        if is_shown.try_recv() == Err(TryRecvError::Closed) {
            return;
        }
        tokio::time::sleep(GATHER).await;
        let batch = std::mem::take(&mut *locked(&self.queue));
        for together in batch.chunks(if batch.len() > MAX_APART { batch.len() } else { 1 }) {
            let marks: Vec<_> = together.iter().map(|it| it.mark.as_path()).collect();
            let (title, body) = sum_up(together);
            if let Err(error) = self.show(&title, &body, &marks).await {
                tracing::warn!("cannot notify: {error:#}");
            }
        }
    }

    async fn show(&self, title: &str, body: &str, marks: &[&Path]) -> Result<()> {
        let shown = run_notifier(title, body, marks).await;
        *locked(&self.last_failure) = shown.as_ref().err().map(|error| format!("{error:#}"));
        shown
    }
}

fn sum_up(together: &[Waiting]) -> (String, String) {
    if let [only] = together {
        return (only.title.clone(), text::prefix(&only.body, MAX_TEXT).into());
    }
    let titles: Vec<_> = together.iter().map(|it| it.title.as_str()).collect();
    let body = text::prefix(&titles.join("; "), MAX_SUMMARY).into();
    (format!("{} notifications; st ls shows them", together.len()), body)
}

/// The text is only ever an argument, never part of a script or of markup.
fn notifier(program: &Path, title: &str, body: &str, marks: &[&Path]) -> Command {
    let [title, body] = [text::prefix(title, MAX_TEXT), body].map(text::one_line);
    if cfg!(windows) {
        marks.iter().for_each(|mark| drop(std::fs::File::create(mark)));
        let mut command = Command::new(program);
        command.args(["-NoProfile", "-NonInteractive", "-Command", &SHOW_TOAST.replace('\n', " ")]);
        command.env("ST_TITLE", title).env("ST_BODY", body);
        return command;
    }
    let arguments = if cfg!(target_os = "macos") {
        let show = "display notification (item 2 of argv) with title (item 1 of argv)";
        let script = ["-e", "on run argv", "-e", show, "-e", "end run", "--"].map(String::from);
        [&script[..], &[title, body]].concat()
    } else {
        // notify-send unescapes backslashes in the body, and its servers read that as markup.
        let escapes = [("\\", r"\\"), ("&", "&amp;"), ("<", "&lt;"), (">", "&gt;")];
        let body = escapes.iter().fold(body, |body, (from, to)| body.replace(from, to));
        vec!["--app-name=st".into(), "--".into(), title, body]
    };
    let mut command = Command::new("/bin/sh");
    command.args(["-c", MARK_THEN_RUN, "sh"]).args(marks).arg("--").arg(program).args(arguments);
    command
}

async fn run_notifier(title: &str, body: &str, marks: &[&Path]) -> Result<()> {
    let program = program()?;
    let mut command = notifier(&program, title, body, marks);
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped());
    let program = program.display();
    // It has made its marks, so it must outlive a daemon that stops.
    let mut notifier = command.spawn().with_context(|| format!("cannot run {program}"))?;
    let Ok(status) = timeout(TIMEOUT, notifier.wait()).await else {
        let _ = notifier.kill().await;
        bail!("{program} did not finish");
    };
    if !status?.success() {
        let mut complaint = vec![0; MAX_TEXT];
        let mut errors = notifier.stderr.take().context("it has no standard error")?;
        let length = timeout(TIMEOUT, errors.read(&mut complaint)).await.unwrap_or(Ok(0))?;
        let complaint = String::from_utf8_lossy(&complaint[..length]);
        bail!("{program} failed: {}", text::one_line(complaint.trim()));
    }
    Ok(())
}
