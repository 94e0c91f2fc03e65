//! A contained run's conversation.

use std::fs::File;

use anyhow::Result;
use st_os::dirs::Dirs;
use st_run::store::RunDir;
use st_transcript::Reader;

pub fn read(dirs: &Dirs, run: &str, session: Option<&str>) -> Result<Option<Reader>> {
    st_run::read_conversation(&RunDir::open(dirs, run)?, session)
}

pub fn open(dirs: &Dirs, run: &str, session: Option<&str>) -> Result<Option<File>> {
    st_run::open_transcript(&RunDir::open(dirs, run)?, session)
}
