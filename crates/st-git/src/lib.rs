//! Running git: in its owner's repositories with their settings, and elsewhere with none.
//!
//! Only [`merge`] runs a hook. Only it and [`worktree`] change a working tree or an index of the owner's.

pub mod branch;
pub mod bundle;
pub mod clone;
mod command;
pub mod diff;
pub mod hunks;
mod leftovers;
mod limited;
pub mod merge;
mod repo;
pub mod repository;
pub mod snapshot;
pub mod status;
mod unkept;
pub mod working_tree;
pub mod worktree;

pub use self::command::{Author, MIN_VERSION, owners_git, plain_git, version};
pub use self::repo::Repo;
