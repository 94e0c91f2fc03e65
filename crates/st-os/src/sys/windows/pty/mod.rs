//! A program on a pseudo-console.
//!
//! Microsoft asks for a thread on each of a pseudo-console's two pipes, and for closing it on a third:
//! before Windows 11 24H2 that call waits until its output has been read.

mod launch;

use std::io;
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::task::Waker;
use std::thread;
use std::time::Duration;

use windows_sys::Win32::System::Console::{
    COORD, ClosePseudoConsole, CreatePseudoConsole, FreeConsole, HPCON, ResizePseudoConsole,
    SetConsoleCtrlHandler,
};
use windows_sys::Win32::System::JobObjects::AssignProcessToJobObject;
use windows_sys::Win32::System::Threading::{
    CREATE_SUSPENDED, GetExitCodeProcess, INFINITE, ResumeThread, WaitForSingleObject,
};

use self::launch::Launch;
use super::create::Created;
use super::descriptors::Descriptor;
use super::queue::Queue;
use super::signal::{Signal, Turn, deliver, end_at_logout};
use super::tty::Dimensions;
use super::waking::{AT_ONCE, block, locked};

/// How long the console has for its last output, once the program has ended.
const LAST_OUTPUT_TIME: Duration = Duration::from_secs(3);
const MAX_LAST_OUTPUT: usize = 4 << 20;

pub struct Program {
    console: Console,
    pipes: Pipes,
    /// Reading has come to the end, and would only come to it again.
    silent: bool,
    pid: u32,
    exit_code: Arc<Mutex<Option<i32>>>,
    _job: OwnedHandle,
}

pub struct Pipes {
    input: Queue,
    output: Queue,
}

pub enum Change {
    Exited(i32),
    /// Never on this system.
    Stopped(Signal),
}

#[derive(Clone)]
struct Console(Arc<Mutex<Option<HPCON>>>);

impl Console {
    /// Every program in it gets `CTRL_CLOSE_EVENT`.
    fn close(&self) {
        if let Some(console) = locked(&self.0).take() {
            // SAFETY: it was taken out, so it is closed once and not used again.
            let _ = thread::Builder::new().spawn(move || unsafe { ClosePseudoConsole(console) });
        }
    }
}

fn coordinates(size: Dimensions) -> COORD {
    let side = |cells: u16| i16::try_from(cells).unwrap_or(i16::MAX);
    COORD { X: side(size.cols), Y: side(size.rows) }
}

impl Program {
    /// Runs `command` on a new pseudo-console, in this process's job. This process leaves its own
    /// console, and is sent `Signal::CHILD` when the program has ended.
    pub fn start(command: Command, size: Dimensions) -> io::Result<Self> {
        let launch = Launch::of(&command)?;
        let job = super::kernel_job::create()?;
        end_at_logout(Turn::Holders);
        let ((keys, input), (output, screen)) = (io::pipe()?, io::pipe()?);
        let mut handle = 0;
        // SAFETY: the pipes are open, and the console makes copies of its ends.
        let outcome = unsafe {
            FreeConsole();
            // A launcher may ignore Ctrl-C, and that would be inherited.
            SetConsoleCtrlHandler(None, 0);
            let size = coordinates(size);
            CreatePseudoConsole(size, keys.as_raw_handle(), screen.as_raw_handle(), 0, &mut handle)
        };
        if outcome < 0 {
            return Err(io::Error::from_raw_os_error(outcome));
        }
        let console = Console(Arc::new(Mutex::new(Some(handle))));
        let pipes =
            Pipes { input: Queue::drained_into(input)?, output: Queue::filled_from(output)? };
        let Created { pid, process, thread } = launch.on(handle).create(CREATE_SUSPENDED)?;
        // SAFETY: all three are open. It has run nothing yet, so all that it starts is in the job.
        // Under a job that allows no other within it, its processes are traced by their parents.
        unsafe {
            AssignProcessToJobObject(job.as_raw_handle(), process.as_raw_handle());
            ResumeThread(thread.as_raw_handle());
        }
        let exit_code = Arc::<Mutex<_>>::default();
        let (closing, output, report) = (console.clone(), pipes.output.clone(), exit_code.clone());
        thread::Builder::new().spawn(move || {
            let mut code = 0;
            // SAFETY: the process is open, and the pointer is to a writable number.
            unsafe {
                WaitForSingleObject(process.as_raw_handle(), INFINITE);
                GetExitCodeProcess(process.as_raw_handle(), &mut code);
            }
            // A console outlives its program, and draws its last frame only when it is closed.
            output.set_capacity(MAX_LAST_OUTPUT);
            closing.close();
            let _ = block(Some(LAST_OUTPUT_TIME), |waker| output.closed(waker));
            *locked(&report) = Some(code.cast_signed());
            deliver(Signal::CHILD);
        })?;
        Ok(Self { console, pipes, silent: false, pid, exit_code, _job: job })
    }

    pub fn pid(&self) -> u32 {
        self.pid
    }

    /// A console has no device number.
    pub fn device(&self) -> u64 {
        0
    }

    /// What to wait on, for as long as it can be read.
    pub fn terminal(&self) -> Option<&Pipes> {
        (!self.silent).then_some(&self.pipes)
    }

    /// Zero when there is nothing to read.
    pub fn read(&mut self, buffer: &mut [u8]) -> usize {
        let read = self.pipes.output.read(buffer, AT_ONCE);
        self.silent |= matches!(read, Ok(0));
        read.unwrap_or(0)
    }

    /// Returns how much was taken. A console that has closed takes everything.
    pub fn write(&self, bytes: &[u8]) -> usize {
        match self.pipes.input.write(bytes, AT_ONCE) {
            Ok(length) => length,
            Err(error) if error.kind() == io::ErrorKind::WouldBlock && !self.silent => 0,
            Err(_) => bytes.len(),
        }
    }

    pub fn resize(&self, size: Dimensions) {
        if let Some(console) = *locked(&self.console.0) {
            // SAFETY: it cannot be closed while the lock is held.
            unsafe { ResizePseudoConsole(console, coordinates(size)) };
        }
    }

    /// A console takes all input as it comes, so Ctrl-C never waits behind any.
    pub fn discard_input_for_interrupt(&self) -> bool {
        false
    }

    pub fn next_change(&mut self) -> Option<Change> {
        locked(&self.exit_code).take().map(Change::Exited)
    }

    pub fn give_terminal_back(&self) {}

    /// Closes the console and tells its programs, as closing a window does.
    pub fn hang_up(&mut self) {
        self.console.close();
    }

    pub fn resume(&self) {}
}

impl Descriptor for Pipes {
    fn can_read(&self, waker: &Waker) -> bool {
        self.output.readable(waker).is_ready()
    }

    fn can_write(&self, waker: &Waker) -> bool {
        self.input.writable(waker).is_ready()
    }
}
