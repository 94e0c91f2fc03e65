//! A run's repositories. The owner's commit goes into a vault outside the mount and is cloned from
//! there.
//!
//! Outside the sandbox, git runs only in the owner's repository, in the vault, and in clones that
//! no sandbox has seen yet.

mod clones;
mod source;

pub use self::clones::RunClone;
pub(crate) use self::clones::{CHECKOUT_INDEX, allocate, check_independent};
pub(crate) use self::source::working_tree;
pub use self::source::{Source, Uncommitted};
