//! What Claude Code tells its status line, of which st keeps only numbers, the model and the session's id.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use st_core::label;
use st_core::time::Timestamp;
use st_core::usage::UsageWindow;
use st_os::dirs::{Dirs, create_private};
use st_os::files::Durability;
use st_os::stored::Stored;
use st_transcript::is_session_id;

use crate::json::Json;
use crate::scan::{Reading, window};

/// By then its longest window has reset.
const KEPT: Duration = Duration::from_secs(8 * 86_400);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Status {
    pub session_id: String,
    pub model: Option<String>,
    pub context_window: Option<u64>,
    /// How long its requests have taken, which rises with each one.
    pub api_ms: Option<u64>,
    pub windows: Vec<UsageWindow>,
    /// When `windows` were last known to be so.
    pub at: Timestamp,
}

impl Stored for Status {
    const VERSION: u32 = 1;
    const DURABILITY: Durability = Durability::Cached;
}

fn directory(dirs: &Dirs) -> PathBuf {
    dirs.state.join("status-lines")
}

fn path(dirs: &Dirs, session: &str) -> Option<PathBuf> {
    is_session_id(session).then(|| directory(dirs).join(format!("{session}.json")))
}

impl Status {
    /// `None` when `input` names no session.
    pub fn extract(input: &[u8], at: Timestamp) -> Option<Self> {
        let [session, model, context, cost, limits] = Json(input).try_pick([
            "session_id",
            "model",
            "context_window",
            "cost",
            "rate_limits",
        ])?;
        let windows = [("five_hour", 5 * 60), ("seven_day", 7 * 24 * 60)].map(|(key, minutes)| {
            let [percent, resets] = limits.get(key).pick(["used_percentage", "resets_at"]);
            window(Some(minutes), percent.number(), resets.number())
        });
        let model = model.get("id").text();
        let model = model.as_deref().map(|id| id.trim_end_matches("[1m]")).and_then(label::plain);
        Some(Self {
            session_id: session.text().filter(|id| is_session_id(id))?.into(),
            model: model.map(Into::into),
            context_window: context.get("context_window_size").count(),
            api_ms: cost.get("total_api_duration_ms").count(),
            windows: windows.into_iter().flatten().collect(),
            at,
        })
    }

    /// Returns whether it says anything new.
    pub fn store(mut self, dirs: &Dirs) -> Result<bool> {
        let Some(path) = path(dirs, &self.session_id) else { return Ok(false) };
        match Self::load(&path).ok().flatten() {
            // A session at rest repeats what it heard last, which another may have overtaken.
            Some(last)
                if last.api_ms == self.api_ms
                    && self.windows.iter().all(|it| last.windows.contains(it)) =>
            {
                self.at = last.at;
                if self == last {
                    return Ok(false);
                }
            }
            Some(_) => {}
            None => {
                dirs.create()?;
                create_private(&directory(dirs))?;
                sweep(dirs);
            }
        }
        self.save(&path).map(|()| true)
    }

    pub(crate) fn of(dirs: &Dirs, session: &str) -> Option<Self> {
        Self::load(&path(dirs, session)?).ok().flatten()
    }

    pub(crate) fn all(dirs: &Dirs) -> Vec<Self> {
        let files = fs::read_dir(directory(dirs)).into_iter().flatten().flatten();
        files.filter_map(|file| Self::load(&file.path()).ok().flatten()).collect()
    }

    /// The context window of a request that was made at `second`. A status line that has fallen
    /// silent says nothing of a model that was chosen since.
    pub(crate) fn window_for(&self, model: &str, second: u32) -> Option<u64> {
        let is_other = self.model.as_ref().is_some_and(|it| it != model.trim_end_matches("-fast"));
        self.context_window.filter(|_| !is_other || self.at.0 / 1000 >= i64::from(second))
    }

    pub(crate) fn reading(&self) -> Option<Reading> {
        let windows = Some(self.windows.clone()).filter(|it| !it.is_empty())?;
        Some(Reading { name: None, at: self.at, windows })
    }
}

fn sweep(dirs: &Dirs) {
    for file in fs::read_dir(directory(dirs)).into_iter().flatten().flatten() {
        let age = file.metadata().ok().and_then(|it| it.modified().ok()?.elapsed().ok());
        if age.is_some_and(|age| age > KEPT) {
            let _ = fs::remove_file(file.path());
        }
    }
}
