//! A contained run at its limit, from a phone.

#[path = "../runs/harness.rs"]
#[allow(dead_code, reason = "shared with other test programs")]
mod harness;

use st_core::run::{LimitChange, Limits};
use st_core::wire::{FailureCode, NewRun, PushKind, Reply, Request};
use st_run::profiles::Profiles;
use st_run::status::Launch;
use st_run::store::RunDir;

use self::harness::{Run, Site};
use crate::phone::{DONE, Phone, link_with};
use crate::push_service::{PushService, bodies};

#[test]
fn a_phone_is_told_once_of_a_limit_and_can_raise_it_and_stop_the_run() {
    let site = Site::new();
    site.home.set_env("ST_PUSH_LOOPBACK", "1");
    site.home.set_env("ST_NOTIFY_HOLD", "0");
    let mut phone = Phone::pair(&site.home);
    let service = PushService::of(&mut phone);
    let (run, window) = site.start(&["--max-requests", "0"]);
    window.submit("hello");
    assert_eq!(service.wait(1)[0].payload().kind, PushKind::Waiting);
    window.wait_text("402 st:");
    let reached = phone.wait(|phone| phone.listing.runs.first()?.budget.clone()?.limit_reached);
    assert_eq!(reached.needed, Some(1.0));

    let limit = |max_usd| Request::LimitRun {
        run: run.id.clone(),
        change: LimitChange {
            set: Limits { max_requests: Some(9), max_usd, ..Limits::default() },
            ..LimitChange::default()
        },
    };
    let stop = Request::StopRun { run: run.id.clone() };
    let mut watcher = Phone::join(&link_with(&site.home, &["--read-only"]), "watcher").unwrap();
    for request in [limit(None), stop.clone()] {
        assert_eq!(watcher.ask(request), Err(FailureCode::ReadOnly));
    }
    assert_eq!(phone.ask(limit(Some(-1.0))), Err(FailureCode::Invalid));
    // Only the gate knows that this run has no quota.
    let change = LimitChange { recheck_quota: true, ..LimitChange::default() };
    assert_eq!(
        phone.ask(Request::LimitRun { run: run.id.clone(), change }),
        Err(FailureCode::Invalid)
    );
    assert_eq!(phone.ask(Request::StopRun { run: "../runs".into() }), Err(FailureCode::NotFound));

    // Neither the turn's failure nor a new daemon makes it news again.
    site.home.st(&["agent", "stop"]).ok();
    run.wait_state(st_core::listing::State::Waiting);
    let mut phone = st_testkit::wait_for("the machine", || {
        phone.reconnect("later").map_err(|refusal| format!("{refusal:?}"))
    });
    assert_eq!(phone.ask(limit(None)), DONE);
    let listed = |words: &str| {
        st_testkit::wait_for(words, || {
            let table = site.home.st(&["ls"]).ok();
            if table.contains(words) { Ok(table) } else { Err(table) }
        })
    };
    listed("run_limit · The turn stopped at a limit");
    window.submit("go on");
    let expected = ["the limit of 0 requests is reached", "Claude Code has finished."];
    assert_eq!(bodies(&service.wait(2)), expected);
    phone.wait(|phone| {
        phone.listing.runs.first()?.budget.clone().filter(|it| it.settled.tokens > 0)
    });
    let usage = run
        .wait_agent("its context", |it| it.usage.as_ref().is_some_and(|it| it.context.is_some()))
        .usage;
    assert_eq!(usage.unwrap().source, st_core::usage::UsageSource::Ledger);

    let Ok(Reply::RunStopped { stop }) = phone.ask(stop) else { panic!("{}", phone.last_failure) };
    assert_eq!(stop.status, "stopped");
    assert!(!st_os::process::is_alive(run.init()));
    assert_eq!(phone.wait(|phone| phone.listing.runs.first()?.stop.clone()), stop);
    let table = listed(" stopped ");
    assert!(table.contains(&format!("contained run {}", run.id)) && !table.contains("exited"));
    let report = run.st("report", &["--json"]).json();
    let counted = || site.home.st(&["usage", "--by", "project", "--json"]).json();
    assert_eq!(counted()["rows"][0]["key"], site.home.project().to_str().unwrap());
    assert_eq!(counted()["total"]["usage"]["output_tokens"], 5);
    let elsewhere = site.home.write("elsewhere.jsonl", include_str!("../gate/recorded/root.jsonl"));
    let link = run.dir().mount().join("home/.claude/projects/-home-user-project/link.jsonl");
    std::os::unix::fs::symlink(elsewhere, link).unwrap();
    assert_eq!(counted()["total"]["usage"]["output_tokens"], 5);
    assert!(counted()["total"]["unknown"][0].as_str().unwrap().starts_with("cannot read"));
    assert!(report["gate"]["limit_changes"][0]["by"].as_str().unwrap().starts_with("device "));
}

#[test]
fn a_phone_starts_only_the_plan_that_it_was_shown_and_only_from_an_approved_profile() {
    let site = Site::new();
    let profile =
        format!("[profiles.night]\nmax-usd = 3\nupstream = \"{}\"\n", site.provider.url());
    site.commit(".st.toml", &profile);
    let mut phone = Phone::pair(&site.home);
    let cwd = site.home.project().display().to_string();
    let (profiles, prompt) = (Request::RunProfiles { cwd: cwd.clone() }, "-x fix the tests");
    let name = Some("job".into());
    let wanted = NewRun { cwd, profile: "night".into(), prompt: Some(prompt.into()), name };
    let plan = Request::PlanRun { wanted };
    let runs = || RunDir::all(&site.home.dirs());
    assert_eq!(phone.ask(profiles.clone()), Ok(Reply::RunProfiles { profiles: Vec::new() }));
    assert!(phone.ask(plan.clone()).is_err() && phone.last_failure.contains("approve"));

    let dirs = site.home.dirs();
    Profiles::of(&dirs, &site.home.project()).unwrap().approve(&dirs).unwrap();
    assert_eq!(phone.ask(profiles), Ok(Reply::RunProfiles { profiles: vec!["night".into()] }));
    assert!(phone.ask(plan.clone()).is_err() && runs().is_empty());
    assert!(
        phone.last_failure.contains("does not set ANTHROPIC_API_KEY"),
        "{}",
        phone.last_failure
    );
    let login = std::fs::read_to_string(site.home.path().join(".profile")).unwrap();
    site.home.write(".profile", login + "export ANTHROPIC_API_KEY=sk-ant-at-login\n");
    let planned = |phone: &mut Phone| match phone.ask(plan.clone()) {
        Ok(Reply::RunPlanned { run, rows }) => (run, rows),
        _ => panic!("{}", phone.last_failure),
    };
    let (replaced, _) = planned(&mut phone);
    let (edited, _) = planned(&mut phone);
    assert_eq!(runs().len(), 1);
    assert_eq!(phone.ask(Request::StartRun { run: replaced }), Err(FailureCode::Stale));
    let edited = Run { site: &site, id: edited };
    edited.replan(|plan| plan.gate.limits.max_usd = None);
    assert!(phone.ask(Request::StartRun { run: edited.id.clone() }).is_err());
    edited.st("rm", &[]).ok();

    let (run, rows) = planned(&mut phone);
    let row = |label| &rows.iter().find(|row| row.label == label).unwrap().text;
    assert!(row("prompt") == prompt && row("limits").contains("$3"), "{rows:?}");
    let cautions = rows.iter().filter(|row| row.label == "caution").map(|row| row.text.clone());
    let cautions = Vec::from_iter(cautions);
    assert!(site.provider.requests().is_empty());
    let start = Request::StartRun { run: run.clone() };
    let mut watcher = Phone::join(&link_with(&site.home, &["--read-only"]), "watcher").unwrap();
    for request in [plan.clone(), start.clone()] {
        assert_eq!(watcher.ask(request), Err(FailureCode::ReadOnly));
    }
    assert!(
        matches!(phone.ask(start.clone()), Ok(Reply::Started { .. })),
        "{}",
        phone.last_failure
    );
    let launch = Launch::of(&RunDir::open(&dirs, &run).unwrap()).unwrap().unwrap();
    assert_eq!(cautions, launch.enforced.warnings());
    assert_eq!(phone.ask(start), Err(FailureCode::Stale));
    assert_eq!(phone.ask(Request::DiscardPlan { run }), Err(FailureCode::Stale));
    let sent = site.provider.wait_request("the prompt", |request| request.user_said(prompt));
    assert_eq!((sent.header("x-api-key"), runs().len()), (Some("sk-ant-at-login"), 1));
}
