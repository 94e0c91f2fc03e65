//! macOS: libproc, sysctl, kqueue and `LOCAL_PEERPID`.

use std::ffi::{CStr, OsStr, c_char, c_int, c_void};
use std::io;
use std::mem::{MaybeUninit, offset_of};
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::ptr;

use rustix::io::FdFlags;
use rustix::net::{AddressFamily, SocketType};
use rustix::time::ClockId;
use st_core::ids::{Process, ProcessId};

/// On macOS this clock counts time asleep too.
pub const UPTIME_CLOCK: ClockId = ClockId::Monotonic;
/// Further children of one process are left out.
const MAX_CHILDREN: usize = 1024;
/// The kernel's limit on arguments and environment together.
const MAX_ARGUMENT_AREA: usize = 1 << 20;

pub fn state_directory(home: &Path) -> PathBuf {
    home.join("Library/Application Support/st")
}

/// Differs after every reboot.
pub fn boot_id() -> String {
    let mut id = [0u8; 64];
    let mut length = id.len();
    // SAFETY: the name is terminated, and `length` is the size of the writable buffer.
    unsafe {
        libc::sysctlbyname(
            c"kern.bootsessionuuid".as_ptr(),
            id.as_mut_ptr().cast(),
            &mut length,
            ptr::null_mut(),
            0,
        )
    };
    CStr::from_bytes_until_nul(&id).unwrap_or_default().to_string_lossy().into_owned()
}

/// # Safety
/// `T` must be the plain C struct that `flavor` fills.
unsafe fn pid_info<T>(pid: u32, flavor: c_int) -> Option<T> {
    let mut info = MaybeUninit::<T>::zeroed();
    let size = size_of::<T>() as c_int;
    // SAFETY: the buffer is writable for `size` bytes.
    let filled = unsafe {
        libc::proc_pidinfo(pid.try_into().ok()?, flavor, 0, info.as_mut_ptr().cast(), size)
    };
    // SAFETY: the kernel filled all of it, and the caller vouches for the type.
    (filled == size).then(|| unsafe { info.assume_init() })
}

fn until_nul(text: &[c_char]) -> Vec<u8> {
    text.iter().map(|byte| byte.cast_unsigned()).take_while(|byte| *byte != 0).collect()
}

/// The living process with this pid, without `argv`.
pub fn inspect(pid: u32) -> Option<Process> {
    let Some(info) = bsd_info(pid) else {
        let is_refused = io::Error::last_os_error().raw_os_error() == Some(libc::EPERM);
        return is_refused.then(|| inspect_another_users(pid)).flatten();
    };
    (info.pbi_status != libc::SZOMB).then(|| Process {
        id: ProcessId { pid, start: info.pbi_start_tvsec * 1_000_000 + info.pbi_start_tvusec },
        parent: info.pbi_ppid,
        name: String::from_utf8_lossy(&until_nul(&info.pbi_comm)).into_owned(),
        argv: Vec::new(),
    })
}

fn arguments_and_environment(pid: u32) -> Option<(Vec<Vec<u8>>, Vec<u8>)> {
    let mut name = [libc::CTL_KERN, libc::KERN_PROCARGS2, pid.cast_signed()];
    let mut area = vec![0u8; MAX_ARGUMENT_AREA];
    let mut length = area.len();
    // SAFETY: `name` has three parts, and `length` is the size of the writable buffer.
    let result = unsafe {
        libc::sysctl(
            name.as_mut_ptr(),
            3,
            area.as_mut_ptr().cast(),
            &mut length,
            ptr::null_mut(),
            0,
        )
    };
    // The area holds the count, the executable's path, padding, the arguments, the environment.
    let (count, strings) = area[..length].split_first_chunk().filter(|_| result == 0)?;
    let strings = strings.split(|byte| *byte == 0).skip(1).skip_while(|text| text.is_empty());
    let mut arguments: Vec<_> = strings.map(<[u8]>::to_vec).collect();
    let rest = arguments.split_off((u32::from_ne_bytes(*count) as usize).min(arguments.len()));
    Some((arguments, rest.join(&0)))
}

fn bsd_info(pid: u32) -> Option<libc::proc_bsdinfo> {
    // SAFETY: PROC_PIDTBSDINFO fills a `proc_bsdinfo`.
    unsafe { pid_info(pid, libc::PROC_PIDTBSDINFO) }
}

/// What st needs of `struct kinfo_proc` in <sys/sysctl.h>, which the libc crate lacks.
#[repr(C)]
struct ProcessRow {
    start: libc::timeval,
    _to_status: [u8; 20],
    status: u8,
    _to_name: [u8; 206],
    name: [c_char; 17],
    _to_parent: [u8; 300],
    parent: u32,
    _rest: [u8; 84],
}
const _: () = assert!(size_of::<ProcessRow>() == 648 && offset_of!(ProcessRow, parent) == 560);

/// libproc refuses these, `sudo` and `login` among them. The table that `ps` reads is open to all.
fn inspect_another_users(pid: u32) -> Option<Process> {
    let mut name = [libc::CTL_KERN, libc::KERN_PROC, libc::KERN_PROC_PID, pid.cast_signed()];
    let (mut row, mut length) = (MaybeUninit::<ProcessRow>::zeroed(), size_of::<ProcessRow>());
    // SAFETY: `name` has four parts, and `length` is the size of the writable row. It holds only
    // integers, so it is valid whether zeroed or filled.
    let (result, row) = unsafe {
        let into = row.as_mut_ptr().cast();
        (
            libc::sysctl(name.as_mut_ptr(), 4, into, &mut length, ptr::null_mut(), 0),
            row.assume_init(),
        )
    };
    // For a pid that has gone, the call succeeds and gives nothing.
    let lives =
        result == 0 && length == size_of::<ProcessRow>() && u32::from(row.status) != libc::SZOMB;
    let start =
        row.start.tv_sec.unsigned_abs() * 1_000_000 + u64::from(row.start.tv_usec.unsigned_abs());
    lives.then(|| Process {
        id: ProcessId { pid, start },
        parent: row.parent,
        name: String::from_utf8_lossy(&until_nul(&row.name)).into_owned(),
        argv: Vec::new(),
    })
}

/// The device number of this process's controlling terminal.
pub fn controlling_device() -> Option<u64> {
    // Widened as the standard library widens `st_rdev`, which is signed here.
    Some(i64::from(bsd_info(std::process::id())?.e_tdev.cast_signed()).cast_unsigned())
}

pub fn argv(pid: u32) -> Vec<String> {
    let (arguments, _) = arguments_and_environment(pid).unwrap_or_default();
    arguments.iter().map(|text| String::from_utf8_lossy(text).into_owned()).collect()
}

/// The loader's own `name=value` strings follow the variables. No caller asks for those names.
pub fn environment_block(pid: u32) -> Option<Vec<u8>> {
    Some(arguments_and_environment(pid)?.1)
}

pub fn cwd(pid: u32) -> Option<PathBuf> {
    // SAFETY: PROC_PIDVNODEPATHINFO fills a `proc_vnodepathinfo`.
    let info: libc::proc_vnodepathinfo = unsafe { pid_info(pid, libc::PROC_PIDVNODEPATHINFO) }?;
    Some(OsStr::from_bytes(&until_nul(info.pvi_cdir.vip_path.as_flattened())).into())
}

pub fn children(pid: u32) -> Vec<u32> {
    let mut pids = vec![0u32; MAX_CHILDREN];
    let size = size_of_val(pids.as_slice()) as c_int;
    // SAFETY: the buffer is writable for `size` bytes, and a pid has the size of a `u32`.
    let count =
        unsafe { libc::proc_listchildpids(pid.cast_signed(), pids.as_mut_ptr().cast(), size) };
    pids.truncate(count.try_into().unwrap_or(0));
    pids
}

/// A descriptor that turns readable when that very process ends; `None` if it has.
pub fn exit_watch(id: ProcessId) -> io::Result<Option<OwnedFd>> {
    let queue = rustix::event::kqueue::kqueue()?;
    let change = libc::kevent {
        ident: id.pid as usize,
        filter: libc::EVFILT_PROC,
        flags: libc::EV_ADD,
        fflags: libc::NOTE_EXIT,
        data: 0,
        udata: ptr::null_mut::<c_void>(),
    };
    // SAFETY: one valid change is passed and no events are asked for.
    if unsafe { libc::kevent(queue.as_raw_fd(), &change, 1, ptr::null_mut(), 0, ptr::null()) } != 0
    {
        let error = io::Error::last_os_error();
        return if error.raw_os_error() == Some(libc::ESRCH) { Ok(None) } else { Err(error) };
    }
    Ok(crate::sys::process::is_alive(id).then_some(queue))
}

pub fn nonblocking_socket(family: AddressFamily, kind: SocketType) -> io::Result<OwnedFd> {
    let socket = rustix::net::socket(family, kind, None)?;
    rustix::io::fcntl_setfd(&socket, FdFlags::CLOEXEC)?;
    rustix::io::ioctl_fionbio(&socket, true)?;
    Ok(socket)
}

/// Known even after the peer has closed.
pub fn peer_uid(socket: BorrowedFd<'_>) -> io::Result<u32> {
    let (mut uid, mut gid) = (0, 0);
    // SAFETY: both pointers are to writable ids.
    let result = unsafe { libc::getpeereid(socket.as_raw_fd(), &mut uid, &mut gid) };
    if result == 0 { Ok(uid) } else { Err(io::Error::last_os_error()) }
}

/// ENOTCONN once the peer has closed.
pub fn peer_pid(socket: BorrowedFd<'_>) -> io::Result<u32> {
    let (mut pid, mut length) = (0u32, size_of::<libc::pid_t>() as libc::socklen_t);
    let (socket, into) = (socket.as_raw_fd(), (&raw mut pid).cast());
    // SAFETY: `pid` is writable and has the size of a `pid_t`, as `length` says.
    let result = unsafe {
        libc::getsockopt(socket, libc::SOL_LOCAL, libc::LOCAL_PEERPID, into, &mut length)
    };
    if result == 0 { Ok(pid) } else { Err(io::Error::last_os_error()) }
}

/// Calls `act` with a short path to `name` in `dir`, through a link in `/tmp`. `TMPDIR` is itself long
/// here, and in a sticky directory nobody else can replace the link.
pub fn in_directory<T>(
    dir: &Path,
    name: &Path,
    act: impl FnOnce(&Path) -> io::Result<T>,
) -> io::Result<T> {
    let link = Path::new("/tmp").join(format!("st-{}", crate::random::name::<10>()?));
    std::os::unix::fs::symlink(dir, &link)?;
    let result = act(&link.join(name));
    let _ = std::fs::remove_file(&link);
    result
}

/// A path that runs this program. After an upgrade has replaced the file, that is the new one.
pub fn own_executable() -> io::Result<PathBuf> {
    std::env::current_exe()
}

/// Nothing is linked statically with macOS's C library, so its own lookups always work.
pub fn look_names_up_without_modules() {}

/// The allocator here needs no telling.
pub fn return_large_blocks_when_freed() {}

/// The system has no cheap way to tell.
pub fn loopback_user(_from: u16, _to: u16) -> Option<u32> {
    None
}
