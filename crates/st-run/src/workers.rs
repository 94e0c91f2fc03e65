//! Admitting subagents, and handing each one that can write a clone of its own.

use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result, bail, ensure};
use st_core::time::Timestamp;
use st_gate::Gate;
use st_os::clock;
use st_os::stored::Stored;
use st_sandbox::Jobs;

use crate::guests::{CallRequest, Event, READER, Step, WORKER};
use crate::hook_socket::Answer;
use crate::inventory::{Inventory, MAX_AGENTS, Subagent, is_agent_id};
use crate::plan::Plan;
use crate::repo::RunClone;
use crate::store::RunDir;
use crate::work::Vault;

/// The oldest call is forgotten beyond this.
const MAX_CALLS: usize = 256;

pub(crate) struct Workers(Mutex<State>);

struct State {
    run: RunDir,
    plan: Plan,
    gate: Gate,
    jobs: Jobs,
    inventory: Inventory,
    calls: Vec<Call>,
    /// Clones that a worker has had, and which must be emptied for the next.
    used: Vec<String>,
    closed: bool,
}

/// An allowed call to start a subagent. Only its result says for certain which child it started.
struct Call {
    id: Option<String>,
    kind: String,
    caller: Option<String>,
    child: Option<String>,
}

impl Workers {
    pub fn new(run: RunDir, plan: Plan, gate: Gate, jobs: Jobs) -> Self {
        let (inventory, calls, used) = Default::default();
        Self(Mutex::new(State { run, plan, gate, jobs, inventory, calls, used, closed: false }))
    }

    /// Takes over the subagents of a run that stopped at `stop`. The root gets the work of those
    /// that the stop cut off, as it would have at their end.
    pub fn go_on_from(&self, stop: Timestamp) -> Result<()> {
        let mut state = self.open()?;
        state.inventory = Inventory::of(&state.run)?;
        let agents = state.inventory.agents.clone();
        state.used = agents.iter().filter_map(|agent| agent.clone.clone()).collect();
        for agent in agents.iter().filter(|agent| agent.ended.is_none_or(|ended| ended >= stop)) {
            if let Err(error) = state.end(&agent.id) {
                tracing::warn!("{error:#}");
            }
        }
        Ok(())
    }

    /// An error is a refusal.
    pub fn decide(&self, event: &Event) -> Result<Answer> {
        // Saving a clone can take minutes, and other events do not wait for that.
        match &event.step {
            Step::NeedsClone { child } => {
                return self.open()?.assign(child.as_deref(), event).map(Answer::Workspace);
            }
            Step::Call(request) => self.open()?.allow_call(request.as_ref(), event)?,
            Step::CallEnded => self.open()?.finish_call(event)?,
            Step::SubagentStarted => self.open()?.start(event)?,
            Step::SubagentEnded => {
                if let Some(id) = &event.agent {
                    let mut state = self.open()?;
                    state.gate.dismiss_child(id);
                    state.end(id)?;
                }
            }
            Step::TurnEnded { running } => self.open()?.end_unlisted(running.as_deref(), event)?,
            Step::Other => {}
        }
        Ok(Answer::Noted)
    }

    /// Call once the sandbox has stopped, and with it every subagent.
    pub fn close(&self) -> Result<()> {
        let mut state = self.open()?;
        state.closed = true;
        for agent in &mut state.inventory.agents {
            agent.ended.get_or_insert_with(clock::wall);
        }
        state.save()
    }

    fn open(&self) -> Result<MutexGuard<'_, State>> {
        let state = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        ensure!(!state.closed, "the run has ended");
        Ok(state)
    }
}

impl State {
    fn allow_call(&mut self, request: Option<&CallRequest>, event: &Event) -> Result<()> {
        let CallRequest { kind, kind_argument, objection } =
            request.context("the request is too long or damaged")?;
        let has_workers = !self.plan.worker_clones().is_empty();
        match kind.as_str() {
            READER => {}
            WORKER if has_workers => drop(self.free_clones()?),
            _ if has_workers => bail!("{kind_argument} must be {WORKER} or {READER}"),
            _ => bail!("{kind_argument} must be {READER}: this run has no workers"),
        }
        if let Some(objection) = objection {
            bail!("{objection}");
        }
        self.check_room()?;
        if self.calls.len() == MAX_CALLS {
            self.calls.remove(0);
        }
        let (id, caller) = (event.call.clone(), event.agent.clone());
        self.calls.push(Call { id, kind: kind.into(), caller, child: None });
        Ok(())
    }

    fn finish_call(&mut self, event: &Event) -> Result<()> {
        let caller = event.agent.clone().filter(|id| self.inventory.get(id).is_some());
        let child = event.started.as_ref().and_then(|id| self.inventory.get_mut(id));
        if child.is_none() && event.started.is_some() {
            // A child in the background can announce itself after the call that started it returns.
            let call = self.calls.iter_mut().find(|call| call.id == event.call);
            call.into_iter().for_each(|call| call.child.clone_from(&event.started));
            return Ok(());
        }
        self.calls.retain(|call| call.id != event.call);
        let Some(child) = child.filter(|child| child.parent != caller) else { return Ok(()) };
        child.parent = caller;
        self.save()
    }

    /// Binds a new child to a clone at the root's commit, and returns where the sandbox sees that.
    fn assign(&mut self, child: Option<&str>, event: &Event) -> Result<String> {
        let id = self.new_id(child)?;
        let mut problem = None;
        for clone in self.free_clones()? {
            match self.hand_over(&clone, id, event) {
                Ok(()) => return Ok(clone.inside),
                Err(error) => problem = Some(error),
            }
        }
        Err(problem.context("no clone is free")?)
    }

    fn hand_over(&mut self, clone: &RunClone, id: &str, event: &Event) -> Result<()> {
        let (run, plan) = (self.run.clone(), self.plan.clone());
        let vault = Vault::open(&run, &plan)?;
        if let Some(previous) = self.inventory.user_of(&clone.name).map(|agent| agent.id.clone()) {
            self.gate.dismiss_child(&previous);
            // Something that it left running may have written since it ended.
            vault.save(&mut self.jobs, clone, Some(&previous), false)?;
            self.inventory.get_mut(&previous).into_iter().for_each(|agent| agent.released = true);
            self.save()?;
        } else if !self.inventory.agents.iter().any(|it| it.clone.as_ref() == Some(&clone.name)) {
            vault.save(&mut self.jobs, clone, None, false)?;
        }
        let used = self.used.contains(&clone.name);
        self.used.extend((!used).then(|| clone.name.clone()));
        vault.prepare(&mut self.jobs, clone, id, used)?;
        self.admit(id, WORKER, Some(clone.name.clone()), event)
    }

    /// Those never used come first, then those that have been free longest.
    fn free_clones(&self) -> Result<Vec<RunClone>> {
        let user_of = |clone: &RunClone| self.inventory.user_of(&clone.name);
        let mut free = self.plan.worker_clones().to_vec();
        let planned = free.len();
        free.retain(|clone| user_of(clone).is_none_or(|agent| !self.inventory.is_active(agent)));
        free.sort_by_key(|clone| user_of(clone).and_then(|agent| agent.ended));
        ensure!(
            !free.is_empty(),
            "no clone is free (the plan has {planned}); wait for a worker to finish"
        );
        Ok(free)
    }

    fn start(&mut self, event: &Event) -> Result<()> {
        let Some(known) = event.agent.as_ref().and_then(|id| self.inventory.get_mut(id)) else {
            // A child that can write has been given its clone by now, or gets no request through.
            ensure!(event.kind.as_deref() == Some(READER), "this subagent has no clone");
            return self.admit(self.new_id(event.agent.as_deref())?, READER, None, event);
        };
        ensure!(!known.released, "its clone has gone to another worker");
        let before = known.clone();
        known.ended = None;
        if event.kind.as_deref() == Some(READER) {
            known.kind = Some(READER.into());
        }
        if *known != before {
            self.save()?;
        }
        self.gate.admit_child(&before.id);
        Ok(())
    }

    fn admit(&mut self, id: &str, kind: &str, clone: Option<String>, event: &Event) -> Result<()> {
        // Each worker has a directory of its own, which tells apart calls made at the same moment.
        let cwd = event.directory.as_deref();
        let there = self.plan.clones.iter().find(|clone| Some(clone.inside.as_str()) == cwd);
        let likely = there.and_then(|clone| Some(&self.inventory.user_of(&clone.name)?.id));
        let open = self
            .calls
            .iter_mut()
            .filter(|call| call.child.as_deref().map_or(call.kind == kind, |child| child == id));
        let doubt = |call: &&mut Call| (call.child.is_none(), call.caller.as_ref() != likely);
        let parent = open.min_by_key(doubt).and_then(|call| {
            call.child = Some(id.into());
            call.caller.clone()
        });
        self.inventory.agents.push(Subagent {
            id: id.into(),
            kind: Some(kind.into()),
            parent: parent.filter(|parent| self.inventory.get(parent).is_some()),
            clone,
            started: clock::wall(),
            ended: None,
            released: false,
        });
        self.save().inspect_err(|_| drop(self.inventory.agents.pop()))?;
        self.gate.admit_child(id);
        Ok(())
    }

    /// Makes its work safe, and gives it to the root as a branch.
    fn end(&mut self, id: &str) -> Result<()> {
        // Compaction sends a stop for a subagent that never started.
        let Some(agent) = self.inventory.get_mut(id).filter(|agent| !agent.released) else {
            return Ok(());
        };
        agent.ended = Some(clock::wall());
        let clone = self.plan.clones.iter().find(|clone| Some(&clone.name) == agent.clone.as_ref());
        self.save()?;
        let Some(clone) = clone else { return Ok(()) };
        Vault::open(&self.run, &self.plan)?
            .save(&mut self.jobs, clone, Some(id), true)
            .inspect_err(|error| tracing::error!("{error:#}"))
    }

    /// A child that was interrupted sends no stop. The end of the root's turn lists those that run.
    /// The gate goes on admitting the others, since one may have been woken after the list was made.
    fn end_unlisted(&mut self, running: Option<&[String]>, event: &Event) -> Result<()> {
        let Some(running) = running.filter(|_| event.agent.is_none()) else { return Ok(()) };
        let runs = |id: &String| running.contains(id);
        // One in the foreground of a running parent is not listed itself.
        if self.inventory.agents.iter().any(|agent| runs(&agent.id)) {
            let is_gone = |agent: &&Subagent| agent.parent.is_none() && !runs(&agent.id);
            return self.end_each(is_gone);
        }
        self.calls.clear();
        self.end_each(|_| true)
    }

    fn end_each(&mut self, is_gone: impl Fn(&&Subagent) -> bool) -> Result<()> {
        let open = self.inventory.agents.iter().filter(|agent| agent.ended.is_none());
        let gone: Vec<String> = open.filter(is_gone).map(|agent| agent.id.clone()).collect();
        // One clone that cannot be read must not keep the others taken.
        let outcomes: Vec<_> = gone.iter().map(|id| self.end(id)).collect();
        outcomes.into_iter().collect()
    }

    /// An id becomes part of a branch name and a file name.
    fn new_id<'a>(&self, claimed: Option<&'a str>) -> Result<&'a str> {
        self.check_room()?;
        let id = claimed.filter(|id| is_agent_id(id)).context("that is not a subagent's id")?;
        ensure!(self.inventory.get(id).is_none(), "there is a subagent {id} already");
        Ok(id)
    }

    fn check_room(&self) -> Result<()> {
        ensure!(self.inventory.agents.len() < MAX_AGENTS, "the run has had {MAX_AGENTS} subagents");
        Ok(())
    }

    fn save(&self) -> Result<()> {
        self.inventory.save(&self.run.inventory_file())
    }
}
