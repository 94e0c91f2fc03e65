//! Putting scripted tool calls in the words of the agent that asked.

use serde_json::{Value, json};

use super::Request;
use super::reply::fresh_id;

/// The tool that runs a script, from which Codex's own models call most others.
pub const SCRIPT_TOOL: &str = "exec";
/// Codex would otherwise go on with the turn after 30 s, though a dialog or a command is open.
const SCRIPT_HEAD: &str = r#"// @exec: {"yield_time_ms": 3600000}"#;
/// The longest that Codex waits for a command before it leaves it running in the background.
const COMMAND_WAIT_MS: u32 = 30_000;

#[derive(Clone)]
pub enum Ask {
    Tool(String, Value),
    Shell(String),
}

pub struct Call {
    pub id: String,
    pub name: String,
    pub input: Value,
}

pub fn for_agent(asks: &[Ask], request: &Request) -> Vec<Call> {
    let offered = request.tools();
    let has_scripts = offered.contains(&SCRIPT_TOOL) && request.body["input"].is_array();
    let calls = asks.iter().map(|ask| match ask {
        Ask::Tool(name, input) => call(name, input.clone()),
        Ask::Shell(command) => shell(command, request, has_scripts),
    });
    let (scripted, mut direct): (Vec<_>, Vec<_>) = calls.partition(|call| {
        has_scripts && !offered.contains(&call.name.rsplit('.').next().unwrap_or_default())
    });
    if !scripted.is_empty() {
        let each: Vec<_> =
            scripted.iter().map(|call| format!("tools.{}({})", call.name, call.input)).collect();
        let script = format!("{SCRIPT_HEAD}\ntext(await Promise.all([{}]));", each.join(", "));
        direct.push(call(SCRIPT_TOOL, script.into()));
    }
    direct
}

fn call(name: &str, input: Value) -> Call {
    Call { id: fresh_id("toolu"), name: name.into(), input }
}

fn shell(command: &str, request: &Request, has_scripts: bool) -> Call {
    let offered = request.tools();
    if has_scripts || offered.contains(&"exec_command") {
        let mut input = json!({"cmd": command, "yield_time_ms": COMMAND_WAIT_MS});
        // Where it may never ask, it refuses a command that says it needs to.
        if !request.contains("Approval policy is currently never") {
            input["justification"] = "Scripted step".into();
            input["sandbox_permissions"] = "require_escalated".into();
        }
        return call("exec_command", input);
    }
    let name = ["run_shell_command", "bash"].into_iter().find(|name| offered.contains(name));
    call(name.unwrap_or("Bash"), json!({"command": command, "description": "Scripted step"}))
}
