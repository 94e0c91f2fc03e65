//! Local sockets, as named pipes.
//!
//! All users share one namespace of pipes. So a pipe's name is random, and the socket's path is a
//! private file that holds it. Only this user may open the pipe or add an instance. Its name is free
//! again once its process has ended, so a client also checks who owns what it has opened.

mod listener;
mod pipe;
mod port;
mod stream;

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::AsRawHandle;
use std::path::Path;
use std::time::{Duration, Instant};

use windows_sys::Win32::Foundation::ERROR_PIPE_BUSY;
use windows_sys::Win32::Storage::FileSystem::{FILE_FLAG_OVERLAPPED, SECURITY_IDENTIFICATION};
use windows_sys::Win32::System::Pipes::{GetNamedPipeClientProcessId, GetNamedPipeServerProcessId};

pub use self::listener::{AsyncListener, Listener};
use self::pipe::Pipe;
pub use self::stream::{AsyncStream, Stream};
use self::stream::{Connection, End};
use super::handle::{check, is};
use super::security::{self, Security};
use super::{files, permissions};

/// The longest path of a socket that another program can open.
pub const MAX_DIRECT_PATH: usize = 107;
const PREFIX: &str = r"\\.\pipe\st-";
const RANDOM_LETTERS: usize = 26;
/// How long `connect` gives a listener to make another instance.
const BUSY_TIME: Duration = Duration::from_secs(1);

/// Listens at `path`, failing with `AddrInUse` if something is there already.
pub fn listen(path: &Path) -> io::Result<Listener> {
    let name = format!("{PREFIX}{}", crate::random::name::<RANDOM_LETTERS>()?);
    let listener = Listener::named(&name)?;
    match permissions::create_new_private(path) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Err(ErrorKind::AddrInUse.into()),
        file => file?.write_all(name.as_bytes()).map(|()| listener),
    }
}

/// Listens at `path` in place of whatever was there.
pub fn listen_replacing(path: &Path) -> io::Result<Listener> {
    match files::remove_in_use(path) {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(error),
        _ => listen(path),
    }
}

fn open(path: &Path, patience: Duration) -> io::Result<End> {
    let mut name = String::new();
    File::open(path)?.take((PREFIX.len() + RANDOM_LETTERS) as u64).read_to_string(&mut name)?;
    let is_name = |random: &str| random.bytes().all(|byte| byte.is_ascii_alphanumeric());
    if !name.strip_prefix(PREFIX).is_some_and(is_name) {
        return Err(ErrorKind::ConnectionRefused.into());
    }
    let mut options = File::options();
    // Whoever listens may learn who this is, but may not act as this user.
    options.read(true).write(true).security_qos_flags(SECURITY_IDENTIFICATION);
    options.custom_flags(FILE_FLAG_OVERLAPPED);
    let start = Instant::now();
    let pipe = loop {
        let error = match options.open(&name) {
            Ok(pipe) => break pipe,
            Err(error) => error,
        };
        return Err(match error.kind() {
            ErrorKind::NotFound => ErrorKind::ConnectionRefused.into(),
            ErrorKind::PermissionDenied => io::Error::new(
                ErrorKind::PermissionDenied,
                "access is denied; if that st runs as administrator, so must this command",
            ),
            _ if !is(&error, &[ERROR_PIPE_BUSY]) => error,
            _ if start.elapsed() >= patience => ErrorKind::WouldBlock.into(),
            _ => {
                std::thread::sleep(Duration::from_millis(2));
                continue;
            }
        });
    };
    if Security::of_pipe(&pipe)?.owner().as_deref() != Some(security::user()?) {
        return Err(io::Error::new(ErrorKind::PermissionDenied, "the pipe is another user's"));
    }
    Ok(End { pipe: Pipe::new(pipe.into())?, is_server: false })
}

/// Connects without ever waiting, so a full backlog is an error: see `may_be_busy`. The stream is
/// non-blocking.
pub fn connect_nonblocking(path: &Path) -> io::Result<Stream> {
    let stream = Stream::new(open(path, Duration::ZERO)?);
    stream.set_nonblocking().map(|()| stream)
}

/// As `connect_nonblocking`, but reads and writes on the stream block.
pub fn connect(path: &Path) -> io::Result<Stream> {
    open(path, BUSY_TIME).map(Stream::new)
}

/// Whether a connection may have failed only because the listener's backlog is full.
pub fn may_be_busy(error: &io::Error) -> bool {
    error.kind() == ErrorKind::WouldBlock
}

/// The system has checked that a client is this user, and `open` that a server is.
pub fn ensure_same_user(_socket: &impl Connection) -> io::Result<()> {
    Ok(())
}

/// The pid at the other end.
pub fn same_user_peer(socket: &impl Connection) -> io::Result<u32> {
    let (End { pipe, is_server }, mut pid) = (socket.end(), 0);
    let ask = if *is_server { GetNamedPipeClientProcessId } else { GetNamedPipeServerProcessId };
    // SAFETY: the pipe is open, and the pointer is to a writable number.
    check(unsafe { ask(pipe.handle.as_raw_handle(), &mut pid) }).map(|()| pid)
}
