//! Taking hook events in.

use std::collections::HashMap;
use std::time::Duration;

use st_core::hook::HookMessage;
use st_core::ids::ProcessId;
use st_core::time::Moment;
use st_core::tracker::Observation;
use st_os::socket::{AsyncListener, AsyncStream};
use st_os::{clock, process};
use tokio::io::AsyncReadExt;

use super::knowledge::Knowledge;
use super::{Hub, spool};

/// A hook writes its event as it connects, if at all.
const TIMEOUT: Duration = Duration::from_secs(5);
/// A process that runs another program nearly always changes its name too. This covers the rest.
const COMMANDS_KEPT: Duration = Duration::from_millis(250);

impl Hub {
    pub(crate) async fn take_hooks(self, listener: AsyncListener) {
        self.read_spool();
        loop {
            let stream = super::accept::accept(&listener).await;
            self.read_spool();
            tokio::spawn(self.clone().read_unspooled(stream));
        }
    }

    pub(super) fn read_spool(&self) {
        // Whatever has the spool read, such as a hook or a status line, may follow a request.
        self.0.unmetered.notify_one();
        let mut knowledge = self.knowledge();
        let batch = knowledge.spool.read();
        if batch.lost {
            knowledge.apply(Observation::EvidenceLost, clock::now());
        }
        batch.messages.into_iter().for_each(|message| self.take_hook(&mut knowledge, message));
        if batch.is_off_disk {
            self.0.save_now.notify_one();
        }
    }

    async fn read_unspooled(self, stream: AsyncStream) {
        let (mut stream, mut line) = (stream.take(spool::MAX_LINE as u64), Vec::new());
        let _ = tokio::time::timeout(TIMEOUT, stream.read_to_end(&mut line)).await;
        if let Some(message) = spool::parse(&line).next() {
            self.supersede_saved(|| self.take_hook(&mut self.knowledge(), message));
        }
    }

    fn take_hook(&self, knowledge: &mut Knowledge, message: HookMessage) {
        // A program's first hook can come before `st new` has told of its terminal.
        if let Some(terminal) =
            message.terminal.as_ref().filter(|id| !knowledge.terminals.contains_key(id))
        {
            self.adopt(knowledge, terminal);
        }
        let at = message.at;
        if at <= clock::now() {
            let observation = knowledge.commands.complete(message);
            knowledge.apply(observation, at);
            self.follow_up(knowledge);
        }
    }
}

/// The command lines of hooks' ancestors, which are the same from one hook to the next.
#[derive(Default)]
pub struct Commands {
    known: HashMap<(ProcessId, String), Vec<String>>,
    since: Moment,
}

impl Commands {
    pub fn complete(&mut self, mut message: HookMessage) -> Observation {
        let now = clock::now();
        if now.since(self.since) > COMMANDS_KEPT {
            *self = Self { known: HashMap::new(), since: now };
        }
        for ancestor in &mut message.ancestors {
            let known =
                self.known.entry((ancestor.id, ancestor.name.clone())).or_insert_with(|| {
                    process::add_argv(ancestor);
                    std::mem::take(&mut ancestor.argv)
                });
            ancestor.argv.clone_from(known);
        }
        Observation::Hook(message)
    }
}
