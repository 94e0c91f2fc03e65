//! The console that this process runs in, as a terminal that speaks UTF-8 and escape sequences.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::sync::{Arc, Mutex};
use std::task::Waker;

use windows_sys::Win32::System::Console::{
    CONSOLE_SCREEN_BUFFER_INFO, DISABLE_NEWLINE_AUTO_RETURN, ENABLE_ECHO_INPUT, ENABLE_LINE_INPUT,
    ENABLE_PROCESSED_INPUT, ENABLE_PROCESSED_OUTPUT, ENABLE_VIRTUAL_TERMINAL_INPUT,
    ENABLE_VIRTUAL_TERMINAL_PROCESSING, ENABLE_WINDOW_INPUT, FlushConsoleInputBuffer,
    GetConsoleMode, GetConsoleScreenBufferInfo, GetNumberOfConsoleInputEvents, INPUT_RECORD,
    KEY_EVENT, KEY_EVENT_RECORD, LEFT_CTRL_PRESSED, RIGHT_CTRL_PRESSED, ReadConsoleInputW,
    SetConsoleMode, WINDOW_BUFFER_SIZE_EVENT, WriteConsoleW,
};

use super::descriptors::Descriptor;
use super::handle::check;
use super::signal::{Signal, deliver};
use super::waking::{Wait, locked};
pub use crate::sys::dimensions::Dimensions;

/// A console belongs to the processes in it, so it cannot be handed to a holder.
pub const CAN_BE_LENT: bool = false;
const ESCAPES: u32 = ENABLE_PROCESSED_OUTPUT | ENABLE_VIRTUAL_TERMINAL_PROCESSING;
const ALT_KEY: u16 = 0x12;
const MAX_WRITE: usize = 16 << 10;
const MAX_RECORDS: usize = 1024;

pub struct Tty {
    input: Arc<OwnedHandle>,
    output: File,
    keys: Mutex<Keys>,
    /// The start of a character whose other bytes have yet to be written.
    unfinished: Mutex<Vec<u8>>,
}

/// No thread reads ahead, or it would take the keys that are meant for the shell after a detach.
#[derive(Default)]
struct Keys {
    typed: VecDeque<u8>,
    first_half: Option<u16>,
    wait: Option<Wait>,
}

/// How a console treats what passes through it.
#[derive(Clone, PartialEq)]
pub struct Settings {
    input: u32,
    output: u32,
}

impl Settings {
    /// The same, with every byte passed on as it is.
    pub fn raw(&self) -> Self {
        let cooked = ENABLE_ECHO_INPUT | ENABLE_LINE_INPUT | ENABLE_PROCESSED_INPUT;
        Self {
            input: self.input & !cooked | ENABLE_VIRTUAL_TERMINAL_INPUT | ENABLE_WINDOW_INPUT,
            output: self.output | ESCAPES | DISABLE_NEWLINE_AUTO_RETURN,
        }
    }

    pub fn has_modes_of(&self, other: &Self) -> bool {
        self == other
    }
}

fn open(name: &str) -> io::Result<File> {
    File::options().read(true).write(true).open(name)
}

fn mode(console: &impl AsRawHandle) -> io::Result<u32> {
    let mut mode = 0;
    // SAFETY: the pointer is to a writable number.
    check(unsafe { GetConsoleMode(console.as_raw_handle(), &mut mode) }).map(|()| mode)
}

fn set_mode(console: &impl AsRawHandle, mode: u32) -> io::Result<()> {
    // SAFETY: the call takes only a handle and a number.
    check(unsafe { SetConsoleMode(console.as_raw_handle(), mode) })
}

impl Tty {
    /// The console on standard input.
    pub fn own() -> io::Result<Self> {
        // The standard library takes the pipes of Git Bash's own window for a terminal.
        mode(&io::stdin())
            .or(Err(io::Error::other("it is no Windows console; use Windows Terminal")))?;
        let (input, output) = (Arc::new(open("CONIN$")?.into()), open("CONOUT$")?);
        Ok(Self { input, output, keys: Mutex::default(), unfinished: Mutex::default() })
    }

    pub fn settings(&self) -> io::Result<Settings> {
        Ok(Settings { input: mode(&*self.input)?, output: mode(&self.output)? })
    }

    pub fn apply(&self, settings: &Settings) -> io::Result<()> {
        set_mode(&*self.input, settings.input).and(set_mode(&self.output, settings.output))
    }

    /// About how many typed bytes wait to be read. A key is two events.
    pub fn unread(&self) -> u64 {
        locked(&self.keys).typed.len() as u64 + u64::from(self.events().unwrap_or(0) / 2)
    }

    pub fn discard_input(&self) -> io::Result<()> {
        locked(&self.keys).typed.clear();
        // SAFETY: the call takes only a handle.
        check(unsafe { FlushConsoleInputBuffer(self.input.as_raw_handle()) })
    }

    /// A console has shown what it has taken.
    pub fn discard_output(&self) -> io::Result<()> {
        Ok(())
    }

    fn events(&self) -> io::Result<u32> {
        let mut count = 0;
        // SAFETY: the pointer is to a writable number.
        check(unsafe { GetNumberOfConsoleInputEvents(self.input.as_raw_handle(), &mut count) })?;
        Ok(count)
    }

    /// Takes in the events that wait, so that a read never has to.
    fn take_events(&self, keys: &mut Keys) -> io::Result<()> {
        while keys.typed.len() < MAX_WRITE && self.events()? > 0 {
            let (mut records, mut count) = ([INPUT_RECORD::default(); MAX_RECORDS], 0);
            let (input, into) = (self.input.as_raw_handle(), records.as_mut_ptr());
            // SAFETY: there is room for that many records.
            check(unsafe { ReadConsoleInputW(input, into, MAX_RECORDS as u32, &mut count) })?;
            for record in &records[..count as usize] {
                match u32::from(record.EventType) {
                    // SAFETY: the type says which of the union's fields is set.
                    KEY_EVENT => keys.press(unsafe { &record.Event.KeyEvent }),
                    WINDOW_BUFFER_SIZE_EVENT => drop(deliver(Signal::WINCH)),
                    _ => {}
                }
            }
        }
        Ok(())
    }
}

impl Keys {
    fn press(&mut self, key: &KEY_EVENT_RECORD) {
        // SAFETY: the call that read it fills in this field.
        let unit = unsafe { key.uChar.UnicodeChar };
        let has_control = key.dwControlKeyState & (LEFT_CTRL_PRESSED | RIGHT_CTRL_PRESSED) != 0;
        let is_typed = match (key.bKeyDown != 0, unit) {
            // Ctrl-Space comes as Ctrl-@. Any other key without a character types nothing.
            (true, 0) => has_control && key.wVirtualKeyCode == u16::from(b'2'),
            (true, _) => true,
            // A character that is typed by its number comes when Alt is let go.
            (false, _) => unit != 0 && key.wVirtualKeyCode == ALT_KEY,
        };
        if is_typed && (0xd800..0xdc00).contains(&unit) {
            self.first_half = Some(unit);
        } else if is_typed {
            let units = Vec::from_iter(self.first_half.take().into_iter().chain([unit]));
            let text = String::from_utf16_lossy(&units).repeat(key.wRepeatCount.max(1).into());
            self.typed.extend(text.bytes());
        }
    }
}

impl Descriptor for Tty {
    fn can_read(&self, waker: &Waker) -> bool {
        let mut keys = locked(&self.keys);
        keys.wait = None;
        if self.take_events(&mut keys).is_err() || !keys.typed.is_empty() {
            return true;
        }
        let waker = waker.clone();
        keys.wait = Wait::once(Arc::clone(&self.input), move || waker.wake_by_ref()).ok();
        keys.wait.is_none()
    }

    fn is_console(&self) -> bool {
        true
    }
}

impl Read for &Tty {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut keys = locked(&self.keys);
        self.take_events(&mut keys)?;
        match keys.typed.make_contiguous() {
            [] => Err(ErrorKind::WouldBlock.into()),
            _ => keys.typed.read(buffer),
        }
    }
}

/// As UTF-16, so that the console's code page does not matter and is left alone.
impl Write for &Tty {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let (mut all, taken) = (locked(&self.unfinished), bytes.len().min(MAX_WRITE));
        all.extend_from_slice(&bytes[..taken]);
        let last = all.utf8_chunks().last().map_or(&[][..], |chunk| chunk.invalid());
        let may_go_on = str::from_utf8(last).is_err_and(|error| error.error_len().is_none());
        let whole = all.len() - if may_go_on { last.len() } else { 0 };
        let units: Vec<u16> = String::from_utf8_lossy(&all[..whole]).encode_utf16().collect();
        all.drain(..whole);
        let (output, mut rest) = (self.output.as_raw_handle(), &units[..]);
        while !rest.is_empty() {
            let (length, mut written) = (rest.len() as u32, 0);
            // SAFETY: the text has that length, and the count is writable.
            check(unsafe {
                WriteConsoleW(output, rest.as_ptr(), length, &mut written, std::ptr::null())
            })?;
            rest =
                rest.get(written as usize..).filter(|_| written > 0).ok_or(ErrorKind::WriteZero)?;
        }
        Ok(taken)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Makes the console act on the escape sequences that a command prints.
pub fn allow_escapes() {
    let _ = mode(&io::stdout()).and_then(|mode| set_mode(&io::stdout(), mode | ESCAPES));
}

/// Of the part that is shown. `None` when it is no console.
pub fn dimensions(terminal: &impl Descriptor) -> Option<Dimensions> {
    let screen = terminal.is_console().then(|| open("CONOUT$"))?.ok()?;
    let mut found = CONSOLE_SCREEN_BUFFER_INFO::default();
    // SAFETY: the pointer is to a writable value.
    check(unsafe { GetConsoleScreenBufferInfo(screen.as_raw_handle(), &mut found) }).ok()?;
    let (shown, span) = (found.srWindow, |from: i16, to: i16| u16::try_from(to - from + 1).ok());
    Some(Dimensions { cols: span(shown.Left, shown.Right)?, rows: span(shown.Top, shown.Bottom)? })
}

/// A console has none.
pub fn device_number(_terminal: &impl Descriptor) -> io::Result<u64> {
    Err(ErrorKind::Unsupported.into())
}

pub fn is_own_terminal_alias(_device: u64) -> bool {
    false
}

/// No shell can take a console away.
pub fn is_in_foreground() -> Option<bool> {
    None
}
