//! Which conversation each terminal and each agent elsewhere has.

use st_core::listing::{Agent, Elsewhere, Listing, State};
use st_core::time::Timestamp;
use st_os::process;

use super::Hub;
use super::knowledge::Knowledge;
use crate::conversations::{Conversation, Place, Source};

impl Knowledge {
    /// An agent's directory can be learnt only while it runs, and its terminal may outlive it.
    pub(super) fn note_conversations(&mut self, listing: &Listing) {
        for terminal in &listing.terminals {
            let Some(followed) = self.terminals.get_mut(&terminal.id) else { continue };
            let Some(listed) = &terminal.agent else { continue };
            let Ok(agent) = listed.kind.parse() else { continue };
            let session = listed.session_id.clone();
            // One that is exiting is listed for a moment with no session.
            let is_known =
                |it: &Source| it.agent == agent && (session.is_none() || it.session == session);
            if !followed.source.as_ref().is_some_and(is_known) {
                let processes = self.tracker.agent_process(&terminal.id).into_iter();
                let place = match &terminal.run_id {
                    Some(run) => Place::Run(run.clone()),
                    None => Place::of(
                        agent,
                        processes.chain([followed.record.program]),
                        &followed.record.command,
                    ),
                };
                followed.source = Some(Source { agent, session, place });
            }
        }
    }
}

impl Hub {
    /// With `wanted`, only that of the terminal with this id, or of the session elsewhere.
    pub fn conversations(&self, wanted: Option<&str>) -> Vec<Conversation> {
        let is_wanted = |id: Option<&str>| wanted.is_none() || wanted == id;
        let mut knowledge = self.knowledge();
        let listing = self.publish(&mut knowledge);
        knowledge.note_conversations(&listing);
        let terminals = listing.terminals.iter().filter(|it| is_wanted(Some(it.id.as_str())));
        let mut found = Vec::from_iter(terminals.filter_map(|terminal| {
            let mut source = knowledge.terminals.get(&terminal.id)?.source.clone()?;
            if let Some(running) = terminal.agent.as_ref().filter(|_| terminal.exit_code.is_none())
            {
                source.session.clone_from(&running.session_id);
            }
            Some(Conversation {
                terminal: Some(terminal.id.clone()),
                pid: None,
                source,
                ended: terminal.agent.as_ref().and_then(ended),
            })
        }));
        drop(knowledge);
        let others =
            listing.elsewhere.iter().filter(|it| is_wanted(it.agent.session_id.as_deref()));
        found.extend(others.filter_map(elsewhere));
        found
    }
}

fn elsewhere(Elsewhere { pid, agent: listed, .. }: &Elsewhere) -> Option<Conversation> {
    let agent = listed.kind.parse().ok()?;
    let place = Place::of(agent, process::inspect(*pid).map(|process| process.id), &[]);
    let source = Source { agent, session: listed.session_id.clone(), place };
    Some(Conversation { terminal: None, pid: Some(*pid), source, ended: ended(listed) })
}

fn ended(agent: &Agent) -> Option<Timestamp> {
    (agent.state == State::Done).then_some(agent.since)
}
