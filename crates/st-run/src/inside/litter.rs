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
/// A directory that holds one of these is a cache or Maven's output.
const CACHE_SIGNS: [&str; 2] = ["CACHEDIR.TAG", "maven-status"];
/// What npm, pnpm and Yarn leave in a `node_modules` that they have filled.
const INSTALL_SIGNS: &[&str] = &[".package-lock.json", ".modules.yaml", ".yarn-*"];
const PYTHON_SIGN: &str = "pyvenv.cfg";
/// What installers put in a Python environment. Its user may keep scripts beside these.
const IN_PYTHONS: &[&str] = &[
    ".gitignore",
    ".lock",
    "CACHEDIR.TAG",
    "bin",
    "etc",
    "include",
    "lib",
    "lib64",
    "man",
    PYTHON_SIGN,
    "share",
];
/// A name that ends in `*` stands for all that begin so.
const IN_HOME: &[&str] = &[
    ".bun/install",
    ".cargo/.global-cache*",
    ".cargo/.package-cache*",
    ".cargo/git",
    ".cargo/registry",
    ".claude.json*",
    ".claude/cache",
    ".codex/.tmp",
    ".codex/skills/.system",
    ".config/anthropic",
    ".config/configstore",
    ".config/go/telemetry",
    ".config/mimeapps.list*",
    ".java",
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
    ".qwen/extensions/extension-*",
    ".qwen/output-language.md",
    ".rustup",
    ".yarn/berry",
    "go/pkg",
];
const DIRECTORIES_IN_TMP: &[&str] = &[
    "go-build*",
    "hsperfdata_*",
    "jest_*",
    "jiti",
    "node-compile-cache",
    "pytest-of-*",
    "st-snapshot.*",
    "v8-compile-cache*",
];
/// Names in `/tmp`, by their beginnings and ends.
const IN_TMP: [(&str, &str); 4] =
    [(".bun-", ""), ("cc-socks", ""), ("claude-", "-cwd"), ("uv-", ".lock")];
/// Where the agents keep their state.
const AGENTS_OWN: [&str; 7] = [
    "home/.claude/",
    "home/.codex/",
    "home/.config/opencode/",
    "home/.gemini/",
    "home/.kimi-code/",
    "home/.pi/agent/",
    "home/.qwen/",
];
/// The agents' own directories hold these too, which are written by the model.
const WRITTEN_DIRECTORIES: &[&str] = &[
    "agents",
    "commands",
    "extensions",
    "hooks",
    "memory",
    "plans",
    "prompts",
    "scratchpad",
    "skills",
];
/// So are these kinds of file, at the top of such a directory.
const WRITTEN_KINDS: &[&str] = &["diff", "js", "mjs", "patch", "py", "sh", "ts", "txt"];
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
    // opencode notes its id for the project here.
    "opencode",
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
        || (CACHE_SIGNS.iter().any(|sign| dir.join(sign).exists())
            && !dir.join(PYTHON_SIGN).exists())
}

pub fn is_part_of_a_python(path: &Path) -> bool {
    path.file_name().is_some_and(|name| IN_PYTHONS.iter().any(|part| name == *part))
        && path.with_file_name(PYTHON_SIGN).exists()
}

/// The directory that the new `file` shows a tool to have made. A name alone is not enough where git
/// does not ignore it, since a project's tests may have a `node_modules` that was written by hand.
pub fn made_by_a_tool(file: &Path) -> Option<&Path> {
    let (dir, name) = (file.parent()?, file.file_name()?.to_string_lossy());
    let is_installed = dir.ends_with("node_modules") && matches(INSTALL_SIGNS, &name);
    let made = if is_installed || dir.ends_with("__pycache__") {
        dir
    } else if file.ends_with("bin/activate") && is_part_of_a_python(dir) {
        dir.parent()?
    } else {
        file.ancestors().find(|it| CACHE_SIGNS.iter().any(|sign| it.ends_with(sign)))?.parent()?
    };
    Some(made).filter(|dir| *dir != Path::new(""))
}

/// `path` begins with `home` or `tmp`.
pub fn is_left_by_a_program(path: &str, is_dir: bool) -> bool {
    let is_known = match path.split_once('/') {
        Some(("home", rest)) => matches(IN_HOME, rest),
        Some(("tmp", name)) if !name.contains('/') => {
            (is_dir && matches(DIRECTORIES_IN_TMP, name))
                || IN_TMP.iter().any(|(start, end)| name.starts_with(start) && name.ends_with(end))
        }
        _ => false,
    };
    is_known || (!is_dir && within_an_agents_own(path).is_some_and(|rest| !is_written(rest)))
}

fn within_an_agents_own(path: &str) -> Option<&str> {
    AGENTS_OWN.iter().find_map(|dir| path.strip_prefix(dir)).or_else(|| {
        let (user_id, rest) = path.strip_prefix("tmp/claude-")?.split_once('/')?;
        user_id.parse::<u32>().is_ok().then_some(rest)
    })
}

/// `path` counts from an agent's own directory.
fn is_written(path: &str) -> bool {
    let kind = path.rsplit_once('.').map_or("", |(_, kind)| kind);
    // Kimi Code files each conversation under `agents`.
    let is_in_written = !path.starts_with("sessions/")
        && path.split('/').any(|name| WRITTEN_DIRECTORIES.contains(&name));
    kind == "md" || is_in_written || (!path.contains('/') && WRITTEN_KINDS.contains(&kind))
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
    fn what_the_model_wrote_among_programs_own_files_is_work() {
        for path in [
            "home/notes",
            "home/.cargo/config.toml",
            "home/.claude/plans/a.md",
            "home/.claude/skills/a/run.sh",
            "home/.claude/statusline.sh",
            "home/.codex/skills/a/SKILL.md",
            "home/.gemini/GEMINI.md",
            "home/.pi/agent/extensions/a.ts",
            "tmp/claude-1000/project/session/scratchpad/try.py",
            "tmp/claude-1000/try.py",
            "tmp/claude-fix.patch",
            "tmp/claude-notes/a.json",
            "tmp/go-build.log",
            "tmp/jest_results.json",
        ] {
            assert!(!is_left_by_a_program(path, false), "{path}");
        }
        for path in [
            "home/.claude.json.backup",
            "home/.claude/history.jsonl",
            "home/.claude/shell-snapshots/a.sh",
            "home/.kimi-code/sessions/a/b/agents/main/wire.jsonl",
            "tmp/claude-1000/project/session/tasks/a.output",
            "tmp/claude-a-cwd",
        ] {
            assert!(is_left_by_a_program(path, false), "{path}");
        }
    }
}
