//! Turns whose end says less than the truth: a hook that is overruled, and errors with no name.

use serde_json::json;
use st_core::agent::AgentKind::{Claude, Codex, Qwen};
use st_core::listing::State::{Done, Idle};

use crate::recording::SETTLING_MS;
use crate::simulation::Simulation;

#[test]
fn elsewhere_a_stop_that_nothing_confirms_becomes_stale() {
    let reminder = json!({"notification_type": "idle_prompt"});
    for kind in [Claude, Qwen] {
        for (confirmed, shown) in [(true, "working > done"), (false, "working > done > done?")] {
            let mut sim = Simulation::elsewhere(kind);
            sim.hook("UserPromptSubmit");
            sim.hook("Stop");
            if confirmed {
                sim.hook_with("Notification", reminder.clone());
            }
            sim.wait(100_000);
            assert_eq!(sim.shown(), shown, "{kind}");
        }
    }
}

#[test]
fn a_turn_so_short_that_its_stop_comes_before_its_title_is_done() {
    for (lag_ms, prompted, state) in [(30, false, Done), (30, true, Idle), (1500, false, Idle)] {
        let mut sim = Simulation::in_terminal(Qwen);
        sim.title("◐ Qwen - project");
        sim.hook("UserPromptSubmit");
        sim.hook("Stop");
        sim.title("Qwen - project");
        sim.wait(1200);
        // It wakes to read a subagent's result, which no hook announces.
        sim.hook("Stop");
        sim.wait(lag_ms);
        sim.title("◐ Qwen - project");
        if prompted {
            sim.hook("UserPromptSubmit");
        }
        sim.wait(100);
        sim.title("Qwen - project");
        sim.wait(SETTLING_MS);
        assert_eq!(sim.state(), state, "{lag_ms} {prompted}");
    }
}

#[test]
fn a_tools_own_words_never_pass_for_the_end_of_a_turn() {
    let mut sim = Simulation::in_terminal(Claude);
    // "2 servers still running", with no background command.
    sim.report("state=working:app=claude-code:msg=MiBzZXJ2ZXJzIHN0aWxsIHJ1bm5pbmc=");
    sim.report("state=working:app=claude-code:id=bqzlcflz0");
    // "Is it still running".
    sim.report("state=working:app=claude-code:msg=SXMgaXQgc3RpbGwgcnVubmluZw==");
    sim.wait(SETTLING_MS);
    assert_eq!(sim.shown(), "unknown > working > working+1");
}

#[test]
fn codexs_error_is_read_from_the_latest_turn_on_its_screen() {
    let refused = "■ {\"error\":{\"message\":\"The prompt is\ntoo long\",\"type\":\"invalid_request_error\"}}";
    let limit = "■ You've hit your usage limit.";
    for (conversation, kind, message) in [
        (refused.to_owned(), "invalid_request", Some("The prompt is too long")),
        (format!("{refused}\n\n› again\n\n{limit}"), "rate_limit", Some(&limit[4..])),
        ("■ unexpected status 401".into(), "authentication_failed", Some("unexpected status 401")),
        (format!("{refused}\n\n› again"), "unknown", None),
    ] {
        let mut sim = Simulation::in_terminal(Codex);
        sim.report("state=working:app=codex");
        sim.screen = format!("› go\n\n{conversation}\n\n› Ask Codex to do anything");
        sim.report("state=error:app=codex");
        sim.wait(SETTLING_MS);
        assert_eq!(sim.news(), format!("failed:{kind}"));
        assert_eq!(sim.agent().unwrap().error_message.as_deref(), message);
    }
}

#[test]
fn a_dialog_with_no_request_is_described_by_the_call_that_it_names() {
    let mut sim = Simulation::in_terminal(Claude);
    sim.report("state=working:app=claude-code");
    let call =
        json!({"tool_name": "Bash", "tool_input": {"command": "touch a"}, "tool_use_id": "1"});
    sim.hook_with("PreToolUse", call);
    sim.report("state=blocked:app=claude-code:kind=permission:msg=YXBwcm92ZSBCYXNoOiB0b3VjaCBh");
    sim.wait(SETTLING_MS);
    assert_eq!(sim.shown(), "unknown > working > waiting(touch a)");
}

#[test]
fn each_of_claude_codes_dialog_notifications_is_a_wait() {
    for sort in ["elicitation_dialog", "elicitation_url_dialog", "agent_needs_input"] {
        let mut sim = Simulation::elsewhere(Claude);
        sim.hook("UserPromptSubmit");
        sim.hook_with("Notification", json!({"notification_type": sort}));
        sim.hook("PostToolUse");
        assert_eq!(sim.shown(), "working > waiting() > working", "{sort}");
    }
}

#[test]
fn a_subagent_that_works_on_after_its_stop_hook_is_still_waited_for() {
    let mut sim = Simulation::in_terminal(Claude);
    let subagent = json!({"agent_id": "a1"});
    sim.report("state=working:app=claude-code");
    sim.hook_with("SubagentStart", subagent.clone());
    sim.report("state=working:app=claude-code:id=a1");
    sim.hook("Stop");
    sim.hook_with("SubagentStop", subagent);
    sim.wait(5000);
    sim.report("state=done:app=claude-code");
    sim.report("state=clear:id=a1");
    sim.wait(800);
    sim.report("state=working:app=claude-code");
    sim.report("state=done:app=claude-code");
    sim.wait(SETTLING_MS);
    assert_eq!(sim.news(), "done");
}
