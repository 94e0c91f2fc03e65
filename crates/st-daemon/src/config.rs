//! `config.toml`: the settings that a user writes by hand.

pub mod command;
mod settings;

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use st_core::text::one_line;
use st_os::files::read_bounded;
use toml_edit::{Document, TableLike};

use self::settings::SETTINGS;
pub use self::settings::{Config, Notification};

/// A larger file is refused.
const MAX_BYTES: u64 = 1 << 20;

impl Config {
    pub fn path() -> Result<PathBuf> {
        Ok(st_os::dirs::config()?.join("config.toml"))
    }

    /// It is read at each use, so a change needs no restart. With no file, the defaults hold.
    pub fn load() -> Result<Self> {
        let path = Self::path()?;
        let problem = || format!("cannot read {}", path.display());
        let bytes = match read_bounded(&path, MAX_BYTES) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                ensure!(!path.is_symlink(), "{}: it is a link to nothing", problem());
                return Ok(Self::default());
            }
            read => read.with_context(problem)?,
        };
        let text = str::from_utf8(&bytes).map_err(|error| {
            let line = bytes[..error.valid_up_to()].split(|byte| *byte == b'\n').count();
            anyhow!("{}, line {line}: this is not UTF-8; save the file as that", path.display())
        })?;
        Self::parse(text, &path)
    }

    /// A key that is not known is a mistake, so that a misspelt one cannot leave something on.
    pub fn parse(text: &str, path: &Path) -> Result<Self> {
        let line_at = |offset: usize| text.bytes().take(offset).filter(|it| *it == b'\n').count();
        let mistake = |offset: usize, what: &str| {
            anyhow!("{}, line {}: {}", path.display(), line_at(offset) + 1, one_line(what))
        };
        let document = Document::parse(text).map_err(|error| {
            let offset = error.span().map_or(0, |span| span.start);
            let line = text.lines().nth(line_at(offset)).unwrap_or_default().trim();
            let line = st_core::text::prefix(line, 80);
            let hint = st_core::text::retype_hint(text, offset);
            let has_backslash = line.contains('\\') && line.contains('"');
            let hint =
                hint.or(has_backslash.then(|| "; write a backslash between single quotes".into()));
            let why = error.message().to_owned() + &hint.unwrap_or_default();
            mistake(offset, &format!("`{line}` is not valid TOML: {why}"))
        })?;
        let mut config = Self::default();
        config.take(document.as_table(), "").map_err(|(offset, what)| mistake(offset, &what))?;
        Ok(config)
    }

    fn take(&mut self, table: &dyn TableLike, within: &str) -> Result<(), (usize, String)> {
        for (key, value) in table.iter() {
            let name = format!("{within}{key}");
            let offset = table.key(key).and_then(|key| key.span()).map_or(0, |span| span.start);
            let section = format!("{name}.");
            if let Some((_, set)) = SETTINGS.iter().find(|(known, _)| *known == name) {
                set(self, value).map_err(|wanted| (offset, format!("{name} must be {wanted}")))?;
            } else if let Some(inner) = value.as_table_like()
                && SETTINGS.iter().any(|(known, _)| known.starts_with(&section))
            {
                self.take(inner, &section)?;
            } else if name != "profiles" {
                // Contained runs read the profiles.
                let known = SETTINGS.iter().map(|(known, _)| *known);
                let known = Vec::from_iter(known.filter(|it| it.starts_with(within))).join(", ");
                return Err((offset, format!("{name} is not a setting; the settings are {known}")));
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<bool, String> {
        let parsed = Config::parse(text, Path::new("config.toml"));
        parsed.map(|config| config.read_conversations).map_err(|error| error.to_string())
    }

    #[test]
    fn a_setting_is_read_however_toml_lets_it_be_written() {
        assert_eq!(parse("# nothing yet\n"), Ok(true));
        for text in [
            "version = 1\n[conversations]\nread = false\n",
            "\u{feff}[conversations]\r\nread = false # private\r\n",
            "conversations.read = false",
            "conversations = { read = false }",
        ] {
            assert_eq!(parse(text), Ok(false), "{text}");
        }
    }

    #[test]
    fn a_mistake_names_the_file_the_line_and_the_key() {
        for (text, said) in [
            ("[conversations]\n\nraed = false", "line 3: conversations.raed is not a setting"),
            ("\n[conversation]\nread = false", "line 2: conversation is not a setting"),
            ("conversations = false", "line 1: conversations is not a setting"),
            ("[conversations]\nread = 'no'", "line 2: conversations.read must be true or false"),
            ("[conversations]\nread = False", "line 2: `read = False` is not valid TOML"),
            ("[attach]\ndetach_key = 'q'", "line 2: attach.detach_key must be a control key"),
            ("[attach]\ndetach_key = 'C-m'", "line 2: attach.detach_key must be a control key"),
            ("[attach]\ndetach_key = “C-q”", "line 2: `detach_key = “C-q”` is not valid TOML"),
            ("[alerts]\nbell = true\nbell = false", "line 3: `bell = false` is not valid TOML"),
            ("[alerts]\non = ['waiting', 'idle']", "line 2: alerts.on must be a list"),
            ("[status]\nformat = '{wating}'", "line 2: status.format must be a format"),
            ("[notifications]\nhold = -1", "line 2: notifications.hold must be a number"),
            ("version = 2", "line 1: version must be 1"),
        ] {
            let message = parse(text).unwrap_err();
            assert!(message.starts_with(&format!("config.toml, {said}")), "{message}");
        }
    }
}
