//! The process that owns a run's sandbox, gate and collector. It is the program of the run's
//! terminal, and the sandbox ends when it does.

use std::io;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rustix::event::{PollFd, PollFlags, poll};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use st_core::ids::Process;
use st_gate::{Credential, Gate, control};
use st_os::failures::{self, Kind};
use st_os::stored::Stored;
use st_os::{clock, process};
use st_sandbox::{FileStamp, Program, Sandbox, paths, proxy, wait};
use tokio::runtime::Runtime;

use crate::collector::{Collector, Origin};
use crate::handover::{self, Handover, Resumption};
use crate::observe::HookLog;
use crate::plan::Plan;
use crate::status::{Cause, Launch, Phase, Receipt, Status};
use crate::store::RunDir;
use crate::workers::Workers;
use crate::{layout, places, resume, stop, transcripts};

/// The exit status of a run that was stopped, as a shell gives it after SIGKILL.
const KILLED: u8 = 137;

struct Controller<'a> {
    run: &'a RunDir,
    plan: &'a Plan,
    /// With the receipt of the stop that it goes on from.
    resumed: Option<(Resumption, Receipt)>,
    /// Of the verified program.
    stamp: FileStamp,
    sandbox: Sandbox,
    tasks: Runtime,
    gate: Option<Gate>,
    workers: Option<Arc<Workers>>,
}

/// Returns the agent's exit status, once the run has its receipt.
pub fn run(run: &RunDir) -> Result<u8> {
    let (handover, credential, resumption) = Handover::receive(run)?;
    let hang_up = catch_hang_up()?;
    let plan = Plan::of(run).inspect_err(|error| handover.fail(error))?;
    let mut controller =
        Controller::prepare(run, &plan, resumption).inspect_err(|error| handover.fail(error))?;
    let tether = match controller.launch(credential) {
        Ok(launch) => handover.succeed(launch),
        Err(error) => {
            let _ = controller.finish(Cause::FailedToStart, false);
            handover.fail(&error);
            return Err(error);
        }
    };
    tracing::info!("the run started, under pid {}", std::process::id());
    let others = tether.iter().chain([&hang_up]).map(AsFd::as_fd);
    let watched = [controller.sandbox.ended.as_fd()].into_iter().chain(others);
    let mut waits: Vec<_> = watched.map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN)).collect();
    let _ = rustix::io::retry_on_intr(|| poll(&mut waits, None));
    let cause = if waits[0].revents().is_empty() { Cause::HungUp } else { Cause::Exited };
    tracing::info!("stopping the run: {cause:?}");
    // A failure to start went to the command that asked. By now nobody may be watching.
    let status = controller
        .finish(cause, tether.is_some())
        .inspect_err(|error| failures::record(Kind::Fatal, error));
    if tether.is_some_and(|probe| wait::readable(probe, Duration::ZERO)) {
        handover::close_terminal(run);
    }
    status
}

/// Turns readable when the terminal closes or this process is told to end.
fn catch_hang_up() -> io::Result<UnixStream> {
    let (caught, catcher) = UnixStream::pair()?;
    for signal in [SIGHUP, SIGINT, SIGQUIT, SIGTERM] {
        signal_hook::low_level::pipe::register(signal, catcher.try_clone()?)?;
    }
    Ok(caught)
}

impl<'a> Controller<'a> {
    /// A failure here leaves the run as it was: planned, or stopped.
    fn prepare(run: &'a RunDir, plan: &'a Plan, resumption: Option<Resumption>) -> Result<Self> {
        let resumed = match resumption {
            Some(resumption) => Some((resumption, resume::prepare(run, plan)?)),
            None => {
                let is_planned = Phase::of(run) == Phase::Planned;
                ensure!(is_planned, "run {} has been started before", run.id());
                plan.check_files(run).map(|()| None)?
            }
        };
        let copy = plan.verified_copy(run.dirs())?;
        let sandbox = Sandbox::start(layout::for_running(run, plan, copy.bind)?)?;
        let tasks =
            tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build()?;
        let stamp = copy.stamp;
        Ok(Self { run, plan, resumed, stamp, sandbox, tasks, gate: None, workers: None })
    }

    fn launch(&mut self, credential: Credential) -> Result<Launch> {
        let (run, plan) = (self.run, self.plan);
        let this = process::inspect(std::process::id()).context("cannot read /proc")?;
        let mut launch = Launch {
            started: clock::wall(),
            boot_id: clock::boot_id(),
            controller: this.id,
            sandbox: self.sandbox.identity.clone(),
            agent: None,
            enforced: Default::default(),
            limits_refused: self.sandbox.limits_refused.clone(),
        };
        let (resumption, stopped) = self.resumed.take().unzip();
        match stopped {
            Some(_) => resume::replace_launch(run, &launch)?,
            None => launch.save(&run.launch_file())?,
        }
        let (argv, limits) =
            resumption.map_or((plan.argv.clone(), None), |it| (it.argv, it.limits));
        run.reserve_room();

        let mut environment = plan.environment.clone();
        let token = credential.agent_variable(plan.guest().api(), &plan.gate);
        environment.extend(token.map(|(name, value)| (name.to_owned(), value.to_owned())));
        let gate = self.open_ways_out(credential)?;
        if let Some(order) = limits {
            self.tasks.block_on(control::change_limits(&run.gate(), &plan.gate, order))?;
        }
        let (hooks, log) = (self.listen(places::HOOK_SOCKET)?, HookLog::open(&run.hooks())?);
        let mut ports = Vec::new();
        if !plan.allow_hosts.is_empty() {
            ports.push((paths::PROXY_PORT, paths::PROXY_SOCKET.into()));
        }
        if plan.guest().facts().needs_port {
            ports.push((places::GATE_PORT, places::GATE_SOCKET.into()));
        }
        let program = Program {
            name: plan.guest().facts().title.into(),
            argv,
            environment,
            directory: places::PROJECT.into(),
            stamp: self.stamp,
            ports,
            prelude: plan.supplies.prelude(),
        };
        launch.enforced = self.sandbox.begin(Some(program))?;

        let agent = self.find_agent()?;
        launch.agent = Some(agent.id);
        let workers = Arc::new(Workers::new(run.clone(), plan.clone(), gate, self.sandbox.jobs()?));
        self.workers = Some(workers.clone());
        stopped.map_or(Ok(()), |receipt| workers.go_on_from(receipt.at))?;
        let (dirs, guest, origin) = (run.dirs().clone(), plan.guest(), Origin::new(agent.id));
        Collector {
            dirs,
            guest,
            origin,
            lineage: vec![agent, this],
            log: Mutex::new(log),
            workers,
        }
        .serve(hooks.into());
        launch.save(&run.launch_file())?;
        Ok(launch)
    }

    fn open_ways_out(&mut self, credential: Credential) -> Result<Gate> {
        let (run, plan) = (self.run, self.plan);
        let config = st_gate::Config {
            run_id: run.id().to_owned(),
            api: plan.guest().api(),
            policy: plan.gate.clone(),
            credential,
            dir: run.gate(),
            accounts: run.dirs().state.join("accounts"),
            listener: self.listen(places::GATE_SOCKET)?,
        };
        let gate = self.tasks.block_on(Gate::start(config))?;
        self.gate = Some(gate.clone());
        if !plan.allow_hosts.is_empty() {
            let _tasks = self.tasks.enter();
            let listener = self.listen(paths::PROXY_SOCKET)?;
            proxy::serve(listener.into(), plan.allow_hosts.clone(), run.proxy_log())?;
        }
        Ok(gate)
    }

    fn listen(&self, name: &str) -> Result<st_os::socket::Listener> {
        let path = self.run.sockets().join(name);
        st_os::socket::listen_replacing(&path)
            .with_context(|| format!("cannot listen at {}", path.display()))
    }

    /// The first child of the sandbox's first process.
    fn find_agent(&self) -> Result<Process> {
        let facts = self.plan.guest().facts();
        let children = process::children(self.sandbox.identity.init.pid);
        let first = children.into_iter().filter_map(process::inspect).min_by_key(|c| c.id.start);
        let agent = first.with_context(|| format!("{} ended as soon as it began", facts.title))?;
        Ok(Process { argv: self.plan.binary.command(self.plan.guest()), ..agent })
    }

    /// The stop comes first: a closing terminal leaves this process only a moment.
    fn finish(mut self, cause: Cause, is_trial: bool) -> Result<u8> {
        let receipt = stop::stop_because(self.run, cause);
        if let Some(gate) = &self.gate {
            self.tasks.block_on(gate.close());
        }
        let code = self.sandbox.end().and_then(|status| u8::try_from(status.code()?).ok());
        let listed = self.workers.iter().try_for_each(|workers| workers.close());
        let captured = transcripts::capture(self.run, self.plan);
        self.tasks.shutdown_background();
        let receipt = receipt?;
        ensure!(receipt.status == Status::Stopped, "{receipt}");
        // The probe quotes the end of its screen, where only the agent's words belong.
        if receipt.cause == Cause::Exited && !is_trial {
            // On the terminal itself, so that every window and phone shows it.
            let text = format!("\nst: {receipt}\n{}\n", stop::next_steps(self.run));
            let _ = io::Write::write_all(&mut io::stdout(), text.replace('\n', "\r\n").as_bytes());
        }
        listed.and(captured).map(|_| code.unwrap_or(KILLED))
    }
}
