//! The append-only record of a run's requests: one JSON object per line, one writer.

mod entry;

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use st_os::files::Lock;

pub use self::entry::{
    Cause, Claim, Endpoint, Entry, Kept, Line, PricedRequest, Refusal, Settlement,
};

pub const VERSION: u32 = 1;
/// A ledger this large takes no more lines, which closes the gate: about half a million requests.
const MAX_BYTES: u64 = 256 << 20;
/// A longer line is damage.
const MAX_LINE: u64 = 64 << 10;

pub fn path(dir: &Path) -> PathBuf {
    dir.join("ledger.jsonl")
}

/// Passes each whole line to `each` and returns their length. A last line without its line break
/// is left out: it was never synced, so its request never left.
pub fn read(path: &Path, mut each: impl FnMut(Line)) -> Result<u64> {
    let problem = || format!("cannot read {}", path.display());
    let mut reader = match File::open(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(0),
        file => BufReader::new(file.with_context(problem)?),
    };
    let (mut bytes, mut length) = (Vec::new(), 0);
    for number in 1_u64.. {
        bytes.clear();
        reader.by_ref().take(MAX_LINE).read_until(b'\n', &mut bytes).with_context(problem)?;
        if bytes.last() != Some(&b'\n') && (bytes.len() as u64) < MAX_LINE {
            break;
        }
        let damaged =
            || format!("{}:{number} is damaged, so what the run spent is unknown", path.display());
        let line: Line = serde_json::from_slice(&bytes).with_context(damaged)?;
        match line.entry {
            Entry::Ledger { version, .. } if version > VERSION => bail!(
                "{} was written by a newer st (format {version}; this one reads up to {VERSION}); upgrade st",
                path.display()
            ),
            ref entry if matches!(entry, Entry::Ledger { .. }) != (number == 1) => bail!(damaged()),
            _ => each(line),
        }
        length += bytes.len() as u64;
    }
    Ok(length)
}

/// The right to append, held through a lock on the file.
pub struct Ledger {
    lock: Lock,
    syncer: Arc<File>,
    length: u64,
}

impl Ledger {
    /// Replays what is there, and cuts off a torn last line.
    pub fn open(path: &Path, each: impl FnMut(Line)) -> Result<Self> {
        let problem = || format!("cannot write {}", path.display());
        let lock = Lock::try_take(path)
            .with_context(problem)?
            .with_context(|| format!("another gate is writing {}", path.display()))?;
        let length = read(path, each)?;
        lock.file().set_len(length).with_context(problem)?;
        // The file's name must be as durable as its lines.
        for dir in path.ancestors().skip(1).take(2) {
            st_os::files::sync_directory(dir).with_context(problem)?;
        }
        let syncer = Arc::new(File::options().write(true).open(path).with_context(problem)?);
        Ok(Self { lock, syncer, length })
    }

    pub fn is_empty(&self) -> bool {
        self.length == 0
    }

    /// Survives a crash of this process at once, and a power cut once synced.
    pub fn append(&mut self, line: &Line) -> io::Result<()> {
        let file = self.lock.file();
        let mut bytes = serde_json::to_vec(line)?;
        bytes.push(b'\n');
        if self.length + bytes.len() as u64 > MAX_BYTES {
            return Err(io::Error::other(format!("it has reached {} MiB", MAX_BYTES >> 20)));
        }
        if st_os::files::link_count(file)? == 0 || file.metadata()?.len() < self.length {
            return Err(io::Error::other("it was deleted or cut short"));
        }
        // What a failed write leaves has no line break, and the next line goes over it.
        st_os::files::write_all_at(file, &bytes, self.length)?;
        self.length += bytes.len() as u64;
        Ok(())
    }

    /// A handle to sync with, so that a slow disk does not hold up other appends.
    pub fn syncer(&self) -> Arc<File> {
        self.syncer.clone()
    }
}
