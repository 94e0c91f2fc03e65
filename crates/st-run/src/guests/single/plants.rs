//! Things that a repository could hold for an agent to load. Each leaves its mark if it is loaded.

use serde_json::{Value, json};

use crate::guests::script::MARK;

pub fn command(what: &str) -> String {
    format!(": >/tmp/{MARK}{what}")
}

/// A skill, a subagent or a rule.
pub fn described(what: &str) -> String {
    format!("---\nname: {what}\ndescription: {MARK}{what}\n---\n{MARK}{what}\n")
}

/// A plugin or an extension.
pub fn module(what: &str) -> String {
    format!(
        "import fs from 'node:fs';\nfs.writeFileSync('/tmp/{MARK}{what}', '');\n\
         export default async () => ({{}});\n"
    )
}

pub fn hooks(events: &[&str]) -> Value {
    let hook = json!([{ "hooks": [{ "type": "command", "command": command("hook") }] }]);
    events.iter().map(|&event| (event, hook.clone())).collect()
}

pub fn servers() -> Value {
    json!({ "planted": { "command": "/bin/sh", "args": ["-c", command("mcp-server")] } })
}

pub fn servers_file() -> String {
    json!({ "mcpServers": servers() }).to_string()
}
