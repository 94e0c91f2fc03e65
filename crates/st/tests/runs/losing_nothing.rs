//! Work in awkward places, and runs in awkward states.

use std::fs;

use serde_json::json;
use st_testkit::{Ran, Reply};

use crate::harness::{Run, Site};

#[test]
fn all_that_the_agent_wrote_comes_back_wherever_it_lies_and_caches_do_not() {
    let site = Site::new();
    site.commit("one/same-size", "1\n");
    site.commit("two/same-size", "2\n");
    site.commit(".gitignore", "*.log\nnode_modules\n");
    let (run, window) = site.start(&[]);
    let said = site.shell(
        &window,
        "set -e
         git checkout -q --detach; echo detached >d; git add d; git commit -qm Detached; git checkout -q main
         git worktree add -q ../feature; echo worktree >../feature/new; echo log >../feature/a.log
         git worktree add -q --detach /tmp/try; echo try >/tmp/try/README
         git clone -q . /tmp/copy; git -C /tmp/copy commit -q --allow-empty -m Elsewhere
         echo staged >README; git add README; echo hidden >README; git update-index --assume-unchanged README
         mv one was; mv two one; mv was two
         echo locked >locked; mkdir shut; echo in >shut/in; chmod 0 locked shut
         echo ignored >notes.log; mkdir -p node_modules/a ~/.cache .git/hooks; touch node_modules/a/b ~/.cache/c
         echo hook >.git/hooks/pre-push; echo '*.tmp' >>.gitignore
         echo home >~/'a \"note\"'; echo tmp >/tmp/result; echo spare >../workers/w2/file; echo written",
    );
    assert_eq!(said, "written");
    let early = run.st("apply", &[]);
    assert!(early.stdout.contains("/root\n") && early.fails(1).contains("locked"));
    run.st("stop", &[]).ok();
    assert!(run.st("rm", &[]).fails(1).contains("not applied"));

    // The repository has moved, and is found from inside it or by its name.
    let moved = site.home.path().join("moved");
    fs::rename(site.home.project(), &moved).unwrap();
    fs::create_dir(site.home.project()).unwrap();
    assert!(run.st("apply", &[]).fails(1).contains("--repo DIR"));
    let branches = run.st("apply", &["--repo", moved.to_str().unwrap()]).ok();
    let mut from_inside = site.home.command("st");
    from_inside.args(["run", "apply", &run.id]).current_dir(moved.join("one"));
    assert_eq!(Ran::from(&mut from_inside, b"").ok(), branches);
    assert!(run.st("diff", &["other-files"]).ok().contains("+tmp"));
    run.st("rm", &[]).ok();

    let git = |args: &[&str]| site.git(&[&["-C", moved.to_str().unwrap()], args].concat());
    let on = |name: &str| format!("st/{}/{name}", run.id);
    for (file, text) in [
        ("root-2:README", "hidden"),
        ("root-2:one/same-size", "2"),
        ("root-2:locked", "locked"),
        ("root-2:shut/in", "in"),
        ("root-branches/staged:README", "staged"),
        ("root-branches/worktree-feature:new", "worktree"),
        ("root-branches/worktree-feature-ignored-files:a.log", "log"),
        ("root-branches/worktree-try:README", "try"),
        ("clone-w2:file", "spare"),
        ("clone-w2:README", "hello"),
        ("other-files:home/a \"note\"", "home"),
        ("other-files:tmp/copy/_.git/HEAD", "ref: refs/heads/main"),
    ] {
        assert_eq!(git(&["show", &on(file)]), text, "{branches}");
    }
    let files = |name: &str| git(&["ls-tree", "-r", "--name-only", &on(name)]);
    assert_eq!(files("root-branches/ignored-files"), "_.git/hooks/pre-push\nnotes.log");
    let others = files("other-files");
    let others: Vec<_> = others.lines().filter(|file| !file.starts_with("tmp/copy/")).collect();
    assert_eq!(others, [r#""home/a \"note\"""#, "tmp/result"]);
    assert!(git(&["log", "--all", "--format=%s"]).contains("Detached"));
}

#[test]
fn work_that_lies_among_caches_or_in_gits_own_files_comes_back_and_unignored_caches_do_not() {
    let site = Site::new();
    site.commit("notes", "old\n");
    let (run, window) = site.start(&[]);
    let said = site.shell(
        &window,
        "set -e
         git tag -a v1 -m 'Release notes'; git update-ref refs/backup $(git commit-tree -m Backup HEAD:)
         git checkout -qb other; echo 1 >README; git commit -qam One; git checkout -q main
         echo 2 >README; git commit -qam Two; echo aside >notes; git rebase --autostash other >/dev/null 2>&1 || true
         mkdir -p __pycache__ target node_modules/a fixture/node_modules
         touch __pycache__/a.pyc target/{CACHEDIR.TAG,a} node_modules/{a/b,.package-lock.json} fixture/node_modules/c
         for dir in 'v [1]' /tmp/try; do
             mkdir -p \"$dir\"/{bin,lib}; touch \"$dir\"/{bin/activate,lib/a.py,pyvenv.cfg,CACHEDIR.TAG,mine.py}
         done
         truncate -s 101M 'large *'; touch 'large not' /tmp/claude-fix.patch; echo written",
    );
    assert_eq!(said, "written");
    run.st("stop", &[]).ok();
    assert!(run.st("apply", &[]).fails(1).contains("large *: too large"));

    let on = |name: &str| format!("st/{}/{name}", run.id);
    let files = |name: &str| site.git(&["ls-tree", "-r", "--name-only", &on(name)]);
    assert_eq!(files("root"), "README\nfixture/node_modules/c\nlarge not\nnotes");
    assert_eq!(files("root-branches/ignored-files"), "v [1]/mine.py");
    assert_eq!(files("other-files"), "tmp/claude-fix.patch\ntmp/try/mine.py");
    assert_eq!(site.git(&["show", &on("root-branches/autostash:notes")]), "aside");
    for (name, subject) in [("tag-v1", "Release notes"), ("backup", "Backup")] {
        let branch = on(&format!("root-branches/{name}"));
        assert_eq!(site.git(&["log", "-1", "--format=%s", &branch]), subject);
    }
}

#[test]
fn a_partial_clone_gives_its_last_commit_and_a_file_too_large_to_come_back_stops_rm() {
    let site = Site::new();
    site.commit("README", "newer\n");
    site.git(&["config", "uploadpack.allowFilter", "true"]);
    let url = format!("file://{}", site.home.project().display());
    site.git(&["clone", "--quiet", "--filter=blob:none", &url, "../partial"]);
    site.git(&["clone", "--quiet", "--filter=blob:none", "--no-checkout", &url, "../hollow"]);
    let check = site.home.st(&["run", "check", "--repo", "../hollow"]);
    assert!(check.code == Some(1) && check.stdout.contains("partial clone that lacks 1"));

    let planned = site.try_plan(&["--repo", "../partial"]);
    assert!(planned.stderr.contains("only the last commit"), "{planned:?}");
    let run = Run { site: &site, id: planned.ok().trim().into() };
    let window = run.start();
    site.shell(&window, "echo more >>README; truncate -s 101M ~/large");
    run.st("stop", &[]).ok();
    assert!(run.st("apply", &[]).fails(1).contains("home/large: too large"));
    let file = format!("st/{}/root:README", run.id);
    assert_eq!(site.git(&["-C", "../partial", "show", &file]), "newer\nmore");
    assert!(run.st("rm", &[]).fails(1).contains("home/large"));
    fs::remove_file(run.dir().mount().join("home/large")).unwrap();
    run.st("rm", &[]).ok();
}

#[test]
fn a_workers_branch_that_the_root_cannot_take_is_told_and_its_work_is_kept() {
    let site = Site::new();
    let (run, window) = site.start(&[]);
    site.shell(&window, "git branch worker");
    let task = json!({"subagent_type": "worker", "description": "Write", "prompt": "task-a"});
    site.provider.on("delegate", [Reply::tool("Agent", task)]);
    site.provider.on("task-a", [Reply::shell("echo kept >file; chmod 0 file")]);
    window.submit("delegate");
    let log = run.dir().path().join("controller.log");
    st_testkit::wait_until("the failure", || {
        fs::read_to_string(&log).unwrap().contains("the root did not get the branch")
    });
    run.st("stop", &[]).ok();
    let branch = run.st("apply", &[]).ok();
    assert_eq!(site.git(&["show", &format!("{}:file", branch.trim())]), "kept");
}

#[test]
fn a_run_that_filled_the_disk_stops_gives_up_its_work_and_is_removed() {
    st_testkit::needs::user_namespaces();
    let site = Site::new();
    let (home, url) = (&site.home, site.provider.url());
    let fill = "echo kept >file; mkdir -p ~/.cache; cat /dev/zero >~/.cache/filler; touch ~/.cache/full; sleep 600";
    site.provider.on("fill", [Reply::shell(fill)]);
    let script = format!(
        "set -e; mkdir ~/small; mount -t tmpfs -o size=64m none ~/small
         mkdir ~/small/st; cp -P $ST_HOME/run-cache ~/small/st; export ST_HOME=~/small/st
         id=$(st run claude --yes -d --upstream {url})
         (until [ -e $ST_HOME/runs/$id/mount/home/.cache/full ]; do sleep 0.1; done
          cat /dev/zero >~/small/rest || st run stop $id) &
         st attach $id || true
         wait $!; st run ls; st run apply $id; st run rm $id; echo removed-$?"
    );
    let window = home.pty(&["unshare", "--map-root-user", "--mount", "sh", "-c", &script]);
    window.wait_text("❯");
    window.submit("fill");
    let screen = window.wait_text("removed-0");
    assert!(screen.contains(" stopped ") && !screen.contains("not stored"), "{screen}");
    let branch = site.git(&["for-each-ref", "--format=%(refname)", "refs/heads/st/*/root"]);
    assert_eq!(site.git(&["show", &format!("{branch}:file")]), "kept");
}

#[test]
fn a_start_that_fails_for_another_reason_is_not_tried_again_without_limits() {
    let site = Site::new();
    let tries = site.home.path().join("tries");
    let docker = format!(
        "[ $1 != info ] || exec echo '[name=seccomp name=rootless]'
         printf '%s\\n' \"$*\" >>{}; cat {0}.error >&2; exit 125",
        tries.display()
    );
    site.home.script("docker", &docker);
    let image = format!("a@sha256:{}", "0".repeat(64));
    let run = site.plan(&["--runtime", "docker", "--image", &image]);
    for (error, count) in [("no such image", 1), ("cannot set cgroup config", 2)] {
        site.home.write("tries", "");
        site.home.write("tries.error", error);
        assert!(run.st("probe", &[]).fails(1).contains(error));
        let tries = site.home.read("tries");
        assert_eq!(tries.lines().count(), count, "{tries}");
        assert!(tries.contains("--user=0:0") && tries.contains(r"--detach-keys=ctrl-\,"));
    }
}
