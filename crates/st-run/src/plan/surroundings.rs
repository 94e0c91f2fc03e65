//! The environment and the instructions that any agent gets in a run.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use st_gate::Policy;
use st_sandbox::paths;

use crate::guests::{Guest, WORKER};

/// How st's instructions begin.
pub(crate) const OPENING: &str = "You work in a sandbox";

pub(super) fn environment(
    guest: &dyn Guest,
    policy: &Policy,
    has_proxy: bool,
    extra: &[(String, String)],
) -> Result<BTreeMap<String, String>> {
    let owned = |(name, value): (&str, &str)| (name.to_owned(), value.to_owned());
    let mut fixed: BTreeMap<String, String> =
        [("HOME", paths::HOME), ("TMPDIR", "/tmp")].map(owned).into();
    fixed.extend(guest.environment(policy));
    if has_proxy {
        let proxy = format!("http://127.0.0.1:{}", paths::PROXY_PORT);
        let direct = "localhost,127.0.0.1,::1";
        for (name, value) in
            [("http_proxy", &*proxy), ("https_proxy", &proxy), ("no_proxy", direct)]
        {
            fixed.extend([(name, value), (&name.to_uppercase(), value)].map(owned));
        }
    }
    let facts = guest.facts();
    let mut environment: BTreeMap<String, String> = [
        ("PATH", paths::SEARCH),
        ("SHELL", "/bin/bash"),
        ("USER", "user"),
        ("LANG", "C.UTF-8"),
        ("TERM", "xterm-256color"),
        ("COLORTERM", "truecolor"),
    ]
    .into_iter()
    .chain(facts.author.variables())
    .map(owned)
    .collect();
    for (name, value) in extra {
        ensure!(!holds_key(guest, value), "--env {name} holds a credential, which no plan may");
        let reserved = facts.reserved_variables.iter().any(|prefix| name.starts_with(prefix));
        ensure!(
            !reserved && !fixed.contains_key(name),
            "--env cannot set {name}: the plan fixes it"
        );
        environment.insert(name.clone(), value.clone());
    }
    environment.append(&mut fixed);
    Ok(environment)
}

/// Whether a word of `text` begins as the provider's keys do.
pub(super) fn holds_key(guest: &dyn Guest, text: &str) -> bool {
    let mut words = text.split(|it: char| !it.is_alphanumeric() && it != '-');
    words.any(|word| word.starts_with(guest.api().provider().key.prefix))
}

/// What is added to the root's system prompt. `own` is the repository's file, by name.
pub(super) fn instructions(
    workers: usize,
    hosts: &[String],
    supplied: &str,
    own: Option<(&str, &[u8])>,
) -> Vec<u8> {
    let mut text = format!(
        "{OPENING}, on a clone of your user's repository. Committed and uncommitted \
         changes both go back to them. Ignored files and files outside the repository are only \
         kept aside for them, and caches are dropped.\n",
    );
    text += &match hosts {
        [] => "There is no network.\n".to_owned(),
        _ => format!("The only hosts in reach are {}.\n", hosts.join(", ")),
    };
    text += supplied;
    if workers > 0 {
        text += &format!(
            "Up to {workers} `{WORKER}` subagents can run at once. Each starts from your last \
             commit, so commit first. When one ends, its work is the branch `{WORKER}/<agent id>` \
             in your repository: review it and merge it.\n"
        );
    }
    let mut bytes = text.into_bytes();
    if let Some((name, contents)) = own {
        bytes.extend(format!("\nThe project's {name} follows.\n\n").bytes());
        bytes.extend(contents);
    }
    bytes
}
