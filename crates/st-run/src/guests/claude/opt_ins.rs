//! Skills, commands and MCP servers that the owner names. Restricted mode loads none by itself, but
//! takes a plugin and servers from its command line.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Map, Value, json};
use st_git::repository::{list_files, read_file};
use st_os::files::read_bounded;
use url::Url;

use crate::guests::Files;
use crate::places;

const MAX_FILES: usize = 500;
const MAX_FILE_BYTES: u64 = 4 << 20;
/// It holds the history of every project.
const MAX_STATE_BYTES: u64 = 256 << 20;
const SKILL_FILE: &str = "SKILL.md";
const SKILL_TOOL: &str = "Skill";

/// The project's own are read from the planned commit.
pub(crate) struct Project<'a> {
    pub top: &'a Path,
    pub vault: &'a Path,
    pub commit: &'a str,
}

#[derive(Default)]
pub(crate) struct OptIns {
    /// A name and a description of each.
    pub brought: Vec<(String, String)>,
    pub servers: Map<String, Value>,
    /// By the name that it is called with, and then by path.
    skills: BTreeMap<String, BTreeMap<String, Vec<u8>>>,
}

impl OptIns {
    pub fn add_skill(&mut self, project: &Project, name: &str) -> Result<()> {
        check_name(name, "")?;
        let (own, within) =
            (directory()?.join("skills").join(name), format!(".claude/skills/{name}"));
        let mut files = BTreeMap::new();
        let place = if own.join(SKILL_FILE).is_file() {
            read_tree(&fs::canonicalize(&own)?, Path::new(""), &mut files)?;
            own.display().to_string()
        } else {
            for path in
                list_files(project.vault, project.commit, &within)?.iter().take(MAX_FILES + 1)
            {
                let contents = project.read(&format!("{within}/{path}"))?;
                files.extend(contents.map(|contents| (path.clone(), contents)));
            }
            let absent = || format!("it is neither {} nor, in the commit, {within}", own.display());
            files.get(SKILL_FILE).with_context(absent)?;
            format!("the repository's {within}")
        };
        ensure!(files.len() <= MAX_FILES, "it has over {MAX_FILES} files");
        self.brought.push((format!("skill {name}"), format!("{place}, {} files", files.len())));
        self.insert(name, files)
    }

    /// It becomes a skill, since a plugin's command answers only to a longer name.
    pub fn add_command(&mut self, project: &Project, name: &str) -> Result<()> {
        let name = name.trim_start_matches('/').replace(':', "/");
        check_name(&name, "/")?;
        let (own, within) = (
            directory()?.join(format!("commands/{name}.md")),
            format!(".claude/commands/{name}.md"),
        );
        let (contents, place) = match own.is_file() {
            true => (Some(read_bounded(&own, MAX_FILE_BYTES)?), own.display().to_string()),
            false => (project.read(&within)?, format!("the repository's {within}")),
        };
        let absent = || format!("it is neither {} nor, in the commit, {within}", own.display());
        let name = name.replace('/', "-");
        self.brought.push((format!("command /{name}"), place));
        self.insert(&name, [(SKILL_FILE.into(), contents.with_context(absent)?)].into())
    }

    fn insert(&mut self, name: &str, mut files: BTreeMap<String, Vec<u8>>) -> Result<()> {
        files.entry(SKILL_FILE.into()).and_modify(|text| *text = named(name, text).into());
        ensure!(self.skills.insert(name.into(), files).is_none(), "that name is given twice");
        Ok(())
    }

    /// The owner's own settings for it may hold tokens, so its variables and headers stay out.
    pub fn add_server(&mut self, project: &Project, name: &str) -> Result<()> {
        let chosen = std::env::var_os("CLAUDE_CONFIG_DIR").filter(|dir| !dir.is_empty());
        let file =
            chosen.map_or_else(st_os::dirs::home, |dir| Ok(dir.into()))?.join(".claude.json");
        let state = file.exists().then(|| read_bounded(&file, MAX_STATE_BYTES)).transpose()?;
        let state = parsed(state).with_context(|| format!("cannot read {}", file.display()))?;
        let shared = parsed(project.read(".mcp.json")?).context("cannot read .mcp.json")?;
        let local = &state["projects"][&*project.top.to_string_lossy()];
        let found = [(local, true), (&shared, false), (&state, true)].into_iter().find_map(
            |(document, is_own)| Some((document["mcpServers"][name].as_object()?.clone(), is_own)),
        );
        let (mut server, is_own) = found.with_context(|| {
            format!("it is neither in {} nor, in the commit, in .mcp.json", file.display())
        })?;
        let mut withheld = Vec::new();
        for key in ["env", "headers", "headersHelper", "oauth"].into_iter().filter(|_| is_own) {
            match server.remove(key) {
                Some(Value::Object(entries)) if key == "env" => {
                    withheld.extend(entries.into_iter().map(|it| it.0))
                }
                Some(Value::Object(entries)) if entries.is_empty() => {}
                other => withheld.extend(other.map(|_| format!("its {key}"))),
            }
        }
        let arguments = server.get("args").and_then(Value::as_array).into_iter().flatten();
        let words = server.get("url").into_iter().chain(server.get("command")).chain(arguments);
        let words: Vec<_> = words.filter_map(Value::as_str).collect();
        let has_password = |word: &&str| {
            let mut urls = word.split('=').filter_map(|part| Url::parse(part).ok());
            urls.any(|url| url.password().is_some())
        };
        if is_own && words.iter().any(has_password) {
            bail!("its settings hold an address with a password, which no plan may");
        }
        let without = match withheld.is_empty() {
            true => String::new(),
            false => format!("; without {}, which may be secret", withheld.join(", ")),
        };
        let what = format!("{}, from within the sandbox{without}", words.join(" "));
        self.brought.push((format!("MCP server {name}"), what));
        self.servers.insert(name.into(), server.into());
        Ok(())
    }

    /// Changes a new plan, and returns the files that it needs in the run's directory.
    pub fn apply(
        self,
        argv: &mut Vec<String>,
        settings: &mut Value,
        tools: &mut Vec<String>,
    ) -> Files {
        let mut allowed: Vec<_> = self.servers.keys().map(|name| tool_prefix(name)).collect();
        let mut files = Files::new();
        if !self.servers.is_empty() {
            replace(argv, "--mcp-config", json!({ "mcpServers": self.servers }).to_string());
        }
        if !self.skills.is_empty() {
            tools.push(SKILL_TOOL.into());
            allowed.push(SKILL_TOOL.into());
            replace(argv, "--tools", tools.join(","));
            settings["disableBundledSkills"] = true.into();
            let at = argv.iter().position(|word| word == "--tools").unwrap_or(argv.len());
            let plugin = format!("{}/plugin", places::ETC);
            // Restricted mode would not let a skill's other files be read.
            settings["permissions"]["additionalDirectories"] = json!([plugin]);
            argv.splice(at..at, ["--plugin-dir".into(), plugin]);
            let manifest = json!({ "name": "st" }).to_string();
            files.push(("etc/plugin/.claude-plugin/plugin.json".into(), manifest.into()));
        }
        for (name, skill) in self.skills {
            files.extend(
                skill.into_iter().map(|(at, it)| (format!("etc/plugin/skills/{name}/{at}"), it)),
            );
        }
        if let Some(rules) = settings["permissions"]["allow"].as_array_mut() {
            rules.extend(allowed.into_iter().map(Value::from));
        }
        files
    }
}

/// What the name of each tool of an MCP server begins with.
pub(crate) fn tool_prefix(server: &str) -> String {
    format!("mcp__{}", server.replace(|it: char| !it.is_ascii_alphanumeric() && it != '-', "_"))
}

impl Project<'_> {
    fn read(&self, path: &str) -> Result<Option<Vec<u8>>> {
        read_file(self.vault, self.commit, path, MAX_FILE_BYTES)
    }
}

fn replace(argv: &mut [String], flag: &str, value: String) {
    if let Some(old) = argv.iter_mut().skip_while(|word| *word != flag).nth(1) {
        *old = value;
    }
}

fn directory() -> Result<PathBuf> {
    let chosen = std::env::var_os("CLAUDE_CONFIG_DIR").filter(|dir| !dir.is_empty());
    chosen.map_or_else(|| Ok(st_os::dirs::home()?.join(".claude")), |dir| Ok(dir.into()))
}

fn parsed(bytes: Option<Vec<u8>>) -> serde_json::Result<Value> {
    let parse = |bytes: Vec<u8>| {
        serde_json::from_str(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}'))
    };
    bytes.map_or(Ok(Value::Null), parse)
}

fn check_name(name: &str, also: &str) -> Result<()> {
    let is_plain = |it: char| it.is_alphanumeric() || "-_.".contains(it) || also.contains(it);
    ensure!(
        name.chars().all(is_plain)
            && name.split('/').all(|it| it.starts_with(char::is_alphanumeric)),
        "give its name, not a path"
    );
    Ok(())
}

/// Hidden files stay out, since that is where a skill keeps its keys.
fn read_tree(top: &Path, within: &Path, files: &mut BTreeMap<String, Vec<u8>>) -> Result<()> {
    for entry in fs::read_dir(top.join(within))? {
        let (kind, name) = entry.and_then(|entry| Ok((entry.file_type()?, entry.file_name())))?;
        let (path, relative) = (top.join(within).join(&name), within.join(&name));
        if name.as_encoded_bytes().starts_with(b".") || name == "__pycache__" {
            continue;
        }
        if kind.is_dir() && files.len() <= MAX_FILES {
            read_tree(top, &relative, files)?;
        } else if path.is_file() && files.len() <= MAX_FILES {
            // Dotfile managers link each file, and the skill is then where its own file leads.
            let real_top = fs::canonicalize(top.join(SKILL_FILE))?.with_file_name("");
            let real = fs::canonicalize(&path)?;
            ensure!(
                real.starts_with(top) || real.starts_with(real_top),
                "{} is a link out of the skill; copy the file there",
                path.display()
            );
            let contents = read_bounded(&path, MAX_FILE_BYTES);
            let contents = contents.with_context(|| format!("cannot read {}", path.display()))?;
            files.insert(relative.display().to_string(), contents);
        }
    }
    Ok(())
}

/// `/NAME` finds a plugin's skill only by the name in its front matter.
fn named(name: &str, contents: &[u8]) -> String {
    let text = String::from_utf8_lossy(contents).replace("\r\n", "\n");
    let text = text.trim_start_matches('\u{feff}');
    match text.strip_prefix("---\n").and_then(|rest| rest.split_once("\n---")) {
        Some((head, _)) if head.lines().any(|line| line.starts_with("name:")) => text.into(),
        Some((head, body)) => format!("---\nname: {name}\n{head}\n---{body}"),
        None => format!("---\nname: {name}\n---\n{text}"),
    }
}
