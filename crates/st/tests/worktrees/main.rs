//! Worktrees, diffs, merges and discards, in real repositories.

mod agents;
mod creating;
mod diffs;
mod discarding;
mod merging;
mod project;
