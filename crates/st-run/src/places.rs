//! Where a run's things are, as its sandbox sees them.

pub const PROJECT: &str = "/home/user/project";
pub const WORKERS: &str = "/home/user/workers";
pub const ETC: &str = "/opt/st/etc";
/// Holds a program that is more than one file.
pub const AGENT: &str = "/opt/st/agent";
pub const VAULT: &str = "/opt/st/vault.git";
/// All that the run could write, in the sandbox that reads its work.
pub const MOUNT: &str = "/opt/st/mount";

/// Both are in the sandbox's directory of sockets.
pub const GATE_SOCKET: &str = "gate.sock";
pub const HOOK_SOCKET: &str = "hook.sock";
/// Leads to the gate's socket, on the sandbox's own loopback interface.
pub const GATE_PORT: u16 = 3127;
