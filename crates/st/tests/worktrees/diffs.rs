//! `st diff`, and the totals in `st ls`.

use st_os::process;
use st_os::signal::Signal;
use st_term::record::Record;
use st_testkit::Ran;

use crate::project::Project;

#[test]
fn every_kind_of_change_is_shown_and_looking_changes_no_byte() {
    let project = Project::new();
    let home = &project.home;
    project.worktree("task");
    project.sh_in(
        "task",
        r#"echo one >committed; git add .; git commit -qm One
           git mv numbers moved; rm README; printf '\0\1' >binary; echo ignored >.env; seq 100000 >long
           echo odd >"$(printf -- '-a b\n\033[2J\377')"; truncate -s 65M huge; git init -q nested"#,
    );
    let before = project.bytes("*/huge");
    assert_eq!(
        project.files("task"),
        [
            "added -a b\n\x1b[2J\\xff +1 -0",
            "deleted README +0 -1",
            "added binary +0 -0",
            "added committed +1 -0",
            "added long +100000 -0",
            "renamed moved +0 -0",
        ]
    );
    let diff = project.diff("task");
    assert_eq!(diff["base"], project.sh("git rev-parse main"));
    let files = &diff["files"];
    assert!(
        files[2]["binary"] == true
            && files[2]["untracked"] == true
            && files[5]["from"] == "numbers"
    );
    let stat = home.st(&["diff", "task", "--stat"]);
    assert!(stat.stderr.contains("huge (over 64 MiB)") && stat.stderr.contains("nested/ (a repo"));
    assert!(!stat.stdout.contains('\x1b') && stat.stdout.ends_with("6 files, +100002 -1\n"));
    let patch = home.st(&["diff", "task"]).ok();
    assert_eq!(project.bytes("*/huge"), before);
    Ran::from(
        home.command("git").args(["apply", "--check"]),
        patch.replace('\u{fffd}', "").as_bytes(),
    )
    .ok();

    project.sh_in("task", "echo two >>committed");
    let patch = home.st(&["diff", "task", "--new"]).ok();
    assert!(patch.ends_with("@@ -1 +1,2 @@\n one\n+two\n") && !patch.contains("README"), "{patch}");
    project.sh_in("task", "echo three >>committed");
    let files = project.diff("task")["files"].clone();
    assert!(files[3]["new"] == true && files[4]["new"] == false);
}

#[test]
fn an_ordinary_terminal_shows_what_changed_since_it_began() {
    let project = Project::new();
    let home = &project.home;
    project.sh("echo earlier >>README; echo earlier >notes; echo '* filter=x' >.gitattributes");
    project.sh("git config filter.x.clean 'touch ~/filter-ran; cat'");
    // Counts how often git runs.
    home.script("git", "echo >>~/git-runs; PATH=${PATH#*:} exec git \"$@\"");
    let terminal = home.terminal_with(&["--name", "desk"], &["sh"]);
    assert_eq!(project.files("desk"), [""; 0]);
    terminal.submit("echo later >>README; rm notes");
    let git = terminal.wait_listed("its totals", |it| it.git.clone().filter(|git| git.files == 2));
    assert_eq!((git.branch.as_deref(), git.added, git.removed), (Some("main"), 1, 1));
    assert!(home.st(&["ls"]).ok().contains("main +1 -1"));
    assert_eq!(project.files("desk"), ["changed README +1 -0", "deleted notes +0 -1"]);
    assert!(!home.path().join("filter-ran").exists());
    project.refused(&["merge", "desk"], "not in a worktree that st made");
    project.refused(&["discard", "desk", "--force"], "not in a worktree that st made");

    st_testkit::wait_until("git to be left alone", || {
        let runs = home.read("git-runs");
        std::thread::sleep(std::time::Duration::from_secs(3));
        home.listing();
        home.read("git-runs") == runs
    });
}

#[test]
fn a_repository_with_no_commit_and_a_submodule_are_shown_too() {
    let project = Project::empty();
    project.sh("echo a >earlier");
    project.home.terminal_with(&["--name", "desk"], &["cat"]);
    project.sh("echo b >later; git init -q ~/lib; git -C ~/lib commit -q --allow-empty -m Lib");
    project.sh("git -c protocol.file.allow=always submodule -q add ~/lib lib");
    let diff = project.diff("desk");
    assert!(diff["base"].is_null() && diff["files"][2]["submodule"] == true, "{diff}");
    assert_eq!(project.files("desk")[1..], ["added later +1 -0", "added lib +1 -0"]);
}

#[test]
fn a_restored_terminal_keeps_its_beginning() {
    let project = Project::new();
    let home = &project.home;
    home.terminal_with(&["--name", "desk"], &["cat"]);
    project.sh("echo before >>README");
    process::signal(Record::find(&home.dirs(), "desk").unwrap().holder, Signal::KILL);
    home.wait_listing("it to be lost", |listing| listing.restorable.first().cloned());
    home.st(&["restore"]).ok();
    assert_eq!(project.files("desk"), ["changed README +1 -0"]);
}

#[test]
fn lines_stay_new_until_they_are_shown_and_the_work_cannot_hide_them() {
    let project = Project::new();
    let home = &project.home;
    project.worktree("task");
    home.st(&["diff", "task"]).ok();
    project.sh_in("task", "echo '* -diff' >.gitattributes; echo later >>README; ln -s README link");
    project.sh("st diff task >/dev/full 2>&1 || true");
    project.refused(&["merge", "task"], "changed since it was reviewed");
    assert!(home.st(&["diff", "task", "--stat"]).ok().contains("link  (link, untracked, new"));
    assert!(home.st(&["diff", "task", "--new"]).ok().contains("\n+later\n"));
    assert_eq!(home.st(&["diff", "task", "--new"]).ok(), "");
    home.st(&["merge", "task"]).ok();
}
