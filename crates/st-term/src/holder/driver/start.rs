//! Starting the program, and making the socket and the record by which the terminal is found.

use std::time::Instant;

use anyhow::{Context, Result};
use st_core::ids::{ProcessId, TerminalId};
use st_os::dirs::Dirs;
use st_os::failures;
use st_os::signal::{Flag, Signal, Wakeup};
use st_os::socket::{self, Listener};
use st_os::stored::Stored;

use super::{Driver, program};
use crate::holder::core::{ClientId, Core};
use crate::launch::Startup;
use crate::record::Record;

impl Driver {
    pub fn start(startup: Startup) -> Result<Self> {
        let dirs = Dirs::under(startup.state.clone().into());
        failures::watch(&dirs, failures::Process::Holder { terminal: startup.id.to_string() });
        let terminated = Flag::raised_by(&[Signal::TERM])?;
        let missed = Flag::raised_by(&[Signal::USR1])?;
        let wakeup = Wakeup::on(&[Signal::TERM, Signal::USR1, Signal::CHILD])?;

        let listener = listen(&dirs, &startup.id)?;
        let program =
            program::start(&startup).inspect_err(|_| Record::remove(&dirs, &startup.id))?;
        let identify = |pid| {
            st_os::process::inspect(pid).map_or(ProcessId { pid, start: 0 }, |process| process.id)
        };
        let Startup { id, name, spec, .. } = startup;
        let record = Record {
            id,
            name,
            cwd: spec.cwd.to_string_lossy().into(),
            command: spec.command.iter().map(|word| word.to_string_lossy().into()).collect(),
            started: st_os::clock::wall(),
            run_id: spec.run_id.clone(),
            budget_id: spec.budget_id.clone(),
            boot: st_os::clock::boot_id(),
            holder: identify(std::process::id()),
            program: identify(program.pid()),
            device: program.device(),
        };
        record
            .save(&Record::path(&dirs, &record.id))
            .inspect_err(|_| Record::remove(&dirs, &record.id))?;
        Ok(Self {
            core: Core::new(record, &spec, st_os::clock::now, Instant::now()),
            connections: Vec::new(),
            last_client: ClientId(0),
            ending: None,
            dirs,
            program,
            listener,
            wakeup,
            terminated,
            missed,
        })
    }

    pub(super) fn save_record(&self) {
        // On a full disk the old record stays, and the terminal still answers to its id.
        let _ = self.record().save(&Record::path(&self.dirs, &self.record().id));
    }

    pub(super) fn reappear(&mut self) {
        if let Ok(listener) =
            self.dirs.create().and_then(|()| listen(&self.dirs, &self.record().id))
        {
            self.listener = listener;
            self.save_record();
        }
    }
}

fn listen(dirs: &Dirs, id: &TerminalId) -> Result<Listener> {
    let path = dirs.terminal_socket(id);
    socket::listen_replacing(&path)
        .and_then(|listener| listener.set_nonblocking().map(|()| listener))
        .with_context(|| format!("cannot listen at {}", path.display()))
}
