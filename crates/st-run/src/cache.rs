//! Results that are slow to get and safe to lose, each under the hash of what it depends on.

use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;
use st_core::digest::sha256;
use st_os::dirs::{Dirs, create_private};
use st_os::stored::Stored;

pub(crate) fn directory(dirs: &Dirs) -> PathBuf {
    dirs.state.join("run-cache")
}

pub(crate) struct Entry {
    dir: PathBuf,
    file: PathBuf,
}

impl Entry {
    pub fn new(dirs: &Dirs, kind: &str, depends_on: &impl Serialize) -> Result<Self> {
        let dir = directory(dirs);
        let key = sha256(serde_json::to_vec(depends_on)?);
        Ok(Self { file: dir.join(format!("{kind}-{key}.json")), dir })
    }

    pub fn get<T: Stored>(&self) -> Option<T> {
        T::load(&self.file).ok().flatten()
    }

    pub fn put(&self, value: &impl Stored) -> Result<()> {
        create_private(&self.dir)?;
        value.save(&self.file)
    }
}
