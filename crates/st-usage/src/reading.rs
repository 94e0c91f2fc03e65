//! Bringing a scan up to date with its transcript.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use anyhow::{Result, bail, ensure};
use memchr::memmem::Finder;
use ruzstd::decoding::StreamingDecoder;
use st_core::agent::AgentKind;
use st_core::run::Usage;
use st_core::text::one_line;
use st_os::files::read_bounded;

use crate::accounts::Contained;
use crate::agents::{self, Format};
use crate::files::{self, Found, Transcript};
use crate::json::Json;
use crate::lines::each_line;
use crate::scan::{Figures, Scan, Stamp, key};
use crate::{database, once, tally};

/// Reading stops at these, and the scan says so.
const MAX_REQUESTS: usize = 2_000_000;
const MAX_UNPACKED: u64 = 4 << 30;
const MAX_DOCUMENT: u64 = 64 << 20;
/// How much of a line is looked through for `Format::early_marks`.
const EARLY: usize = 400;
const FINGERPRINTED: u64 = 256;

pub fn find(agent: AgentKind, directory: &Path, session: Option<&str>) -> Found {
    match agents::format(agent) {
        Some(format) => files::find(directory, format, session),
        None => database::find(directory, session),
    }
}

pub fn find_in_run(Contained { account, .. }: &Contained) -> Found {
    match agents::format(account.agent) {
        Some(format) => files::find(&account.directory, format, None),
        None => {
            let database = account.directory.symlink_metadata().ok();
            let transcript = database.map(|it| Transcript::at(&account.directory, (&it).into()));
            Found { transcripts: transcript.into_iter().collect(), problems: Vec::new() }
        }
    }
}

/// The model and counters of each request in an agent's `directory`, and what could not be read.
pub fn requests(agent: AgentKind, directory: &Path) -> (Vec<(String, Usage)>, Vec<String>) {
    let Found { transcripts, mut problems } = find(agent, directory, None);
    let mut scans = vec![Scan::default(); transcripts.len()];
    for (scan, transcript) in scans.iter_mut().zip(&transcripts) {
        scan.update(agent, transcript, None);
        problems.extend(tally::problems(scan, || transcript.id()).into_iter().map(|it| it.1));
    }
    once::drop_repeats(&mut Vec::from_iter(&mut scans));
    let mut requests = Vec::new();
    for scan in &scans {
        let counted = scan.requests.iter().filter(|it| it.figures > Figures::Missing);
        requests.extend(counted.map(|it| (scan.model_name(it.model).to_owned(), it.usage())));
    }
    (requests, problems)
}

impl Scan {
    pub fn is_current(&self, transcript: &Transcript) -> bool {
        self.facts.progress.stamp == Some(transcript.stamp) && self.facts.failure.is_none()
    }

    /// Returns how many bytes it read.
    pub fn update(
        &mut self,
        agent: AgentKind,
        transcript: &Transcript,
        run: Option<&Contained>,
    ) -> u64 {
        let path = &transcript.path;
        self.attempt(transcript.stamp, |scan| match (agents::format(agent), run) {
            (Some(format), None) => {
                let read = scan.read_file(format, transcript, &File::open(path)?);
                scan.facts.project = scan.facts.project.take().or_else(|| project_beside(path));
                read
            }
            (Some(format), Some(run)) => {
                let read = scan.read_file(format, transcript, &(run.open)(path)?);
                scan.facts.project = Some(run.project.clone());
                read
            }
            // SQLite opens files by name, and maps them.
            (None, Some(_)) => bail!("it is in a sandbox; st run report has that run's cost"),
            (None, None) => {
                scan.start_again(transcript);
                let read =
                    database::read(path, transcript.row.as_deref().unwrap_or_default(), scan);
                read.map_err(|error| anyhow::anyhow!("{error}"))
            }
        })
    }

    /// As `update`, for a file of lines that is already open.
    pub fn update_from(&mut self, agent: AgentKind, transcript: &Transcript, file: &File) {
        if let Some(format) = agents::format(agent) {
            self.attempt(transcript.stamp, |scan| scan.read_rest(format, transcript, file));
        }
    }

    fn attempt(&mut self, stamp: Stamp, read: impl FnOnce(&mut Self) -> Result<u64>) -> u64 {
        let read = read(self);
        self.facts.progress.stamp = Some(stamp);
        self.facts.failure = read.as_ref().err().map(|error| one_line(&error.to_string()));
        self.requests.shrink_to_fit();
        read.unwrap_or(0)
    }

    fn start_again(&mut self, transcript: &Transcript) {
        *self = Self::default();
        self.facts.session.clone_from(&transcript.session);
        self.facts.is_subagent = transcript.is_subagent;
    }

    fn read_file(&mut self, format: &Format, transcript: &Transcript, file: &File) -> Result<u64> {
        match transcript.path.extension().and_then(|extension| extension.to_str()) {
            Some("zst") => {
                self.start_again(transcript);
                let mut packed = BufReader::new(file);
                while !packed.fill_buf()?.is_empty() {
                    let room = MAX_UNPACKED - self.facts.progress.offset;
                    let mut frame =
                        StreamingDecoder::new(&mut packed).map_err(io::Error::other)?.take(room);
                    self.read_lines(format, &mut frame)?;
                    ensure!(frame.limit() > 0, "it unpacks to over {} GiB", MAX_UNPACKED >> 30);
                }
                Ok(self.facts.progress.offset)
            }
            Some("json") => {
                self.start_again(transcript);
                let mut document = Vec::new();
                let size = file.take(MAX_DOCUMENT + 1).read_to_end(&mut document)? as u64;
                ensure!(size <= MAX_DOCUMENT, "it is over {} MiB", MAX_DOCUMENT >> 20);
                if (format.read)(&document, self).is_none() {
                    self.damaged(1);
                }
                Ok(size)
            }
            _ => self.read_rest(format, transcript, file),
        }
    }

    /// Goes on from where it stopped, if the file has only grown since.
    fn read_rest(
        &mut self,
        format: &Format,
        transcript: &Transcript,
        mut file: &File,
    ) -> Result<u64> {
        let (before, size) = (self.facts.progress, transcript.stamp.size);
        let has_grown = before.stamp.is_some_and(|stamp| stamp.size < size)
            && self.facts.failure.is_none()
            && fingerprint(file, before.offset)? == before.fingerprint;
        if !has_grown {
            self.start_again(transcript);
        }
        let from = file.seek(SeekFrom::Start(self.facts.progress.offset))?;
        self.read_lines(format, file.take(size - from))?;
        self.facts.progress.fingerprint = fingerprint(file, self.facts.progress.offset)?;
        Ok(size - from)
    }

    fn read_lines(&mut self, format: &Format, source: impl Read) -> Result<()> {
        let [marks, early_marks] =
            [format.marks, format.early_marks].map(|it| Vec::from_iter(it.iter().map(Finder::new)));
        let has = |marks: &[Finder], bytes: &[u8]| marks.iter().any(|it| it.find(bytes).is_some());
        self.facts.progress.is_torn = false;
        each_line(source, |line| {
            let bytes = line.bytes.unwrap_or_default().trim_ascii();
            if !line.is_ended && !line.is_blank() && Json(bytes).try_pick([]).is_none() {
                self.facts.progress.is_torn = true;
                return Ok(());
            }
            let is_sound = match bytes {
                [b'{', .., b'}']
                    if has(&marks, bytes)
                        || has(&early_marks, &bytes[..bytes.len().min(EARLY)]) =>
                {
                    (format.read)(bytes, self).is_some()
                }
                [b'{', .., b'}'] => true,
                _ => line.is_blank(),
            };
            if !is_sound {
                self.damaged(self.facts.progress.lines + 1);
            }
            self.facts.progress.offset += line.length;
            self.facts.progress.lines += u64::from(line.is_ended);
            ensure!(self.requests.len() <= MAX_REQUESTS, "it has over {MAX_REQUESTS} requests");
            Ok(())
        })
    }
}

fn fingerprint(mut file: &File, end: u64) -> io::Result<u64> {
    let (mut bytes, length) = (Vec::new(), end.min(FINGERPRINTED));
    for start in [0, end - length] {
        file.seek(SeekFrom::Start(start))?;
        file.take(length).read_to_end(&mut bytes)?;
    }
    Ok(key(&[&bytes]))
}

/// Gemini CLI names a chat's project in a file beside the directory of chats.
fn project_beside(path: &Path) -> Option<String> {
    let chats = path.ancestors().take(3).find(|it| it.ends_with("chats"))?;
    let named = Some(chats.with_file_name(".project_root")).filter(|it| it.is_file())?;
    Some(one_line(str::from_utf8(&read_bounded(&named, 4096).ok()?).ok()?.trim()))
}
