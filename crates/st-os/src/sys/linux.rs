//! Linux: `/proc`, pidfds and `SO_PEERCRED`.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd};
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags};
use rustix::net::{AddressFamily, SocketFlags, SocketType};
use rustix::process::{Pid, PidfdFlags};
use rustix::time::ClockId;
use st_core::ids::{Process, ProcessId};

/// Counts time asleep too.
pub const UPTIME_CLOCK: ClockId = ClockId::Boottime;
/// The rest of a longer command line is left out.
const MAX_ARGV_BYTES: u64 = 4096;

pub fn state_directory(home: &Path) -> PathBuf {
    let chosen =
        std::env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|dir| dir.is_absolute());
    chosen.unwrap_or_else(|| home.join(".local/state")).join("st")
}

/// Differs after every reboot.
pub fn boot_id() -> String {
    fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default().trim().to_owned()
}

/// The living process with this pid, without `argv`.
pub fn inspect(pid: u32) -> Option<Process> {
    let mut buffer = [0; 1024];
    let length = File::open(format!("/proc/{pid}/stat")).ok()?.read(&mut buffer).ok()?;
    let stat = String::from_utf8_lossy(&buffer[..length]);
    let (head, tail) = stat.rsplit_once(") ")?;
    let name = head.split_once('(')?.1.to_owned();
    let mut fields = tail.split(' ');
    let first_thread_ended = matches!(fields.next()?, "Z" | "X");
    let parent = fields.next()?.parse().ok()?;
    // Its locks and sockets go only with its last thread.
    let threads: u32 = fields.nth(15)?.parse().ok()?;
    if first_thread_ended && threads <= 1 {
        return None;
    }
    let start = fields.nth(1)?.parse().ok()?;
    Some(Process { id: ProcessId { pid, start }, parent, name, argv: Vec::new() })
}

pub fn argv(pid: u32) -> Vec<String> {
    let mut bytes = Vec::new();
    let _ = File::open(format!("/proc/{pid}/cmdline"))
        .and_then(|file| file.take(MAX_ARGV_BYTES).read_to_end(&mut bytes));
    // A program that sets its title pads the rest with zeros.
    String::from_utf8_lossy(&bytes)
        .trim_end_matches('\0')
        .split_terminator('\0')
        .map(str::to_owned)
        .collect()
}

pub fn environment_block(pid: u32) -> Option<Vec<u8>> {
    fs::read(format!("/proc/{pid}/environ")).ok()
}

/// The device number of this process's controlling terminal.
pub fn controlling_device() -> Option<u64> {
    let stat = fs::read_to_string("/proc/self/stat").ok()?;
    stat.rsplit_once(") ")?.1.split(' ').nth(4)?.parse().ok()
}

pub fn cwd(pid: u32) -> Option<PathBuf> {
    fs::read_link(format!("/proc/{pid}/cwd")).ok()
}

pub fn children(pid: u32) -> Vec<u32> {
    static KERNEL_LISTS_CHILDREN: std::sync::LazyLock<bool> =
        std::sync::LazyLock::new(|| Path::new("/proc/thread-self/children").exists());
    if !*KERNEL_LISTS_CHILDREN {
        let is_child = |other: &u32| inspect(*other).is_some_and(|process| process.parent == pid);
        return numbered_entries("/proc").filter(is_child).collect();
    }
    let lists = numbered_entries(&format!("/proc/{pid}/task")).filter_map(|thread| {
        fs::read_to_string(format!("/proc/{pid}/task/{thread}/children")).ok()
    });
    lists.collect::<String>().split_whitespace().filter_map(|child| child.parse().ok()).collect()
}

fn numbered_entries(dir: &str) -> impl Iterator<Item = u32> + use<> {
    fs::read_dir(dir)
        .into_iter()
        .flatten()
        .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
}

/// A descriptor that turns readable when that very process ends; `None` if it has.
pub fn exit_watch(id: ProcessId) -> io::Result<Option<OwnedFd>> {
    let Some(pid) = i32::try_from(id.pid).ok().and_then(Pid::from_raw) else { return Ok(None) };
    match rustix::process::pidfd_open(pid, PidfdFlags::empty()) {
        Ok(watch) => Ok(crate::sys::process::is_alive(id).then_some(watch)),
        Err(rustix::io::Errno::SRCH) => Ok(None),
        Err(error) => Err(error.into()),
    }
}

pub fn nonblocking_socket(family: AddressFamily, kind: SocketType) -> io::Result<OwnedFd> {
    Ok(rustix::net::socket_with(family, kind, SocketFlags::CLOEXEC | SocketFlags::NONBLOCK, None)?)
}

pub fn peer_uid(socket: BorrowedFd<'_>) -> io::Result<u32> {
    Ok(peer(socket)?.uid)
}

/// 0 when the peer is outside this pid namespace.
pub fn peer_pid(socket: BorrowedFd<'_>) -> io::Result<u32> {
    Ok(peer(socket)?.pid.unsigned_abs())
}

fn peer(socket: BorrowedFd<'_>) -> io::Result<libc::ucred> {
    let mut peer = libc::ucred { pid: 0, uid: 0, gid: 0 };
    let mut length = size_of::<libc::ucred>() as libc::socklen_t;
    // SAFETY: `peer` is a writable `ucred` and `length` is its size, as SO_PEERCRED requires.
    let result = unsafe {
        libc::getsockopt(
            socket.as_raw_fd(),
            libc::SOL_SOCKET,
            libc::SO_PEERCRED,
            (&raw mut peer).cast(),
            &mut length,
        )
    };
    if result == 0 { Ok(peer) } else { Err(io::Error::last_os_error()) }
}

/// Calls `act` with a short path to `name` in `dir`.
pub fn in_directory<T>(
    dir: &Path,
    name: &Path,
    act: impl FnOnce(&Path) -> io::Result<T>,
) -> io::Result<T> {
    let dir =
        rustix::fs::open(dir, OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty())?;
    act(&Path::new(&format!("/proc/self/fd/{}", dir.as_raw_fd())).join(name))
}

/// A path that runs this program. After an upgrade has replaced the file, that is the new one.
pub fn own_executable() -> io::Result<PathBuf> {
    let path = std::env::current_exe()?;
    let replacement =
        path.to_str().and_then(|path| path.strip_suffix(" (deleted)")).map(PathBuf::from);
    Ok([path]
        .into_iter()
        .chain(replacement)
        .find(|path| path.exists())
        .unwrap_or("/proc/self/exe".into()))
}

/// For a statically linked st, before it starts a thread. glibc would otherwise load the host's NSS
/// modules, which belong to another version of it and can crash this one. These two are built in.
pub fn look_names_up_without_modules() {
    #[cfg(target_env = "gnu")]
    for (database, services) in [(c"hosts", c"files dns"), (c"passwd", c"files")] {
        use std::ffi::{c_char, c_int};
        unsafe extern "C" {
            fn __nss_configure_lookup(database: *const c_char, services: *const c_char) -> c_int;
        }
        // SAFETY: it is declared as in glibc's <nss.h>, and only reads the two C strings.
        unsafe { __nss_configure_lookup(database.as_ptr(), services.as_ptr()) };
    }
}

/// Once glibc has freed one large block, it keeps later ones of that size instead of returning them.
/// Setting its threshold, even to the default, stops that.
pub fn return_large_blocks_when_freed() {
    // SAFETY: this only sets a number in the allocator, under the allocator's own lock.
    #[cfg(target_env = "gnu")]
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 128 << 10);
    }
}

/// Who owns the open TCP connection from one port of 127.0.0.1 to another.
pub fn loopback_user(from: u16, to: u16) -> Option<u32> {
    let host = u32::from_ne_bytes([127, 0, 0, 1]);
    let ends = format!("{host:08X}:{from:04X} {host:08X}:{to:04X} 01 ");
    let table = io::BufReader::new(File::open("/proc/net/tcp").ok()?);
    let row = io::BufRead::lines(table).map_while(Result::ok).find(|row| row.contains(&ends))?;
    row.split_whitespace().nth(7)?.parse().ok()
}

#[cfg(test)]
mod tests {
    use std::process::{Command, Stdio};

    use super::*;
    use crate::sys::process::is_alive;

    #[test]
    fn a_process_lives_until_its_last_thread_ends() {
        use rustix::process::{WaitId, WaitIdOptions};
        const SOURCE: &str = r#"
            #include <pthread.h>
            #include <unistd.h>
            pthread_t first, second;
            void *outlive(void *byte) {
                pthread_join(first, 0);
                write(1, ".", 1);
                read(0, &byte, 1);
                _exit(0);
            }
            int main(void) {
                first = pthread_self();
                pthread_create(&second, 0, outlive, 0);
                pthread_exit(0);
            }"#;
        let dir = tempfile::tempdir().unwrap();
        std::fs::write(dir.path().join("main.c"), SOURCE).unwrap();
        let built =
            Command::new("cc").args(["-w", "-pthread", "main.c"]).current_dir(&dir).status();
        assert!(built.unwrap().success());
        let mut program = Command::new(dir.path().join("a.out"));
        let mut child = program.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        std::io::Read::read_exact(child.stdout.as_mut().unwrap(), &mut [0]).unwrap();
        let stat = format!("/proc/{}/stat", child.id());
        while !std::fs::read_to_string(&stat).unwrap().contains(") Z ") {
            std::thread::yield_now();
        }
        let id = inspect(child.id()).expect("it still has a thread, and its files").id;

        drop(child.stdin.take());
        let pid = rustix::process::Pid::from_child(&child);
        let unreaped = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
        rustix::process::waitid(WaitId::Pid(pid), unreaped).unwrap();
        assert!(!is_alive(id));
        child.wait().unwrap();
    }
}
