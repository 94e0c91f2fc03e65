//! Versioned JSON files. An older file is migrated as it is read. A file from a newer st is refused
//! by name and never overwritten.

use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::files::{self, Durability};

/// A larger file is refused.
const MAX_BYTES: u64 = 32 << 20;

/// A file's fields, without `version`.
pub type Fields = serde_json::Map<String, serde_json::Value>;
/// Turns the fields of one version into those of the next.
pub type Migration = fn(&mut Fields) -> Result<()>;

/// A struct that is stored as one JSON object, with a `version` beside its fields.
///
/// Reading never writes, so an older file keeps its bytes until it is next saved.
pub trait Stored: Serialize + DeserializeOwned {
    const VERSION: u32;
    /// One for each earlier version, oldest first. With too few or too many, st does not compile.
    const MIGRATIONS: &[Migration] = &[];
    /// For a file that is sealed, or that an older st may still be using: it migrates in memory
    /// only, and `save` fails rather than change its version.
    const KEEPS_ITS_VERSION: bool = false;
    const DURABILITY: Durability = Durability::Synced;

    /// `None` when there is no such file.
    fn load(path: &Path) -> Result<Option<Self>> {
        read(path)?.map(|bytes| Self::parse(&bytes, path)).transpose()
    }

    /// As `load`, for bytes that were already read from `path`.
    fn parse(bytes: &[u8], path: &Path) -> Result<Self> {
        const { assert!(Self::MIGRATIONS.len() + 1 == Self::VERSION as usize) };
        let damaged =
            || format!("{} is damaged; repair it, or move it away to start afresh", path.display());
        // People write some of these, such as prices, with editors that add a byte order mark.
        let text = str::from_utf8(bytes).context("it is not UTF-8").with_context(damaged)?;
        let bytes = text.trim_start_matches('\u{feff}').as_bytes();
        let version = version_unless_newer(bytes, path, Self::VERSION)?.unwrap_or(1);
        if version == Self::VERSION {
            return serde_json::from_slice(bytes).with_context(damaged);
        }
        let mut fields: Fields = serde_json::from_slice(bytes).with_context(damaged)?;
        fields.remove("version");
        for migrate in &Self::MIGRATIONS[version as usize - 1..] {
            migrate(&mut fields).with_context(damaged)?;
        }
        serde_json::from_value(fields.into()).with_context(damaged)
    }

    fn save(&self, path: &Path) -> Result<()> {
        #[derive(Serialize)]
        struct Versioned<'a, T> {
            version: u32,
            #[serde(flatten)]
            fields: &'a T,
        }
        if let Some(bytes) = read(path)?
            && let Some(found) = version_unless_newer(&bytes, path, Self::VERSION)?
        {
            ensure!(
                found == Self::VERSION || !Self::KEEPS_ITS_VERSION,
                "cannot write {}: an older st made it (format {found}) and may still be using it; \
                 end what that st started, then move the file away",
                path.display()
            );
        }
        let mut bytes =
            serde_json::to_vec_pretty(&Versioned { version: Self::VERSION, fields: self })?;
        bytes.push(b'\n');
        files::replace_private(path, &bytes, Self::DURABILITY)
            .with_context(|| format!("cannot write {}", path.display()))
    }
}

fn read(path: &Path) -> Result<Option<Vec<u8>>> {
    match files::read_bounded(path, MAX_BYTES) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        read => read.map(Some).with_context(|| format!("cannot read {}", path.display())),
    }
}

/// From 1 to `known`, or `None` when the bytes name no version.
fn version_unless_newer(bytes: &[u8], path: &Path, known: u32) -> Result<Option<u32>> {
    #[derive(Deserialize)]
    struct Header {
        version: u64,
    }
    let Ok(Header { version }) = serde_json::from_slice(bytes) else { return Ok(None) };
    match u32::try_from(version) {
        Ok(version) if version <= known => Ok(Some(version.max(1))),
        _ => bail!(
            "{} was written by a newer st (format {version}; this one reads up to {known}); upgrade st",
            path.display()
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Sample {
        name: String,
    }

    impl Stored for Sample {
        const VERSION: u32 = 1;
    }

    #[test]
    fn a_byte_order_mark_is_passed_over_and_another_encoding_is_named() {
        let (text, path) =
            ("\u{feff}{\"version\": 1,\r\n\"name\": \"é\"}\r\n", Path::new("a.json"));
        assert_eq!(Sample::parse(text.as_bytes(), path).unwrap().name, "é");
        let wide = Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes));
        assert!(format!("{:#}", Sample::parse(&wide, path).unwrap_err()).contains("not UTF-8"));
    }

    #[test]
    fn a_newer_file_is_neither_read_nor_overwritten() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("sample.json");
        let sample = Sample { name: "a".into() };
        assert_eq!(Sample::load(&path).unwrap(), None);
        sample.save(&path).unwrap();
        assert_eq!(Sample::load(&path).unwrap().as_ref(), Some(&sample));

        let newer = r#"{"version": 2, "name": "b"}"#;
        std::fs::write(&path, newer).unwrap();
        assert!(
            Sample::load(&path)
                .unwrap_err()
                .to_string()
                .contains("sample.json was written by a newer st")
        );
        assert!(sample.save(&path).is_err());
        assert_eq!(std::fs::read_to_string(&path).unwrap(), newer);
    }

    /// Version 2 renamed `name` to `title`, and version 3 made it a list.
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Third<const KEEPS: bool> {
        titles: Vec<String>,
    }

    impl<const KEEPS: bool> Stored for Third<KEEPS> {
        const VERSION: u32 = 3;
        const KEEPS_ITS_VERSION: bool = KEEPS;
        const MIGRATIONS: &[Migration] = &[
            |fields| {
                let name = fields.remove("name").context("it has no name")?;
                fields.insert("title".into(), name);
                Ok(())
            },
            |fields| {
                let titles = fields.remove("title").into_iter().collect();
                fields.insert("titles".into(), titles);
                Ok(())
            },
        ];
    }

    #[test]
    fn an_older_file_takes_each_later_step_and_changes_only_when_saved() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("sample.json");
        for older in [
            r#"{"name": "a"}"#,
            r#"{"version": 1, "name": "a"}"#,
            r#"{"version": 2, "title": "a"}"#,
        ] {
            std::fs::write(&path, older).unwrap();
            let loaded = Third::<false>::load(&path).unwrap().unwrap();
            assert_eq!(loaded.titles, ["a"]);
            assert_eq!(std::fs::read_to_string(&path).unwrap(), older);
            loaded.save(&path).unwrap();
            assert!(std::fs::read_to_string(&path).unwrap().contains(r#""version": 3"#));
            assert_eq!(Third::load(&path).unwrap(), Some(loaded));
        }
    }

    #[test]
    fn a_file_that_keeps_its_version_stays_readable_by_the_older_st() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("sample.json");
        let sample = Sample { name: "a".into() };
        sample.save(&path).unwrap();
        let loaded = Third::<true>::load(&path).unwrap().unwrap();
        assert_eq!(loaded.titles, ["a"]);
        let refusal = loaded.save(&path).unwrap_err().to_string();
        assert!(refusal.contains("sample.json: an older st made it (format 1)"), "{refusal}");
        assert_eq!(Sample::load(&path).unwrap(), Some(sample));

        let own = dir.path().join("own.json");
        loaded.save(&own).unwrap();
        loaded.save(&own).unwrap();
    }

    #[test]
    fn a_failed_migration_names_the_file_and_the_cause() {
        let error = Third::<false>::parse(br#"{"version": 1}"#, Path::new("a.json")).unwrap_err();
        let error = format!("{error:#}");
        assert!(error.contains("a.json is damaged") && error.contains("no name"), "{error}");
    }
}
