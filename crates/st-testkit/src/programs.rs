//! Real programs at pinned versions, installed on first use and shared by every test.

mod source;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use st_os::files::Lock;

use self::source::Source;
use crate::{Ran, needs};

/// Outside any home directory, so that tests that drop root can read it too.
const CACHE: &str = "/var/tmp/st-test-cache";
const ATTEMPTS: usize = 3;
/// The status with which an installer, or `st-testkit path`, says that this machine lacks something.
pub const UNAVAILABLE: u8 = 77;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Program {
    pub name: &'static str,
    pub version: &'static str,
    /// The first that this machine can use is used.
    sources: [Option<Source>; 3],
}

const fn npm(
    name: &'static str,
    package: &'static str,
    version: &'static str,
    executable: &'static str,
) -> Program {
    Program { name, version, sources: [Some(Source::Npm { package, executable }), None, None] }
}

const fn release(commit: &'static str) -> Program {
    Program { name: "released-st", version: commit, sources: [Some(Source::History), None, None] }
}

pub const CLAUDE: Program = npm(
    "claude",
    "@anthropic-ai/claude-code",
    "2.1.358",
    "node_modules/@anthropic-ai/claude-code-{os}-{arch}/claude",
);
/// From before Claude Code reported its status to the terminal.
pub const CLAUDE_OLD: Program = Program { version: "2.1.250", ..CLAUDE };
pub const CODEX: Program = npm("codex", "@openai/codex", "0.177.3", "node_modules/.bin/codex");
pub const GEMINI: Program =
    npm("gemini", "@google/gemini-cli", "0.72.0", "node_modules/.bin/gemini");
pub const OPENCODE: Program =
    npm("opencode", "opencode-ai", "1.19.5", "node_modules/opencode-{os}-{arch}/bin/opencode");
pub const PI: Program =
    npm("pi", "@earendil-works/pi-coding-agent", "1.10.0", "node_modules/.bin/pi");
pub const KIMI: Program = npm("kimi", "@moonshot-ai/kimi-code", "2.1.0", "node_modules/.bin/kimi");
pub const QWEN: Program = npm("qwen", "@qwen-code/qwen-code", "0.24.4", "node_modules/.bin/qwen");
pub const COPILOT: Program =
    npm("copilot", "@github/copilot", "1.0.102", "node_modules/.bin/copilot");
pub const CCUSAGE: Program =
    npm("ccusage", "ccusage", "20.0.24", "node_modules/@ccusage/ccusage-{os}-{arch}/bin/ccusage");
pub const NODE: Program = Program {
    name: "nodejs",
    version: "26",
    sources: [
        Some(Source::CondaForge { executable: "bin/node" }),
        Some(Source::OnPath { name: "node", check: &["-e", NODE_IS_NEW_ENOUGH] }),
        Some(Source::Npm {
            package: "node-{os}-{arch}",
            executable: "node_modules/node-{os}-{arch}/bin/node",
        }),
    ],
};
/// Pi and Kimi Code need 22.19.
const NODE_IS_NEW_ENOUGH: &str = "const [major, minor] = process.versions.node.split('.');
    process.exit(major * 1000 + +minor >= 22019 ? 0 : 1)";
pub const CARGO_DENY: Program = Program {
    name: "cargo-deny",
    version: "0.19",
    sources: [
        Some(Source::CondaForge { executable: "bin/cargo-deny" }),
        Some(Source::OnPath { name: "cargo-deny", check: &["--version"] }),
        Some(Source::Cargo { executable: "bin/cargo-deny" }),
    ],
};
pub const PWSH: Program = Program {
    name: "powershell",
    version: "7.6",
    sources: [
        Some(Source::CondaForge { executable: "bin/pwsh" }),
        Some(Source::OnPath { name: "pwsh", check: &["-Version"] }),
        None,
    ],
};
pub const NTFY: Program = Program {
    name: "ntfy",
    version: "2.21",
    sources: [
        Some(Source::CondaForge { executable: "bin/ntfy" }),
        Some(Source::OnPath { name: "ntfy", check: &["serve", "--help"] }),
        None,
    ],
};

/// Every released st, newest first, as `docs/formats.md` lists them.
pub const RELEASES: [Program; 1] = [release("a31210d")];

pub const ALL: [Program; 14] = [
    CLAUDE, CLAUDE_OLD, CODEX, GEMINI, OPENCODE, PI, KIMI, QWEN, COPILOT, CCUSAGE, NODE,
    CARGO_DENY, PWSH, NTFY,
];

/// Where programs are kept. `ST_TEST_CACHE` moves it.
pub fn cache() -> PathBuf {
    std::env::var_os("ST_TEST_CACHE").map_or_else(|| CACHE.into(), PathBuf::from)
}

impl Program {
    /// Its executable, installed now if this is the first use. Where this machine has no way to get
    /// it, the test cannot run.
    #[track_caller]
    pub fn path(&self) -> PathBuf {
        self.get().unwrap_or_else(|reason| needs::cannot_run(reason))
    }

    /// As `path`, with the reason as an error. An installer that fails is still a panic.
    #[track_caller]
    pub fn get(&self) -> Result<PathBuf, String> {
        let dir = cache().join(format!("{}-{}", self.name, self.version));
        if let Some(installed) = self.installed(&dir) {
            return Ok(installed);
        }
        for source in self.sources.into_iter().flatten() {
            let Some(executable) = source.executable(&dir) else { continue };
            if matches!(source, Source::OnPath { .. }) {
                return Ok(executable);
            }
            if let Some(installer) = source.installer(self.name, self.version, &dir) {
                return self.install(installer, &dir, executable);
            }
        }
        Err(format!("{} is not installed, and nothing here can fetch it", self.name))
    }

    fn installed(&self, dir: &Path) -> Option<PathBuf> {
        let sources = self.sources.into_iter().flatten();
        let cached = sources.filter(|source| !matches!(source, Source::OnPath { .. }));
        let mut executables = cached.filter_map(|source| source.executable(dir));
        ready_mark(dir).exists().then(|| executables.find(|file| file.exists()))?
    }

    #[track_caller]
    fn install(
        &self,
        mut installer: Command,
        dir: &Path,
        executable: PathBuf,
    ) -> Result<PathBuf, String> {
        fs::create_dir_all(cache()).expect("cannot create the cache; set ST_TEST_CACHE");
        let _lock = Lock::wait(&dir.with_added_extension("lock")).unwrap();
        let mut problem = String::new();
        for _ in 0..ATTEMPTS {
            if let Some(installed) = self.installed(dir) {
                return Ok(installed);
            }
            let _ = fs::remove_dir_all(dir);
            let ran = Ran::from(&mut installer, b"");
            if ran.code == Some(UNAVAILABLE.into()) {
                return Err(ran.stderr.trim().into());
            }
            // npm passes over a failed download of the optional package that holds the binary.
            if ran.code == Some(0) && executable.exists() {
                // Some packages leave this to a script, and scripts are not run.
                Ran::from(Command::new("chmod").arg("a+x").arg(&executable), b"").ok();
                Ran::from(Command::new("chmod").args(["-R", "a+rX"]).arg(dir), b"").ok();
                fs::write(ready_mark(dir), "").unwrap();
                return Ok(executable);
            }
            problem = ran.stderr;
        }
        panic!("cannot install {} {}: {problem}", self.name, self.version);
    }
}

/// A conda prefix cannot be renamed into place, so a mark says that it is whole.
fn ready_mark(dir: &Path) -> PathBuf {
    dir.join(".ready")
}
