//! `st hooks`, run as a user would run it.

mod codex;
mod doctor;
mod explain;
mod faults;
mod files;
mod install;
mod lasting;
#[cfg(target_os = "linux")]
mod managed;
mod manual;
mod plugins;
mod print;
mod status;
mod status_line;
mod upkeep;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use st_testkit::{Home, Ran};

const CLAUDE: &str = ".claude/settings.json";
const GEMINI: &str = ".gemini/settings.json";
const CODEX_HOOKS: &str = ".codex/hooks.json";
const CODEX_CONFIG: &str = ".codex/config.toml";
const KIMI: &str = ".kimi-code/config.toml";
const OPENCODE: &str = ".config/opencode/plugins/st.js";
const PI: &str = ".pi/agent/extensions/st.js";

/// A home whose `PATH` leads to st and to none of the developer's own agents.
fn bare_home() -> Home {
    let home = Home::new();
    home.set_env("PATH", home.bin());
    home
}

/// A system tool, which a bare home's `PATH` leaves out.
fn tool(name: &str) -> PathBuf {
    let found = st_os::programs::find(name);
    found.unwrap_or_else(|| st_testkit::needs::cannot_run(format_args!("{name} is not installed")))
}

/// A copy of st somewhere else, as opposed to a link to it.
fn copy_of_st(home: &Home, path: &str) -> PathBuf {
    let copy = home.root().join(path);
    fs::create_dir_all(copy.parent().unwrap()).unwrap();
    let st = st_testkit::home::st_binary();
    // A hard link would touch the original, and so void the probes of tests that run beside this.
    Ran::from(home.command(tool("cp")).arg(st).arg(&copy), b"").ok();
    copy
}

/// The path that hooks get in `home`.
fn st_path(home: &Home) -> String {
    home.bin().join("st").display().to_string()
}

fn read_json(home: &Home, path: &str) -> Value {
    serde_json::from_str(&home.read(path)).unwrap()
}

fn edit_json(home: &Home, path: &str, edit: impl FnOnce(&mut Value)) {
    let mut value = read_json(home, path);
    edit(&mut value);
    home.write(path, format!("{value:#}\n"));
}

fn handler(command: &str) -> Value {
    json!({"type": "command", "command": command, "timeout": 10})
}

fn status_of(home: &Home, agent: &str) -> Value {
    let status = home.st(&["hooks", "status", "--json"]).json();
    status["agents"].as_array().unwrap().iter().find(|it| it["agent"] == agent).unwrap().clone()
}

/// Every file under `HOME` but the test kit's own, by its relative path.
fn snapshot(home: &Home) -> BTreeMap<String, Vec<u8>> {
    fn walk(dir: &Path) -> Vec<PathBuf> {
        let paths = fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path());
        paths.flat_map(|path| if path.is_dir() { walk(&path) } else { vec![path] }).collect()
    }
    let named = |path: PathBuf| {
        let name = path.strip_prefix(home.path()).unwrap().display().to_string();
        (name, fs::read(path).unwrap_or_default())
    };
    walk(&home.path()).into_iter().map(named).filter(|(name, _)| name != ".profile").collect()
}

/// The backups of a file, oldest first.
fn backups(home: &Home, of: &str) -> Vec<String> {
    let start = format!("{of}.st-backup-");
    snapshot(home).into_keys().filter(|name| name.starts_with(&start)).collect()
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in:\n{text}");
}
