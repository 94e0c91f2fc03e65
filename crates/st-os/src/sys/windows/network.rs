//! This machine on a network.

use std::io;
use std::net::SocketAddr;
use std::os::windows::io::AsRawSocket;

use tokio::net::TcpSocket;
use windows_sys::Win32::NetworkManagement::IpHelper::{
    GetExtendedTcpTable, TCP_TABLE_OWNER_PID_CONNECTIONS,
};
use windows_sys::Win32::Networking::WinSock::{AF_INET, IPPROTO_IPV6, IPV6_V6ONLY, setsockopt};
use windows_sys::Win32::System::SystemInformation::{ComputerNameDnsHostname, GetComputerNameExW};
use windows_sys::Win32::System::Threading::PROCESS_QUERY_LIMITED_INFORMATION;

use super::handle::text_from;
use super::{kernel, security};

/// With more connections than this on the machine, nobody is known to own one.
const MAX_CONNECTIONS: usize = 1 << 15;

pub fn host_name() -> String {
    // SAFETY: the buffer has the length that is given.
    let found = text_from(|into, mut room| unsafe {
        GetComputerNameExW(ComputerNameDnsHostname, into, &mut room) != 0
    });
    found.unwrap_or_default().to_string_lossy().into_owned()
}

/// Makes `[::]` mean IPv4 as well, which it does not by default.
pub fn accept_ipv4_too(socket: &TcpSocket) -> io::Result<()> {
    let (socket, off) = (socket.as_raw_socket() as usize, 0_u32.to_ne_bytes());
    // SAFETY: the socket is open, and the value has the length that is given.
    match unsafe { setsockopt(socket, IPPROTO_IPV6, IPV6_V6ONLY, off.as_ptr(), 4) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

/// Lets a restarted server have its port at once. That is so already, and `SO_REUSEADDR` here would
/// let two programs listen on one port.
pub fn allow_rebinding(_socket: &TcpSocket) -> io::Result<()> {
    Ok(())
}

/// Whether the system says that another user made the loopback connection from `peer` to `own`.
pub fn is_another_users(peer: SocketAddr, own: SocketAddr) -> bool {
    // A count, then six numbers for each: its state, two addresses with their ports, and a pid.
    let mut table = vec![0_u32; 1 + 6 * MAX_CONNECTIONS];
    let (mut size, class) = (size_of_val(&table[..]) as u32, TCP_TABLE_OWNER_PID_CONNECTIONS);
    // SAFETY: the table is writable for `size` bytes.
    unsafe {
        GetExtendedTcpTable(table.as_mut_ptr().cast(), &mut size, 0, AF_INET.into(), class, 0)
    };
    let (host, port) =
        (u32::from_ne_bytes([127, 0, 0, 1]), |field: u32| u16::from_be(field as u16));
    let mut rows = table[1..].as_chunks::<6>().0.iter().take(table[0] as usize);
    let row = rows.find(|[_, from, from_port, to, to_port, _]| {
        (*from, port(*from_port), *to, port(*to_port)) == (host, peer.port(), host, own.port())
    });
    let Some([.., pid @ (1..)]) = row else { return false };
    let process = kernel::open(*pid, PROCESS_QUERY_LIMITED_INFORMATION);
    match process.and_then(|process| security::user_of(&process)) {
        Ok(user) => security::user().is_ok_and(|own| own != user),
        Err(error) => error.kind() == io::ErrorKind::PermissionDenied,
    }
}
