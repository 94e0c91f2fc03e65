//! What is not work: caches, installed dependencies and the agents' own state.

use std::path::Path;

/// Directories, wherever they are.
const CACHES: &[&str] = &[
    "__pycache__",
    ".angular",
    ".cache",
    ".gradle",
    ".hypothesis",
    ".mypy_cache",
    ".next",
    ".nuxt",
    ".parcel-cache",
    ".pnpm-store",
    ".pytest_cache",
    ".ruff_cache",
    ".svelte-kit",
    ".turbo",
    "node_modules",
];
/// A directory that holds one of these is a cache, a Python environment or Maven's output.
const CACHE_SIGNS: [&str; 3] = ["CACHEDIR.TAG", "pyvenv.cfg", "maven-status"];
/// A name that ends in `*` stands for all that begin so.
const IN_HOME: &[&str] = &[
    ".bun/install",
    ".cargo/.global-cache*",
    ".cargo/.package-cache*",
    ".cargo/git",
    ".cargo/registry",
    ".claude.json*",
    ".codex",
    ".config/anthropic",
    ".config/configstore",
    ".config/go/telemetry",
    ".config/mimeapps.list*",
    ".config/opencode",
    ".gemini",
    ".java",
    ".kimi*",
    ".local/lib/python*",
    ".local/share/applications/claude-code-url-handler.desktop",
    ".local/share/claude",
    ".local/share/opencode",
    ".local/share/opentui",
    ".local/share/pnpm",
    ".local/share/uv",
    ".local/state",
    ".m2/repository",
    ".m2/wrapper",
    ".npm",
    ".pi",
    ".qwen",
    ".rustup",
    ".yarn/berry",
    "go/pkg",
];
const IN_TMP: &[&str] = &[
    ".bun-*",
    "cc-socks*",
    "go-build*",
    "hsperfdata_*",
    "jest_*",
    "jiti",
    "node-compile-cache",
    "pytest-of-*",
    "st-snapshot.*",
    "v8-compile-cache*",
];
/// Claude Code's own directories hold these too, which are written by the model.
const WRITTEN_FOR_CLAUDE: [&str; 7] =
    ["agents", "commands", "hooks", "memory", "plans", "scratchpad", "skills"];
/// What git keeps in `.git`, besides files whose names are all capitals.
const GITS_OWN: &[&str] = &[
    "config*",
    "description",
    "gc.*",
    "index*",
    "info",
    "lfs",
    "logs",
    "objects",
    "packed-refs*",
    "rebase-*",
    "refs",
    "reftable",
    "rr-cache",
    "sequencer",
    "shallow",
    "sharedindex.*",
    "worktrees",
];

pub fn is_cache(dir: &Path) -> bool {
    dir.file_name().is_some_and(|name| CACHES.iter().any(|cache| name == *cache))
        || CACHE_SIGNS.iter().any(|sign| dir.join(sign).exists())
}

/// `path` begins with `home` or `tmp`.
pub fn is_left_by_a_program(path: &str, is_dir: bool) -> bool {
    let is_claudes = matches(&["home/.claude/*", "tmp/claude-*"], path);
    let is_written =
        || path.ends_with(".md") || path.split('/').any(|name| WRITTEN_FOR_CLAUDE.contains(&name));
    match path.split_once('/') {
        _ if path == "home/.claude/cache" => true,
        _ if is_claudes => !is_dir && !is_written(),
        Some(("home", rest)) => matches(IN_HOME, rest),
        Some(("tmp", rest)) if rest.starts_with("uv-") && rest.ends_with(".lock") => true,
        Some(("tmp", rest)) => matches(IN_TMP, rest),
        _ => false,
    }
}

/// `name` is that of an entry in a clone's `.git`, whose commits come back as branches.
pub fn is_gits_own(name: &str) -> bool {
    matches(GITS_OWN, name) || name.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_')
}

fn matches(patterns: &[&str], path: &str) -> bool {
    patterns.iter().any(|pattern| match pattern.strip_suffix('*') {
        Some(start) => path.starts_with(start),
        None => path == *pattern,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_the_model_wrote_among_claude_codes_own_files_is_work() {
        for path in [
            "home/notes",
            "home/.cargo/config.toml",
            "home/.claude/plans/a.md",
            "home/.claude/skills/a/run.sh",
            "tmp/claude-1000/project/session/scratchpad/try.py",
        ] {
            assert!(!is_left_by_a_program(path, false), "{path}");
        }
        for path in ["home/.claude.json.backup", "home/.claude/history.jsonl", "tmp/claude-a-cwd"] {
            assert!(is_left_by_a_program(path, false), "{path}");
        }
    }
}
