//! Sandboxes. One is given a [`Layout`], and knows nothing of what is to run in it or why.
//!
//! Every runtime does one thing here: it starts `st run inside init` as process 1 of fresh
//! namespaces. That process calls back, and all the rest is the same for all of them.

pub mod channel;
pub mod init;
#[cfg_attr(target_os = "linux", path = "kernel/linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "kernel/other.rs")]
pub mod kernel;
mod layout;
pub mod namespace;
pub mod paths;
pub mod proxy;
mod resources;
mod runtimes;
mod sandbox;
mod spec;
mod stamp;
pub mod stop;
pub mod wait;

pub use self::channel::{Job, Jobs, Program};
pub use self::layout::{Bind, Layout};
pub use self::resources::{Enforced, Resources, Size};
pub use self::runtimes::{Container, try_bwrap, try_overlays};
pub use self::sandbox::{Identity, Sandbox};
pub use self::spec::{Mount, Options, Runtime, Spec};
pub use self::stamp::FileStamp;
