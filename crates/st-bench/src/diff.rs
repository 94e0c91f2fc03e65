//! `st diff --stat` in a repository of 30,000 files, beside git.

use st_testkit::{Home, Ran};

use crate::measure::{median, time};
use crate::report::{Report, Target};

const EDITS: &str = "for n in 1 2 3 4 5 6 7 8 9; do echo more >>d$n/f$n; echo $n >d$n/new; done
    git mv d0/f0 moved";
/// Untracked files and renames too, with no change to the index.
const BY_GIT: &str = r#"cp -p "$(git rev-parse --git-path index)" "$TMPDIR/index"
    export GIT_INDEX_FILE="$TMPDIR/index"
    git add --all && git diff --cached --numstat --find-renames main"#;

/// A home whose project has that many small files, committed and packed.
pub fn large_project(files: usize) -> Home {
    let home = Home::new();
    for number in 0..files {
        home.write(
            format!("project/d{}/f{number}", number % 300),
            format!("{number}\n").repeat(20),
        );
    }
    home.write(".gitconfig", "[user]\nname = A\nemail = a@example.com\n[gc]\nauto = 0\n");
    let commit = "git init -q -b main && git add . && git commit -qm Start && git repack -qad";
    Ran::from(home.command("sh").args(["-c", commit]), b"").ok();
    home
}

pub fn run(report: &mut Report) {
    let files = report.scaled(30_000);
    let home = large_project(files);
    let shell = |dir: &str, script: &str| {
        Ran::from(
            home.command("sh").args(["-ec", script]).current_dir(home.project().join(dir)),
            b"",
        )
        .ok()
    };
    home.terminal_with(&["--worktree", "--name", "task"], &["sleep", "3600"]);
    let worktree = ".st/worktrees/task";
    // Files as young as the index are read in full, by git and st alike, until it is next written.
    shell(worktree, &format!("sleep 2; git update-index --refresh; {EDITS}"));
    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    for _ in 0..report.scaled(20) {
        let (mut stat, mut numbers) = (String::new(), String::new());
        ours.push(time(|| stat = home.st(&["diff", "task", "--stat"]).ok()));
        theirs.push(time(|| numbers = shell(worktree, BY_GIT)));
        assert_eq!((stat.lines().count(), numbers.lines().count()), (20, 19));
    }
    let what = format!("`st diff --stat`, {files} files");
    report.ratio(&what, median(&ours), ("git", median(&theirs)), "ms", Target::AtMost(1.5));
}
