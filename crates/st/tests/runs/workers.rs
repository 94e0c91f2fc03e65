//! Subagents: admitted, given clones and listed, by a collector that checks who is asking.

use std::io::{Read, Write};
use std::net::Shutdown;

use serde_json::json;
use st_core::listing::State;
use st_run::inventory::Inventory;
use st_run::inventory::Subagent;
use st_testkit::{Hold, Reply, Request, wait_for};

use crate::harness::{Run, Site, tool_results};

fn and_spawn(reply: Reply, kind: &str, task: &str) -> Reply {
    reply.and_tool("Agent", json!({"description": "A task", "prompt": task, "subagent_type": kind}))
}

fn spawn(kind: &str, task: &str) -> Reply {
    and_spawn(Reply::default(), kind, task)
}

fn wait_agents(run: &Run, count: usize, ended: usize) -> Vec<Subagent> {
    wait_for("the subagents", || {
        let agents = Inventory::of(&run.dir()).unwrap().agents;
        let found = (agents.len(), agents.iter().filter(|agent| agent.ended.is_some()).count());
        if found == (count, ended) { Ok(agents) } else { Err(format!("{agents:#?}")) }
    })
}

/// The results of the first tool calls in the conversation that was given `task`.
fn results(site: &Site, task: &str) -> Vec<String> {
    let has_results = |sent: &Request| sent.user_said(task) && !tool_results(sent).is_empty();
    tool_results(&site.provider.wait_request(task, has_results))
}

#[test]
fn each_worker_gets_a_clone_at_the_roots_commit_and_the_root_merges_its_result() {
    let site = Site::new();
    let (run, window) = site.start(&["--workers", "2"]);
    site.shell(&window, "echo newer >newer && git add . && git commit -qm Newer");
    let hold = Hold::new();
    let both = and_spawn(spawn("worker", "task-a"), "worker", "task-b");
    site.provider.on("fan-out", [both]);
    let done = || Reply::text("Finished.").held(&hold);
    site.provider.on(
        "task-a",
        [Reply::shell("pwd; cat newer; echo a >a; git add a; git commit -qm A"), done()],
    );
    site.provider.on(
        "task-b",
        [Reply::shell("pwd; cat newer; echo b >b; echo '*.o' >.gitignore; touch left.o"), done()],
    );
    window.submit("fan-out");

    let mut places = ["task-a", "task-b"].map(|task| results(&site, task).remove(0));
    places.sort();
    assert_eq!(places, ["/home/user/workers/w1\nnewer", "/home/user/workers/w2\nnewer"]);
    let shown = run.wait_agent("both subagents", |agent| agent.subagents.len() == 2);
    assert_eq!(shown.state, State::Working);

    site.provider.on("one-more", [spawn("worker", "task-c")]);
    window.submit("one-more");
    let refusal =
        site.provider.wait_request("the refusal", |sent| sent.contains("no clone is free"));
    assert!(refusal.user_said("one-more"));

    hold.release();
    let agents = wait_agents(&run, 2, 2);
    run.wait_state(State::Done);
    let merge = format!(
        "git merge -q --no-edit worker/{} worker/{} >/dev/null; cat a b",
        agents[0].id, agents[1].id
    );
    assert_eq!(site.shell(&window, &merge), "a\nb");

    // Both clones are used again, emptied of all that their last workers left.
    let look = || [Reply::shell("ls; git status --porcelain; echo more >>a")];
    site.provider.on("task-d", look()).on("task-e", look());
    site.provider.on("again", [and_spawn(spawn("worker", "task-d"), "worker", "task-e")]);
    window.submit("again");
    for task in ["task-d", "task-e"] {
        assert_eq!(results(&site, task), ["README\na\nb\nnewer"]);
    }
    let agents = wait_agents(&run, 4, 4);
    run.st("stop", &[]).ok();
    assert!(!site.provider.requests().iter().any(|sent| sent.user_said("task-c")));

    let (diff, branches) = (run.st("diff", &["--stat"]).ok(), run.st("apply", &[]).ok());
    assert!(diff.contains("left.o"), "an ignored file outlives its clone: {diff}");
    for (index, agent) in agents.iter().enumerate() {
        let name = format!("worker-{}", agent.id);
        assert!(branches.contains(&name), "{branches}");
        assert_eq!(
            diff.contains(&format!("{name} (")),
            index >= 2,
            "merged work is shown once: {diff}"
        );
        assert!(run.dir().transcripts().join(format!("agent-{}.jsonl", agent.id)).is_file());
    }
}

#[test]
fn nested_subagents_are_listed_with_their_parents_and_built_in_ones_refused() {
    let site = Site::new();
    let (run, window) = site.start(&[]);
    let built_in = and_spawn(spawn("general-purpose", "task-x"), "Explore", "task-x");
    site.provider.on("begin", [and_spawn(built_in, "worker", "task-outer")]);
    site.provider
        .on("task-outer", [and_spawn(spawn("worker", "task-inner"), "reader", "task-read")]);
    window.submit("begin");

    let agents = wait_agents(&run, 3, 3);
    let outer = &agents[0];
    assert_eq!((outer.parent.as_deref(), outer.clone.as_deref()), (None, Some("w1")));
    let mut inner: Vec<_> =
        agents[1..].iter().map(|it| (it.kind.as_deref(), it.clone.as_deref())).collect();
    inner.sort();
    assert_eq!(inner, [(Some("reader"), None), (Some("worker"), Some("w2"))]);
    assert!(
        agents[1..].iter().all(|agent| agent.parent.as_ref() == Some(&outer.id)),
        "{agents:#?}"
    );

    let reader = site.provider.wait_request("the reader", |sent| sent.user_said("task-read"));
    assert!(reader.tools().iter().all(|tool| ["Read", "Glob", "Grep"].contains(tool)));
    assert!(!site.provider.requests().iter().any(|sent| sent.user_said("task-x")));

    // A parent that is woken by its children's results is admitted again.
    run.wait_state(State::Done);
    assert_eq!(run.st("report", &["--json"]).json()["gate"]["refused"], 0);
}

#[test]
fn a_worker_that_fails_gives_its_clone_back_with_its_work_kept() {
    let site = Site::new();
    let (run, window) = site.start(&["--workers", "1"]);
    site.provider.on("begin", [spawn("worker", "task-fail")]);
    let refusal = Reply::error(402, "No.").header("x-should-retry", "false");
    site.provider.on("task-fail", [Reply::shell("echo half >half"), refusal]);
    window.submit("begin");
    let failed = wait_agents(&run, 1, 1).remove(0);
    run.wait_state(State::Done);

    site.provider.on("again", [spawn("worker", "task-next")]).on("task-next", [Reply::shell("ls")]);
    window.submit("again");
    assert_eq!(results(&site, "task-next"), ["README"]);
    assert!(run.st("diff", &[&format!("worker-{}", failed.id)]).ok().contains("+half"));
}

#[test]
fn with_no_answer_from_the_controller_there_is_no_child() {
    let site = Site::new();
    let (run, window) = site.start(&[]);
    std::fs::remove_file(run.dir().sockets().join("hook.sock")).unwrap();
    site.provider.on("begin", [and_spawn(spawn("worker", "task-x"), "reader", "task-x")]);
    window.submit("begin");
    let refusals = results(&site, "begin");
    assert!(
        refusals.len() == 2 && refusals.iter().all(|said| said.contains("gave no answer")),
        "{refusals:?}"
    );
    assert!(!site.provider.requests().iter().any(|sent| sent.user_said("task-x")));
}

#[test]
fn only_a_process_under_claude_code_is_heard_and_it_gets_no_more_than_a_planned_clone() {
    let site = Site::new();
    let (run, window) = site.start(&["--workers", "1"]);
    let event = |id: &str| json!({"hook_event_name": "WorktreeCreate", "session_id": "s", "name": format!("agent-{id}")});
    let ask = |id: &str| format!("echo '{}' | /opt/st/st run inside hook 2>&1", event(id));

    let outsider = st_os::socket::connect(&run.dir().sockets().join("hook.sock")).unwrap();
    let mut outsider = std::os::unix::net::UnixStream::from(outsider);
    let _ = outsider.write_all(event("a0").to_string().as_bytes());
    let _ = outsider.shutdown(Shutdown::Write);
    let mut answer = String::new();
    let _ = outsider.read_to_string(&mut answer);
    assert!(answer.contains("does not run under"), "{answer}");

    let orphan = format!(
        "mkfifo /tmp/go /tmp/said; ( (read x </tmp/go; {} >/tmp/said) >/dev/null 2>&1 & ); echo >/tmp/go; cat /tmp/said",
        ask("a1").trim_end_matches(" 2>&1").to_owned() + " 2>/tmp/said"
    );
    assert!(site.shell(&window, &orphan).contains("does not run under"));

    let said =
        site.shell(&window, &[ask("../../x"), ask("a2"), ask("a3"), "true".into()].join("; "));
    let lines: Vec<_> = said.lines().collect();
    assert!(
        lines[0].contains("not a subagent's id") && lines[2].contains("no clone is free"),
        "{said}"
    );
    assert_eq!(lines[1], "/home/user/workers/w1");

    assert_eq!(Inventory::of(&run.dir()).unwrap().agents.len(), 1);
}
