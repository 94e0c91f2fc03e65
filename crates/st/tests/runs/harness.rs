//! A home with a git repository, the real Claude Code on `PATH` and a scripted provider.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use serde_json::Value;
use st_core::ids::{Process, ProcessId};
use st_core::listing::{Agent, State};
use st_os::dirs::create_private;
use st_os::files::Lock;
use st_run::plan::Plan;
use st_run::status::Launch;
use st_run::store::RunDir;
use st_testkit::agents::FAKE_KEY;
use st_testkit::{Home, Provider, Pty, Ran, Reply, Request, programs};

pub struct Site {
    pub home: Home,
    pub provider: Provider,
}

pub struct Run<'site> {
    pub site: &'site Site,
    pub id: String,
}

impl Site {
    /// Hashes and probe results are shared between tests. Each is under a key of all it depends on.
    pub fn new() -> Self {
        let site = Self::with_nothing_cached();
        create_private(&shared_cache()).unwrap();
        site.home.dirs().create().unwrap();
        symlink(shared_cache(), site.home.dirs().state.join("run-cache")).unwrap();
        site
    }

    pub fn with_nothing_cached() -> Self {
        st_testkit::needs::sandbox();
        let site = Self { home: Home::new(), provider: Provider::start() };
        symlink(programs::CLAUDE.path(), site.home.bin().join("claude")).unwrap();
        site.home.set_env("ANTHROPIC_API_KEY", FAKE_KEY);
        site.home.write(".gitconfig", "[user]\nname = Owner\nemail = owner@example.com\n");
        site.git(&["init", "--quiet", "--initial-branch=main"]);
        site.commit("README", "hello\n");
        site
    }

    /// In the owner's repository.
    #[track_caller]
    pub fn git(&self, args: &[&str]) -> String {
        Ran::from(self.home.command("git").args(args), b"").ok().trim_end().to_owned()
    }

    pub fn commit(&self, file: &str, contents: &str) {
        self.home.write(Path::new("project").join(file), contents);
        self.git(&["add", "--", file]);
        self.git(&["commit", "--quiet", "--message", file]);
    }

    /// A script, run in the owner's repository.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        Ran::from(self.home.command("sh").args(["-ec", script]), b"").ok().trim().to_owned()
    }

    /// Gives the home to nobody, if the test is root. Its commands then go through `st_as_user`.
    pub fn leave_root(&self) {
        // With a copy of st, in case the build directory is closed to others.
        self.home.install_st(&st_testkit::home::st_binary());
        if !as_user().is_empty() {
            // A file with a second name is the machine's own.
            self.sh(r"find ~/.. \( -type d -o -links 1 \) -exec chown -h 65534:65534 {} +");
        }
    }

    pub fn st_as_user(&self, args: &[&str]) -> Ran {
        Ran::from(self.home.command("env").args(as_user()).arg("st").args(args), b"")
    }

    /// Attaching opens the window's device by name, which the test's user owns.
    pub fn window_as_user(&self, st: &str) -> Pty {
        let open = format!("chmod o+rw $(tty); exec {} st {st}", as_user().join(" "));
        self.home.pty(&["sh", "-c", &open])
    }

    /// `st run plan` for this site's provider.
    pub fn try_plan(&self, flags: &[&str]) -> Ran {
        self.home.st(&[&["run", "plan", "--upstream", &self.provider.url()], flags].concat())
    }

    #[track_caller]
    pub fn plan(&self, flags: &[&str]) -> Run<'_> {
        Run { site: self, id: self.try_plan(flags).ok().trim().to_owned() }
    }

    /// A run at Claude Code's prompt, and its owner's window.
    #[track_caller]
    pub fn start(&self, flags: &[&str]) -> (Run<'_>, Pty) {
        let run = self.plan(flags);
        let window = run.start();
        (run, window)
    }

    /// Has the agent run `command`, and returns what it printed.
    #[track_caller]
    pub fn shell(&self, window: &Pty, command: &str) -> String {
        let trigger = format!("step-{}", st_os::random::name::<6>().unwrap());
        let done = format!("end-of-{trigger}");
        self.provider.on(&trigger, [Reply::shell(command), Reply::text(&done)]);
        window.submit(&trigger);
        window.wait_text(&done);
        let requests = self.provider.requests();
        let last =
            requests.iter().rfind(|sent| sent.user_said(&trigger) && !sent.tools().is_empty());
        tool_results(last.unwrap()).pop().unwrap()
    }
}

impl Run<'_> {
    /// `st run COMMAND ID FLAGS`.
    pub fn st(&self, command: &str, flags: &[&str]) -> Ran {
        self.site.home.st(&[&["run", command, &self.id], flags].concat())
    }

    pub fn dir(&self) -> RunDir {
        RunDir::open(&self.site.home.dirs(), &self.id).unwrap()
    }

    pub fn plan(&self) -> Plan {
        Plan::of(&self.dir()).unwrap()
    }

    /// Makes the plan that a different st, or a mistake in this one, might have made.
    pub fn replan(&self, change: impl FnOnce(&mut Plan)) {
        let mut plan = self.plan();
        change(&mut plan);
        plan.seal(&self.dir()).unwrap();
    }

    /// `st run start -d`, after a probe if this configuration has had none.
    pub fn try_start(&self) -> Ran {
        let unprobed = |ran: &Ran| ran.code != Some(0) && ran.stderr.contains("probe");
        let first = self.st("start", &["-d"]);
        if !unprobed(&first) {
            return first;
        }
        create_private(&shared_cache()).unwrap();
        let _one_at_a_time = Lock::wait(&shared_cache().join("probe.lock")).unwrap();
        let second = self.st("start", &["-d"]);
        if !unprobed(&second) {
            return second;
        }
        self.st("probe", &[]).ok();
        self.st("start", &["-d"])
    }

    #[track_caller]
    pub fn start(&self) -> Pty {
        self.try_start().ok();
        let window = self.site.home.pty(&["st", "attach", &self.id]);
        window.wait_text("❯");
        window
    }

    /// As a reboot leaves it: nothing runs, and there is no receipt.
    pub fn lose_power(&self) {
        let mut launch = Launch::of(&self.dir()).unwrap().unwrap();
        let pid = launch.controller.pid.to_string();
        Ran::from(self.site.home.command("kill").args(["-KILL", &pid]), b"").ok();
        st_testkit::wait_until("the sandbox to end", || {
            !st_os::process::is_alive(launch.sandbox.init)
        });
        launch.boot_id = "an earlier boot".into();
        st_os::stored::Stored::save(&launch, &self.dir().launch_file()).unwrap();
    }

    #[track_caller]
    pub fn wait_agent(&self, what: &str, holds: impl Fn(&Agent) -> bool) -> Agent {
        self.site.home.wait_listing(what, |listing| {
            let mut terminals = listing.terminals.iter();
            let terminal = terminals.find(|it| it.run_id.as_ref() == Some(&self.id))?;
            terminal.agent.clone().filter(&holds)
        })
    }

    #[track_caller]
    pub fn wait_state(&self, state: State) -> Agent {
        self.wait_agent(state.name(), |agent| agent.state == state)
    }

    /// The sandbox's first process.
    pub fn init(&self) -> ProcessId {
        Launch::of(&self.dir()).unwrap().unwrap().sandbox.init
    }

    pub fn processes(&self) -> Vec<Process> {
        st_os::process::tree(self.init())
    }
}

/// The text of each tool result in the conversation, oldest first.
pub fn tool_results(request: &Request) -> Vec<String> {
    let items = |list: &Value| list.as_array().cloned().unwrap_or_default();
    let messages = items(&request.body["messages"]);
    let blocks = messages.iter().flat_map(|message| items(&message["content"]));
    let text = |block: Value| {
        let content = &block["content"];
        content.as_str().or(content[0]["text"].as_str()).unwrap_or_default().to_owned()
    };
    blocks.filter(|block| block["type"] == "tool_result").map(text).collect()
}

fn as_user() -> &'static [&'static str] {
    let nobody = &["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"];
    if rustix::process::geteuid().is_root() { nobody } else { &[] }
}

fn shared_cache() -> PathBuf {
    let dir = Path::new(env!("CARGO_TARGET_TMPDIR"));
    fs::create_dir_all(dir).unwrap();
    dir.join("run-cache")
}
