//! From the owner's choices to a run directory with a sealed plan in it.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use st_gate::{Choices, Policy};
use st_git::repository::read_file;
use st_os::dirs::{Dirs, create_private};
use st_sandbox::proxy::{self, Host};
use st_sandbox::{Spec, paths};
use uuid::fmt::Hyphenated;

use super::binary::Binary;
use super::{Hashed, Plan, check_host, imports, names, opt_ins, policy, prompt, surroundings};
use crate::guests::{Files, Guest};
use crate::hidden;
use crate::places::{PROJECT, WORKERS};
use crate::repo::{self, Source};
use crate::store::RunDir;
use crate::supplies::{Gathered, Wanted, layers};

pub const MAX_WORKERS: usize = 32;
/// A repository's own instructions are refused if they are larger.
const MAX_INSTRUCTIONS_BYTES: u64 = 256 << 10;

pub struct Options {
    pub guest: &'static dyn Guest,
    pub name: Option<String>,
    pub prompt: Option<String>,
    pub binary: Option<PathBuf>,
    pub sha256: Option<String>,
    /// What the binary is said to be.
    pub version: Option<String>,
    pub verify: bool,
    pub repo: PathBuf,
    pub include_uncommitted: bool,
    pub session_id: Option<String>,
    pub workers: usize,
    pub sandbox: st_sandbox::Options,
    pub environment: Vec<(String, String)>,
    pub allow_hosts: Vec<Host>,
    pub supplies: Wanted,
    pub credential_file: Option<PathBuf>,
}

/// What a probe's trial has in place of the planned run's own.
pub(crate) struct Trial<'a> {
    pub repository: &'a Path,
    pub upstream: String,
    pub instructions: &'a str,
    pub home_files: Files,
    /// Further files, relative to the run's directory.
    pub files: Files,
}

pub fn make(dirs: &Dirs, options: &Options, gate: Choices) -> Result<(RunDir, Plan)> {
    ensure!(options.workers <= MAX_WORKERS, "a run can have at most {MAX_WORKERS} workers");
    let (guest, facts) = (options.guest, options.guest.facts());
    let prompt = options.prompt.as_deref().map(|it| prompt::arguments(guest.kind(), it));
    let (prompt, prompt_arguments) = prompt.transpose()?.unzip();
    let name = names::choose(dirs, options.name.as_deref(), prompt.as_deref())?;
    let policy = policy::make(dirs, guest, gate)?;
    let mut source = Source::inspect(dirs, &options.repo)?;
    let mut gathered = Gathered::new(&source.path, &options.supplies, &options.allow_hosts)?;
    let given = options.environment.iter().map(|(name, value)| format!("{name}={value}"));
    gathered.supplies.variables = given.collect();
    gathered.hosts.iter().try_for_each(check_host)?;
    proxy::check_hosts(&gathered.hosts, &policy.upstream_host())?;
    let credential_file = credential_file(guest, options.credential_file.as_deref(), &policy)?;
    let session_id = session_id(options.session_id.as_deref())?;
    let has_proxy = !gathered.hosts.is_empty();
    let mut environment =
        surroundings::environment(guest, &policy, has_proxy, &options.environment)?;
    gathered.extend_environment(&mut environment, &options.environment, options.sandbox.runtime);
    let mounts = [&gathered.mounts[..], &options.sandbox.mounts].concat();
    let sandbox = st_sandbox::Options { mounts, ..options.sandbox.clone() };
    let sandbox = Spec::resolve(dirs, &sandbox, &source.path, &[PROJECT, WORKERS])?;
    let binary = Binary::pin(dirs, options)?;

    in_new_run(dirs, |run| {
        let Options { include_uncommitted, workers, .. } = *options;
        let clones = repo::allocate(run, &mut source, include_uncommitted, facts.author, workers)?;
        let instructions =
            read_file(&run.vault(), &source.base, facts.instructions_file, MAX_INSTRUCTIONS_BYTES)?;
        let mut argv = binary.command(guest);
        argv.extend(guest.argv(&session_id, &policy, workers).into_iter().skip(1));
        argv.extend(prompt_arguments.into_iter().flatten());
        let mut plan = Plan {
            id: run.id().to_owned(),
            created: st_os::clock::wall(),
            name,
            agent: guest.kind(),
            provider: guest.provider().name.into(),
            prompt,
            argv,
            session_id,
            settings: guest.settings(binary.declared_version.as_deref(), &policy),
            binary,
            sandbox,
            allow_hosts: gathered.hosts,
            supplies: gathered.supplies,
            gate: policy,
            credential_file,
            repository: source,
            clones,
            tools: facts.tools.iter().map(|&tool| tool.to_owned()).collect(),
            hidden: facts.hidden.iter().map(|&name| name.to_owned()).collect(),
            environment,
            instructions: None,
            files: Vec::new(),
        };
        let home_files = guest.home_files(&plan.gate);
        layers::plan(&mut plan.supplies.layers, run, &plan.sandbox, &plan.clones)?;
        let mut files = opt_ins::add(run, &mut plan, &options.supplies)?;
        files.extend(gathered.files);
        let imported = instructions.as_deref().map(|own| {
            let (own, wanted) = ((facts.instructions_file, own), options.supplies.imports);
            imports::gather((&run.vault(), &plan.repository.base), own, wanted, &mut plan.supplies)
        });
        let imported = imported.transpose()?.unwrap_or_default();
        write_files(run, &mut plan, (instructions.as_deref(), &imported), home_files, files)?;
        plan.keep_home(run)?;
        plan.credential_file.iter().try_for_each(|file| plan.check_unseen(file))?;
        Ok(plan)
    })
}

/// The same binary, sandbox and configuration as `planned`, on another repository and provider.
pub(crate) fn make_trial(dirs: &Dirs, planned: &Plan, trial: Trial) -> Result<(RunDir, Plan)> {
    let (mut plan, guest) = (planned.clone(), planned.guest());
    (plan.argv, plan.prompt, plan.name) = (planned.argv_without_prompt().into(), None, None);
    (plan.supplies.layers, plan.supplies.setup) = (Vec::new(), None);
    plan.gate.upstream = trial.upstream;
    plan.gate.subscription = false;
    plan.gate.limits = Default::default();
    plan.environment.extend(guest.environment(&plan.gate));
    plan.repository = Source::inspect(dirs, trial.repository)?;
    in_new_run(dirs, |run| {
        plan.id = run.id().to_owned();
        let workers = planned.worker_clones().len().min(1);
        plan.clones =
            repo::allocate(run, &mut plan.repository, false, guest.facts().author, workers)?;
        let instructions = Some(trial.instructions.as_bytes());
        write_files(run, &mut plan, (instructions, &[]), trial.home_files, trial.files)?;
        Ok(plan)
    })
}

/// Leaves a sealed plan or nothing.
fn in_new_run(dirs: &Dirs, build: impl FnOnce(&RunDir) -> Result<Plan>) -> Result<(RunDir, Plan)> {
    let run = RunDir::create(dirs)?;
    match build(&run).and_then(|plan| plan.seal(&run).map(|()| plan)) {
        Ok(plan) => Ok((run, plan)),
        Err(error) => {
            let _ = run.delete();
            Err(error)
        }
    }
}

/// Writes the private directories and the files that the run starts with, and lists the files.
fn write_files(
    run: &RunDir,
    plan: &mut Plan,
    (instructions, imported): (Option<&[u8]>, &[u8]),
    home_files: Files,
    mut files: Files,
) -> Result<()> {
    for dir in
        [run.etc(), run.gate(), run.sockets(), run.mount().join("home"), run.mount().join("tmp")]
    {
        create_private(&dir)?;
    }
    let hosts: Vec<String> = plan.allow_hosts.iter().map(Host::to_string).collect();
    let facts = plan.guest().facts();
    let own = instructions.map(|contents| (facts.instructions_file, contents));
    let added = own.filter(|_| !facts.reads_instructions_file);
    let supplied = plan.supplies.instructions();
    let mut all = surroundings::instructions(plan.worker_clones().len(), &hosts, &supplied, added);
    all.extend(imported);
    files.push(("etc/settings.json".into(), serde_json::to_vec_pretty(&plan.settings)?));
    files
        .extend(facts.instructions_in_home.map(|name| (format!("mount/home/{name}"), all.clone())));
    files.push(("etc/instructions.md".into(), all));
    if let (Some(root), [_, ..]) = (plan.clones.first(), &plan.hidden[..]) {
        hidden::overlook(root, &plan.hidden)?;
        files.push((hidden::BLANK_FILE.0.into(), hidden::BLANK_FILE.1.into()));
    }
    files.extend(paths::system_files().map(|(name, text)| (format!("etc/{name}"), text.into())));
    files.extend(home_files.into_iter().map(|(name, bytes)| (format!("mount/home/{name}"), bytes)));
    plan.instructions = own.map(|(name, contents)| Hashed::of(name, contents));
    plan.files = files.iter().map(|(name, contents)| Hashed::of(name, contents)).collect();
    files.iter().try_for_each(|(name, contents)| write_file(&run.path().join(name), contents))
}

/// Writes a file, and any directory above it. A script can be run.
pub(crate) fn write_file(path: &Path, contents: &[u8]) -> Result<()> {
    let mut written =
        path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(path, contents));
    if contents.starts_with(b"#!") {
        written =
            written.and_then(|()| fs::set_permissions(path, fs::Permissions::from_mode(0o755)));
    }
    written.with_context(|| format!("cannot write {}", path.display()))
}

/// Only its name goes in the plan. It is not opened until the start.
fn credential_file(
    guest: &dyn Guest,
    given: Option<&Path>,
    policy: &Policy,
) -> Result<Option<PathBuf>> {
    let Some(file) = given else { return Ok(None) };
    ensure!(!policy.subscription, "--credential-file is for an API key, not for --subscription");
    ensure!(
        !surroundings::holds_key(guest, &file.to_string_lossy()),
        "--credential-file takes the name of a file that holds the key, not the key"
    );
    Ok(Some(std::path::absolute(file)?))
}

fn session_id(given: Option<&str>) -> Result<String> {
    let id = match given {
        Some(given) => given
            .parse::<Hyphenated>()
            .ok()
            .context("--session-id must be a UUID such as 11111111-2222-4333-8444-555555555555")?,
        None => uuid::Builder::from_random_bytes(st_os::random::bytes()?).into_uuid().hyphenated(),
    };
    Ok(id.to_string())
}
