//! Recordings of the agents beside Claude Code, and the tour of each. Each `tour` is a run of `st`'s `agents` tests.

use st_core::agent::AgentKind::{self, Claude, Codex, Copilot, Gemini, Kimi, Opencode, Pi, Qwen};
use st_core::signal::Key;
use st_core::tracker::Observation;

use crate::recording::{self, Happening, Row};
use crate::simulation::{self, Simulation};

/// A recording, what the listing says from its first `working` on, and the announcements.
const SCENES: &[(AgentKind, &str, &str, &str)] = &[
    (Gemini, "interrupt-tool", "waiting(touch long.txt; sleep 6) > working > idle", "waiting"),
    (Kimi, "api-retry", "idle", ""),
    (Kimi, "interrupt-tool", "waiting(sleep 30) > working > idle", "waiting"),
    (Kimi, "subagent-background", "working[coder: Look around] > working > done", "done"),
    (Kimi, "subagent-error", "working[coder: Look around] > working > done", "done"),
    (Kimi, "subagent-interrupt", "working[coder: Look around] > idle", ""),
    (Qwen, "interrupt-tool", "waiting(touch long.txt; sleep 6) > working > idle", "waiting"),
    (Qwen, "tool-failed", "waiting(rmdir missing) > working > done", "waiting done"),
    (
        Qwen,
        "subagent",
        "waiting(Make) > working > working[general-purpose: Make] > working > done",
        "waiting done",
    ),
];

fn replay(kind: AgentKind, rows: &[Row]) -> Simulation {
    let mut sim = Simulation::in_terminal(kind);
    let (mut played, mut screen) = (rows.iter(), String::new());
    sim.play_with(rows, |sim| {
        if let Some(Happening::Screen(lines)) = played.next().map(|row| &row.what) {
            screen = lines.join("\n");
            sim.screen.clone_from(&screen);
            let tree = sim.ancestors.iter().rev().cloned().collect();
            sim.apply(Observation::Processes { terminal: simulation::terminal(), tree }, sim.now);
        }
        sim.screen.clone_from(&screen);
    });
    sim
}

#[test]
fn each_scene_shows_and_announces_what_happened() {
    let mut wrong = Vec::new();
    for &(kind, name, shown, news) in SCENES {
        let mut sim = replay(kind, &recording::load(kind, name));
        let all = sim.shown();
        if all.split_once("working > ").map(|it| it.1) != Some(shown) || sim.news() != news {
            wrong.push(format!("{kind} {name}: {all}; {}", sim.news()));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

/// One announcement for each prompt and each turn of the tour, and none for an interrupt.
fn news_of_the_tour(kind: AgentKind) -> String {
    let denied = if matches!(kind, Pi | Kimi) { "waiting done" } else { "waiting" };
    let error = if kind == Kimi { "APIStatusError" } else { "invalid_request" };
    let mut news = format!("done waiting done {denied} failed:{error} waiting done");
    if !matches!(kind, Opencode | Pi | Copilot) {
        news += " waiting done done";
    }
    // These read a background command's result in a turn of their own.
    if matches!(kind, Claude | Kimi | Qwen) {
        news += " done";
    }
    if kind != Pi {
        news += " waiting waiting done waiting done waiting done";
    }
    if matches!(kind, Gemini | Kimi | Qwen | Copilot) {
        news += " waiting done";
    }
    if kind == Codex {
        news += " waiting";
    }
    news
}

#[test]
fn a_tour_announces_the_same_whether_its_hooks_come_early_or_late() {
    let mut wrong = Vec::new();
    for kind in AgentKind::ALL {
        for (hooks_lag, terminal_lag) in [(0, 0), (40, 0), (0, 40)] {
            let mut rows = recording::load(kind, "tour");
            for row in &mut rows {
                row.t_ms += match row.what {
                    Happening::Payload(_) => hooks_lag,
                    Happening::Osc(_) => terminal_lag,
                    _ => 0,
                };
            }
            rows.sort_by_key(|row| row.t_ms);
            let mut news = replay(kind, &rows).news();
            // Codex's plan dialog may have been recorded too late to take the place of `done`.
            if let Some(earlier) = news.strip_suffix(" done done waiting") {
                news = format!("{earlier} done waiting");
            }
            if news != news_of_the_tour(kind) {
                wrong.push(format!("{kind} {hooks_lag} {terminal_lag}: {news}"));
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn only_geminis_own_error_mark_in_the_last_turn_means_failed() {
    let error = r#"✕ [API Error: {"error":{"code":429,"message":"Slow down"}}]"#;
    for (conversation, news) in [
        (format!(" > go\n{error}"), "failed:rate_limit"),
        (format!(" > go\n✦ Half a reply\n{error}"), "failed:rate_limit"),
        (format!(" > go\n✦ It would say:\n  {error}"), "done"),
        (format!(" > go\n{error}\n > again\n✦ Fine."), "done"),
    ] {
        let mut sim = Simulation::in_terminal(Gemini);
        sim.title("✦  Working… (project)");
        sim.hook("BeforeAgent");
        sim.screen = format!("{conversation}\n────────\n >   Type your message");
        sim.hook("AfterAgent");
        sim.title("◇  Ready (project)");
        sim.wait(recording::SETTLING_MS);
        assert_eq!(sim.news(), news, "{conversation}");
    }
}

#[test]
fn geminis_error_is_a_failure_though_no_hook_ends_the_turn() {
    let mut sim = Simulation::in_terminal(Gemini);
    sim.title("✦  Working… (project)");
    sim.hook("BeforeAgent");
    sim.wait(100);
    sim.screen = " > go\n✕ [API Error: 429 Slow down]\n────────\n >   Type your message".into();
    sim.title("◇  Ready (project)");
    sim.wait(recording::SETTLING_MS);
    assert_eq!(sim.news(), "failed:rate_limit");
}

#[test]
fn without_hooks_an_approved_turn_is_done_however_soon_it_ends() {
    for (after_the_dialog, state) in [(&["✦", "◇"][..], "done"), (&["◇"], "idle")] {
        let mut sim = Simulation::in_terminal(Gemini);
        ["✦", "✋"].iter().chain(after_the_dialog).for_each(|title| sim.title(title));
        sim.wait(recording::SETTLING_MS);
        assert_eq!(sim.state().name(), state);
    }
}

#[test]
fn two_prompts_follow_a_dialog_that_codex_holds_back_until_typing_pauses() {
    let dialog = |command| format!("  $ {command}\n› 1. Yes, proceed\n  esc to cancel");
    let open = |sim: &Simulation| -> Vec<String> {
        sim.agent().unwrap().prompts.into_iter().filter_map(|prompt| prompt.detail).collect()
    };
    let drafts = [&[][..], &[Key::Other; 12], &[Key::Digit], &[Key::Enter, Key::Other]];
    for order in [["touch left", "touch right"], ["touch right", "touch left"]] {
        for draft in drafts {
            let mut sim = Simulation::in_terminal(Codex);
            sim.screen = "• Working (0s • esc to interrupt)".into();
            sim.report("state=working:app=codex");
            sim.hook("UserPromptSubmit");
            sim.ask("touch left");
            sim.ask("touch right");
            sim.report("state=blocked:app=codex:kind=permission");
            for key in draft {
                sim.wait(400);
                sim.key(*key);
            }
            sim.wait(1000);
            sim.screen = dialog(order[0]);
            sim.wait(150);
            assert_eq!(open(&sim), order, "{draft:?}");

            // The first reading after the answer falls between the two dialogs.
            sim.key(Key::Digit);
            sim.screen.clear();
            sim.wait(300);
            sim.screen = dialog(order[1]);
            sim.wait(recording::SETTLING_MS);
            assert_eq!(open(&sim), order[1..], "{draft:?}");
        }
    }
}
