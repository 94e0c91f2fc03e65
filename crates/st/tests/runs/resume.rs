//! `st run resume`, and the copy of the program that a run executes.

use std::fs;
use std::os::unix::fs::{FileExt, PermissionsExt};

use st_core::listing::State;
use st_run::status::{Phase, Receipt};
use st_testkit::{Pty, Ran, Reply};

use crate::harness::{Run, Site};

/// Claude Code writes a reply down a moment after it has drawn it.
fn wait_for_transcript(run: &Run) {
    run.wait_state(State::Done);
    run.site.home.st(&["reply", &run.id]).ok();
}

#[test]
fn a_stop_straight_after_a_turn_keeps_its_reply() {
    let site = Site::new();
    let run = site.plan(&["--name", "quick", "--prompt", "task 0"]);
    for (turn, ending) in [&["run", "stop"][..], &["kill"], &["run", "stop"]].iter().enumerate() {
        let (task, reply) = (format!("task {turn}"), format!("Reply {turn}."));
        site.provider.on(&task, [Reply::shell("true"), Reply::text(&reply)]);
        if turn == 0 {
            run.try_start().ok()
        } else {
            run.st("resume", &["-d", &task]).ok()
        };
        assert_eq!(site.home.st(&["wait", "quick", "--turn"]).ok(), "done\n");
        site.home.st(&[ending, &["quick"][..]].concat()).ok();
        run.st("stop", &[]).ok();
        assert_eq!(site.home.st(&["reply", &run.id]).ok().trim(), reply);
    }
}

#[test]
fn a_stopped_run_goes_on_with_its_conversation_work_and_ledger_in_a_fresh_home() {
    let site = Site::new();
    let leave = "echo one >work; echo 'echo planted' >~/.bashrc; echo x >/tmp/note; \
                 git worktree add -q ../feature; echo two >../feature/more";
    site.provider.on("first task", [Reply::shell(leave), Reply::text("First done.")]);
    let run = site.plan(&["--prompt", "the first task", "--max-requests", "50"]);
    assert!(run.st("resume", &["-d"]).fails(1).contains("never started"));
    run.try_start().ok();
    wait_for_transcript(&run);
    assert!(run.st("resume", &["-d"]).fails(1).contains("running already"));
    run.st("stop", &[]).ok();
    let first = Receipt::of(&run.dir()).unwrap().unwrap();

    let settings = run.dir().etc().join("settings.json");
    let planned = fs::read(&settings).unwrap();
    fs::write(&settings, "{}").unwrap();
    assert!(run.st("resume", &["-d"]).fails(1).contains("settings.json has changed"));
    assert_eq!(Phase::of(&run.dir()), Phase::Stopped);
    fs::write(&settings, planned).unwrap();

    let look = "cat work ../feature/more; ls ~/.bashrc /tmp/note 2>&1 | grep -c 'No such'";
    site.provider.on("second task", [Reply::shell(look), Reply::text("Second done.")]);
    run.st("resume", &["-d", "the second task", "--max-requests", "60"]).ok();
    let sent = site.provider.wait_request("the look", |sent| sent.contains(r"one\ntwo\n2"));
    assert!(sent.contains("First done."));
    assert_eq!(String::from_utf8_lossy(&sent.bytes).matches("the first task").count(), 1);
    wait_for_transcript(&run);
    run.st("stop", &[]).ok();
    assert_ne!(Receipt::of(&run.dir()).unwrap().unwrap().sandbox, first.sandbox);

    let report = run.st("report", &["--json"]).json();
    assert_eq!(report["gate"]["forwarded"], site.provider.requests().len());
    assert_eq!(report["gate"]["limits"]["max_requests"], 60);
    assert_eq!(report["agents"][0]["observed"]["messages"], 4, "{report:#}");
    let kept = Ran::from(
        site.home.command("grep").args(["-rlx", "echo planted"]).arg(run.dir().mount()),
        b"",
    );
    assert!(kept.ok().contains("/earlier/"));
}

#[test]
fn a_prompt_is_not_given_to_a_run_whose_limit_would_refuse_it() {
    let site = Site::new();
    let run = site.plan(&["--prompt", "the first task", "--max-usd", "0.001"]);
    assert!(site.home.st(&["limit", "the-first-task"]).ok().contains("of $0.001"));
    run.try_start().ok();
    run.wait_state(State::Waiting);
    run.st("stop", &[]).ok();
    let receipt = Receipt::of(&run.dir()).unwrap();
    for (flag, why) in [
        ("--max-requests=9", "--max-usd above $0."),
        ("--max-usd=0.002", "of $0.002, which leaves no room"),
        ("--max-quota=50", "quota is not applicable"),
    ] {
        assert!(run.st("resume", &["-d", "go on now", flag]).fails(1).contains(why), "{flag}");
        assert_eq!(Receipt::of(&run.dir()).unwrap(), receipt);
    }
    run.st("resume", &["-d", "go on now", "--remove=usd"]).ok();
    assert_eq!(site.home.st(&["wait", &run.id, "--turn"]).ok(), "done\n");
    assert!(site.provider.requests().iter().any(|sent| sent.user_said("go on now")));
}

#[test]
fn a_run_that_stopped_before_its_first_message_was_written_down_resumes() {
    let site = Site::new();
    let run = site.plan(&["--prompt", "the first task"]);
    run.try_start().ok();
    wait_for_transcript(&run);
    run.st("stop", &[]).ok();
    // Claude Code writes its modes first, and the messages a moment later.
    let session = run.plan().session_id;
    let path = format!("home/.claude/projects/-home-user-project/{session}.jsonl");
    let transcript = run.dir().mount().join(path);
    let whole = fs::read_to_string(&transcript).unwrap();
    let start = whole.split_inclusive('\n').take_while(|line| !line.contains("\"uuid\""));
    fs::write(&transcript, start.collect::<String>()).unwrap();

    let resumed = run.st("resume", &["-d", "go on now"]);
    assert!(resumed.stderr.contains("no conversation yet"), "{resumed:?}");
    assert_eq!(site.home.st(&["wait", &run.id, "--turn"]).ok(), "done\n");
    assert!(site.provider.requests().iter().any(|sent| sent.user_said("go on now")));
}

#[test]
fn after_a_reboot_nothing_starts_until_it_is_resumed_and_then_it_waits_to_be_told() {
    let site = Site::new();
    let (run, window) = site.start(&[]);
    site.shell(&window, "echo remembered-$((6*7))");
    wait_for_transcript(&run);
    run.lose_power();
    site.home.st(&["agent", "stop"]).ok();
    site.home.st(&["ls"]).ok();
    assert_eq!(Phase::of(&run.dir()), Phase::StopUnconfirmed);

    let before = site.provider.requests().len();
    let window = site.home.pty(&["st", "run", "resume", &run.id]);
    window.wait_text("end-of-step");
    run.wait_state(State::Idle);
    assert!(site.provider.requests()[before..].iter().all(|sent| !sent.is_in_a_turn()));
    site.shell(&window, "true");
    let last = site.provider.requests().into_iter().rfind(|sent| sent.is_in_a_turn()).unwrap();
    assert!(last.contains("remembered-42"));
    window.submit("/exit");
    assert_eq!(window.wait_exit(), 0);
    window.wait_text(&format!("st run resume {}", run.id));
}

#[test]
fn a_changed_copy_is_never_run_and_an_updated_agent_strands_no_run() {
    let site = Site::new();
    // Bytes after its end change nothing but its hash, which keeps this copy from other tests.
    let binary = site.home.path().join("claude");
    fs::copy(st_testkit::programs::CLAUDE.path(), &binary).unwrap();
    let length = binary.metadata().unwrap().len();
    let append = |file: &std::path::Path, bytes: &[u8]| {
        fs::set_permissions(file, fs::Permissions::from_mode(0o755)).unwrap();
        fs::File::options().write(true).open(file).unwrap().write_all_at(bytes, length).unwrap();
    };
    append(&binary, b"planned");
    let run = site.plan(&["--program", binary.to_str().unwrap()]);
    let programs = site.home.dirs().state.join("run-cache/programs");
    let copy = programs.join(run.plan().binary.blake3).join("program");
    let ending = |window: Pty| {
        let printed = site.shell(&window, "tail -c 7 /opt/st/claude");
        wait_for_transcript(&run);
        printed
    };
    assert_eq!(ending(run.start()), "planned");
    let resume = || {
        run.st("stop", &[]).ok();
        run.st("resume", &["-d"])
    };
    let attached = || {
        let window = site.home.pty(&["st", "attach", &run.id]);
        window.wait_text("end-of-step");
        window
    };

    run.st("stop", &[]).ok();
    append(&copy, b"changed");
    resume().ok();
    assert_eq!(ending(attached()), "planned");

    append(&binary, b"updated");
    assert!(resume().stderr.contains("runs st's copy of the planned program"));
    assert_eq!(ending(attached()), "planned");

    run.st("stop", &[]).ok();
    append(&copy, b"changed");
    assert!(resume().fails(1).contains("has changed since the plan was made"));
}
