//! A file's lines, last first.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::Arc;

use ruzstd::decoding::StreamingDecoder;

/// A longer record is skipped and counted.
pub const MAX_RECORD: usize = 8 << 20;
/// Reading stops when this much holds no item.
const MAX_BARREN: usize = 64 << 20;
const CHUNK: usize = 64 << 10;
/// A compressed file can be read only from its start, so it is unpacked into memory, up to this.
const MAX_UNPACKED: u64 = 256 << 20;

pub enum Content {
    File(File),
    Unpacked(Vec<u8>),
}

impl Content {
    pub fn open(path: &Path) -> io::Result<Self> {
        let file = File::open(path)?;
        if path.extension().is_none_or(|extension| extension != "zst") {
            return Ok(Self::File(file));
        }
        let decoder = StreamingDecoder::new(BufReader::new(file)).map_err(io::Error::other)?;
        let mut bytes = Vec::new();
        if decoder.take(MAX_UNPACKED + 1).read_to_end(&mut bytes)? as u64 > MAX_UNPACKED {
            return Err(io::Error::other(format!("it unpacks to over {} MiB", MAX_UNPACKED >> 20)));
        }
        Ok(Self::Unpacked(bytes))
    }

    fn len(&self) -> io::Result<u64> {
        match self {
            Self::File(file) => Ok(file.metadata()?.len()),
            Self::Unpacked(bytes) => Ok(bytes.len() as u64),
        }
    }

    fn read_at(&self, offset: u64, into: &mut [u8]) -> io::Result<()> {
        match self {
            Self::File(file) => {
                let mut file = file;
                file.seek(SeekFrom::Start(offset))?;
                file.read_exact(into)
            }
            Self::Unpacked(bytes) => {
                bytes.get(offset as usize..).unwrap_or_default().read_exact(into)
            }
        }
    }
}

#[derive(Clone)]
pub struct Lines {
    content: Arc<Content>,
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
    pub fn new(content: Content, end: u64) -> io::Result<Self> {
        let start = content.len()?.min(end);
        Ok(Self { content: content.into(), start, buffer: Vec::new(), barren: 0 })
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
        self.content.read_at(self.start - size, &mut earlier)?;
        (self.start, self.barren) = (self.start - size, self.barren + earlier.len());
        earlier.append(&mut self.buffer);
        self.buffer = earlier;
        Ok(())
    }
}
