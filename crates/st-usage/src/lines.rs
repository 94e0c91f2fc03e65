//! Splitting what is read into lines, within a bound.

use std::io::{BufRead, BufReader, Read};

use anyhow::Result;

/// A longer line is passed over, as a malformed record.
const MAX_LINE: usize = 16 << 20;
const BUFFER: usize = 96 << 10;

pub struct Line<'a> {
    /// `None` when it is too long.
    pub bytes: Option<&'a [u8]>,
    /// How much was read for it, with its line break.
    pub length: u64,
    /// Only the last can lack a line break.
    pub is_ended: bool,
}

impl Line<'_> {
    pub fn is_blank(&self) -> bool {
        self.bytes.is_some_and(|bytes| bytes.trim_ascii().is_empty())
    }
}

/// Calls `each` for every line. An error from `source` comes back as the `io::Error` that it was.
pub fn each_line(source: impl Read, mut each: impl FnMut(Line) -> Result<()>) -> Result<()> {
    let mut reader = BufReader::with_capacity(BUFFER, source);
    let (mut start, mut length) = (Vec::new(), 0);
    loop {
        let buffer = reader.fill_buf()?;
        let end = memchr::memchr(b'\n', buffer);
        let (part, at_end) = (&buffer[..end.unwrap_or(buffer.len())], buffer.is_empty());
        // Most lines lie whole in the buffer and are not copied.
        let in_buffer = end.is_some() && length == 0;
        length += part.len() as u64;
        let (fits, is_ended) = (length <= MAX_LINE as u64, end.is_some());
        if !in_buffer && fits {
            start.extend_from_slice(part);
        }
        if is_ended || at_end && length > 0 {
            let bytes = fits.then_some(if in_buffer { part } else { &start });
            each(Line { bytes, length: length + u64::from(is_ended), is_ended })?;
            start.clear();
            length = 0;
        }
        if at_end {
            return Ok(());
        }
        let used = part.len() + usize::from(is_ended);
        reader.consume(used);
    }
}
