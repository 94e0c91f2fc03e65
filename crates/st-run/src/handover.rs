//! Opening a run's terminal, with the controller in it, and handing that the credential.
//!
//! The credential reaches the controller over a socket, so it is in no file, command line or
//! environment. That handover is also what lets a controller run: without `start` there is none.

use std::fs;
use std::io;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::{Deserialize, Serialize};
use st_gate::Credential;
use st_gate::control::Order;
use st_os::files::Lock;
use st_os::process;
use st_sandbox::channel::{self, Frame};
use st_sandbox::wait;
use st_term::client::Client;
use st_term::launch::{self, Spec};
use st_term::record::{Record, check_name};
use st_term::size::Size;

use crate::plan::Plan;
use crate::status::{Launch, Phase};
use crate::store::RunDir;

const CALL_BACK_TIMEOUT: Duration = Duration::from_secs(120);

/// The terminal that the run gets.
#[derive(Clone, Copy, Default)]
pub struct Window {
    pub size: Size,
    /// The caller is about to attach.
    pub expect_viewer: bool,
}

pub struct Started {
    pub terminal: Record,
    pub launch: Launch,
    /// A trial ends when this closes.
    _tether: UnixStream,
}

/// What the controller is handed.
#[derive(Serialize, Deserialize)]
struct Orders {
    credential: String,
    is_trial: bool,
    resumption: Option<Resumption>,
}

/// How a stopped run goes on.
#[derive(Serialize, Deserialize)]
pub(crate) struct Resumption {
    pub argv: Vec<String>,
    pub limits: Option<Order>,
}

pub(crate) fn start_run(
    run: &RunDir,
    plan: &Plan,
    credential: &Credential,
    resumption: Option<Resumption>,
    window: Window,
) -> Result<Started> {
    let credential = credential.expose().into();
    launch(run, plan, Orders { credential, is_trial: false, resumption }, window)
}

/// Needs no probe and no real credential, and does not outlive this process.
pub(crate) fn start_trial(run: &RunDir, plan: &Plan) -> Result<Started> {
    let credential = format!(
        "{}probe-{}",
        plan.guest().api().provider().key.prefix,
        st_os::random::name::<24>()?
    );
    launch(run, plan, Orders { credential, is_trial: true, resumption: None }, Window::default())
}

pub(crate) fn start_lock(run: &RunDir) -> Result<Lock> {
    Lock::try_take(&run.path().join("start.lock"))?
        .with_context(|| format!("run {} is being started already", run.id()))
}

fn launch(run: &RunDir, plan: &Plan, orders: Orders, window: Window) -> Result<Started> {
    let _starting = start_lock(run)?;
    if orders.resumption.is_some() {
        ensure!(Phase::of(run) == Phase::Stopped, "run {} has been resumed already", run.id());
        close_terminal(run);
    }
    let listener = st_os::socket::listen_replacing(&socket(run))?;
    let st = std::env::current_exe().context("cannot find st's own executable")?;
    // Neither the terminal's holder nor the runtime has any use for these.
    let credentials = crate::guests::credential_variables();
    let mut environment: Vec<_> = credentials.map(|name| (name.into(), None)).collect();
    environment.push(("ST_HOME".into(), Some(run.dirs().state.clone().into())));
    let repository = Some(plan.repository.path.as_path()).filter(|path| path.is_dir());
    // A terminal may have taken the run's name since it was planned.
    let name = plan.name.clone().filter(|name| check_name(name, &Record::live(run.dirs())).is_ok());
    let spec = Spec {
        name: name.or_else(|| Some(run.id().to_owned())),
        command: vec![st.into(), "run".into(), "control".into(), run.id().into()],
        cwd: repository.unwrap_or(Path::new("/")).into(),
        size: window.size,
        environment,
        run_id: Some(run.id().to_owned()),
        expect_viewer: window.expect_viewer,
        ..Spec::default()
    };
    let terminal = launch::start(run.dirs(), spec)?;
    let hand_over = || {
        let calls = || wait::readable(&listener, Duration::from_millis(100));
        wait::until(CALL_BACK_TIMEOUT, || {
            (calls() || !process::is_alive(terminal.program)).then_some(())
        });
        ensure!(calls(), "the run's controller did not start");
        let controller = UnixStream::from(listener.accept()?);
        ensure!(
            st_os::socket::same_user_peer(&controller)? == terminal.program.pid,
            "something other than the run's controller asked for the credential"
        );
        channel::send(&controller, &orders)?;
        match channel::receive::<Result<Launch, String>>(&controller) {
            Ok(Frame::Message(outcome)) => Ok((outcome.map_err(|why| anyhow!(why))?, controller)),
            _ => bail!("the run's controller ended without a word"),
        }
    };
    let outcome = hand_over();
    let _ = fs::remove_file(socket(run));
    match outcome {
        Ok((launch, _tether)) => Ok(Started { terminal, launch, _tether }),
        Err(error) => {
            close_terminal(run);
            Err(error)
        }
    }
}

/// Forgets the run's terminal, if it still has one.
pub fn close_terminal(run: &RunDir) {
    let mut terminals = Record::live(run.dirs());
    terminals.retain(|terminal| terminal.run_id.as_deref() == Some(run.id()));
    for terminal in terminals {
        let _ = Client::connect(run.dirs(), &terminal.id).and_then(Client::kill);
    }
}

fn socket(run: &RunDir) -> PathBuf {
    run.path().join("start.sock")
}

/// The controller's end.
pub(crate) struct Handover {
    stream: UnixStream,
    is_trial: bool,
}

impl Handover {
    pub fn receive(run: &RunDir) -> Result<(Self, Credential, Option<Resumption>)> {
        let receive = || {
            let stream = st_os::socket::connect(&socket(run))?.into();
            match channel::receive(&stream)? {
                Frame::Message(Orders { credential, is_trial, resumption }) => {
                    Ok((Self { stream, is_trial }, Credential::new(credential), resumption))
                }
                Frame::Data(_) => Err(io::Error::from(io::ErrorKind::InvalidData)),
            }
        };
        receive().context("only `st run start` starts a run")
    }

    /// For a trial, gives what turns readable when its probe has gone.
    pub fn succeed(self, launch: Launch) -> Option<UnixStream> {
        let _ = channel::send(&self.stream, &Ok::<_, String>(launch));
        self.is_trial.then_some(self.stream)
    }

    pub fn fail(&self, error: &anyhow::Error) {
        let _ = channel::send(&self.stream, &Err::<Launch, _>(format!("{error:#}")));
    }
}
