//! What st counts in each real agent's transcripts, beside the provider's own count and ccusage's.

use serde_json::{Value, json};
use st_core::agent::AgentKind::{self, Claude, Codex, Copilot, Gemini, Kimi, Opencode, Pi, Qwen};
use st_core::listing::State;
use st_core::run::Usage;
use st_core::usage::{AgentUsage, UsageReport, UsageSum};
use st_core::wire::Effect;
use st_testkit::{Agent, Home, Ran, Reply, Request, Terminal, programs, wait_for};

use crate::desk::{Desk, answer};
use crate::habits;

const TASK: &str = "survey the land";

/// The provider's count of the requests that `is_counted` picks.
fn served(desk: &Desk, is_counted: impl Fn(usize, &Request) -> bool) -> Usage {
    let mut sum = Usage::default();
    for (number, (request, usage)) in desk.provider.served().iter().enumerate() {
        if is_counted(number, request) {
            sum += Usage {
                input_tokens: usage.input,
                output_tokens: usage.output,
                cache_read_input_tokens: usage.cache_read,
                cache_creation_input_tokens: usage.cache_creation,
            };
        }
    }
    sum
}

fn report(home: &Home, by: &str) -> UsageReport {
    serde_json::from_value(home.st(&["usage", "--by", by, "--json"]).json()).unwrap()
}

#[track_caller]
fn wait_total(desk: &Desk, is_counted: impl Fn(usize, &Request) -> bool) -> UsageSum {
    wait_for("st usage to have the provider's count", || {
        let (total, served) = (report(&desk.home, "agent").total, served(desk, &is_counted));
        if total.usage == served { Ok(total) } else { Err(format!("{total:?}\n{served:?}")) }
    })
}

#[track_caller]
fn wait_usage(terminal: &Terminal, what: &str, holds: impl Fn(&AgentUsage) -> bool) -> AgentUsage {
    terminal.wait_listed(what, |listed| listed.agent.as_ref()?.usage.clone().filter(&holds))
}

fn turn(
    desk: &Desk,
    kind: AgentKind,
    terminal: &Terminal,
    prompt: &str,
    reply: Reply,
    state: State,
) {
    let before = terminal.listed().agent.map(|agent| agent.since);
    desk.provider.on(prompt, [reply]);
    desk.prompt(kind, terminal, prompt);
    terminal.wait_agent(prompt, |agent| agent.state == state && Some(agent.since) != before);
}

fn ccusage(home: &Home, kind: AgentKind) -> Value {
    let mut command = home.command(programs::CCUSAGE.path());
    command.args([kind.name(), "daily", "--json", "--offline"]);
    Ran::from(&mut command, b"").json()["totals"].take()
}

/// One more turn without a screen: in a fork where the command line can ask for one.
fn carry_on(kind: AgentKind, session: &str) -> Vec<&str> {
    match kind {
        Claude | Qwen => vec!["--resume", session, "--fork-session", "-p"],
        Codex => vec!["exec", "--skip-git-repo-check", "fork", session],
        Opencode => vec!["run", "--session", session, "--fork"],
        Pi => vec!["--fork", session, "-p"],
        Gemini | Kimi | Copilot => vec![kind.profile().resume, session, "-p"],
    }
}

/// Qwen Code writes down every request but those that suggest your next prompt.
fn is_suggestion(request: &Request) -> bool {
    request.user_said("ONLY the suggestion")
}

fn is_in_transcript(kind: AgentKind, request: &Request) -> bool {
    if kind == Qwen { !is_suggestion(request) } else { request.is_in_a_turn() }
}

fn is_counted_once(kind: AgentKind) {
    let desk = Desk::with_hooks(&[Agent::of(kind)]);
    if kind == Pi {
        let settings = desk.home.read(".pi/agent/settings.json");
        let compacts = r#"{"compaction": {"keepRecentTokens": 1},"#;
        desk.home.write(".pi/agent/settings.json", settings.replacen('{', compacts, 1));
    }
    desk.provider.vary_usage();
    let terminal = desk.home.start_agent(Agent::of(kind));
    first_turn(&desk, kind, &terminal);
    let session = with_a_subagent(&desk, kind, &terminal);
    let compaction = compaction(&desk, kind, &terminal);
    terminal.submit(habits::exit_command(kind));
    terminal.wait_exit();

    let (mut expected, before) =
        (report(&desk.home, "agent").total.usage, desk.provider.served().len());
    desk.provider.on("once more", [Reply::text("Again.")]);
    Ran::from(desk.home.command(kind.name()).args(carry_on(kind, &session)).arg("once more"), b"")
        .ok();
    let more = served(&desk, |number, it| number >= before && is_in_transcript(kind, it));
    expected += more;
    assert_eq!((report(&desk.home, "agent").total.usage, more.total() > 0), (expected, true));
    // ccusage reads only the sums that it writes as it exits, which leave a compaction out.
    if kind == Copilot {
        assert_eq!(ccusage(&desk.home, kind)["totalTokens"], expected.total() - compaction.total());
    }
}

fn first_turn(desk: &Desk, kind: AgentKind, terminal: &Terminal) {
    turn(desk, kind, terminal, "say hello", Reply::text("Hello."), State::Done);
    let first = desk.provider.served().iter().position(|(it, _)| it.is_in_a_turn());
    let reply = served(desk, |number, _| Some(number) == first);
    let usage = wait_usage(terminal, "the context", |it| {
        it.context.is_some_and(|it| it.tokens == reply.total())
    });
    // Copilot may or may not name a window.
    if kind != Copilot {
        assert_eq!(usage.context.unwrap().window.is_some(), matches!(kind, Codex | Qwen));
    }
    // ccusage has only the main agent's replies, and leaves their cached tokens in the input too.
    if kind == Qwen {
        let theirs = ccusage(&desk.home, kind);
        assert_eq!(theirs["inputTokens"], reply.prompt());
        assert_eq!(theirs["outputTokens"], reply.output_tokens);
    }
}

/// Gives the session's id.
fn with_a_subagent(desk: &Desk, kind: AgentKind, terminal: &Terminal) -> String {
    desk.provider.on(TASK, [habits::report_back(kind)]);
    desk.provider.on("send a scout", [habits::delegate(kind, TASK).0]);
    desk.prompt(kind, terminal, "send a scout");
    if matches!(kind, Pi | Qwen) {
        answer(terminal, Effect::Allow);
    }
    desk.provider.wait_request("the subagent", |it| it.is_in_a_turn() && it.user_said(TASK));
    let session = terminal.wait_state(State::Done).session_id.unwrap();
    let total = wait_total(desk, |_, request| is_in_transcript(kind, request));
    assert!(total.usd > Some(0.0) && total.unknown.is_empty(), "{total:?}");
    wait_for("st ls to have its session's row", || {
        let (rows, agent) = (report(&desk.home, "session").rows, terminal.listed().agent.unwrap());
        // Pi's subagent is another Pi.
        assert_eq!(rows.len(), 1 + usize::from(kind == Pi), "{rows:#?}");
        let row = rows.iter().find(|row| row.key == session).unwrap();
        assert_eq!(row.project.as_deref(), desk.home.project().to_str());
        let expected = (row.sum.usd, row.sum.usage.total(), true);
        let found = agent.usage.map(|it| (it.usd, it.tokens, it.complete));
        (found == Some(expected)).then_some(()).ok_or(format!("{found:?}, not {expected:?}"))
    });
    if !matches!(kind, Qwen | Copilot) {
        let (theirs, ours) = (ccusage(&desk.home, kind), total.usage);
        assert_eq!(
            ["inputTokens", "cacheReadTokens", "cacheCreationTokens", "totalTokens"]
                .map(|it| &theirs[it]),
            [
                ours.input_tokens,
                ours.cache_read_input_tokens,
                ours.cache_creation_input_tokens,
                ours.total()
            ]
            .map(Value::from)
            .each_ref()
        );
        // It has a price for these two agents' models only.
        if matches!(kind, Gemini | Opencode) {
            assert!((theirs["totalCost"].as_f64().unwrap() - total.priced_usd).abs() < 1e-8);
        }
    }
    session
}

/// A compaction is counted, or else named. Gives the provider's count of it.
fn compaction(desk: &Desk, kind: AgentKind, terminal: &Terminal) -> Usage {
    let (before, context) =
        (desk.provider.served().len(), wait_usage(terminal, "usage", |_| true).context);
    terminal.submit(if matches!(kind, Gemini | Qwen) { "/compress" } else { "/compact" });
    // Only Codex says how much is left.
    let usage = wait_usage(terminal, "the compaction", |it| match kind {
        Codex => it.context != context,
        _ => it.context.is_none(),
    });
    if matches!(kind, Claude | Gemini) {
        let unknown = report(&desk.home, "agent").total.unknown;
        assert_eq!(
            unknown,
            [format!("{}: 1 compaction with no usage in the transcript", kind.title())]
        );
        assert!(!usage.complete);
    } else {
        wait_total(desk, |number, it| {
            is_in_transcript(kind, it) || number >= before && !is_suggestion(it)
        });
    }
    served(desk, |number, _| number >= before)
}

macro_rules! counted_once {
    ($($test:ident: $kind:ident),*) => {$(
        #[test]
        fn $test() {
            is_counted_once($kind);
        }
    )*};
}

counted_once!(
    claude: Claude, codex: Codex, gemini: Gemini, opencode: Opencode, pi: Pi, kimi: Kimi, qwen: Qwen,
    copilot: Copilot
);

/// In seconds since 1970.
fn in_hours(hours: i64) -> i64 {
    st_os::clock::wall().0 / 1000 + hours * 3600
}

fn with_headers(reply: Reply, start: &str, headers: &[(&str, String)]) -> Reply {
    headers
        .iter()
        .fold(reply, |reply, (name, value)| reply.header(&format!("{start}-{name}"), value))
}

/// Sets the home's time zone to one in which it is now between nine and ten.
fn make_it_morning(home: &Home) -> i64 {
    home.set_env("TZ", format!("TEST{}", in_hours(0) / 3600 % 24 - 9));
    in_hours(5) / 3600 * 3600
}

#[track_caller]
fn wait_ls(home: &Home, text: &str) {
    wait_for(text, || {
        let table = home.st(&["ls"]).ok();
        if table.contains(text) { Ok(()) } else { Err(table) }
    });
}

#[test]
fn codex_tells_its_windows_and_its_limit_in_its_session_file() {
    let desk = Desk::with_hooks(&[Agent::CODEX]);
    let resets = make_it_morning(&desk.home);
    let with_windows = |reply, used: &str| {
        let headers = [
            ("primary-used-percent", used.into()),
            ("primary-window-minutes", "300".into()),
            ("primary-reset-at", resets.to_string()),
            ("secondary-used-percent", "7".into()),
            ("secondary-window-minutes", "10080".into()),
            ("secondary-reset-at", in_hours(100).to_string()),
        ];
        with_headers(reply, "x-codex", &headers)
    };
    let terminal = desk.home.start_agent(Agent::CODEX);
    turn(
        &desk,
        Codex,
        &terminal,
        "say hello",
        with_windows(Reply::text("Hello."), "42.5"),
        State::Done,
    );
    wait_ls(&desk.home, "5-hour limit 42% used, resets at 14:00; 7-day limit 7% used");
    assert!(!desk.home.st(&["ls"]).ok().contains("limit reached"));

    let body =
        json!({"error": {"type": "usage_limit_reached", "plan_type": "plus", "resets_at": resets}});
    let refusal = Reply::raw(429, "application/json", body.to_string().as_bytes(), b"");
    turn(&desk, Codex, &terminal, "once more", with_windows(refusal, "100"), State::Failed);
    wait_ls(&desk.home, "limit reached, resets at 14:00");
    assert!(desk.home.st(&["usage"]).ok().contains("5-hour limit 100% used, resets at 14:00"));
}

#[test]
fn claude_code_tells_its_windows_through_a_status_line_that_goes_on_working() {
    let desk = Desk::with_hooks(&[Agent::CLAUDE]);
    let (home, resets) = (&desk.home, make_it_morning(&desk.home));
    home.set_env("ANTHROPIC_API_KEY", "");
    home.set_env("CLAUDE_CODE_OAUTH_TOKEN", "sk-ant-oat01-stand-in-token");
    let mut settings: Value = serde_json::from_str(&home.read(".claude/settings.json")).unwrap();
    let command = r#"input=$(cat); echo "mine: $(echo "$input" | grep -c session_id)"; echo more # ends here"#;
    settings["statusLine"] = json!({"type": "command", "command": command});
    home.write(".claude/settings.json", settings.to_string());
    home.st(&["hooks", "status-line", "on"]).ok();
    let with_windows = |reply, status: &str, used: &str| {
        let headers = [
            ("status", status.into()),
            ("reset", resets.to_string()),
            ("representative-claim", "five_hour".into()),
            ("5h-utilization", used.into()),
            ("5h-reset", resets.to_string()),
            ("7d-utilization", "0.25".into()),
            ("7d-reset", in_hours(100).to_string()),
        ];
        with_headers(reply, "anthropic-ratelimit-unified", &headers)
    };
    let terminal = home.start_agent(Agent::CLAUDE);
    terminal.wait_text("mine: 1");
    let reply = with_windows(Reply::text("Hello."), "allowed", "0.5");
    turn(&desk, Claude, &terminal, "say hello", reply, State::Done);
    wait_ls(home, "5-hour limit 50% used, resets at 14:00; 7-day limit 25% used");
    wait_usage(&terminal, "its own window", |it| it.context.is_some_and(|it| it.window.is_some()));

    let refusal = with_windows(Reply::error(429, "Limit"), "rejected", "1");
    turn(&desk, Claude, &terminal, "once more", refusal, State::Failed);
    wait_ls(home, "limit reached, resets at 14:00");
    wait_ls(home, "5-hour limit 100% used, resets at 14:00; 7-day limit 25% used");
}

#[test]
fn a_second_account_is_counted_without_hooks() {
    let desk = Desk::without_hooks(&[Agent::CLAUDE]);
    let (home, chosen) = (&desk.home, desk.home.second_account(Claude));
    desk.provider.vary_usage();
    desk.provider.on(TASK, [Reply::text("Surveyed.")]);
    home.terminal(&["env", &chosen, "claude", TASK]).wait_state(State::Done);
    let total = wait_total(&desk, |_, request| is_in_transcript(Claude, request));
    assert!(total.usage.output_tokens > 0);
}
