//! Files sent from a device, saved where only this user can read them.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Context;
use st_core::text;
use st_core::wire::{FailureCode, MAX_UPLOAD, Reply};
use st_os::dirs::{Dirs, create_private};
use tokio::io::AsyncWriteExt;

use super::failure::{DeviceResult, Failure};

/// Unfinished uploads on one connection. One more is refused.
const MAX_OPEN: usize = 8;
/// An upload that would take the directory past this is refused.
const MAX_STORED: u64 = 2 << 30;
/// In bytes. A longer name loses its middle.
const MAX_STEM: usize = 160;
const MAX_EXTENSION: usize = 16;
/// What a killed daemon left unfinished is removed once it is this old.
const ABANDONED: Duration = Duration::from_secs(60 * 60);
const UNFINISHED: &str = ".unfinished-";

pub struct Uploads {
    directory: PathBuf,
    open: HashMap<u32, Upload>,
    last: u32,
}

struct Upload {
    file: tokio::fs::File,
    temporary: PathBuf,
    path: PathBuf,
    remaining: usize,
}

impl Drop for Upload {
    fn drop(&mut self) {
        fs::remove_file(&self.temporary).ok();
    }
}

impl Uploads {
    pub fn new(dirs: &Dirs) -> Self {
        Self { directory: dirs.state.join("uploads"), open: HashMap::new(), last: 0 }
    }

    pub async fn start(&mut self, name: &str, size: u32) -> DeviceResult {
        if size as usize > MAX_UPLOAD {
            return Err(Failure::invalid(format!("A file may be up to {} MB.", MAX_UPLOAD >> 20)));
        }
        if self.open.len() >= MAX_OPEN {
            return Err(Failure::busy("Too many uploads are in progress."));
        }
        let directory = self.directory.clone();
        tokio::task::spawn_blocking(move || make_room(&directory, size.into())).await??;
        let unique = st_os::random::name::<8>()?;
        let temporary = self.directory.join(format!("{UNFINISHED}{unique}"));
        let file = (tokio::fs::OpenOptions::from(st_os::permissions::private_file())
            .write(true)
            .create_new(true))
        .open(&temporary)
        .await
        .with_context(|| format!("cannot create a file in {}", self.directory.display()))?;
        let path = self.directory.join(format!("{unique}-{}", plain_name(name)));
        self.last = self.last.wrapping_add(1);
        self.open.insert(self.last, Upload { file, temporary, path, remaining: size as usize });
        Ok(Reply::UploadStarted { upload: self.last })
    }

    /// Any failure ends the upload, so a file with a hole in it is never finished.
    pub async fn append(&mut self, id: u32, bytes: &[u8]) -> DeviceResult {
        let mut upload = self.take(id)?;
        upload.remaining = (upload.remaining.checked_sub(bytes.len()))
            .ok_or_else(|| Failure::invalid("The file is longer than was announced."))?;
        upload.file.write_all(bytes).await.context("cannot save the file")?;
        self.open.insert(id, upload);
        Ok(Reply::Done)
    }

    pub async fn finish(&mut self, id: u32) -> DeviceResult {
        let mut upload = self.take(id)?;
        if upload.remaining > 0 {
            return Err(Failure::invalid("The file is shorter than was announced."));
        }
        upload.file.flush().await.context("cannot save the file")?;
        tokio::fs::rename(&upload.temporary, &upload.path).await.context("cannot save the file")?;
        let path = upload.path.to_str().context("the upload directory's path is not UTF-8")?;
        // As each system's terminals type a file that is dropped on them.
        let text = match (cfg!(windows), path.contains(' ')) {
            (true, true) => format!("\"{path}\""),
            (true, false) => path.into(),
            (false, _) => shlex::try_quote(path)?.into(),
        };
        Ok(Reply::Uploaded { path: path.into(), text })
    }

    pub fn cancel(&mut self, id: u32) -> DeviceResult {
        self.take(id).map(|_| Reply::Done)
    }

    fn take(&mut self, id: u32) -> DeviceResult<Upload> {
        self.open.remove(&id).ok_or_else(|| Failure::new(FailureCode::NotFound, "No such upload."))
    }
}

/// Finished uploads are the user's, and are never removed.
fn make_room(directory: &Path, size: u64) -> anyhow::Result<()> {
    create_private(directory)?;
    let mut stored = 0;
    for entry in fs::read_dir(directory)?.flatten() {
        let Ok(metadata) = entry.metadata() else { continue };
        let old = metadata.modified()?.elapsed().is_ok_and(|age| age > ABANDONED);
        if old && entry.file_name().as_encoded_bytes().starts_with(UNFINISHED.as_bytes()) {
            fs::remove_file(entry.path()).ok();
        } else {
            stored += metadata.len();
        }
    }
    anyhow::ensure!(
        stored + size <= MAX_STORED,
        "{} would hold over {} GB; delete old uploads there",
        directory.display(),
        MAX_STORED >> 30
    );
    Ok(())
}

/// The name is going to be typed into a shell or an agent, so nothing in it may mean anything.
fn plain_name(name: &str) -> String {
    let plain =
        |part: &str, limit| text::prefix(&part.replace(|it| !is_plain(it), "_"), limit).to_owned();
    match name.rsplit(['/', '\\']).next().unwrap_or_default() {
        "" => "file".into(),
        name => match name.rsplit_once('.') {
            Some((stem, extension)) => {
                format!("{}.{}", plain(stem, MAX_STEM), plain(extension, MAX_EXTENSION))
            }
            None => plain(name, MAX_STEM),
        },
    }
}

/// Shells give a meaning only to ASCII. Of the rest, what is blank or unseen could mislead a reader.
fn is_plain(character: char) -> bool {
    if character.is_ascii() {
        return character.is_ascii_alphanumeric() || matches!(character, '-' | '_' | '.');
    }
    let unseen = matches!(character, '\u{ad}' | '\u{200b}' | '\u{2060}'..='\u{206f}' | '\u{feff}' | '\u{e0000}'..='\u{e007f}');
    !(unseen || character.is_whitespace() || text::steers_display(character))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_keeps_its_extension_and_loses_all_meaning() {
        assert_eq!(plain_name("../../a b;$(x)\n\x1b.tar.gz"), "a_b___x___.tar.gz");
        assert_eq!(plain_name(&format!("{}.png", "é".repeat(300))), "é".repeat(80) + ".png");
        assert_eq!(plain_name("a/"), "file");
    }

    #[test]
    fn a_name_in_any_script_is_kept_but_for_what_cannot_be_seen() {
        for name in ["отчёт.pdf", "報告書.xlsx", "हिन्दी.txt", "cafe\u{301}.md", "🙂.png"]
        {
            assert_eq!(plain_name(name), name);
        }
        assert_eq!(plain_name("9.41\u{202f}AM\u{202e}\u{200b}\u{9b}.png"), "9.41_AM___.png");
    }
}
