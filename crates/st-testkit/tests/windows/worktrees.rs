//! A task in a worktree, with Git for Windows.

use st_testkit::{Home, Ran};

#[test]
fn a_worktree_is_set_up_read_merged_and_discarded() {
    let home = Home::new();
    let git = |arguments: &[&str]| Ran::from(home.command("git").args(arguments), b"").ok();
    home.write(".gitconfig", "[user]\nname = Test\nemail = test@example.com\n");
    let setup = "echo made > made.txt";
    home.write("project/.st.toml", format!("[worktree]\nsetup = '{setup}'\n"));
    git(&["init", "--initial-branch", "main"]);
    git(&["add", "."]);
    git(&["commit", "--message", "Begin"]);

    home.terminal_with(&["--worktree", "--name", "task", "--approve-setup", setup], &["cmd"]);
    assert!(home.st(&["diff", "task"]).ok().contains("+made"));
    home.st(&["merge", "task"]).ok();
    assert_eq!(home.read("project/made.txt").trim_end(), "made");
    home.st(&["discard", "task"]).ok();
    assert!(!home.project().join(".st/worktrees/task").exists());
}
