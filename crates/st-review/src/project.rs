//! A project's `.st.toml`, and the set-up commands that the user has approved.

use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use st_core::digest::sha256;
use st_core::text::{one_line, steers_display};
use st_os::dirs::Dirs;
use st_os::stored::Stored;
use toml_edit::{DocumentMut, Item};

const FILE: &str = ".st.toml";
const MAX_BYTES: u64 = 64 << 10;
const MAX_SETUP_BYTES: usize = 4000;
const MAX_GLOBS: usize = 100;

#[derive(Debug, Default, PartialEq)]
pub struct Settings {
    /// Globs, from the top of the repository, of ignored files that a new worktree gets.
    pub copy: Vec<String>,
    pub setup: Option<String>,
    /// One for each key that this st does not know.
    pub notes: Vec<String>,
}

impl Settings {
    pub fn of(top: &Path) -> Result<Self> {
        let path = top.join(FILE);
        let read = || match std::fs::metadata(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Self::default()),
            Ok(found) if !found.is_file() => bail!("it is not a file"),
            _ => Self::parse(&st_os::files::read_bounded(&path, MAX_BYTES)?),
        };
        read().with_context(|| format!("cannot use {}", path.display()))
    }

    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let text = str::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
        let text = text.context("it is not UTF-8; save it again in that encoding")?;
        let document: DocumentMut = text.parse().map_err(|error: toml_edit::TomlError| {
            let before = text.bytes().take(error.span().map_or(0, |span| span.start));
            let line = before.filter(|byte| *byte == b'\n').count() + 1;
            anyhow::anyhow!("line {line} is not TOML: {}", one_line(error.message()))
        })?;
        let mut settings = Self::default();
        for (key, item) in document.iter() {
            match key {
                "version" => ensure!(
                    item.as_integer() == Some(1),
                    "this st reads only version = 1; upgrade st, or correct that line"
                ),
                "worktree" => {
                    let table =
                        item.as_table_like().context("worktree must be a [worktree] table")?;
                    table.iter().try_for_each(|(key, item)| settings.take(key, item))?;
                }
                // Contained runs read these.
                "profiles" => {}
                "copy" | "setup" => bail!("{key} belongs under a line that says [worktree]"),
                _ => settings.note_unknown(key),
            }
        }
        Ok(settings)
    }

    fn take(&mut self, key: &str, item: &Item) -> Result<()> {
        match key {
            "copy" => {
                let globs =
                    item.as_array().and_then(|list| list.iter().map(|it| it.as_str()).collect());
                let globs: Vec<_> =
                    globs.context("copy must be a list, such as copy = [\".env\"]")?;
                ensure!(globs.len() <= MAX_GLOBS, "copy has over {MAX_GLOBS} entries; use *");
                for glob in globs {
                    let stays = |part| matches!(part, Component::Normal(_) | Component::CurDir);
                    ensure!(
                        !glob.is_empty()
                            && !glob.starts_with('~')
                            && !glob.contains(steers_display)
                            && Path::new(glob).components().all(stays),
                        "copy has {glob:?}; give a path from the top of the repository, without .."
                    );
                    self.copy.push(glob.into());
                }
            }
            "setup" => {
                let text =
                    item.as_str().context("setup must be text, such as setup = \"npm ci\"")?;
                let text = text.replace("\r\n", "\n").trim().to_owned();
                ensure!(
                    text.len() <= MAX_SETUP_BYTES,
                    "setup is over {MAX_SETUP_BYTES} bytes; put it in a script, and name that"
                );
                ensure!(
                    !text.contains(|it| steers_display(it) && !matches!(it, '\n' | '\t')),
                    "setup has a control character, which could hide what it runs; remove it"
                );
                self.setup = Some(text).filter(|text| !text.is_empty());
            }
            _ => self.note_unknown(&format!("worktree.{key}")),
        }
        Ok(())
    }

    fn note_unknown(&mut self, key: &str) {
        self.notes.push(format!("{FILE} has {key:?}, which this st does not know and ignores"));
    }
}

/// The user's consent to one text in one repository.
#[derive(PartialEq, Serialize, Deserialize)]
pub(crate) struct Approval {
    pub repository: PathBuf,
    pub setup: String,
}

impl Stored for Approval {
    const VERSION: u32 = 1;
}

impl Approval {
    pub fn is_given(&self, dirs: &Dirs) -> bool {
        Self::load(&self.path(dirs)).is_ok_and(|stored| stored.as_ref() == Some(self))
    }

    pub fn give(&self, dirs: &Dirs) -> Result<()> {
        st_os::dirs::create_private(&dirs.state.join("approved"))?;
        self.save(&self.path(dirs))
    }

    fn path(&self, dirs: &Dirs) -> PathBuf {
        let name = sha256(self.repository.as_os_str().as_encoded_bytes());
        dirs.state.join(format!("approved/{name}.json"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_saved_on_windows_means_the_same() {
        let text = "[worktree]\ncopy = ['.env']\nsetup = '''\na\nb\n'''\n";
        let settings = Settings::parse(text.as_bytes()).unwrap();
        assert_eq!((&settings.copy[0][..], settings.setup.as_deref()), (".env", Some("a\nb")));
        let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        assert_eq!(Settings::parse(windows.as_bytes()).unwrap(), settings);
    }

    #[test]
    fn a_mistake_is_named() {
        for (text, named) in [
            ("[worktree]\ncopy = ['../x']", "without .."),
            ("[worktree]\ncopy = ['/etc/passwd']", "without .."),
            ("[worktree]\ncopy = '.env'", "must be a list"),
            ("[worktree]\nsetup = \"a\\u001b[2K\"", "control character"),
            ("[worktree]\n\nsetup = npm ci", "line 3"),
            ("setup = 'a'", "[worktree]"),
            ("version = 2", "upgrade st"),
        ] {
            let error = Settings::parse(text.as_bytes()).unwrap_err().to_string();
            assert!(error.contains(named), "{text}: {error}");
        }
        assert!(Settings::parse(b"[worktree]\nsetpu = 'a'").unwrap().notes[0].contains("setpu"));
    }
}
