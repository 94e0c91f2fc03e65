//! Signals, and three ways to learn that one has come.
//!
//! Windows has none, so they are made of what it has: the console's control events, a named event
//! for each signal that one st sends to another, and news from st's own threads.

use std::io;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};
use std::task::Waker;
use std::time::Duration;

use tokio::sync::Notify;
use windows_sys::Win32::System::Console::{
    CTRL_BREAK_EVENT, CTRL_C_EVENT, CTRL_CLOSE_EVENT, SetConsoleCtrlHandler,
};
use windows_sys::Win32::System::Threading::{CreateEventW, SetProcessShutdownParameters};

use super::descriptors::Descriptor;
use super::doorbell::Doorbell;
use super::handle::check;
use super::process::create_own_object;
use super::waking::{Wait, locked};
pub use crate::sys::flag::Flag;

/// When its console closes, a process is ended as its handler returns, or after five seconds.
const TIME_TO_END: Duration = Duration::from_secs(4);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Signal(&'static str);

impl Signal {
    pub const CHILD: Self = Self("child");
    pub const CONT: Self = Self("cont");
    pub const HUP: Self = Self("hup");
    pub const INT: Self = Self("int");
    pub const KILL: Self = Self("kill");
    pub const QUIT: Self = Self("quit");
    pub const STOP: Self = Self("stop");
    pub const TERM: Self = Self("term");
    pub const TSTP: Self = Self("tstp");
    pub const TTOU: Self = Self("ttou");
    pub const USR1: Self = Self("usr1");
    pub const WINCH: Self = Self("winch");

    pub(super) fn name(self) -> &'static str {
        self.0
    }

    pub(super) fn can_be_sent(self) -> bool {
        [Self::TERM, Self::USR1].contains(&self)
    }
}

enum Action {
    Raise(Arc<AtomicBool>),
    IgnoreTheRestWhile(Arc<AtomicBool>),
    Wake(Doorbell),
    Notify(Arc<Notify>),
}

/// In the order in which they were added, which is the order in which they act.
static ACTIONS: Mutex<Vec<(Signal, Action)>> = Mutex::new(Vec::new());

fn catch(signals: &[Signal], action: impl Fn() -> Action) -> io::Result<()> {
    let mut actions = locked(&ACTIONS);
    if actions.is_empty() {
        // SAFETY: the handler has the right signature, and may run on any thread.
        check(unsafe { SetConsoleCtrlHandler(Some(on_console_event), 1) })?;
        end_at_logout(Turn::First);
    }
    for &signal in signals {
        if signal.can_be_sent() && actions.iter().all(|(caught, _)| *caught != signal) {
            // SAFETY: the name is terminated, and the attributes are valid for the call.
            let create = |security, name| unsafe { CreateEventW(security, 0, 0, name) };
            let on_event = move || {
                if !deliver(signal) {
                    std::process::exit(1);
                }
            };
            // A signal is caught for as long as the process lives.
            std::mem::forget(Wait::each_time(create_own_object(signal.name(), create)?, on_event)?);
        }
        actions.push((signal, action()));
    }
    Ok(())
}

/// A logout or a shutdown ends processes from the highest level down, and ordinary ones have 0x280.
/// A holder that saw its program end would take the terminal for finished, and leave nothing to
/// restore. A daemon that saw a holder end would report a failure.
pub(super) enum Turn {
    First = 0x2ff,
    Holders = 0x2fe,
}

pub(super) fn end_at_logout(turn: Turn) {
    // SAFETY: the call takes only numbers.
    unsafe { SetProcessShutdownParameters(turn as u32, 0) };
}

/// Returns whether anything caught it.
pub(super) fn deliver(signal: Signal) -> bool {
    let mut caught = false;
    for (_, action) in locked(&ACTIONS).iter().filter(|(wanted, _)| *wanted == signal) {
        match action {
            Action::IgnoreTheRestWhile(flag) if flag.load(SeqCst) => return false,
            Action::IgnoreTheRestWhile(_) => {}
            Action::Raise(flag) => flag.store(true, SeqCst),
            Action::Wake(doorbell) => doorbell.ring(),
            Action::Notify(notify) => notify.notify_one(),
        }
        caught = true;
    }
    caught
}

unsafe extern "system" fn on_console_event(event: u32) -> i32 {
    match event {
        CTRL_C_EVENT => deliver(Signal::INT).into(),
        CTRL_BREAK_EVENT => deliver(Signal::QUIT).into(),
        _ => {
            if (event == CTRL_CLOSE_EVENT && deliver(Signal::HUP)) || deliver(Signal::TERM) {
                std::thread::sleep(TIME_TO_END);
            }
            0
        }
    }
}

impl Flag {
    pub fn raised_by(signals: &[Signal]) -> io::Result<Self> {
        let flag = Arc::<AtomicBool>::default();
        catch(signals, || Action::Raise(flag.clone())).map(|()| Self(flag))
    }

    /// While this flag is raised, as it is at first, the signals act as if nothing caught them.
    pub fn restoring_defaults_of(signals: &[Signal]) -> io::Result<Self> {
        let flag = Arc::new(AtomicBool::new(true));
        catch(signals, || Action::IgnoreTheRestWhile(flag.clone())).map(|()| Self(flag))
    }
}

/// Here a console's events always come on a thread of their own, and no process is stopped.
pub fn leave_to_main_thread() {}

/// Turns readable after a signal. Flags that were made before it are raised by then.
pub struct Wakeup(Doorbell);

impl Wakeup {
    pub fn on(signals: &[Signal]) -> io::Result<Self> {
        let doorbell = Doorbell::new()?;
        catch(signals, || Action::Wake(doorbell.clone())).map(|()| Self(doorbell))
    }

    pub fn clear(&self) {
        self.0.silence();
    }
}

impl Descriptor for Wakeup {
    fn can_read(&self, waker: &Waker) -> bool {
        self.0.can_read(waker)
    }
}

/// One signal, for a task to wait for.
pub struct Arrivals(Arc<Notify>);

impl Arrivals {
    pub fn of(signal: Signal) -> io::Result<Self> {
        let notify = Arc::new(Notify::new());
        catch(&[signal], || Action::Notify(notify.clone())).map(|()| Self(notify))
    }

    pub async fn next(&mut self) {
        self.0.notified().await;
    }
}
