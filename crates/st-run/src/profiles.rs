//! Profiles: a plan's flags under a name, in the owner's `config.toml` and a project's `.st.toml`.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use serde::{Deserialize, Serialize};
use st_core::digest::sha256;
use st_core::text::one_line;
use st_os::dirs::Dirs;
use st_os::stored::Stored;
use toml_edit::{Document, Item, TableLike};

/// The profile that applies without being named.
pub const DEFAULT: &str = "default";
const MAX_OWN_BYTES: u64 = 1 << 20;
const MAX_PROJECT_BYTES: u64 = 64 << 10;
const MAX_NAME_BYTES: usize = 64;
const PROJECT_FILE: &str = ".st.toml";
/// All that a project's file may have at its top.
const PROJECT_KEYS: [&str; 3] = ["profiles", "version", "worktree"];

#[derive(Clone, Debug, PartialEq)]
pub struct Profile {
    pub name: String,
    pub settings: Vec<Setting>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Setting {
    pub key: String,
    pub line: usize,
    pub value: Value,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Switch(bool),
    One(String),
    Many(Vec<String>),
}

/// One that does not exist is empty.
#[derive(Debug, Default)]
pub struct ProfileFile {
    pub path: PathBuf,
    pub text: String,
    pub profiles: Vec<Profile>,
}

/// Those that a run in one directory could use.
#[derive(Debug)]
pub struct Profiles {
    pub own: ProfileFile,
    pub project: ProfileFile,
    /// The owner has approved the project's file, as it is now.
    pub is_approved: bool,
}

/// The owner's consent to one text in one repository.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Approval {
    pub file: PathBuf,
    pub sha256: String,
}

impl Stored for Approval {
    const VERSION: u32 = 1;
}

impl Profiles {
    pub fn of(dirs: &Dirs, dir: &Path) -> Result<Self> {
        let own = ProfileFile::read(st_os::dirs::config()?.join("config.toml"), MAX_OWN_BYTES)?;
        let dir = fs::canonicalize(dir).unwrap_or_default();
        let top = dir.ancestors().find(|dir| dir.is_absolute() && dir.join(".git").exists());
        let project = top.map(|top| ProfileFile::read(top.join(PROJECT_FILE), MAX_PROJECT_BYTES));
        let project = project.transpose()?.unwrap_or_default();
        let stored = Approval::load(&project.approval_path(dirs)).ok().flatten();
        Ok(Self { own, is_approved: stored == Some(project.approval()), project })
    }

    /// The names that `--profile` takes with nothing left to approve.
    pub fn usable(&self) -> Vec<String> {
        let projects = self.project.profiles.iter().filter(|_| self.is_approved);
        let names = self.own.profiles.iter().chain(projects).map(|profile| profile.name.clone());
        std::collections::BTreeSet::from_iter(names).into_iter().collect()
    }

    /// The caller has made sure that a person is asking.
    pub fn approve(&mut self, dirs: &Dirs) -> Result<()> {
        st_os::dirs::create_private(&dirs.state.join("approved"))?;
        self.project.approval().save(&self.project.approval_path(dirs))?;
        self.is_approved = true;
        Ok(())
    }

    pub fn revoke(&self, dirs: &Dirs) -> Result<()> {
        let path = self.project.approval_path(dirs);
        match fs::remove_file(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            removed => removed.with_context(|| format!("cannot remove {}", path.display())),
        }
    }
}

impl ProfileFile {
    fn read(path: PathBuf, limit: u64) -> Result<Self> {
        let read = || match fs::metadata(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(String::new()),
            Ok(found) if !found.is_file() => bail!("it is not a file"),
            _ => (String::from_utf8(st_os::files::read_bounded(&path, limit)?).ok())
                .filter(|text| !text.contains('\0'))
                .context("it is not UTF-8; save it again in that encoding"),
        };
        let text = read().with_context(|| format!("cannot use {}", path.display()))?;
        let profiles = parse_as(&text, path.ends_with(PROJECT_FILE)).map_err(|(line, why)| {
            anyhow!("{}, line {line}: {}", path.display(), one_line(&why))
        })?;
        Ok(Self { path, text, profiles })
    }

    pub fn get(&self, name: &str) -> Option<&Profile> {
        self.profiles.iter().find(|profile| profile.name == name)
    }

    pub fn approval(&self) -> Approval {
        Approval { file: self.path.clone(), sha256: sha256(&self.text) }
    }

    fn approval_path(&self, dirs: &Dirs) -> PathBuf {
        let name = sha256(self.path.as_os_str().as_encoded_bytes());
        dirs.state.join(format!("approved/profiles-{name}.json"))
    }
}

/// An error is a line and what is wrong there. Which keys exist is for the command line to say.
pub fn parse(text: &str) -> Result<Vec<Profile>, (usize, String)> {
    parse_as(text, false)
}

fn parse_as(text: &str, is_projects: bool) -> Result<Vec<Profile>, (usize, String)> {
    let line_at = |span: Option<std::ops::Range<usize>>| {
        let before = text.bytes().take(span.map_or(0, |span| span.start));
        before.filter(|byte| *byte == b'\n').count() + 1
    };
    let line_of = |table: &dyn TableLike, key| line_at(table.key(key).and_then(|key| key.span()));
    let document = Document::parse(text).map_err(|error| {
        let hint = error.span().and_then(|span| st_core::text::retype_hint(text, span.start));
        let why = format!("it is not TOML: {}{}", error.message(), hint.unwrap_or_default());
        (line_at(error.span()), why)
    })?;
    let root = document.as_table();
    let misplaced = |line| (line, "a profile is a table, such as [profiles.default]".to_owned());
    // Passed over in silence, a limit in the wrong place would leave a run without one.
    let is_stray = |key: &&str| match is_projects {
        true => !PROJECT_KEYS.contains(key),
        false => ["profile", "run"].contains(key),
    };
    if let Some(key) = root.iter().map(|(key, _)| key).find(is_stray) {
        let (line, rule) = misplaced(line_of(root, key));
        return Err((line, format!("{key:.40} is not known here; {rule}")));
    }
    let Some(all) = root.get("profiles") else { return Ok(Vec::new()) };
    if root.get("version").is_some_and(|version| version.as_integer() != Some(1)) {
        return Err((line_of(root, "version"), "this st reads only version = 1".into()));
    }
    let all = all.as_table_like().ok_or_else(|| misplaced(line_of(root, "profiles")))?;
    let mut profiles = Vec::new();
    for (name, item) in all.iter() {
        let table = item.as_table_like().ok_or_else(|| misplaced(line_of(all, name)))?;
        if name.len() > MAX_NAME_BYTES
            || !name.starts_with(char::is_alphanumeric)
            || !name.chars().all(|it| it.is_alphanumeric() || "-_.".contains(it))
        {
            let rule =
                format!("a profile's name is up to {MAX_NAME_BYTES} letters, digits, - and _");
            return Err((line_of(all, name), rule));
        }
        let mut settings = Vec::new();
        for (key, item) in table.iter() {
            let line = line_of(table, key);
            let wrong = || (line, format!("{key} must be text, a number, true, false or a list"));
            settings.push(Setting { key: key.into(), line, value: value(item).ok_or_else(wrong)? });
        }
        profiles.push(Profile { name: name.into(), settings });
    }
    Ok(profiles)
}

/// A table stands for a list of `NAME=VALUE`.
fn value(item: &Item) -> Option<Value> {
    if let Some(table) = item.as_table_like() {
        let pairs =
            table.iter().map(|(name, it)| Some(format!("{name}={}", word(it.as_value()?)?)));
        return pairs.collect::<Option<_>>().map(Value::Many);
    }
    match item.as_value()? {
        toml_edit::Value::Boolean(on) => Some(Value::Switch(*on.value())),
        toml_edit::Value::Array(list) => {
            list.iter().map(word).collect::<Option<_>>().map(Value::Many)
        }
        other => word(other).map(Value::One),
    }
}

fn word(value: &toml_edit::Value) -> Option<String> {
    let number = || Some(value.as_integer()?.to_string());
    let text = value.as_str().map(|text| text.replace("\r\n", "\n"));
    let switch = || Some(value.as_bool()?.to_string());
    text.or_else(number).or_else(|| Some(value.as_float()?.to_string())).or_else(switch)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_saved_on_windows_means_the_same() {
        let text =
            "[profiles.a]\nmax_usd = 2.5\nsetup = '''\na\nb'''\nenv = { A = 1 }\nimports = true\n";
        let profiles = parse(text).unwrap();
        let values: Vec<_> = profiles[0].settings.iter().map(|it| it.value.clone()).collect();
        let (one, many) = (|text: &str| Value::One(text.into()), Value::Many(vec!["A=1".into()]));
        assert_eq!(values, [one("2.5"), one("a\nb"), many, Value::Switch(true)]);
        assert_eq!(parse(&format!("\u{feff}{}", text.replace('\n', "\r\n"))).unwrap(), profiles);
    }

    #[test]
    fn a_mistake_has_its_line() {
        for (text, line, named) in [
            ("\n[profile.default]", 2, "[profiles.default]"),
            ("max_usd = 1", 1, "max_usd is not known here"),
            ("[worktree]\n[Profiles.default]", 2, "[profiles.default]"),
            ("[profiles.a]\nmax_usd =\u{a0}1", 2, "U+00A0"),
            ("[profiles]\nmax_usd = 1", 2, "[profiles.default]"),
            ("[profiles.'-x']", 1, "name"),
            ("[profiles.a]\n\nmount = [[]]", 3, "mount must be"),
            ("[profiles.a]\nmodel = opus", 2, "not TOML"),
            ("version = 2\n[profiles.a]", 1, "version = 1"),
        ] {
            let (at, why) = parse_as(text, true).unwrap_err();
            assert!(at == line && why.contains(named), "{text}: {at} {why}");
        }
    }

    #[test]
    fn a_stored_approval_opens() {
        let sample = include_bytes!("samples/profiles-approval-1.json");
        let approval = Approval::parse(sample, Path::new("sample")).unwrap();
        assert_eq!(approval.file, Path::new("/home/you/project/.st.toml"));
    }
}
