//! `st new --worktree`, `.st.toml` and `st worktrees`.

use serde_json::json;

use crate::project::Project;

#[test]
fn a_worktree_begins_from_its_base_and_outlives_its_terminal() {
    let project = Project::new();
    let home = &project.home;
    project.sh("git checkout -qb feature; seq 99 >far; git add .; git commit -qm Far; git checkout -q main");
    let terminal = home.terminal_with(&["--worktree=fix/login", "--base", "feature"], &["cat"]);
    let path = home.project().join(".st/worktrees/fix-login");
    let listed = &home.st(&["worktrees", "--json"]).json()["worktrees"][0];
    let base = project.sh("git rev-parse feature");
    assert_eq!(
        json!(["name", "path", "branch", "base", "target", "terminal"].map(|key| &listed[key])),
        json!(["fix-login", path, "fix/login", base, "feature", terminal.id])
    );
    assert_eq!(project.files("fix-login"), [""; 0]);
    assert_eq!(project.sh("git status --porcelain"), "");

    home.st(&["kill", &terminal.id]).ok();
    project.sh_in("fix-login", "echo x >x");
    assert_eq!(project.files("fix-login"), ["added x +1 -0"]);
    home.st(&["merge", "fix-login"]).ok();
    assert_eq!(project.sh("git show feature:x; git log --format=%s main"), "x\nFirst");
}

#[test]
fn what_cannot_start_leaves_nothing() {
    let project = Project::empty();
    project.refused(&["new", "-d", "--worktree", "cat"], "has no commit");
    project.sh("git commit -q --allow-empty -m First");
    project.refused(&["new", "-d", "--worktree=main", "cat"], "--base main");
    project.refused(&["new", "-d", "--worktree=--force", "cat"], "does not allow");
    project.refused(&["new", "-d", "--worktree", "--base=--all", "cat"], "names no commit");
    project.refused(&["new", "-d", "--worktree", "--prompt", "Go", "cat"], "needs an agent");
    project.refused(&["new", "-d", "--worktree", "--prompt", " ", "claude"], "is empty");
    project.refused(&["new", "-d", "--worktree", "--prompt", " !ls", "codex"], "shell command");
    project.home.st(&["new", "-d", "--worktree", "no-such-program"]).fails(1);
    assert_eq!(project.sh("git branch --format='%(refname)'; ls .st/worktrees"), "refs/heads/main");
    assert_eq!(project.home.st(&["worktrees", "--json"]).json(), json!({"worktrees": []}));
}

#[test]
fn ignored_files_are_copied_from_inside_and_only_an_approved_text_runs() {
    let project = Project::new();
    let home = &project.home;
    home.write("secret", "outside");
    project.sh("echo KEY >.env; mkdir build; echo a >build/a; ln -s ~/secret build/link; ln -s ~ build/home");
    let settings = |setup: &str| {
        let text = format!("[worktree]\ncopy = ['.env', 'build', 'README']\nsetup = '{setup}'");
        home.write("project/.st.toml", text)
    };
    let has_run = |name: &str| home.project().join(format!(".st/worktrees/{name}/ran")).exists();
    settings("cp .env ran");
    let said = home.st(&["new", "-d", "--worktree", "--name", "one", "cat"]).stderr;
    for note in ["not approved", "build/link\" was not copied", "\"README\" in .st.toml matches no"]
    {
        assert!(said.contains(note), "{said}");
    }
    assert_eq!(project.sh_in("one", "cat .env; ls build"), "KEY\na");
    assert!(!has_run("one"));

    let window = home.pty(&["st", "new", "-d", "--worktree", "--name", "two", "cat"]);
    assert!(window.wait_text("[y/N]").contains("cp .env ran"));
    window.send("y\r");
    assert_eq!(window.wait_exit(), 0);
    project.worktree("three");
    assert!(has_run("two") && has_run("three"));

    settings("touch ran; exit 3");
    project.worktree("four");
    assert!(!has_run("four"));
    let approving = |text| ["new", "-d", "--worktree", "--approve-setup", text, "cat"];
    project.refused(&approving("touch ran"), "not the set-up command");
    project.refused(&approving("touch ran; exit 3"), "the worktree was removed");
}

#[test]
fn tidying_with_git_leaves_a_task_alone() {
    let project = Project::new();
    project.sh("git worktree add -q ../mine; printf '*.log' >.git/info/exclude");
    project.home.terminal_with(&["--worktree", "--name", "task", "--cwd", "../mine"], &["cat"]);
    project.sh_in("task", "echo precious >work");
    project.sh("git worktree remove ../mine; git clean -qfdx; touch a.log");
    assert_eq!(project.sh("git status -s"), "");
    project.home.st(&["merge", "task"]).ok();
    assert_eq!(project.sh("git show mine:work"), "precious");
}
