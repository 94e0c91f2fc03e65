//! Adding to a new plan the skills, commands and MCP servers that its owner named.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use st_core::agent::AgentKind;
use st_core::text::one_line;
use st_sandbox::proxy::Host;
use url::Url;

use super::Plan;
use crate::guests::Files;
use crate::guests::claude::opt_ins::{OptIns, Project};
use crate::store::RunDir;
use crate::supplies::{Brought, Wanted};

/// Returns the files that they need in the run's directory.
pub(super) fn add(run: &RunDir, plan: &mut Plan, wanted: &Wanted) -> Result<Files> {
    type Add = fn(&mut OptIns, &Project, &str) -> Result<()>;
    let kinds: [(&str, &[String], Add); 3] = [
        ("skill", &wanted.skills, OptIns::add_skill),
        ("command", &wanted.commands, OptIns::add_command),
        ("mcp", &wanted.mcp_servers, OptIns::add_server),
    ];
    let (mut all, vault) = (OptIns::default(), run.vault());
    let project =
        Project { top: &plan.repository.path, vault: &vault, commit: &plan.repository.base };
    for (flag, names, add) in kinds {
        for name in names {
            ensure!(plan.agent == AgentKind::Claude, "--{flag} is for Claude Code only");
            add(&mut all, &project, name)
                .with_context(|| format!("cannot use --{flag} {}", one_line(name)))?;
        }
    }
    let lacks = all.servers.iter().filter_map(|(name, server)| {
        Some(format!("the MCP server {name} needs {}", lacking(plan, server)?))
    });
    let lacks: Vec<_> = lacks.collect();
    plan.supplies.notes.extend(lacks);
    plan.supplies.mcp_servers = all.servers.keys().cloned().collect();
    plan.supplies.brought.extend(all.brought.drain(..).map(|(name, what)| Brought { name, what }));
    Ok(all.apply(&mut plan.argv, &mut plan.settings, &mut plan.tools))
}

/// The flag without which the server cannot work.
fn lacking(plan: &Plan, server: &Value) -> Option<String> {
    if let Some(url) = server["url"].as_str().and_then(|url| Url::parse(url).ok()) {
        let name = url.host_str()?;
        let is_allowed = plan.allow_hosts.iter().map(Host::name).any(|host| host == name);
        return (!is_allowed).then(|| format!("--allow-host {name}"));
    }
    let arguments = server["args"].as_array().into_iter().flatten();
    let paths = [&server["command"]].into_iter().chain(arguments).filter_map(Value::as_str);
    let is_unseen = |path: &&Path| {
        path.is_absolute() && path.canonicalize().is_ok_and(|real| !plan.sandbox.shows(&real))
    };
    paths.map(Path::new).find(is_unseen).map(|path| format!("--mount {}", path.display()))
}
