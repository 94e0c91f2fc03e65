//! `st run plan` and `st run check`, and the flags that describe a run.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use st_core::agent::AgentKind;
use st_core::digest;
use st_core::text::{self, one_line};
use st_gate::Choices;
use st_os::dirs::Dirs;
use st_os::stored::Stored;
use st_run::check;
use st_run::guests::claude::Claude;
use st_run::guests::providers::Provider;
use st_run::guests::{self, Guest};
use st_run::plan::{self, MAX_WORKERS, Options, Plan};
use st_run::repo::Uncommitted;
use st_run::store::RunDir;
use st_sandbox::proxy::Host;
use st_sandbox::{Mount, Resources, Runtime, Size};

use super::limit::LimitArgs;
use super::profile::GivenFlags;
use super::supplies::SupplyFlags;
use super::{print, status};
use crate::output::{print_json, say};

#[derive(clap::Args)]
pub struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    flags: GivenFlags,
}

#[derive(clap::Args)]
pub struct PlanFlags {
    /// The agent to run [default: claude]
    #[arg(long, value_name = "AGENT")]
    pub agent: Option<AgentKind>,
    /// What the agent is to begin with
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub prompt: Option<String>,
    /// The run's name [default: the prompt's first words]
    #[arg(long, value_name = "NAME")]
    name: Option<String>,
    /// The git repository to work on
    #[arg(long, value_name = "DIR", default_value = ".")]
    pub repo: PathBuf,
    /// A profile from config.toml or .st.toml, on top of the one called default
    #[arg(long, value_name = "NAME")]
    pub profile: Option<String>,
    /// Use no profile, not even the default
    #[arg(long, conflicts_with = "profile")]
    pub no_profile: bool,
    /// Start from your uncommitted changes too, and not only from the last commit
    #[arg(long)]
    include_uncommitted: bool,
    /// How many subagents may write at once, each in a clone of its own [default: 2 for Claude Code]
    #[arg(long, value_name = "N")]
    #[arg(value_parser = clap::value_parser!(u8).range(..=MAX_WORKERS as i64))]
    workers: Option<u8>,
    /// The agent's session id [default: a new one]
    #[arg(long, value_name = "UUID")]
    session_id: Option<String>,

    /// The agent's Linux binary, or the script in its npm package [default: the one on PATH]
    #[arg(long, value_name = "FILE", conflicts_with = "claude", help_heading = "Binary")]
    program: Option<PathBuf>,
    /// As --program, for Claude Code
    #[arg(long, value_name = "FILE", help_heading = "Binary")]
    claude: Option<PathBuf>,
    /// Refuse a binary with any other hash
    #[arg(long, value_name = "HEX", value_parser = sha256, help_heading = "Binary")]
    sha256: Option<String>,
    /// Download the vendor's npm package and compare the binary with it
    #[arg(long, help_heading = "Binary")]
    verify: bool,
    /// The version that the binary is said to be [default: from the files around it]
    #[arg(long, value_name = "X.Y.Z", value_parser = version, help_heading = "Binary")]
    #[arg(visible_alias = "program-version")]
    claude_version: Option<String>,

    /// bwrap, podman or docker
    #[arg(long, default_value = "bwrap", help_heading = "Sandbox")]
    runtime: Runtime,
    /// The image for podman or docker
    #[arg(long, value_name = "NAME@sha256:HEX", help_heading = "Sandbox")]
    image: Option<String>,
    /// A file or directory that the sandbox may read; give one for each
    #[arg(long = "mount", value_name = "PATH[:INSIDE]", help_heading = "Sandbox")]
    mounts: Vec<Mount>,
    /// A variable to set in the sandbox; give one for each
    #[arg(long, value_name = "NAME=VALUE", value_parser = variable, help_heading = "Sandbox")]
    env: Vec<(String, String)>,
    /// A host that the sandbox may reach through a logging proxy; give one for each
    #[arg(long = "allow-host", value_name = "HOST", value_parser = host, help_heading = "Sandbox")]
    allow_hosts: Vec<Host>,
    /// The most memory for the whole sandbox
    #[arg(long, value_name = "SIZE", value_parser = memory, help_heading = "Sandbox")]
    #[arg(default_value_t = Size(Resources::default().memory_bytes))]
    memory: Size,
    /// The most processes and threads
    #[arg(long, value_name = "N", help_heading = "Sandbox")]
    #[arg(default_value_t = Resources::default().processes)]
    #[arg(value_parser = clap::value_parser!(u64).range(128..=1 << 22))]
    processes: u64,

    /// anthropic, openai, google, moonshot, alibaba, deepseek, zai or compatible [default: the model's]
    #[arg(long, value_name = "NAME", value_parser = Provider::named, help_heading = "Provider")]
    provider: Option<&'static Provider>,
    /// The root's model [default: the provider's usual one]
    #[arg(long, value_name = "M", help_heading = "Provider")]
    model: Option<String>,
    /// The subagents' model [default: haiku for Claude Code]
    #[arg(long, value_name = "M", help_heading = "Provider")]
    worker_model: Option<String>,
    /// The longest reply [default: 128000, or what is left of the budget can pay for]
    #[arg(long, value_name = "N", help_heading = "Provider")]
    max_output_tokens: Option<u64>,
    /// Where the gate sends requests [default: the provider's address]
    #[arg(long, value_name = "URL", help_heading = "Provider")]
    upstream: Option<String>,
    /// The workspace to bill, for a key that is not tied to one [default: $ANTHROPIC_WORKSPACE_ID]
    #[arg(long, value_name = "ID", help_heading = "Provider")]
    workspace: Option<String>,
    /// A file with the API key, read at the start [default: the provider's variable, such as $ANTHROPIC_API_KEY]
    #[arg(long, value_name = "FILE", conflicts_with = "subscription", help_heading = "Provider")]
    credential_file: Option<PathBuf>,
    /// Use CLAUDE_CODE_OAUTH_TOKEN, which the sandbox can read, in place of an API key
    #[arg(long, help_heading = "Provider")]
    subscription: bool,
    /// Go on at the subscription's paid rate once its quota is used up
    #[arg(long, help_heading = "Provider")]
    allow_overage: bool,

    #[command(flatten)]
    pub supplies: SupplyFlags,
    #[command(flatten)]
    limits: LimitArgs,
}

impl PlanFlags {
    pub fn split(self) -> Result<(Options, Choices)> {
        let agent = self.agent.unwrap_or(AgentKind::Claude);
        let guest = guests::choose(agent, self.provider, self.model.as_deref())?;
        ensure!(
            self.claude.is_none() || agent == AgentKind::Claude,
            "--claude is for Claude Code; name {} with --program",
            agent.title()
        );
        let helpers = guest.subagents().map(|subagents| subagents.model());
        let (workers, title) =
            (self.workers.unwrap_or(if helpers.is_some() { 2 } else { 0 }), agent.title());
        ensure!(
            helpers.is_some() || (workers == 0 && self.worker_model.is_none()),
            "{title} runs with its subagents turned off; leave out --workers and --worker-model"
        );
        ensure!(
            self.session_id.is_none() || guest.facts().takes_session_id,
            "{title} chooses its own session's id; leave out --session-id"
        );
        let model = self.model.or(guest.provider().model.map(str::to_owned));
        let model = model.context("that provider has no usual model; name one with --model")?;
        let resources = Resources { memory_bytes: self.memory.0, processes: self.processes };
        let Self { runtime, image, mounts, .. } = self;
        let options = Options {
            guest,
            name: self.name,
            prompt: self.prompt,
            binary: self.program.or(self.claude),
            sha256: self.sha256,
            version: self.claude_version,
            verify: self.verify,
            repo: self.repo,
            include_uncommitted: self.include_uncommitted,
            session_id: self.session_id,
            workers: workers.into(),
            sandbox: st_sandbox::Options { runtime, image, mounts, resources },
            environment: self.env,
            allow_hosts: self.allow_hosts,
            supplies: self.supplies.into(),
            credential_file: self.credential_file,
        };
        let choices = Choices {
            upstream: self.upstream,
            worker_model: self.worker_model.unwrap_or_else(|| helpers.unwrap_or(&model).into()),
            model,
            subscription: self.subscription,
            allow_overage: self.allow_overage,
            workspace: self.workspace.or_else(|| {
                std::env::var("ANTHROPIC_WORKSPACE_ID").ok().filter(|id| !id.is_empty())
            }),
            max_output_tokens: self.max_output_tokens,
            limits: self.limits.limits(),
        };
        Ok((options, choices))
    }
}

pub fn check(Args { json, flags }: Args) -> Result<ExitCode> {
    let dirs = Dirs::locate()?;
    let report = check::all(&dirs, &flags.resolve(&dirs, None, false)?.split()?.0);
    match json {
        true => print_json(&report)?,
        false => report.capabilities.iter().try_for_each(print)?,
    }
    Ok(status(report.ok))
}

pub fn run(Args { json, flags }: Args) -> Result<ExitCode> {
    let dirs = Dirs::open()?;
    let (options, choices) = flags.resolve(&dirs, None, false)?.split()?;
    check::for_plan(&dirs, &options).require()?;
    let (run, plan) = plan::make(&dirs, &options, choices)?;
    if json {
        let mut document = serde_json::to_value(&plan)?;
        document["version"] = Plan::VERSION.into();
        print_json(&document)?;
        if plan.repository.uncommitted == Uncommitted::LeftOut {
            say("st: uncommitted changes are left out; --include-uncommitted takes them in");
        }
    } else {
        show(&run, &plan);
        say(format_args!("\nNext: st run probe {0} && st run start {0}", run.id()));
        print(run.id())?;
    }
    Ok(ExitCode::SUCCESS)
}

/// On standard error, so that a script gets the id alone.
pub fn show(run: &RunDir, plan: &Plan) {
    let file = ("plan", run.plan_file().display().to_string());
    for (label, text) in [("run", run.id().to_owned()), file].into_iter().chain(plan.describe()) {
        let shown = if label == "prompt" { text::lines(&text) } else { one_line(&text) };
        say(format_args!("{label:13}  {}", shown.replace('\n', &format!("\n{:13}| ", ""))));
    }
}

fn sha256(text: &str) -> Result<String, &'static str> {
    Some(text.to_ascii_lowercase())
        .filter(|hex| digest::is_sha256(hex))
        .ok_or("expected 64 hex digits")
}

fn version(text: &str) -> Result<String, &'static str> {
    st_core::version::is_exact(text)
        .then(|| text.into())
        .ok_or("expected a version such as 2.1.358")
}

fn host(text: &str) -> Result<Host> {
    let host = text.parse()?;
    plan::check_host(&host).map(|()| host)
}

fn memory(text: &str) -> Result<Size> {
    let (size, facts) = (text.parse::<Size>()?, Claude.facts());
    let least = Size(facts.min_memory_bytes);
    ensure!(size.0 >= least.0, "an agent needs at least {least}");
    Ok(size)
}

fn variable(text: &str) -> Result<(String, String), &'static str> {
    let is_name = |name: &str| {
        !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
    };
    let (name, value) =
        text.split_once('=').filter(|(name, _)| is_name(name)).ok_or("expected NAME=VALUE")?;
    Ok((name.into(), value.into()))
}
