//! A file's lines, last first.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::sync::Arc;

/// A longer record is skipped and counted.
pub const MAX_RECORD: usize = 8 << 20;
/// Reading stops when this much holds no item.
const MAX_BARREN: usize = 64 << 20;
const CHUNK: usize = 64 << 10;

#[derive(Clone)]
pub struct Lines {
    file: Arc<File>,
    /// Where `buffer` starts in the file. Its end is the end of the next line.
    start: u64,
    buffer: Vec<u8>,
    barren: usize,
}

pub struct Line {
    pub offset: u64,
    /// `None` when it is too long.
    pub bytes: Option<Vec<u8>>,
}

impl Lines {
    /// The lines that lie before `end`.
    pub fn new(file: File, end: u64) -> io::Result<Self> {
        let start = file.metadata()?.len().min(end);
        Ok(Self { file: file.into(), start, buffer: Vec::new(), barren: 0 })
    }

    pub fn found_an_item(&mut self) {
        self.barren = 0;
    }

    /// Makes the line that ends at `end` the next.
    pub fn go_to(&mut self, end: u64) {
        self.start = end;
        self.buffer.clear();
    }

    pub fn previous(&mut self) -> io::Result<Option<Line>> {
        if self.start == 0 && self.buffer.is_empty() {
            return Ok(None);
        }
        let mut too_long = false;
        let from = loop {
            match memchr::memrchr(b'\n', &self.buffer) {
                Some(at) => break at + 1,
                None if self.start == 0 => break 0,
                None if self.buffer.len() > MAX_RECORD => {
                    (too_long, self.buffer) = (true, Vec::new())
                }
                None => self.read_more()?,
            }
        };
        let bytes = self.buffer.split_off(from);
        self.buffer.pop();
        let fits = !too_long && bytes.len() <= MAX_RECORD;
        Ok(Some(Line { offset: self.start + from as u64, bytes: fits.then_some(bytes) }))
    }

    /// Doubles the buffer, so that a long line is copied only a few times.
    fn read_more(&mut self) -> io::Result<()> {
        if self.barren > MAX_BARREN {
            let megabytes = MAX_BARREN >> 20;
            return Err(io::Error::other(format!("{megabytes} MiB of it held no conversation")));
        }
        let size = self.start.min(self.buffer.len().max(CHUNK) as u64);
        let mut earlier = vec![0; size as usize];
        let mut file = &*self.file;
        file.seek(SeekFrom::Start(self.start - size))?;
        file.read_exact(&mut earlier)?;
        (self.start, self.barren) = (self.start - size, self.barren + earlier.len());
        earlier.append(&mut self.buffer);
        self.buffer = earlier;
        Ok(())
    }
}
