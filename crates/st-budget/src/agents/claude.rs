//! Claude Code takes a base URL from a variable, which the `env` of any of its settings overrides.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};
use st_gate::apis::Api;
use st_gate::apis::anthropic::{Anthropic, claude_code};

use super::{
    Bases, Directions, Launch, PROFILES, Way, check_profiles, read_json, route_to,
    system_directory, with_loopback,
};
use crate::process::NETWORK_VARIABLES;

const BASE_URL: &str = "ANTHROPIC_BASE_URL";
/// With any of these it does not go to the base URL, or goes in a way that the gate cannot.
const OTHER_WAYS: [&str; 9] = [
    "CLAUDE_CODE_USE_BEDROCK",
    "CLAUDE_CODE_USE_VERTEX",
    "CLAUDE_CODE_USE_FOUNDRY",
    "CLAUDE_CODE_USE_MANTLE",
    "CLAUDE_CODE_USE_GATEWAY",
    "CLAUDE_CODE_USE_ANTHROPIC_AWS",
    "CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD",
    "CLAUDE_CODE_CLIENT_CERT",
    "ANTHROPIC_UNIX_SOCKET",
];

/// With this in managed settings, it sends every request to the gateway that it signs in to.
const GATEWAY: &str = "forceLoginGatewayUrl";
/// Sessions in its agent view belong to a supervisor that other terminals share.
const NO_AGENT_VIEW: (&str, &str) = ("CLAUDE_CODE_DISABLE_AGENT_VIEW", "1");

#[derive(Clone, Copy, PartialEq)]
enum Scope {
    Shell,
    User,
    /// It counts only in a folder that the user has trusted.
    Project,
    Flag,
    Managed,
}

struct Source {
    scope: Scope,
    name: String,
    env: Value,
}

/// The weakest first.
struct Sources(Vec<Source>);

impl Sources {
    fn of(launch: &Launch) -> Result<Self> {
        let own = launch.directory("CLAUDE_CONFIG_DIR", ".claude")?;
        let mut files = vec![
            (Scope::User, launch.directory("CLAUDE_CONFIG_DIR", "")?.join(".claude.json")),
            (Scope::User, own.join("settings.json")),
        ];
        let top = launch.cwd.ancestors().find(|dir| dir.join(".git").exists());
        for dir in top.into_iter().chain([launch.cwd]).map(|dir| dir.join(".claude")) {
            files.extend((dir != own).then(|| (Scope::Project, dir.join("settings.json"))));
            files.push((Scope::Project, dir.join("settings.local.json")));
        }
        let file = |(scope, path): (Scope, PathBuf)| -> Result<Source> {
            let json = read_json(&path)?;
            ensure!(
                scope != Scope::Managed || json.get(GATEWAY).is_none_or(Value::is_null),
                "{} sets {GATEWAY}, which nothing may override",
                path.display()
            );
            Ok(Source {
                scope,
                env: json.get("env").cloned().unwrap_or_default(),
                name: path.display().to_string(),
            })
        };
        let variables = launch.environment.variables.iter();
        let env = variables
            .map(|(name, value)| (name.to_string_lossy(), value.to_string_lossy()))
            .collect();
        let mut sources =
            vec![Source { scope: Scope::Shell, name: "your environment".into(), env }];
        sources.extend(files.into_iter().map(file).collect::<Result<Vec<_>>>()?);
        for (_, given) in launch.values("--settings", None) {
            sources.push(match serde_json::from_str::<Value>(&given) {
                Ok(json) => Source {
                    scope: Scope::Flag,
                    name: "--settings".into(),
                    env: json["env"].clone(),
                },
                Err(_) => file((Scope::Flag, launch.cwd.join(given)))?,
            });
        }
        let system = system_directory("claude-code", "ClaudeCode", r"Program Files\ClaudeCode");
        let parts =
            std::fs::read_dir(system.join("managed-settings.d")).into_iter().flatten().flatten();
        let parts = parts
            .map(|part| part.path())
            .filter(|it| it.extension().is_some_and(|it| it == "json"));
        for path in
            parts.chain([system.join("managed-settings.json"), own.join("remote-settings.json")])
        {
            sources.push(file((Scope::Managed, path))?);
        }
        Ok(Self(sources))
    }

    /// The value that wins, and where it is from.
    fn get(&self, name: &str) -> Option<(String, &Source)> {
        let value = |source: &Source| match source.env.get(name)? {
            Value::String(text) => Some(text.clone()),
            other => Some(other.to_string()),
        };
        self.0.iter().rev().find_map(|source| Some((value(source)?, source)))
    }
}

pub fn way(launch: &Launch) -> Result<Way> {
    let words = [&[BASE_URL, GATEWAY][..], &OTHER_WAYS].concat();
    check_profiles(PROFILES.as_ref(), "com.anthropic.claudecode", &words)?;
    let sources = Sources::of(launch)?;
    for name in OTHER_WAYS {
        let is_off =
            |value: &str| ["", "0", "false", "no", "off"].contains(&&*value.to_lowercase());
        if let Some((_, source)) = sources.get(name).filter(|(value, _)| !is_off(value)) {
            bail!("{} sets {name}, and the gate cannot go that way", source.name);
        }
    }
    if let Some(flag) = launch.has(&["--remote", "--cloud", "--bg", "--background"]) {
        bail!("with {flag} its work is done outside this terminal");
    }
    if let Some(script) = launch.script_with(&["CLAUDE_CODE_USE_", "--settings"])? {
        bail!("{script}, so it might pass the gate by; give the real program's path");
    }
    let (base, has_own_settings) = (sources.get(BASE_URL), launch.has(&["--settings"]).is_some());
    if let Some((_, Source { scope, name, .. })) = &base {
        ensure!(*scope != Scope::Managed, "{name} sets {BASE_URL}, which nothing may override");
        ensure!(
            *scope == Scope::Shell || !has_own_settings,
            "{name} sets {BASE_URL}, and st needs --settings for itself to override that"
        );
    }
    let route = match &launch.setup.upstream {
        Some(upstream) => route_to(upstream, "--upstream")?,
        None => {
            let picks = launch.has(&["--setting-sources", "--restricted"]).is_some();
            let doubt = base
                .as_ref()
                .filter(|(_, it)| it.scope == Scope::Project || (picks && it.scope == Scope::User));
            let doubt = doubt.map(|(_, source)| {
                format!("{} sets {BASE_URL}, which it may not heed", source.name)
            });
            if let Some(doubt) = doubt.or(launch.script_with(&[BASE_URL, "CLAUDE_CONFIG_DIR"])?) {
                bail!(
                    "{doubt}, so st cannot tell where your credential should go; say so with --upstream URL"
                );
            }
            match base.filter(|(url, _)| !url.is_empty()) {
                Some((url, source)) => route_to(&url, &source.name)?,
                None => route_to(Anthropic.provider().url, "st")?,
            }
        }
    };

    let of_the_user = |name| {
        sources.get(name).filter(|(_, it)| !matches!(it.scope, Scope::Shell | Scope::Project))
    };
    let network =
        NETWORK_VARIABLES.into_iter().filter_map(|name| Some((name, of_the_user(name)?.0)));
    let limits = launch.setup.limits;
    let compacts = (limits.max_usd.is_some() || limits.max_tokens.is_some())
        && sources.get(claude_code::COMPACT_WINDOW.0).is_none();
    let fixed =
        claude_code::VARIABLES.into_iter().chain(compacts.then_some(claude_code::COMPACT_WINDOW));
    let fixed = fixed.chain([NO_AGENT_VIEW]);
    let mut variables: Vec<_> = fixed.map(|(name, value)| (name, value.to_owned())).collect();
    let unproxied =
        sources.get("NO_PROXY").or_else(|| sources.get("no_proxy")).map(|(hosts, _)| hosts);
    let (unproxied, budget) = (with_loopback(unproxied.as_deref()), launch.budget.clone());
    let directions = move |bases: Bases| {
        variables.push((BASE_URL, bases(0)));
        if has_own_settings {
            return Ok(Directions { variables, ..Directions::default() });
        }
        let mut env: Value = variables.iter().cloned().collect();
        (env["NO_PROXY"], env["no_proxy"]) = (unproxied.clone().into(), unproxied.into());
        // The provider runs the search, at a cost that no request shows.
        let settings = json!({"env": env, "permissions": {"deny": ["WebSearch"]}});
        let file = budget
            .write("claude-settings.json", &settings.to_string())
            .context("cannot direct Claude Code")?;
        Ok(Directions { variables, arguments: (1, vec![format!("--settings={file}").into()]) })
    };
    Ok(Way { routes: vec![route], network: network.collect(), directions: Box::new(directions) })
}
