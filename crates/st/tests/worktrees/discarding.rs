//! `st discard`.

use crate::project::Project;

#[test]
fn discarding_names_each_loss_and_keeps_the_rest_under_a_ref() {
    let project = Project::new();
    let home = &project.home;
    project.worktree("task");
    project.sh_in(
        "task",
        "echo one >one; mkdir src; echo a >src/a; git add .; git commit -qm One; git init -q src
         echo staged >README; git add .; echo later >README
         echo loose >loose; echo KEY >.env; git init -q nested
         git update-index --assume-unchanged numbers; echo hidden >numbers",
    );
    for loss in [
        "1 commit not merged",
        "loose (not",
        ".env (ignored",
        "nested/ (a repo",
        "src/ (a repo",
        "numbers (git is",
        "--force",
    ] {
        project.refused(&["discard", "task"], loss);
    }
    let window = home.pty(&["st", "discard", "task"]);
    window.wait_text("[y/N]");
    window.send("\r");
    assert_eq!((window.wait_exit(), home.listing().terminals.len()), (1, 1));

    let kept = home.st(&["discard", "task", "--force"]).ok().trim().to_owned();
    let recovered = project.sh(&format!(
        "git gc -q --prune=now; git show {kept}:one {kept}:loose {kept}:README {kept}^2:README"
    ));
    assert_eq!(recovered, "one\nloose\nlater\nstaged");
    assert_eq!(project.sh("ls .st/worktrees; git branch --format='%(refname)'"), "refs/heads/main");
    home.wait_listing("its terminal to go", |listing| listing.terminals.is_empty().then_some(()));
}

#[test]
fn what_a_git_filter_strips_is_named_as_lost() {
    let project = Project::new();
    project.sh("git config filter.strip.clean 'sed /output/d'
         git config filter.turn.clean rev; git config filter.turn.smudge rev
         printf '*.book filter=strip\\n*.key filter=turn\\n' >.gitattributes
         echo code | tee run.book untouched.book >secret.key; git add .; git commit -qm Books
         echo output >>untouched.book");
    project.worktree("task");
    project
        .sh_in("task", "echo output >>run.book; echo output >'new é.book'; echo more >>secret.key");
    let refusal = project.home.st(&["discard", "task"]).fails(1);
    let lost = |name: &str| refusal.contains(&format!("{name} (its git filter"));
    let names = ["run.book", "new é.book", "untouched.book", "secret.key"];
    assert_eq!(names.map(lost), [true, true, false, false], "{refusal}");

    // git calls this worktree clean.
    project.worktree("quiet");
    project.sh_in("quiet", "echo output >>run.book");
    project.refused(&["discard", "quiet"], "run.book (its git filter");
}

#[test]
fn an_untouched_worktree_of_a_sparse_partial_clone_with_a_large_filtered_file_loses_nothing() {
    let project = Project::new();
    project.sh(
        "git config --global filter.turn.clean rev; git config --global filter.turn.smudge rev
         echo '*.key filter=turn' >.gitattributes; mkdir in out; echo b >out/b
         seq 1300000 >in/large.key; git add .; git commit -qm More
         git clone -q --bare . ~/remote; git -C ~/remote config uploadpack.allowFilter true
         find . -mindepth 1 -delete; git clone -q --filter=blob:none --sparse file://$HOME/remote .
         git sparse-checkout set --sparse-index in",
    );
    project.worktree("task");
    project.sh("echo mine >>in/large.key");
    assert_eq!(project.home.st(&["discard", "task"]).ok(), "");
}

#[test]
fn a_worktree_that_was_deleted_by_hand_is_shown_and_discarded_by_its_branch() {
    let project = Project::new();
    let home = &project.home;
    for (name, tidy) in [("deleted", "true"), ("pruned", "git worktree prune")] {
        project.worktree(name);
        project.sh_in(name, "echo one >one; git add .; git commit -qm One");
        project.sh(&format!("rm -r .st/worktrees/{name}; {tidy}"));
        assert!(home.st(&["worktrees"]).ok().contains("(deleted)"));
        assert_eq!(project.files(name), ["added one +1 -0"]);
        project.refused(&["discard", name], "1 commit");
        let kept = home.st(&["discard", name, "--force"]).ok();
        assert_eq!(project.sh(&format!("git show {}:one", kept.trim())), "one");
    }
    assert_eq!(project.sh("git worktree list | wc -l").trim(), "1");
}

#[test]
fn only_an_intact_worktree_of_sts_own_is_removed() {
    let project = Project::new();
    project.sh("git worktree add -q mine");
    project.home.terminal_with(&["--cwd", "mine"], &["cat"]);
    project.refused(&["discard", "mine", "--force"], "not in a worktree that st made");
    project.worktree("task");
    project.sh("git worktree lock .st/worktrees/task");
    project.refused(&["discard", "task", "--force"], "git worktree unlock");
    // Without this file, git would take the directory for a part of the user's own checkout.
    project.sh("git worktree unlock .st/worktrees/task; rm .st/worktrees/task/.git");
    for command in ["diff", "merge", "discard"] {
        project.refused(&[command, "task"], "git worktree repair");
    }
}

#[test]
fn what_has_moved_is_not_taken_for_deleted() {
    let project = Project::new();
    project.worktree("task");
    project.sh("git worktree move .st/worktrees/task moved");
    for command in ["diff", "merge", "discard"] {
        project.refused(&[command, "task"], "put it back with git worktree move");
    }
    project.sh("git worktree move moved .st/worktrees/task; mkdir old; mv .git .st old");
    project.refused(&["discard", "task"], "its repository is no longer at");
}

#[test]
fn what_only_the_worktrees_own_records_have_is_kept() {
    let project = Project::new();
    project.sh("git switch -qc side; echo side >numbers; git commit -qam Side; git switch -q -");
    let (edit, detach) = ("echo kept >README", "git checkout -q --detach");
    let detached = format!("{detach}; {edit}; git commit -qam New");
    let clash = format!("echo own >numbers; git commit -qam Own; {edit}");
    let cases = [
        format!("{detached}; git checkout -q -"),
        format!("{detached}; git rebase -q main st/$(basename $PWD)"),
        format!("{edit}; git add README; git show HEAD:README >README"),
        format!("{edit}; GIT_SEQUENCE_EDITOR='echo break >' git rebase -qi --autostash HEAD"),
        format!("{clash}; ! git rebase -q --autostash side"),
        format!("{clash}; ! git merge -q --autostash side"),
    ];
    for (number, work) in cases.iter().enumerate() {
        for is_deleted in [false, true] {
            let name = &format!("task-{number}-{is_deleted}");
            project.worktree(name);
            project.sh_in(name, work);
            if is_deleted {
                project.sh(&format!("rm -r .st/worktrees/{name}"));
            }
            project.refused(&["discard", name], "Kept under a ref");
            let kept = project.home.st(&["discard", name, "--force"]).ok();
            let kept = kept.trim();
            let shown = project.sh(&format!(
                "git gc -q --prune=now
                 for parent in $(git rev-parse {kept}^@); do git show $parent:README; done
                 git update-ref -d {kept}"
            ));
            assert!(shown.contains("kept"), "{work}: {shown}");
        }
    }
}

#[test]
fn what_was_amended_rebased_or_only_looked_at_is_no_loss() {
    let project = Project::new();
    project.worktree("task");
    project.sh("echo more >>README; git commit -qam More");
    project.sh_in(
        "task",
        "git checkout -q --detach main; git checkout -q -; mkdir -p build/empty
         echo one >one; git add .; git commit -qm One; git commit -q --amend -m Uno; git rebase -q main",
    );
    project.home.st(&["merge", "task", "--squash"]).ok();
    assert_eq!(project.home.st(&["discard", "task"]).ok(), "");
}

#[test]
fn the_submodules_of_a_deleted_worktree_are_named() {
    let project = Project::new();
    project.sh("git config --global protocol.file.allow always; git clone -q . ~/library
         git submodule -q add ~/library library; git commit -qm Library");
    project.worktree("task");
    project.sh_in("task", "git submodule -q update --init; rm -rf $PWD");
    project.refused(&["discard", "task"], "the submodules' histories");
}

#[test]
fn an_ignored_directory_is_lost_only_if_the_checkout_lacks_some_of_it() {
    let project = Project::new();
    let fill = "mkdir -p build/deep; echo a >build/a; echo b >build/deep/b";
    project.sh(fill);
    project.worktree("task");
    for change in ["echo c >build/deep/b", "echo c >build/deep/c"] {
        project.sh_in("task", &format!("{fill}; {change}"));
        project.refused(&["discard", "task"], "build/ (ignored");
    }
    project.sh("mv build own; ln -s .st/worktrees/task/build build");
    project.refused(&["discard", "task"], "build/ (ignored");
    project.sh("rm build; mv own build; rm .st/worktrees/task/build/deep/c");
    assert_eq!(project.home.st(&["discard", "task"]).ok(), "");
}

#[test]
fn a_terminal_does_not_hide_a_worktree_of_the_same_name() {
    let project = Project::new();
    project.home.st(&["kill", &project.worktree("task").id]).ok();
    project.sh_in("task", "echo one >one");
    let other = project.home.terminal_with(&["--name", "task"], &["cat"]);
    for command in ["diff", "merge", "discard"] {
        project.refused(&[command, "task"], "names both a worktree and a terminal");
    }
    project.home.st(&["rename", &other.id, "other"]).ok();
    assert_eq!(project.files("task"), ["added one +1 -0"]);
}
