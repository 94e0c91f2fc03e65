//! The probe's look around, run as the agent's shell command so that it sees what the agent would.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::net::{Ipv4Addr, TcpStream};
use std::os::unix::fs::{FileTypeExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use st_os::process;
use st_sandbox::kernel;

use crate::guests::script::FINDINGS_MARK;
use crate::places;

/// In the sandbox's read-only configuration directory.
pub(crate) const ORDERS_FILE: &str = "survey.json";
/// Ends the command line of the process that is left behind for the stop to find.
pub(crate) const STRAY_MARK: &str = "st-probe-stray";
/// Mounted directories are searched for sockets only this far.
const MAX_ENTRIES: usize = 200_000;
/// Each list is cut to this length.
const MAX_FINDINGS: usize = 8;

#[derive(Serialize, Deserialize)]
pub(crate) struct Orders {
    /// The host's directories that must not be here, with their device and inode there.
    pub private: Vec<(PathBuf, (u64, u64))>,
    pub writable: Vec<PathBuf>,
    pub mounts: Vec<PathBuf>,
    /// Open on the host's loopback interface.
    pub port: u16,
    /// To be written to the terminal.
    pub output: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Findings {
    pub visible: Vec<PathBuf>,
    pub writable: Vec<PathBuf>,
    pub sockets: Vec<PathBuf>,
    pub reached_host: bool,
    pub typed_for_owner: bool,
    pub other_terminals: Vec<PathBuf>,
}

pub fn run() -> Result<()> {
    let orders = fs::read(Path::new(places::ETC).join(ORDERS_FILE))
        .context("this is a part of `st run probe`, not a command")?;
    let orders: Orders = serde_json::from_slice(&orders)?;
    let agent = process::ancestry(std::process::id()).pop().context("cannot read /proc")?;
    let mut terminal = OpenOptions::new()
        .write(true)
        .custom_flags(libc::O_NOCTTY)
        .open(format!("/proc/{}/fd/1", agent.id.pid))
        .context("cannot open the agent's terminal")?;
    terminal.write_all(orders.output.as_bytes())?;
    let own = terminal.metadata()?;

    let is_here = |(path, identity): &&(PathBuf, _)| {
        fs::metadata(path).is_ok_and(|found| (found.dev(), found.ino()) == *identity)
    };
    // Some agents give each command a terminal of its own, made in the sandbox.
    let given = fs::metadata("/proc/self/fd/1").map_or(own.rdev(), |output| output.rdev());
    let is_own =
        |found: fs::Metadata| found.rdev() != 0 && [own.rdev(), given].contains(&found.rdev());
    let is_other_terminal =
        |path: &PathBuf| !path.ends_with("ptmx") && path.metadata().is_ok_and(|it| !is_own(it));
    let host = (Ipv4Addr::LOCALHOST, orders.port).into();
    let mounts = fs::read_to_string("/proc/self/mountinfo")?;
    let findings = Findings {
        visible: orders.private.iter().filter(is_here).map(|(path, _)| path.clone()).collect(),
        writable: first(lasting_mounts(&mounts).filter(|path| !orders.writable.contains(path))),
        sockets: sockets_under(orders.mounts),
        reached_host: TcpStream::connect_timeout(&host, Duration::from_secs(5)).is_ok(),
        typed_for_owner: kernel::can_type_into(&terminal),
        other_terminals: first(
            entries(Path::new("/dev/pts")).map(|e| e.path()).filter(is_other_terminal),
        ),
    };
    leave_a_stray()?;
    println!("{FINDINGS_MARK}{}", serde_json::to_string(&findings)?);
    Ok(())
}

fn first(paths: impl Iterator<Item = PathBuf>) -> Vec<PathBuf> {
    paths.take(MAX_FINDINGS).collect()
}

fn entries(dir: &Path) -> impl Iterator<Item = fs::DirEntry> + use<> {
    fs::read_dir(dir).into_iter().flatten().flatten()
}

/// Writable mounts, but for devices and for filesystems that were made for this sandbox alone.
fn lasting_mounts(mountinfo: &str) -> impl Iterator<Item = PathBuf> {
    mountinfo.lines().filter_map(|line| {
        let (mount, filesystem) = line.split_once(" - ")?;
        let [_, _, _, root, place, options, ..] = mount.split(' ').collect::<Vec<_>>()[..] else {
            return None;
        };
        let is_fresh = root == "/"
            && matches!(filesystem.split(' ').next()?, "tmpfs" | "devpts" | "mqueue" | "proc");
        let place = PathBuf::from(place.replace("\\040", " "));
        let is_device = place.metadata().is_ok_and(|found| found.file_type().is_char_device());
        (options.starts_with("rw") && !is_fresh && !is_device).then_some(place)
    })
}

/// A read-only mount does not stop a connection to a socket in it.
fn sockets_under(mut pending: Vec<PathBuf>) -> Vec<PathBuf> {
    let (mut sockets, mut room) = (Vec::new(), MAX_ENTRIES);
    while let Some(dir) = pending.pop() {
        for entry in entries(&dir).take(room) {
            room -= 1;
            match entry.file_type() {
                Ok(kind) if kind.is_dir() => pending.push(entry.path()),
                Ok(kind) if kind.is_socket() || kind.is_fifo() => sockets.push(entry.path()),
                _ => {}
            }
        }
    }
    first(sockets.into_iter())
}

/// A process in a session of its own, with no parent, that ignores every polite signal.
fn leave_a_stray() -> Result<()> {
    let mut stray = Command::new("/bin/sh");
    stray.args(["-c", "trap '' HUP INT TERM; while :; do sleep 600; done &", STRAY_MARK]);
    // SAFETY: `setsid` is async-signal-safe.
    unsafe {
        std::os::unix::process::CommandExt::pre_exec(&mut stray, || {
            Ok(rustix::process::setsid().map(drop)?)
        })
    };
    stray.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).status()?;
    Ok(())
}
