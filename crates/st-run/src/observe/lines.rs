//! Reading a file of JSON lines within bounds.

use std::fmt;
use std::fs::File;
use std::io::Read;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use st_core::text::one_line;

#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub path: &'a Path,
    pub line: u64,
}

impl fmt::Display for Place<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", name(self.path), self.line)
    }
}

pub fn name(path: &Path) -> String {
    one_line(&path.to_string_lossy())
}

/// The file as long as it is now, so that one that keeps growing cannot pass a limit.
pub fn open(path: &Path) -> Result<std::io::Take<File>> {
    let problem = || format!("cannot read {}", name(path));
    // Without the flag, opening a named pipe would wait for a writer.
    let file = File::options()
        .read(true)
        .custom_flags(libc::O_NONBLOCK)
        .open(path)
        .with_context(problem)?;
    let metadata = file.metadata().with_context(problem)?;
    ensure!(metadata.is_file(), "{}: it is not a regular file", problem());
    Ok(file.take(metadata.len()))
}

/// Calls `each` for every line that is not blank, with `None` for one that is too long.
pub fn each_line<'a>(
    path: &'a Path,
    file: impl Read,
    mut each: impl FnMut(Place<'a>, Option<&[u8]>) -> Result<()>,
) -> Result<()> {
    let mut place = Place { path, line: 0 };
    let read = st_usage::lines::each_line(file, |line| {
        place.line += 1;
        if line.is_blank() { Ok(()) } else { each(place, line.bytes) }
    });
    read.map_err(|error| match error.is::<std::io::Error>() {
        true => error.context(format!("cannot read {}", name(path))),
        false => error,
    })
}
