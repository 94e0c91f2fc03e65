//! The programs that can make a sandbox.

mod bwrap;
mod container;
mod scope;
mod system;

use std::process::Command;

use anyhow::Result;

pub use self::bwrap::{try_bwrap, try_overlays};
pub use self::container::Container;
use crate::layout::Layout;
use crate::resources::Resources;
use crate::spec::Runtime;

pub(crate) trait Driver {
    fn command(&self, layout: &Layout, limits: Option<Resources>) -> Result<Command>;

    /// Whether a start that failed with this error output did so because of its limits.
    fn refused_limits(&self, said: &str) -> bool;

    /// The runtime's own name for the sandbox that it has started, if it keeps one.
    fn container(&self, _layout: &Layout) -> Result<Option<Container>> {
        Ok(None)
    }
}

pub(crate) fn driver(runtime: Runtime) -> &'static dyn Driver {
    match runtime {
        Runtime::Bwrap => &bwrap::Bwrap,
        Runtime::Podman | Runtime::Docker => &container::Engine,
    }
}
