//! This machine on a network.

use std::io;
use std::net::SocketAddr;

use tokio::net::TcpSocket;

pub fn host_name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

/// Makes `[::]` mean IPv4 as well, whatever the system's default.
pub fn accept_ipv4_too(socket: &TcpSocket) -> io::Result<()> {
    Ok(rustix::net::sockopt::set_ipv6_v6only(socket, false)?)
}

/// Whether the system says that another user made the loopback connection from `peer` to `own`.
pub fn is_another_users(peer: SocketAddr, own: SocketAddr) -> bool {
    let user = crate::sys::kernel::loopback_user(peer.port(), own.port());
    user.is_some_and(|user| user != rustix::process::geteuid().as_raw())
}

/// Lets a restarted server have its port at once.
pub fn allow_rebinding(socket: &TcpSocket) -> io::Result<()> {
    socket.set_reuseaddr(true)
}
