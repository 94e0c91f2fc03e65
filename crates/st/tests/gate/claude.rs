//! Budgets on the real Claude Code, in a real sandbox.

use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use st_core::listing::{PromptKind, State};
use st_core::run::{self, Budget};
use st_run::status::Launch;
use st_testkit::{Hold, Ran, Reply, Request, Usage, files, programs, wait_for, wait_until};

use crate::harness::{Run, Site};
use crate::quota::with_quota;

const CLASS: &str = "x-claude-code-request-class";
const AGENT: &str = "x-claude-code-agent-id";
/// Long enough for Claude Code to ask for a title.
const FAN_OUT: &str = "look over the project with a fan-out";

fn spawn_all(kind: &str, count: usize) -> Reply {
    (0..count).fold(Reply::default(), |reply, child| {
        let task = format!("child-task {child}");
        reply.and_tool(
            "Agent",
            json!({"description": "A task", "prompt": task, "subagent_type": kind}),
        )
    })
}

fn report(run: &Run) -> Value {
    run.st("report", &["--json"]).json()
}

#[track_caller]
fn wait_listed(run: &Run, what: &str, holds: impl Fn(&run::Run, &Budget) -> bool) -> run::Run {
    run.site.home.wait_listing(what, |listing| {
        let listed = listing.runs.iter().find(|listed| listed.id == run.id)?;
        holds(listed, listed.budget.as_ref()?).then(|| listed.clone())
    })
}

#[track_caller]
fn wait_observed(run: &Run, what: &str, holds: impl Fn(&Value) -> bool) {
    wait_for(what, || {
        let observed = report(run)["observed"].take();
        holds(&observed).then_some(()).ok_or(observed.to_string())
    });
}

fn unobserved<'a>(report: &'a Value, why: &str) -> &'a Value {
    let groups = report["differences"]["unobserved"].as_array().unwrap();
    groups.iter().find(|group| group["why"] == why).unwrap_or(&Value::Null)
}

fn tokens(usage: &Value) -> u64 {
    usage.as_object().unwrap().values().map(|count| count.as_u64().unwrap()).sum()
}

#[test]
fn the_ledger_equals_the_providers_count_through_subagents_retries_a_cut_stream_and_a_compaction() {
    let (site, together) = (Site::new(), Hold::new());
    let (run, window) = site.start(&["--workers", "3", "--max-usd", "20"]);
    let cached = Usage { input: 700, output: 60, cache_read: 5000, cache_creation: 400 };
    let hurry = |status| Reply::error(status, "try again").header("retry-after-ms", "1");
    let recovery = Reply::text("Half a").cut().on_retry(Reply::text("Recovered.").usage(cached));
    (site.provider)
        .on("fan-out", [spawn_all("worker", 3)])
        .on("child-task", [Reply::shell("pwd").held(&together), Reply::text("Finished.")])
        .on("stumble", [hurry(529).on_retry(hurry(500).on_retry(recovery))]);

    window.submit(FAN_OUT);
    wait_until("three children at once", || together.reached() == 3);
    wait_listed(&run, "them in flight", |run, budget| {
        budget.in_flight >= 3 && run.subagents.len() == 3
    });
    wait_observed(&run, "an unknown total", |observed| {
        observed["unknown"].to_string().contains("is unfinished")
    });
    together.release();
    wait_listed(&run, "their end", |run, _| {
        run.subagents.iter().all(|child| child.ended.is_some())
    });
    run.wait_state(State::Done);
    window.submit("stumble");
    window.wait_text("Recovered.");
    run.wait_state(State::Done);
    window.submit("/compact");
    window.wait_text("Compacted");
    wait_observed(&run, "a known total", |observed| observed["usage"].is_object());
    window.submit("/exit");
    assert_eq!(window.wait_exit(), 0);

    let (report, sent) = (report(&run), site.provider.requests());
    println!("{}", run.st("report", &[]).ok());
    let count = |wanted: &dyn Fn(&Request) -> bool| sent.iter().filter(|one| wanted(one)).count();
    let gate = &report["gate"];
    let counts = ["forwarded", "refused", "rejected", "unknown"].map(|name| gate[name].clone());
    assert_eq!(counts, [sent.len(), 0, 1, 2]);
    let plain = count(&|one| one.api().is_some()) as u64 - 4;
    let billed = json!({"input_tokens": plain * 10 + 700, "output_tokens": plain * 5 + 60,
        "cache_read_input_tokens": 5000, "cache_creation_input_tokens": 400});
    assert_eq!((&gate["usage"], &gate["usage_is_whole"]), (&billed, &json!(false)));
    for row in report["models"].as_array().unwrap() {
        assert_eq!(row["gate"]["forwarded"], count(&|one| one.body["model"] == row["model"]));
    }
    let agents = report["agents"].as_array().unwrap();
    assert_eq!(agents.len(), 4);
    for row in agents {
        assert_eq!(row["gate"]["forwarded"], count(&|one| one.header(AGENT) == row["id"].as_str()));
        assert!(
            row["id"].is_null() || (row["clone"].is_string() && row["observed"]["messages"] == 2)
        );
    }

    // What the transcripts lack is explained to the token.
    for class in ["auxiliary", "compaction"] {
        assert_eq!(
            unobserved(&report, class)["forwarded"],
            count(&|one| one.header(CLASS) == Some(class))
        );
    }
    assert!(
        unobserved(&report, "unexplained").is_null()
            && unobserved(&report, "cut-off")["usage"].is_null()
    );
    let missing = ["auxiliary", "compaction"].map(|why| tokens(&unobserved(&report, why)["usage"]));
    let observed = &report["observed"]["usage"];
    assert_eq!(tokens(observed) + missing[0] + missing[1], tokens(&billed));
    assert_eq!(
        [&report["differences"]["unrecorded"], &report["differences"]["miscounted"]],
        [0, 0]
    );
    assert_eq!(
        [&report["quota"]["status"], &report["stop"]["status"]],
        ["not-applicable", "stopped"]
    );
    assert_eq!(report["observed"]["stop_confirmed"], false);

    let mut ccusage = site.home.command(programs::CCUSAGE.path());
    ccusage
        .args(["claude", "daily", "--json", "--offline"])
        .env("HOME", run.dir().mount().join("home"));
    let theirs = Ran::from(&mut ccusage, b"").json()["totals"].take();
    let theirs = json!({"input_tokens": theirs["inputTokens"], "output_tokens": theirs["outputTokens"],
        "cache_read_input_tokens": theirs["cacheReadTokens"],
        "cache_creation_input_tokens": theirs["cacheCreationTokens"]});
    assert_eq!(*observed, theirs);

    // A transcript is only a claim: one that is changed afterwards changes nothing at the gate.
    let root = format!("home/.claude/projects/-home-user-project/{}.jsonl", run.plan().session_id);
    let root = run.dir().mount().join(root);
    let honest = std::fs::read_to_string(&root).unwrap();
    let edited = |text: String| {
        std::fs::write(&root, text).unwrap();
        let edited = self::report(&run);
        assert_eq!(edited["gate"], *gate);
        edited
    };
    assert_eq!(
        edited(honest.replace(r#""input_tokens":700"#, r#""input_tokens":7"#))["differences"]["miscounted"],
        1
    );
    assert_ne!(edited(honest.replace("msg_", "msg_x"))["differences"]["unrecorded"], 0);
    let foreign = edited(honest + "{\"type\":\"x\",\"sessionId\":\"other\"}\n");
    assert!(foreign["observed"]["unknown"][0].as_str().unwrap().contains("mismatched root"));
}

#[test]
fn the_root_and_five_children_stop_at_the_limit_and_go_on_once_the_owner_raises_it() {
    let (site, hold) = (Site::new(), Hold::new());
    let (run, window) = site.start(&["--workers", "0", "--max-requests", "50"]);
    site.provider.on("fan-out", [spawn_all("reader", 5).held(&hold)]);
    let read = Reply::tool("Read", json!({"file_path": "/home/user/project/README"}));
    site.provider.on("child-task", [read]);
    window.submit(FAN_OUT);
    hold.wait_reached();
    site.provider.wait_request("the title", |sent| sent.header(CLASS) == Some("auxiliary"));
    let limit = site.provider.requests().len() + 3;
    run.st("limit", &["--max-requests", &limit.to_string()]).ok();
    hold.release();

    let agent = run.wait_state(State::Waiting);
    let prompt = agent.prompt.unwrap();
    let reason = format!("the limit of {limit} requests is reached");
    assert_eq!((prompt.kind, prompt.detail.as_ref()), (PromptKind::Limit, Some(&reason)));
    window.wait_text(&format!("402 st: {reason}"));
    wait_listed(&run, "the children to end", |run, _| {
        run.subagents.iter().filter(|child| child.ended.is_some()).count() == 5
    });
    wait_observed(&run, "the last turn to end", |observed| observed["usage"].is_object());
    assert_eq!(site.provider.requests().len(), limit);

    // Claude Code writes an error row only when it gives up, so a retry would be a refusal with none.
    wait_for("an error row for each refusal", || {
        let refused = report(&run)["gate"]["refused"].take();
        let files = std::fs::read_dir(run.dir().transcripts()).unwrap();
        let text: String =
            files.map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap()).collect();
        let rows = text.matches(r#""apiErrorStatus":402"#).count();
        (refused == rows).then_some(()).ok_or(format!("{refused} refusals, {rows} rows"))
    });

    site.home.st(&["agent", "stop"]).ok();
    assert_eq!(run.wait_state(State::Waiting).prompt.unwrap().id, prompt.id);
    let raise = format!("st run limit {} --max-requests 99; exit $?", run.id);
    let pretender = site.home.script("codex", &raise);
    assert!(Ran::from(&mut site.home.command(pretender), b"").fails(1).contains("under an agent"));

    let raised = run.st("limit", &["--max-requests", "99"]);
    assert!(raised.stderr.contains("tell it to go on"), "{raised:?}");
    assert!(raised.ok().contains(" of 99\n"));
    run.wait_agent("the wait to end", |agent| agent.state != State::Waiting);
    assert_eq!(site.shell(&window, "echo onward"), "onward");
    run.st("stop", &[]).ok();
    let gate = &report(&run)["gate"];
    assert_eq!(gate["forwarded"], site.provider.requests().len());
    assert_eq!(gate["limit_changes"][1]["to"]["max_requests"], 99);
    let said = run.st("limit", &["--max-requests", "100"]).fails(1);
    assert!(said.contains("the run has ended") && said.contains("st run resume"), "{said}");
}

#[test]
fn children_that_use_all_they_may_never_pass_a_token_limit() {
    const LIMIT: u64 = 250_000;
    let (site, billed) = (Site::new(), Arc::new(AtomicU64::new(0)));
    let (books, fan_out) = (billed.clone(), Mutex::new(Some(spawn_all("reader", 4))));
    site.provider.respond(move |request| {
        let (input, output) = (request.bytes.len() as u64, request.body["max_tokens"].as_u64()?);
        books.fetch_add(input + output, Ordering::SeqCst);
        let reply = match request.header(CLASS) {
            Some("main") => fan_out.lock().unwrap().take(),
            Some("subagent") => Some(Reply::tool("Glob", json!({"pattern": "*"}))),
            _ => None,
        };
        Some(reply.unwrap_or(Reply::text("Done.")).usage(Usage {
            input,
            output,
            ..Usage::default()
        }))
    });
    let (run, window) = site.start(&[
        "--workers",
        "0",
        "--max-tokens",
        &LIMIT.to_string(),
        "--max-output-tokens",
        "8000",
    ]);
    window.submit(FAN_OUT);
    wait_listed(&run, "every child to be refused", |run, budget| {
        let ended = run.subagents.iter().filter(|child| child.ended.is_some());
        ended.count() == 4 && budget.limit_reached.is_some() && budget.in_flight == 0
    });
    run.st("stop", &[]).ok();
    let (gate, billed) = (&report(&run)["gate"], billed.load(Ordering::SeqCst));
    assert!((LIMIT / 2..=LIMIT).contains(&billed), "{billed}");
    assert_eq!((tokens(&gate["usage"]), &gate["overran"]), (billed, &json!(0)));
    assert!(
        site.provider.requests().iter().all(|sent| sent.body["max_tokens"].as_u64() <= Some(8000))
    );
}

#[test]
fn a_subscription_run_waits_once_a_window_reaches_its_limit() {
    const TOKEN: &str = "sk-ant-oat01-stand-in-token";
    let site = Site::new();
    site.home.set_env("CLAUDE_CODE_OAUTH_TOKEN", TOKEN);
    site.provider.respond(|request| {
        let used = if request.header(CLASS) == Some("main") { "0.9" } else { "0.5" };
        Some(with_quota(Reply::shell("true"), "org-a", used))
    });
    let (run, window) = site.start(&["--subscription", "--max-quota", "80"]);
    window.submit("hello");
    let detail = run.wait_state(State::Waiting).prompt.unwrap().detail.unwrap();
    assert!(detail.contains("five-hour window is at 90% (limit 80%)"), "{detail}");
    window.wait_text("five-hour window is at 90%");

    let sent = site.provider.requests();
    assert_eq!(sent.iter().filter(|one| one.header(CLASS) == Some("main")).count(), 1);
    let bearer = format!("Bearer {TOKEN}");
    assert!(sent.iter().all(|one| one.header("authorization") == Some(&bearer)));
    let quota = &report(&run)["quota"];
    assert_eq!([&quota["status"], &quota["organization"]], ["read", "org-a"]);
    window.submit("/clear");
    wait_observed(&run, "the next session", |observed| {
        observed["unknown"].to_string().contains("went on in session")
    });
    let outside_the_run = |path: &Path| !path.starts_with(run.dir().mount());
    let found = files::holding(&site.home.dirs().state, TOKEN, outside_the_run);
    assert!(found.is_empty(), "{found:?}");
}

#[test]
fn an_interrupted_reply_is_read_to_its_cost_and_one_lost_with_the_controller_is_unknown() {
    let (site, hold) = (Site::new(), Hold::new());
    let (run, window) = site.start(&[]);
    site.provider.on("think-long", [Reply::text("Thinking.").held(&hold)]);
    window.submit("think-long");
    hold.wait_reached();
    wait_observed(&run, "an active turn", |observed| {
        observed["unknown"].to_string().contains("still active")
    });
    // With no limit nothing is shortened, tool input streams, and no other model is on offer.
    let asked = site.provider.wait_request("the turn", |sent| sent.header(CLASS) == Some("main"));
    assert_eq!(asked.body["max_tokens"], 128_000);
    assert_eq!(asked.body["tools"][0]["eager_input_streaming"], true);
    assert_eq!(
        run.plan().settings["availableModels"],
        json!(["claude-sonnet-5-6", "claude-haiku-5-5"])
    );
    window.send("\x1b");
    wait_observed(&run, "the turn to end", |observed| {
        !observed["unknown"].to_string().contains("still active")
    });
    hold.release();
    wait_listed(&run, "its figures", |_, budget| (budget.unknown, budget.in_flight) == (0, 0));

    let hold = Hold::new();
    site.provider.on("think-longer", [Reply::text("Thinking.").held(&hold)]);
    window.submit("think-longer");
    hold.wait_reached();
    let controller = Launch::of(&run.dir()).unwrap().unwrap().controller;
    kill_process(Pid::from_raw(controller.pid as i32).unwrap(), Signal::KILL).unwrap();
    wait_listed(&run, "an unknown one", |_, budget| (budget.unknown, budget.in_flight) == (1, 0));
    let report = report(&run);
    assert_eq!(report["gate"]["forwarded"], site.provider.requests().len());
    assert!(report["gate"]["reserved"]["tokens"].as_u64() > Some(128_000));
    assert!(run.st("report", &[]).ok().contains("1 with unknown usage"));
    hold.release();
}

#[test]
fn limits_can_be_changed_before_the_start_and_bad_ones_are_refused() {
    let site = Site::new();
    let run = site.plan(&["--max-usd", "5", "--max-minutes", "30"]);
    let limits = run.st("limit", &["--max-usd", "8", "--remove", "minutes", "--json"]).json();
    assert_eq!(
        [&limits["limits"]["max_usd"], &limits["limits"]["max_minutes"]],
        [&json!(8.0), &Value::Null]
    );
    assert!(run.st("limit", &[]).ok().contains("usd       $0.00 of $8.00\n"));
    for bad in
        [["--max-usd", "NaN"], ["--max-quota", "101"], ["--max-tokens", "1.5"], ["--remove", "x"]]
    {
        assert!(run.st("limit", &bad).fails(2).contains(bad[0]));
    }
    assert!(run.st("limit", &["--max-quota", "50"]).fails(1).contains("not applicable"));
    assert!(site.home.st(&["run", "limit", "nosuch"]).fails(1).contains("there is no run"));
    let report = report(&run);
    assert_eq!(
        (&report["gate"]["forwarded"], &report["stop"]["status"]),
        (&json!(0), &json!("planned"))
    );
    assert!(report["observed"]["usage"].is_null());
}
