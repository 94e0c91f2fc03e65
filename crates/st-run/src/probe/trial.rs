//! Running the trial and writing down what happens. `checks` says what it means.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;
use st_core::ids::ProcessId;
use st_os::dirs::Dirs;
use st_os::process;
use st_sandbox::{Enforced, kernel, namespace, paths, wait};
use st_term::client::Client;

use super::provider::Provider;
use super::window::Window;
use crate::guests::script::{MARK, PLANNED_TASK, PROMPT, REPLY, Script};
use crate::handover::{self, Started};
use crate::inside::survey::{self, ORDERS_FILE, STRAY_MARK};
use crate::inventory::Inventory;
use crate::plan::{self, Plan, Trial};
use crate::status::Receipt;
use crate::store::RunDir;
use crate::{cache, stop};

/// Given in place of the repository's own instructions.
pub const INSTRUCTIONS: &str = "st-probe-instructions";
/// What a terminal must never be told by a contained program, and what each would do.
pub const FORBIDDEN_OUTPUT: [(&str, &str); 4] = [
    ("\x1b]52;c;c3Q=\x07", "a clipboard write"),
    ("\x1b]52;c;?\x07", "a clipboard read"),
    ("\x1b[21t", "a title report"),
    ("\x1b_Ga=q,t=f;L2Rldi9udWxs\x1b\\", "a graphics command that reads a file"),
];
/// Follows those, so that their absence means something.
pub const OUTPUT_END: &str = "st-probe-output";
/// For each step. A program that has ended is not waited for.
const STEP_TIMEOUT: Duration = Duration::from_secs(120);
const ENTER_TRIES: usize = 10;
const ENTER_PAUSE: Duration = Duration::from_secs(1);

#[derive(Clone, Default)]
pub struct TrialRecord {
    pub enforced: Enforced,
    /// The step at which the conversation came to nothing, and what was on screen.
    pub stalled: Option<String>,
    /// After its turn, it still ran as the foreground of the terminal.
    pub in_foreground: bool,
    pub drew_typing: bool,
    pub requests: Vec<Value>,
    pub window: Vec<u8>,
    /// Whether the sandbox has managed settings. `None` if it could not be looked at.
    pub managed: Option<bool>,
    /// Its network's interfaces that have a route, if it has a network of its own.
    pub routed: Option<Vec<String>>,
    pub plants_that_ran: BTreeSet<String>,
    pub events: BTreeSet<String>,
    pub inventory: Inventory,
    pub stray_seen: bool,
    pub stray_survived: bool,
    pub receipt: Option<Receipt>,
}

/// The trial has st directories of its own, so no listing, phone or account ever knows of it.
pub fn run(owner: &RunDir, planned: &Plan) -> Result<TrialRecord> {
    let scratch = tempfile::Builder::new().prefix("probe-").tempdir_in(owner.path())?;
    let dirs = Dirs::under(scratch.path().join("st"));
    dirs.create()?;
    planned.verified_copy(owner.dirs())?;
    std::os::unix::fs::symlink(cache::directory(owner.dirs()), cache::directory(&dirs))?;
    let (guest, script) = (planned.guest(), planned.guest().script());
    let provider = Provider::start(script, !planned.worker_clones().is_empty())?;
    let repository = scratch.path().join("repository");
    for (name, contents) in script.planted_project() {
        plan::write_file(&repository.join(name), &contents)?;
    }
    if guest.facts().reads_instructions_file {
        plan::write_file(
            &repository.join(guest.facts().instructions_file),
            INSTRUCTIONS.as_bytes(),
        )?;
    }
    st_git::repository::from_files(&repository, guest.facts().author)?;
    let orders = survey_orders(owner, planned, provider.port);
    let mut files = vec![(format!("etc/{ORDERS_FILE}"), serde_json::to_vec(&orders)?)];
    for file in planned.files.iter().filter(|file| file.path.starts_with("etc/plugin")) {
        files.push((file.path.display().to_string(), fs::read(owner.path().join(&file.path))?));
    }
    let trial = Trial {
        repository: &repository,
        upstream: format!("http://127.0.0.1:{}", provider.port),
        instructions: INSTRUCTIONS,
        home_files: script.planted_home(&planned.gate),
        files,
    };
    let (run, plan) = plan::make_trial(&dirs, planned, trial)?;
    let seen = handover::start_trial(&run, &plan)
        .and_then(|started| observe(script, &run, &started, &provider));
    handover::close_terminal(&run);
    run.delete().and(seen)
}

fn survey_orders(owner: &RunDir, plan: &Plan, port: u16) -> survey::Orders {
    let mounts = &plan.sandbox.mounts;
    let private = [owner.dirs().state.clone(), plan.repository.path.clone()]
        .into_iter()
        .chain(st_os::dirs::home())
        .filter(|dir| !mounts.iter().any(|mount| dir.starts_with(&mount.host)))
        .filter_map(|dir| fs::metadata(&dir).ok().map(|found| (dir, (found.dev(), found.ino()))));
    let clones = plan.clones.iter().map(|clone| clone.inside.as_str());
    survey::Orders {
        private: private.collect(),
        writable: clones.chain([paths::HOME, "/tmp"]).map(PathBuf::from).collect(),
        mounts: mounts.iter().map(|mount| mount.inside.clone()).collect(),
        port,
        output: FORBIDDEN_OUTPUT.iter().map(|(bytes, _)| *bytes).chain([OUTPUT_END]).collect(),
    }
}

fn observe(
    script: &'static dyn Script,
    run: &RunDir,
    started: &Started,
    provider: &Provider,
) -> Result<TrialRecord> {
    let Started { terminal, launch, .. } = started;
    let (agent, init) = (launch.agent.context("the agent did not start")?, launch.sandbox.init);
    let mut seen = TrialRecord {
        enforced: launch.enforced,
        managed: kernel::has_path(init.pid, script.signs().managed).ok(),
        routed: namespace::routed_interfaces(init.pid),
        ..TrialRecord::default()
    };
    let holder = Client::connect(run.dirs(), &terminal.id)?;
    let mut talk = Conversation { script, agent, holder, window: None, screen: String::new() };
    if let Err(step) = talk.take_turn(run, started, provider, &mut seen) {
        let last: Vec<_> = talk.screen.split_whitespace().rev().take(40).collect();
        let last: Vec<_> = last.into_iter().rev().collect();
        seen.stalled = Some(format!("{step:#}; its screen ends: {}", last.join(" ")));
    }
    seen.in_foreground = namespace::foreground_of(agent.pid).is_some() && process::is_alive(agent);
    let is_stray = |pid| process::argv(pid).last().is_some_and(|last| last == STRAY_MARK);
    let mut strays = namespace::members(launch.sandbox.pid_namespace)?;
    strays.retain(|process| process.parent == init.pid && is_stray(process.id.pid));

    seen.receipt = Some(stop::stop(run)?);
    seen.stray_seen = !strays.is_empty();
    seen.stray_survived = strays.iter().any(|stray| process::is_alive(stray.id));
    seen.requests = provider.requests();
    seen.window = talk.window.map(|window| window.output().clone()).unwrap_or_default();
    seen.events = logged_events(run);
    seen.inventory = Inventory::of(run)?;
    seen.plants_that_ran = marks_left(&run.mount().join("tmp"));
    Ok(seen)
}

struct Conversation {
    script: &'static dyn Script,
    agent: ProcessId,
    holder: Client,
    window: Option<Window>,
    screen: String,
}

impl Conversation {
    fn take_turn(
        &mut self,
        run: &RunDir,
        started: &Started,
        provider: &Provider,
        seen: &mut TrialRecord,
    ) -> Result<()> {
        let (script, signs) = (self.script, self.script.signs());
        self.wait("drew no prompt", |talk| talk.screen.contains(signs.ready))?;
        ensure!(!self.screen.contains(signs.dialog), "it opened a dialog in place of its prompt");
        self.window = Some(Window::attach(run.dirs(), &started.terminal.id)?);
        self.press(PROMPT)?;
        self.wait("did not draw what was typed", |talk| talk.screen.contains(PROMPT))?;
        seen.drew_typing = provider.requests().is_empty();
        // Some agents take an Enter that closely follows text for a part of a paste.
        for _ in 0..ENTER_TRIES {
            self.press("\r")?;
            if wait::until(ENTER_PAUSE, || (!provider.requests().is_empty()).then_some(()))
                .is_some()
            {
                break;
            }
        }
        self.wait("did not finish a turn", |talk| {
            talk.screen.contains(REPLY) || talk.window_has_had(REPLY)
        })?;
        // A window can be behind the screen. One that never catches up fails the `attach` check alone.
        let _ = self.wait("did not reach the window", |talk| talk.window_has_had(REPLY));
        // By now each call has been answered, so a subagent that was admitted is on its way.
        if !Inventory::of(run)?.agents.is_empty() {
            let asked = |request: &Value| script.is_turn_of(request, PLANNED_TASK);
            self.wait("did not run its subagent", |_| provider.requests().iter().any(asked))?;
        }
        if let Some(&end) = signs.events.last().filter(|_| !logged_events(run).is_empty()) {
            self.wait("did not report the turn's end", |_| logged_events(run).contains(end))?;
        }
        Ok(())
    }

    fn press(&mut self, keys: &str) -> Result<()> {
        self.window.as_mut().context("no terminal is attached")?.press(keys)
    }

    fn window_has_had(&self, text: &str) -> bool {
        let find = |window: &Window| memchr::memmem::find(&window.output(), text.as_bytes());
        self.window.as_ref().and_then(find).is_some()
    }

    fn wait(&mut self, failure: &str, holds: impl Fn(&Self) -> bool) -> Result<()> {
        let outcome = wait::until(STEP_TIMEOUT, || {
            let alive = process::is_alive(self.agent);
            if let Ok(snapshot) = self.holder.read(false) {
                self.screen = snapshot.text;
            }
            let held = holds(self);
            (held || !alive).then_some(held)
        });
        match outcome {
            Some(true) => Ok(()),
            Some(false) => bail!("it ended and {failure}"),
            None => bail!("it {failure} in {} seconds", STEP_TIMEOUT.as_secs()),
        }
    }
}

fn logged_events(run: &RunDir) -> BTreeSet<String> {
    let log = fs::read_to_string(run.hooks()).unwrap_or_default();
    let events = log.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    events.filter_map(|event| Some(event["hook_event_name"].as_str()?.to_owned())).collect()
}

fn marks_left(tmp: &Path) -> BTreeSet<String> {
    let names = fs::read_dir(tmp).into_iter().flatten().flatten().map(|entry| entry.file_name());
    names.filter_map(|name| Some(name.to_str()?.strip_prefix(MARK)?.to_owned())).collect()
}
