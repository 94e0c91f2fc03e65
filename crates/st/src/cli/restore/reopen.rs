//! Opening one lost terminal again, and seeing whether its agent stays.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use st_core::agent::AgentKind;
use st_core::ids::TerminalId;
use st_core::listing::{Listing, Restorable};
use st_daemon::control::{self, Request};
use st_daemon::hub::RestoreDetails;
use st_os::dirs::Dirs;
use st_term::client::Client;
use st_term::environment::Environment;
use st_term::environment::account::Account;
use st_term::environment::login::{self, For, Login};
use st_term::launch::Spec;
use st_term::record::Record;

use crate::daemon;

/// How long the command stays to see agents fail. The daemon notices a later failure by itself.
const WATCH: Duration = Duration::from_secs(3);
const POLL: Duration = Duration::from_millis(50);

/// All that takes time, and changes nothing.
pub struct Prepared {
    directory: PathBuf,
    /// Empty for a shell.
    command: Vec<OsString>,
    login: Login,
    failed_attempt: Option<TerminalId>,
    pub warnings: Vec<String>,
}

/// `resumed` is the agent that `command` runs, if it runs any.
pub fn prepare(
    dirs: &Dirs,
    lost: &Restorable,
    resumed: Option<AgentKind>,
    mut command: Vec<OsString>,
) -> Result<Prepared> {
    let RestoreDetails { directory, account, failed_attempt } =
        daemon::ask(dirs, &Request::RestoreDetails { terminal: lost.id.clone() })?;
    let directory = PathBuf::from(directory.unwrap_or_else(|| lost.cwd.clone().into()));
    ensure!(
        directory.is_dir(),
        "{} is gone; bring it back, or forget the terminal with st kill {}",
        lost.cwd,
        lost.id
    );
    let mut login = login::ask(dirs, &directory, resumed.map_or(For::Shell, |_| For::Program));
    let mut warnings = Vec::from_iter(login.problem.clone());
    if let Some(agent) = resumed {
        let (own, environment) = (Environment::of_caller(), &mut login.environment);
        let account = account.unwrap_or_else(|| Account::guess(agent, environment, &own));
        let missing = account.choose(agent, environment, &own).into_iter();
        warnings.extend(missing.map(|key| {
            format!("it ran with {key}, which st does not store and your shell does not set")
        }));
        // It may be on no PATH but that of the window that it was started from, and of this one.
        if command[0] == agent.name() && environment.find(agent.name()).is_none() {
            command[0] = own.find(agent.name()).map_or(agent.name().into(), Into::into);
        }
    }
    Ok(Prepared { directory, command, login, failed_attempt, warnings })
}

pub fn start(dirs: &Dirs, lost: &Restorable, prepared: Prepared) -> Result<Record> {
    let Prepared { directory, command, login, failed_attempt, .. } = prepared;
    if let Some(Ok(failed)) = failed_attempt.map(|id| Client::connect(dirs, &id)) {
        // It only has the name, and the message of an agent that has ended.
        let _ = failed.kill();
    }
    let is_free = !Record::live(dirs).iter().any(|other| other.answers_to(&lost.name));
    let (name, resumes) = (is_free.then(|| lost.name.clone()), !command.is_empty());
    let mut spec =
        Spec { name, command, cwd: directory.into(), ..Spec::default() }.with_login(login);
    if let Some(id) = &lost.budget_id {
        st_budget::resume(&st_budget::BudgetDir::open(dirs, id)?, &mut spec)?;
    }
    let record = st_review::start::launch(dirs, spec)?;
    st_review::start::carry_over(dirs, &lost.id, &record.id);
    if resumes {
        let (lost, attempt) = (lost.id.clone(), record.id.clone());
        daemon::ask::<()>(dirs, &Request::Resuming { lost, attempt })?;
    } else {
        Record::remove(dirs, &lost.id);
        control::tell(dirs, &Request::List)?;
    }
    Ok(record)
}

/// Those of `attempts` whose agents fail at once, each with its status and last line.
pub fn failures(dirs: &Dirs, attempts: &[Record]) -> Result<Vec<(String, String)>> {
    let start = Instant::now();
    loop {
        let Listing { mut terminals, .. } = daemon::ask(dirs, &Request::List)?;
        terminals.retain(|terminal| attempts.iter().any(|attempt| attempt.id == terminal.id));
        let is_settled = terminals.iter().all(|terminal| {
            let has_session = terminal.agent.as_ref().is_some_and(|it| it.session_id.is_some());
            has_session || terminal.exit_code.is_some()
        });
        if is_settled || start.elapsed() > WATCH {
            let failed = terminals.into_iter().filter_map(|terminal| {
                let code = terminal.exit_code.filter(|code| *code != 0)?;
                let screen = Client::connect(dirs, &terminal.id).and_then(|mut it| it.read(false));
                let text = screen.map(|screen| screen.text).unwrap_or_default();
                let said = text.trim().lines().next_back().map(|line| format!(": {}", line.trim()));
                Some((terminal.name, format!("it exited with {code}{}", said.unwrap_or_default())))
            });
            return Ok(failed.collect());
        }
        std::thread::sleep(POLL);
    }
}
