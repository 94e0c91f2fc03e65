//! `st merge`.

use crate::project::Project;

#[test]
fn a_merge_takes_what_was_reviewed_and_no_more() {
    let project = Project::new();
    let home = &project.home;
    project.sh(
        "git init -q --bare ~/remote; git remote add origin ~/remote; git push -qu origin main",
    );
    project.worktree("task");
    project.refused(&["merge", "task"], "no changes");
    project.sh_in("task", "echo one >one; git add .; git commit -qm One; echo two >two");
    project.diff("task");
    project.sh_in("task", "echo more >>two");
    project.refused(&["merge", "task"], "changed since it was reviewed");
    project.diff("task");
    home.st(&["merge", "task", "-m", "- Two"]).ok();
    assert_eq!(
        project.sh("git log --format=%s; cat two; git status -s"),
        "- Two\nOne\nFirst\ntwo\nmore"
    );
    assert_eq!(project.sh_in("task", "git status -s"), "");
    assert_eq!(project.files("task"), [""; 0]);

    project.sh("echo theirs >>README; git commit -qam Theirs");
    for round in ["Three", "Four"] {
        project.sh_in(
            "task",
            &format!("echo {round} >>one; git commit -qam Step; echo {round} >>two"),
        );
        assert_eq!(project.files("task"), ["changed one +1 -0", "changed two +1 -0"]);
        home.st(&["merge", "task", "--squash", "-m", round]).ok();
    }
    assert_eq!(
        project.sh("git log -3 --format=%s; cat one"),
        "Four\nThree\nTheirs\none\nThree\nFour"
    );
    assert_eq!(project.sh("git -C ~/remote log --all --format=%s"), "First");
    assert_eq!(home.st(&["discard", "task"]).ok(), "");
    assert_eq!(
        project.sh("git for-each-ref --format='%(refname)' refs/heads refs/st"),
        "refs/heads/main"
    );
}

#[test]
fn a_version_that_was_only_staged_outlives_the_merge_and_the_worktree() {
    let project = Project::new();
    for name in ["first", "second"] {
        project.worktree(name);
        project.sh_in(name, &format!("echo {name} >README; git add .; echo after {name} >README"));
        project.home.st(&["merge", name]).ok();
        project.home.st(&["discard", name]).ok();
    }
    project.worktree("nothing-to-keep");
    project.sh_in("nothing-to-keep", "echo a >staged; git add .; echo b >loose");
    project.home.st(&["merge", "nothing-to-keep"]).ok();
    let versions = "main:README refs/st/staged:README refs/st/staged@{1}:README";
    let found = project.sh(&format!("git gc -q --prune=now; git show {versions}"));
    assert_eq!(found, "after second\nsecond\nfirst");
}

#[test]
fn an_obstacle_changes_nothing_and_says_what_to_do() {
    let project = Project::new();
    let merge = ["merge", "task"];
    project.worktree("task");
    project.sh_in(
        "task",
        "echo ours >README; mkdir build; echo ours >build/x; git add -f build; echo n >new",
    );

    project.sh("echo unsaved >>numbers");
    project.refused(&merge, "commit or stash");
    project.sh("git commit -qam Saved; echo mine >new");
    project.refused(&merge, "new");
    project.sh("rm new; mkdir build; echo mine >build/x");
    project.refused(&merge, "build/x");
    project.sh("rm -r build; git config core.hooksPath .git/mine; mkdir .git/mine");
    for hook in ["pre-commit", "commit-msg", "pre-merge-commit"] {
        project.sh(&format!("printf '#!/bin/sh\\necho {hook} says no; exit 1' >.git/mine/{hook}; chmod +x .git/mine/*"));
        project.refused(&merge, &format!("{hook} says no"));
        project.sh("rm .git/mine/*");
    }
    project.sh_in("task", "git init -q nested");
    project.refused(&merge, "does not show nested/");
    project.sh_in("task", "rm -rf nested");

    project.sh("echo theirs >README; git commit -qam Theirs");
    project.refused(&merge, "conflicts with main in README");
    project.sh_in("task", "git add .; git commit -qm Ours; git merge main || echo both >README");
    project.refused(&merge, "a merge is in progress");
    project.sh_in("task", "git commit -qam Resolved");
    assert_eq!(
        project.files("task"),
        ["changed README +1 -1", "added build/x +1 -0", "added new +1 -0"]
    );
    project.home.st(&merge).ok();
    assert_eq!(project.sh("cat README; tail -1 numbers; git status -s"), "both\nunsaved");
}

#[test]
fn a_target_that_has_moved_gets_a_merge_commit_and_no_commit_that_the_diff_hides() {
    let project = Project::new();
    project.sh("git checkout -qb side; echo side >side; git add .; git commit -qm Side; git checkout -q main");
    let side = project.sh("git rev-parse side");
    project.home.terminal_with(&["--worktree", "--name", "off", "--base", &side], &["cat"]);
    project.worktree("task");
    project.sh_in("off", "echo off >off");
    project.refused(&["merge", "off"], "lacks the commit");
    project.home.st(&["merge", "off", "--squash"]).ok();

    project.sh_in("task", "echo task >task");
    project.sh("printf '#!/bin/sh\\necho Checked >>$1' >.git/hooks/commit-msg; chmod +x .git/hooks/commit-msg");
    project.home.st(&["merge", "task"]).ok();
    assert_eq!(project.sh("git log --merges --format='%an %B'"), "Owner Merge \"task\"\nChecked");
    assert_eq!(project.sh("git status -s; git ls-files"), ".gitignore\nREADME\nnumbers\noff\ntask");
}

#[test]
fn a_person_who_has_not_looked_is_shown_the_files_and_gets_no_others() {
    let project = Project::new();
    project.worktree("task");
    project.sh_in("task", "echo one >shown");
    let answer = |meanwhile: &str, answer: &str| {
        let window = project.home.pty(&["st", "merge", "task"]);
        assert!(window.wait_text("[y/N]").contains("shown"));
        project.sh_in("task", meanwhile);
        window.send(answer);
        window.wait_exit()
    };
    assert_eq!([answer(":", "n\r"), answer("echo two >late", "y\r")], [1, 1]);
    assert_eq!(project.sh("git log --format=%s"), "First");
    assert_eq!(answer(":", "y\r"), 0);
    assert_eq!(project.sh("cat shown late"), "one\ntwo");
}

#[test]
fn work_whose_merge_was_undone_is_unmerged_again() {
    let project = Project::new();
    for (name, flags) in [("plain", &[][..]), ("squashed", &["--squash"])] {
        project.worktree(name);
        project.sh_in(name, "echo x >x");
        project.home.st(&[&["merge", name], flags].concat()).ok();
        project.refused(&["merge", name], "already has all the work");
        project.sh("git reset -q --hard HEAD~");
        assert_eq!(project.files(name), ["added x +1 -0"]);
        project.refused(&["discard", name], "1 commit not merged");
    }
}

#[test]
fn a_file_that_was_squashed_and_then_merged_back_is_not_called_removed() {
    let project = Project::new();
    project.worktree("task");
    project.sh_in("task", "echo 1 >one; git add .; git commit -qm One");
    project.home.st(&["merge", "task", "--squash"]).ok();
    project.sh_in("task", "git merge -q --no-edit main");
    assert_eq!(project.diff("task")["notes"], serde_json::json!([]));
}

#[test]
fn a_file_that_only_the_commits_have_is_named_before_it_is_merged() {
    let project = Project::new();
    project.worktree("task");
    project.sh_in("task", "echo 1 >kept");
    project.diff("task");
    project.sh_in(
        "task",
        "echo KEY >key; git add .; git commit -qm Add; git rm -q key; git commit -qm Drop",
    );
    project.refused(&["merge", "task"], "committed and removed key,");
    assert!(project.diff("task")["notes"][0].as_str().unwrap().contains("also have key, since"));
    project.home.st(&["merge", "task"]).ok();
}

#[test]
fn the_one_removed_file_is_found_among_thousands_with_odd_names() {
    let project = Project::new();
    project.worktree("task");
    project.sh_in(
        "task",
        r#"mkdir many; seq -f many/a-file-with-a-long-name-%g 2000 | xargs touch
          touch -- ':(top)x' '*' -r "$(printf 'two\nlines\377')" 'many/z?'; touch many/zz
          git add .; git commit -qm Add; rm 'many/z?'"#,
    );
    let notes = project.diff("task")["notes"].to_string();
    assert!(notes.contains("also have many/z?, since"), "{notes}");
}

#[test]
fn a_submodules_commit_must_be_somewhere_else_too() {
    let project = Project::new();
    project.sh(
        "git config --global protocol.file.allow always; git init -q ~/lib
         git -C ~/lib commit -q --allow-empty -m Lib; git submodule -q add ~/lib lib; git commit -qm Add",
    );
    project.worktree("task");
    project.sh_in(
        "task",
        "git submodule -q update --init; git -C lib commit -q --allow-empty -m More",
    );
    project.refused(&["merge", "task"], "only this worktree has");
    project.sh("git -C lib fetch -q ../.st/worktrees/task/lib HEAD");
    project.home.st(&["merge", "task"]).ok();
    project.sh("git submodule -q update");
}
