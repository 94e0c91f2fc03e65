//! A home whose project is a repository with one commit.

use serde_json::Value;
use st_testkit::{Home, Ran, Terminal};

pub struct Project {
    pub home: Home,
}

impl Project {
    pub fn empty() -> Self {
        let project = Self { home: Home::new() };
        project.home.write(".gitconfig", "[user]\nname = Owner\nemail = owner@example.com\n");
        project.sh("git init -q -b main");
        project
    }

    pub fn new() -> Self {
        let project = Self::empty();
        project.sh("seq 20 >numbers; echo hello >README; printf '.env\\nbuild/\\n' >.gitignore");
        project.sh("git add . && git commit -qm First");
        project
    }

    /// Runs a script in the user's own checkout.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        Ran::from(self.home.command("sh").args(["-ec", script]), b"").ok().trim_end().into()
    }

    #[track_caller]
    pub fn sh_in(&self, worktree: &str, script: &str) -> String {
        self.sh(&format!("cd .st/worktrees/{worktree}\n{script}"))
    }

    #[track_caller]
    pub fn worktree(&self, name: &str) -> Terminal<'_> {
        self.home.terminal_with(&["--worktree", "--name", name], &["cat"])
    }

    #[track_caller]
    pub fn diff(&self, name: &str) -> Value {
        self.home.st(&["diff", name, "--json"]).json()
    }

    /// Such as `changed README +1 -0`.
    #[track_caller]
    pub fn files(&self, name: &str) -> Vec<String> {
        let line = |file: &Value| {
            let [status, path] = ["status", "path"].map(|key| file[key].as_str().unwrap());
            format!("{status} {path} +{} -{}", file["added"], file["removed"])
        };
        self.diff(name)["files"].as_array().unwrap().iter().map(line).collect()
    }

    /// Every byte of every file, git's too. `but` is a pattern for paths to pass over.
    pub fn bytes(&self, but: &str) -> String {
        self.sh(&format!("find . -type f ! -path '{but}' -exec cksum {{}} + | sort"))
    }

    /// Runs a command that must fail, and change nothing but git's unreferenced objects.
    #[track_caller]
    pub fn refused(&self, args: &[&str], why: &str) {
        let before = self.bytes("./.git/objects/*");
        let said = self.home.st(args).fails(1);
        assert!(said.contains(why), "{said}");
        assert_eq!(self.bytes("./.git/objects/*"), before);
    }
}
