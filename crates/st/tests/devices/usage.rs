//! Usage at the desk and on a device, from transcripts that the test writes.

use serde_json::json;
use st_core::time::Timestamp;
use st_core::usage::{Grouping, UsageReport};
use st_core::wire::{FailureCode, Reply, Request};
use st_testkit::{Home, Pty, wait_for};

use crate::home;
use crate::phone::{self, Phone};
use crate::puppet::Puppet;
use crate::push_service::{PushService, bodies};

/// The puppet's.
const TRANSCRIPT: &str = ".claude/projects/project/session.jsonl";
const SONNET: &str = "claude-sonnet-5";

/// A request of 100,000 tokens, for which Claude Sonnet 5 takes 20 cents.
fn reply(id: &str, time: impl ToString, model: &str) -> String {
    let usage = json!({"input_tokens": 100_000, "output_tokens": 0,
        "cache_read_input_tokens": 0, "cache_creation_input_tokens": 0});
    let message = json!({"id": id, "model": model, "usage": usage});
    let time = time.to_string();
    format!(
        "{}\n",
        json!({"type": "assistant", "timestamp": time, "cwd": "/work/api", "message": message})
    )
}

fn report(home: &Home, flags: &[&str]) -> UsageReport {
    serde_json::from_value(home.st(&[&["usage", "--json"], flags].concat()).json()).unwrap()
}

fn costs(report: &UsageReport) -> Vec<(&str, Option<f64>)> {
    report.rows.iter().map(|row| (row.key.as_str(), row.sum.usd)).collect()
}

fn status_line(home: &Home, percent: u32, resets: Timestamp) {
    let limits = json!({"five_hour": {"used_percentage": percent, "resets_at": resets.0 / 1000}});
    let context = json!({"context_window_size": 400_000});
    let input = json!({"session_id": "session", "model": {"id": SONNET},
        "context_window": context, "rate_limits": limits});
    home.st_with_input(&["status-line"], input.to_string()).ok();
}

fn in_seconds(seconds: i64) -> Timestamp {
    Timestamp(st_os::clock::wall().0 + seconds * 1000)
}

#[track_caller]
fn wait_ls(home: &Home, text: &str) {
    wait_for(text, || {
        let table = home.st(&["ls"]).ok().split_whitespace().collect::<Vec<_>>().join(" ");
        if table.contains(text) { Ok(()) } else { Err(table) }
    });
}

#[test]
fn days_are_the_users_own_and_a_missing_price_is_not_zero() {
    let home = home();
    assert_eq!(home.st(&["usage"]).ok(), "No agent has left a transcript with a request in it.\n");
    // The first of November has 25 hours in New York.
    let rows = [
        reply("a", "2026-11-01T03:59:59Z", SONNET),
        reply("b", "2026-11-01T04:00:00Z", SONNET),
        reply("c", "2026-11-02T04:59:59Z", SONNET),
        reply("d", "2026-11-02T05:00:00Z", "own\x1b[2J"),
    ];
    home.write(TRANSCRIPT, rows.concat());
    home.set_env("TZ", "EST5EDT,M3.2.0,M11.1.0");
    let days = [("2026-10-31", Some(0.2)), ("2026-11-01", Some(0.4)), ("2026-11-02", None)];
    let all = report(&home, &[]);
    assert_eq!((costs(&all), all.total.usd, all.authoritative), (days.into(), None, false));
    assert_eq!(
        costs(&report(&home, &["--since", "2026-11-01", "--until", "2026-11-01"])),
        days[1..2]
    );
    for (by, key) in
        [("agent", "claude"), ("project", "/work/api"), ("session", "session"), ("model", SONNET)]
    {
        assert_eq!(
            costs(&report(&home, &["--by", by, "--until", "2026-11-01"])),
            [(key, Some(0.6))]
        );
    }

    let table = home.st(&["usage", "--by", "model"]).ok();
    for part in ["$0.60+", "unknown", "no price for model own", "prices.json", "not your bill"] {
        assert!(table.contains(part) && !table.contains('\x1b'), "{part} in {table}");
    }
    let mut narrow = home.command("st");
    narrow.arg("usage");
    let screen = Pty::spawn(narrow, 44, 30).wait_text("Total");
    assert!(screen.contains("Total       400k    0     0      0   $0.60+"), "{screen}");
    assert!(home.st(&["usage", "--since", "01/02/2026"]).fails(2).contains("such as 2026-12-01"));
    assert!(
        home.st(&["usage", "--since", "today", "--until", "yesterday"]).fails(2).contains("swap")
    );
}

#[test]
fn the_listing_follows_cost_and_context_until_reading_is_turned_off() {
    let home = home();
    let (agent, now) = (Puppet::start(&home), st_os::clock::wall());
    assert!(!home.st(&["ls"]).ok().contains("COST"));
    home.write(TRANSCRIPT, reply("a", now, SONNET));
    wait_ls(&home, "$0.20 100k");
    status_line(&home, 42, in_seconds(3600));
    home.write(TRANSCRIPT.replace(".jsonl", "/subagents/agent-1.jsonl"), reply("b", now, SONNET));
    agent.hook("SubagentStart", json!({"agent_id": "1", "agent_type": "Explore"}));
    wait_ls(&home, "$0.40 25%");
    wait_ls(&home, "5-hour limit 42% used");

    agent.ask("cargo publish --no-verify");
    let mut narrow = home.command("st");
    narrow.arg("ls");
    let screen = Pty::spawn(narrow, 80, 30).wait_text("Bash: cargo publish --no-ver");
    assert!(screen.contains("$0.40"), "{screen}");
    let top = home.pty(&["st", "top"]);
    let screen = top.wait_text("$0.40  25%");
    assert!(screen.contains("claude 5h 42%"), "{screen}");
    eprintln!("{screen}");

    home.write(home.dirs().state.join("config.toml"), "[conversations]\nread = false");
    assert!(home.st(&["usage"]).fails(1).contains("turned off by conversations.read"));
    agent.finish("cargo publish --no-verify");
    agent.terminal.wait_agent("no usage", |agent| agent.usage.is_none());
    assert_eq!(home.listing().subscriptions, []);
}

#[test]
fn a_status_line_that_has_fallen_silent_gives_no_window_to_another_model() {
    let home = home();
    let _agent = Puppet::start(&home);
    let first = reply("a", in_seconds(-5), "gateway-name");
    home.write(TRANSCRIPT, &first);
    status_line(&home, 1, in_seconds(3600));
    wait_ls(&home, "unknown 25%");
    let second = first + &reply("b", in_seconds(60), SONNET);
    home.write(TRANSCRIPT, &second);
    wait_ls(&home, "$0.20+ 25%");
    home.write(TRANSCRIPT, second + &reply("c", in_seconds(61), "claude-haiku-4-5"));
    wait_ls(&home, "$0.30+ 100k");
}

#[test]
fn in_a_narrow_window_the_figures_give_way_to_a_question_or_a_reset() {
    let home = home();
    let agent = Puppet::start(&home);
    let ls = |columns, last: &str| {
        let mut command = home.command("st");
        command.arg("ls");
        Pty::spawn(command, columns, 30).wait_text(last)
    };
    home.write(TRANSCRIPT, reply("a", st_os::clock::wall(), SONNET));
    wait_ls(&home, "$0.20");
    agent.ask("cargo publish --no-verify");
    assert!(!ls(60, "Bash: cargo publish").contains("CONTEXT"));

    agent.finish("cargo publish --no-verify");
    status_line(&home, 100, in_seconds(30 * 3600));
    wait_ls(&home, "limit reached");
    let whole = home.st(&["ls"]).ok();
    let limit = &whole[whole.find("limit reached").unwrap()..];
    let screen = ls(80, &limit[.."limit reached, resets Mon at 14:00".len()]);
    assert!(screen.contains("$0.20"), "{screen}");
    // A figure is not split over two lines.
    ls(41, "100% used");
}

#[test]
fn models_of_earlier_transcripts_have_a_price() {
    let home = home();
    let models = ["claude-opus-4-1-20250805", "claude-sonnet-4-20250514", "gpt-5.1-codex-max"];
    home.write(TRANSCRIPT, models.map(|it| reply(it, "2026-01-05T09:00:00Z", it)).concat());
    let expected = Vec::from_iter(models.into_iter().zip([1.5, 0.3, 0.125].map(Some)));
    assert_eq!(costs(&report(&home, &["--by", "model"])), expected);
}

#[test]
fn a_limit_is_told_with_its_reset_and_the_reset_is_told_once_even_by_a_later_daemon() {
    let home = home();
    let mut phone = Phone::pair(&home);
    let (service, agent) = (PushService::of(&mut phone), Puppet::start(&home));
    home.write(TRANSCRIPT, reply("a", st_os::clock::wall(), SONNET));
    status_line(&home, 100, in_seconds(2 * 3600));
    wait_ls(&home, "limit reached, resets ");
    agent.hook("StopFailure", json!({"error": "rate_limit"}));
    assert_eq!(bodies(&service.wait(1)), ["Claude Code stopped: limit reached, resets in 2h 0m"]);

    // The reset comes while no daemon runs.
    home.st(&["agent", "stop"]).ok();
    let (past, stored) = (in_seconds(-60), home.dirs().state.join("subscriptions.json"));
    let mut known: serde_json::Value = serde_json::from_str(&home.read(&stored)).unwrap();
    known["subscriptions"][0]["windows"][0]["resets"] = past.to_string().into();
    home.write(&stored, known.to_string());
    status_line(&home, 100, past);
    wait_ls(&home, "$0.20");
    assert_eq!(bodies(&service.wait(2))[1], "Claude Code's 5-hour limit has reset.");
    assert!(!home.st(&["ls"]).ok().contains("limit reached"));

    home.st(&["agent", "stop"]).ok();
    wait_ls(&home, "$0.20");
    status_line(&home, 100, in_seconds(5));
    let posts = service.wait(3);
    assert_eq!((posts.len(), &*posts[2].payload().notification.title), (3, "api can go on · desk"));
}

#[test]
fn a_limit_on_one_model_is_an_agents_own_only_while_that_has_failed() {
    let home = home();
    let agent = Puppet::start(&home);
    let quota = json!({"status": "rejected", "rateLimitType": "seven_day_opus", "resetsAt": in_seconds(3600).0 / 1000});
    let message = json!({"model": "<synthetic>"});
    let refusal = json!({"type": "assistant", "timestamp": in_seconds(0), "message": message, "quotaLimits": quota});
    home.write(TRANSCRIPT, format!("{refusal}\n"));
    agent.hook("StopFailure", json!({"error": "rate_limit"}));
    wait_ls(&home, "limit reached, resets ");
    agent.begin_turn();
    agent
        .terminal
        .wait_agent("no limit", |it| it.usage.as_ref().is_some_and(|it| it.limit.is_none()));
    wait_ls(&home, "Claude Code (opus), as of");
}

#[test]
fn a_device_gets_its_own_days_and_a_read_only_one_only_if_it_may_read() {
    let home = home();
    let now = st_os::clock::wall();
    home.write(TRANSCRIPT, reply("a", in_seconds(-10 * 86_400), SONNET) + &reply("b", now, SONNET));
    let usage =
        |days| Request::Usage { by: Grouping::Day, days, time_zone: Some("Asia/Tokyo".into()) };
    let mut phone = Phone::pair(&home);
    let Ok(Reply::Usage { report, .. }) = phone.ask(usage(7)) else {
        panic!("{}", phone.last_failure)
    };
    let in_tokyo = Timestamp(now.0 + 9 * 3_600_000).to_string();
    assert_eq!(
        (costs(&report), &*report.time_zone),
        (vec![(&in_tokyo[..10], Some(0.2))], "Asia/Tokyo")
    );
    assert_eq!(
        [0, 367].map(|days| phone.ask(usage(days))),
        [const { Err(FailureCode::Invalid) }; 2]
    );
    let mut watcher = Phone::join(&phone::link_with(&home, &["--read-only"]), "tablet").unwrap();
    assert_eq!(watcher.ask(usage(7)), Err(FailureCode::ReadOnly));
}

#[test]
fn an_account_that_an_agent_was_seen_to_use_is_counted_from_then_on() {
    let home = home();
    home.write("work/projects/project/session.jsonl", reply("a", st_os::clock::wall(), SONNET));
    assert_eq!(report(&home, &[]).rows, []);
    home.listing();
    home.set_env("CLAUDE_CONFIG_DIR", home.path().join("work"));
    let _agent = Puppet::start(&home);
    home.set_env("CLAUDE_CONFIG_DIR", home.path().join(".claude"));
    wait_ls(&home, "$0.20");
    assert_eq!(report(&home, &[]).total.usd, Some(0.2));
}

#[test]
fn accounts_subscriptions_and_status_lines_of_version_1_are_read() {
    let home = home();
    home.dirs().create().unwrap();
    for (name, sample) in [
        ("usage-accounts.json", include_str!("samples/usage-accounts-1.json")),
        ("subscriptions.json", include_str!("samples/subscriptions-1.json")),
        ("status-lines/session.json", include_str!("samples/status-line-1.json")),
    ] {
        let sample = sample.replace("/home/user", home.path().to_str().unwrap());
        home.write(home.dirs().state.join(name), sample);
    }
    home.write("work/projects/project/session.jsonl", reply("a", "2026-12-25T09:00:00Z", SONNET));
    let table = home.st(&["usage"]).ok();
    assert!(
        table.contains("/work/projects), as of") && table.contains("7-day limit 12% used"),
        "{table}"
    );
    wait_ls(&home, "5-hour limit 42% used");
}
