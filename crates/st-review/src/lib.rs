//! A worktree for each task, and reviewing, merging and discarding work. Commands and devices
//! both come here, so they follow the same rules.

pub mod create;
pub mod discard;
pub mod merge;
pub mod project;
pub mod review;
mod sides;
pub mod start;
pub mod subject;
pub mod task;
pub mod worktree;

#[cfg(test)]
mod tests {
    use std::path::Path;

    use st_os::stored::Stored;

    fn sample<T: Stored>(name: &str) -> T {
        T::load(&Path::new("src/samples").join(name)).unwrap().unwrap()
    }

    #[test]
    fn version_1_of_each_format_opens() {
        assert_eq!(sample::<crate::worktree::Worktree>("worktree-1.json").branch, "st/fix-login");
        assert_eq!(sample::<crate::project::Approval>("approval-1.json").setup, "npm ci");
        assert!(sample::<crate::start::Start>("start-1.json").is_exact);
        assert!(sample::<crate::sides::Seen>("seen-1.json").tree.starts_with("4b825d"));
    }
}
