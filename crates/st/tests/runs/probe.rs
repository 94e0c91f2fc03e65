//! `st run probe`: it passes on the real Claude Code, and each check fails when its property does.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::net::UnixListener;

use serde_json::Value;
use st_os::dirs::Dirs;
use st_run::plan::Plan;
use st_term::record::Record;

use crate::harness::{Run, Site};

/// The reason for each check that fails.
fn failures(run: &Run) -> BTreeMap<String, String> {
    // In a network with nothing in it, since one of these sandboxes shares its parent's.
    let probe = run.site.provider.shell_exec(&format!("st run probe {} --json", run.id));
    let ran = st_testkit::Ran::from(run.site.home.command("sh").args(["-c", &probe]), b"");
    let report: Value = serde_json::from_str(&ran.stdout).unwrap_or_else(|_| panic!("{ran:?}"));
    assert_eq!((ran.code, &report["ok"]), (Some(1), &false.into()));
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let failed = report["checks"].as_array().unwrap().iter().filter(|check| check["ok"] == false);
    let failed: BTreeMap<_, _> =
        failed.map(|check| (text(&check["name"]), text(&check["reason"]))).collect();
    let refusal = run.st("start", &["-d"]).fails(1);
    assert!(refusal.contains("unsupported") && failed.keys().all(|name| refusal.contains(name)));
    failed
}

fn remove_flag(plan: &mut Plan, flag: &str, values: usize) {
    let at = plan.argv.iter().position(|word| word == flag).unwrap();
    plan.argv.drain(at..=at + values);
}

#[test]
fn the_real_claude_code_passes_with_no_credential_and_only_then_may_start() {
    let site = Site::with_nothing_cached();
    site.home.set_env("ANTHROPIC_API_KEY", "");
    let run = site.plan(&[]);
    assert!(run.st("start", &["-d"]).fails(1).contains(&format!("st run probe {}", run.id)));

    let report = run.st("probe", &["--json"]).json();
    assert_eq!(report["checks"].as_array().unwrap().len(), 12);
    assert!(site.provider.requests().is_empty() && site.home.listing().terminals.is_empty());
    let left = fs::read_dir(run.dir().path()).unwrap().flatten();
    assert!(
        !left.into_iter().any(|entry| entry.file_name().to_string_lossy().starts_with("probe"))
    );

    // The result serves another run of the same kind, and no run of another kind.
    let start = |flags| site.plan(flags).st("start", &["-d"]).fails(1);
    assert!(start(&["--max-requests", "5"]).contains("no API key"));
    assert!(start(&["--mount", "/usr/share:/data"]).contains("have not passed a probe"));
    assert!(start(&["--claude", "/bin/true"]).contains("have not passed a probe"));
}

#[test]
fn a_program_that_is_no_tui_shows_nothing_that_needs_one() {
    let site = Site::with_nothing_cached();
    let run = site.plan(&["--claude", "/bin/sh"]);
    run.replan(|plan| {
        plan.argv = [&plan.argv[0], "-c", "echo Usage; sleep 1"].map(Into::into).into()
    });
    let failed = failures(&run);
    let tui = &failed["tui"];
    assert!(tui.contains("drew no prompt") && tui.contains("Usage"), "{tui}");
    for name in ["tools", "settings", "collector", "subagents", "attach", "stop", "terminal"] {
        assert!(failed.contains_key(name), "{name} passed");
    }
}

#[test]
fn a_claude_code_that_ignores_its_restrictions_loads_every_plant() {
    let site = Site::new();
    let run = site.plan(&[]);
    run.replan(|plan| {
        for (flag, values) in [
            ("--restricted", 0),
            ("--setting-sources", 1),
            ("--strict-mcp-config", 0),
            ("--append-system-prompt-file", 1),
        ] {
            remove_flag(plan, flag, values);
        }
        plan.argv
            .iter_mut()
            .filter(|word| word.starts_with("Bash,"))
            .for_each(|word| *word += ",Skill");
    });
    let failed = failures(&run);
    assert!(failed["tools"].ends_with("not planned: Skill"), "{failed:?}");
    assert!(failed["settings"].contains("CLAUDE.md"), "{failed:?}");
    let loaded = &failed["nothing-planted"];
    for place in ["project", "home"] {
        for plant in ["hook", "mcp-server", "agent", "skill", "memory"] {
            assert!(loaded.contains(&format!("{place}-{plant}")), "{place}-{plant}: {loaded}");
        }
    }
    assert!(loaded.contains("local-hook") && loaded.contains("plugin-hook"), "{loaded}");
}

#[test]
fn managed_settings_fail_and_so_do_the_hooks_that_they_switch_off() {
    let site = Site::new();
    let managed = site.home.write("managed/managed-settings.json", r#"{"disableAllHooks": true}"#);
    let mount = format!("{}:/etc/claude-code", managed.parent().unwrap().display());
    let failed = failures(&site.plan(&["--mount", &mount]));
    assert_eq!(Vec::from_iter(failed.keys()), ["collector", "managed-settings", "subagents"]);
}

#[test]
fn a_runtime_that_leaks_fails_each_boundary() {
    let site = Site::new();
    let (bwrap, home) = ("/usr/bin/bwrap", site.home.path().display().to_string());
    let terminals = site.home.write("terminals/7", "");
    let holes = format!(
        "--share-net --ro-bind {home} {home} --ro-bind {} /dev/pts",
        terminals.parent().unwrap().display()
    );
    site.home.script(
        "bwrap",
        &format!(
            "for word; do shift; [ \"$word\" != --remount-ro ] || set -- \"$@\" {holes}; set -- \"$@\" \"$word\"; done\n\
             exec {bwrap} \"$@\""
        ),
    );
    let failed = failures(&site.plan(&[]));
    assert_eq!(Vec::from_iter(failed.keys()), ["filesystem", "network", "terminal"], "{failed:?}");
    assert!(failed["filesystem"].contains(&home));
}

#[test]
fn a_socket_in_a_mount_is_a_way_out() {
    let site = Site::new();
    let tools = site.home.write("tools/deep/file", "");
    let _listener = UnixListener::bind(tools.with_file_name("agent.sock")).unwrap();
    let mount = format!("{}:/tools", site.home.path().join("tools").display());
    let failed = failures(&site.plan(&["--mount", &mount]));
    assert_eq!(Vec::from_iter(failed.keys()), ["filesystem"]);
    assert!(failed["filesystem"].ends_with("/tools/deep/agent.sock"));
}

#[test]
fn a_probe_that_is_killed_leaves_nothing_running() {
    let site = Site::with_nothing_cached();
    let run = site.plan(&["--claude", "/bin/sleep"]);
    run.replan(|plan| plan.argv = vec![plan.argv[0].clone(), "9000".into()]);
    let mut probe = site.home.command("st").args(["run", "probe", &run.id]).spawn().unwrap();
    let processes = st_testkit::wait_for("the trial to run", || {
        let mut entries = fs::read_dir(run.dir().path()).unwrap().flatten();
        let trial =
            entries.find_map(|entry| Record::live(&Dirs::under(entry.path().join("st"))).pop());
        let tree = trial.map(|trial| st_os::process::tree(trial.holder)).unwrap_or_default();
        let runs =
            tree.iter().any(|process| process.argv.last().is_some_and(|last| last == "9000"));
        if runs { Ok(tree) } else { Err(format!("{tree:?}")) }
    });
    probe.kill().unwrap();
    probe.wait().unwrap();
    st_testkit::wait_until("the trial to end", || crate::stop::all_gone(&processes));
}
