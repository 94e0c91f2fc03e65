//! From nothing to the real TUI, and what it is given.

use std::fs;

use serde_json::json;
use st_core::listing::State;
use st_run::status::Phase;
use st_run::store::RunDir;
use st_testkit::agents::FAKE_KEY;
use st_testkit::{Hold, Reply, files};

use crate::harness::{Run, Site};

#[test]
fn one_command_reaches_the_tui_edits_a_file_through_the_gate_and_ends_with_a_receipt() {
    let site = Site::with_nothing_cached();
    site.commit("CLAUDE.md", "Answer in Welsh.\n");
    site.home.write("project/draft", "unsaved\n");
    let write = json!({"file_path": "/home/user/project/hello.txt", "content": "contained\n"});
    let hold = Hold::new();
    site.provider.on("greet", [Reply::tool("Write", write), Reply::text("Written.").held(&hold)]);

    let window = site.home.pty(&["st", "run", "claude", "--upstream", &site.provider.url()]);
    window.wait_text("Include them in the run?");
    window.submit("y");
    window.wait_text("Bring it in?");
    window.send("\r");
    let shown = window.wait_text("Start it?");
    assert!(shown.contains("unverified") && shown.contains("changes are included"), "{shown}");
    window.submit("y");
    window.wait_text("❯");
    let run = Run { site: &site, id: RunDir::all(&site.home.dirs())[0].id().into() };
    let idle = run.wait_agent("its hooks", |agent| agent.hooked && agent.state == State::Idle);
    assert_eq!((idle.kind.as_str(), idle.session_id), ("claude", Some(run.plan().session_id)));
    assert_eq!(site.home.listing().terminals[0].name, run.id);
    assert!(site.home.st(&["send", &run.id, "greet"]).fails(1).contains("contained"));

    window.submit("greet");
    hold.wait_reached();
    run.wait_state(State::Working);
    hold.release();
    run.wait_state(State::Done);
    assert_eq!(site.home.st(&["reply", &run.id]).ok(), "Written.\n");
    let sent = site.provider.wait_request("the turn", |request| !request.tools().is_empty());
    assert_eq!(sent.header("x-api-key"), Some(FAKE_KEY));
    assert!(sent.contains("Answer in Welsh."));

    window.submit("/exit");
    assert_eq!(window.wait_exit(), 0);
    window.wait_text("second look");
    let receipt = run.st("stop", &["--json"]).json();
    assert_eq!((&receipt["status"], &receipt["cause"]), (&"stopped".into(), &"exited".into()));
    assert!(run.dir().transcripts().join("root.jsonl").is_file());
    assert!(run.st("start", &["-d"]).fails(1).contains("a run starts once"));

    assert!(site.home.st(&["log", &run.id]).ok().contains("│ +contained"));
    let (projects, moved) =
        (run.dir().mount().join("home/.claude/projects"), site.home.path().join("moved"));
    fs::rename(&projects, &moved).unwrap();
    std::os::unix::fs::symlink(moved, projects).unwrap();
    let linked = site.home.st(&["log", &run.id]);
    assert!(linked.stderr.contains("cannot read the transcript of run"), "{linked:?}");

    let branch = run.st("apply", &[]).ok();
    assert_eq!(site.git(&["show", &format!("{}:hello.txt", branch.trim())]), "contained");
    assert!(!site.home.project().join("hello.txt").exists());
}

#[test]
fn a_missing_key_is_told_before_the_question_and_saying_no_starts_nothing() {
    let site = Site::new();
    site.home.set_env("ANTHROPIC_API_KEY", "");
    site.home.set_env("ANTHROPIC_AUTH_TOKEN", FAKE_KEY);
    assert!(site.home.st(&["run", "claude", "-d"]).fails(1).contains("--yes"));
    let window =
        site.home.pty(&["st", "run", "claude", "--upstream", &site.provider.url(), "--with=none"]);
    window.wait_text("Start it?");
    assert!(String::from_utf8_lossy(&window.output()).contains("cannot start yet: no API key"));
    let id = RunDir::all(&site.home.dirs())[0].id().to_owned();
    assert!(String::from_utf8_lossy(&window.output()).contains(&format!("`st run rm {id}`")));
    window.submit("");
    assert_eq!(window.wait_exit(), 1);
    assert_eq!(Phase::of(&RunDir::all(&site.home.dirs())[0]), Phase::Planned);
}

#[test]
fn an_api_key_is_in_no_file_command_line_or_environment_of_the_run() {
    let site = Site::new();
    let (run, window) = site.start(&[]);
    let inside = site.shell(&window, "env; cat /proc/*/environ /proc/*/cmdline | tr '\\0' ' '");
    assert!(inside.contains("sk-ant-placeholder") && !inside.contains(FAKE_KEY));

    let holder = st_term::record::Record::find(&site.home.dirs(), &run.id).unwrap().holder;
    let daemon = site.home.st(&["agent", "status", "--json"]).json()["pid"].as_u64().unwrap();
    let pids = st_os::process::tree(holder).into_iter().map(|process| process.id.pid.into());
    for pid in pids.chain([daemon]) {
        for part in ["environ", "cmdline"] {
            let bytes = fs::read(format!("/proc/{pid}/{part}")).unwrap_or_default();
            assert!(!String::from_utf8_lossy(&bytes).contains(FAKE_KEY), "{part} of {pid}");
        }
    }
    run.st("stop", &[]).ok();
    files::assert_nowhere(&site.home.dirs().state, FAKE_KEY);
}

#[test]
fn a_credential_file_is_read_at_the_start_and_no_earlier() {
    let site = Site::new();
    let file = site.home.path().join("key");
    let run = site.plan(&["--credential-file", file.to_str().unwrap()]);
    assert!(run.try_start().fails(1).contains(file.to_str().unwrap()));
    fs::write(&file, "sk-ant-from-a-file\n").unwrap();
    let window = run.start();
    window.submit("hello");
    let sent = site.provider.wait_request("a request", |_| true);
    assert_eq!(sent.header("x-api-key"), Some("sk-ant-from-a-file"));
    assert!(run.st("start", &["-d"]).fails(1).contains("running already"));
}

#[test]
fn a_plan_is_no_authority_to_launch() {
    let site = Site::new();
    let run = site.plan(&[]);
    assert!(run.st("control", &[]).fails(1).contains("only `st run start`"));
    assert!(run.st("stop", &[]).fails(1).contains("never started"));
    assert!(site.home.st(&["run", "start", "-d", "../x"]).fails(1).contains("there is no run"));
    assert_eq!(Phase::of(&run.dir()), Phase::Planned);
}
