//! Starting a terminal: choosing its id and name, and setting its holder loose.

use std::ffi::OsString;
use std::io::Write;
use std::path::Path;
use std::process::Stdio;

use anyhow::{Context, Result, anyhow, ensure};
use serde::{Deserialize, Serialize};
use st_core::ids::TerminalId;
use st_core::text::{one_line, prefix, steers_display};
use st_os::dirs::Dirs;
use st_os::files::Lock;

use crate::environment::login::Login;
use crate::environment::{Environment, ssh_agent};
use crate::record::{Record, check_name};
use crate::size::Size;

/// The hidden command that runs `holder::run`.
pub const HOLDER_COMMAND: &str = "holder";
const MAX_DEFAULT_NAME: usize = 24;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Spec {
    /// By default, the directory's name.
    pub name: Option<String>,
    /// Empty for the user's shell.
    pub command: Vec<OsString>,
    pub cwd: OsString,
    pub size: Size,
    /// By default, the caller's environment. The holder gets the same.
    #[serde(skip)]
    pub base: Option<Environment>,
    /// Variables to set in it, or with `None` to remove.
    #[serde(skip)]
    pub environment: Vec<(OsString, Option<OsString>)>,
    /// Makes it a contained terminal.
    pub run_id: Option<String>,
    /// The budget that its agent runs under, with no sandbox.
    #[serde(default)]
    pub budget_id: Option<String>,
    #[serde(default)]
    pub addition: Addition,
    /// The caller is about to attach, so the program's first queries should wait for the real terminal.
    pub expect_viewer: bool,
    /// On the screen before the program's own output.
    #[serde(default)]
    pub greeting: String,
}

/// Arguments of st's own, which the program gets and the terminal's record leaves out.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Addition {
    /// Their place in the command.
    pub at: usize,
    pub arguments: Vec<OsString>,
}

impl Spec {
    pub(crate) fn whole_command(&self) -> Vec<OsString> {
        let (before, after) = self.command.split_at(self.addition.at.min(self.command.len()));
        [before, &self.addition.arguments, after].concat()
    }

    /// Starts it with what the user's shell gave, and says on its screen if that was not all.
    pub fn with_login(self, login: Login) -> Self {
        let problem = login.problem.map(|problem| format!("st: {}\n", one_line(&problem)));
        let greeting = problem.unwrap_or_default() + &self.greeting;
        Self { base: Some(login.environment), greeting, ..self }
    }
}

/// What a new holder reads on its standard input. It answers with a `Result<Record, String>`.
#[derive(Serialize, Deserialize)]
pub(crate) struct Startup {
    pub state: OsString,
    pub id: TerminalId,
    pub name: String,
    pub spec: Spec,
}

/// Returns once the program runs and its terminal can be reached.
pub fn start(dirs: &Dirs, mut spec: Spec) -> Result<Record> {
    let cwd =
        std::path::absolute(if spec.cwd.is_empty() { ".".as_ref() } else { spec.cwd.as_os_str() })
            .context("cannot find the current directory; cd to one that exists")?;
    ensure!(cwd.is_dir(), "cannot start in {}: there is no such directory", cwd.display());
    let cwd = st_os::files::canonical(&cwd).unwrap_or(cwd);
    let mut environment = spec.base.take().unwrap_or_else(Environment::of_caller);
    spec.environment.drain(..).for_each(|(name, value)| environment.set(name, value));
    if spec.command.is_empty() {
        spec.command.push(environment.shell().into());
    }
    dirs.create()?;

    let _naming = lock_names(dirs)?;
    let others = Record::live(dirs);
    let name = match spec.name.take() {
        Some(name) => check_name(&name, &others).map(|()| name)?,
        None => default_name(&cwd, &others),
    };
    let id = loop {
        let id: TerminalId = st_os::random::name::<4>()?.parse()?;
        if !Record::path(dirs, &id).exists() && check_name(id.as_str(), &others).is_ok() {
            break id;
        }
    };
    spec.cwd = cwd.into();
    ssh_agent::give_link(dirs, &id, &mut environment);
    let startup = Startup { state: dirs.state.clone().into(), id, name, spec };
    spawn_holder(dirs, &startup, &environment)
        .inspect_err(|_| ssh_agent::remove_links(dirs, &startup.id))
}

/// Held while a name is checked and taken.
pub fn lock_names(dirs: &Dirs) -> Result<Lock> {
    let path = dirs.runtime.join("names.lock");
    Lock::wait(&path).with_context(|| format!("cannot lock {}", path.display()))
}

fn default_name(cwd: &Path, others: &[Record]) -> String {
    let directory = cwd.file_name().unwrap_or_default().to_string_lossy();
    let plain = directory
        .replace(|character: char| character.is_whitespace() || steers_display(character), "-");
    let base = Some(prefix(plain.trim_start_matches(['-', '.']), MAX_DEFAULT_NAME))
        .filter(|base| !base.is_empty());
    let base = base.unwrap_or("terminal");
    let mut candidates =
        [base.to_owned()].into_iter().chain((2..).map(|number| format!("{base}-{number}")));
    candidates.find(|name| !others.iter().any(|other| other.answers_to(name))).unwrap_or_default()
}

fn spawn_holder(dirs: &Dirs, startup: &Startup, environment: &Environment) -> Result<Record> {
    let mut command = st_os::spawn::detached_copy(&dirs.programs())
        .context("cannot prepare the terminal's holder")?;
    command
        .args([HOLDER_COMMAND, startup.id.as_str()])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped());
    environment.apply(&mut command);
    let mut go_between = command.spawn().context("cannot start the terminal's holder")?;
    if let Some(mut input) = go_between.stdin.take() {
        input.write_all(&serde_json::to_vec(startup)?)?;
    }
    let answer: Result<Record, String> =
        st_os::subprocess::answer(go_between).context("the terminal's holder did not start")?;
    answer.map_err(|reason| anyhow!(reason))
}
