//! Permissions, questions and plans.

use serde_json::json;
use st_core::listing::{PromptKind, State};
use st_testkit::{Hold, Reply, Request, Terminal};

use crate::rig::{Events, Rig, SLOW_TOOL, assert_still_asks, choose, question, wait_dialog};

on_each!([newest, old, silent]:
    an_approval_is_working_before_the_tool_ends,
    no_and_escape_are_idle,
);
on_each!([newest, old]:
    two_prompts_at_once_are_listed_with_the_one_on_screen_first,
    a_question_waits_for_its_answer,
    a_plan_waits_for_approval_which_text_cannot_give,
);

/// A title skips a spell of work that is too short to draw, so the last reply is held until then.
#[track_caller]
fn works_on_and_ends(claude: &Terminal, last_reply: &Hold, events: &Events) {
    claude.wait_state(State::Working);
    last_reply.release();
    events.told("working waiting working done");
}

fn an_approval_is_working_before_the_tool_ends(rig: &Rig) {
    let claude = rig.start();
    let events = rig.events(&claude);
    rig.turn(&claude, "run it", [Reply::shell(SLOW_TOOL)]);
    let prompt = wait_dialog(&claude, SLOW_TOOL);
    assert_eq!((prompt.kind, prompt.tool.as_deref()), (PromptKind::Permission, Some("Bash")));
    assert_eq!(claude.listed().agent.unwrap().evidence, "hook:PermissionRequest");

    claude.key("1");
    let working = claude.wait_state(State::Working);
    assert!(working.evidence.starts_with(rig.voice) && working.prompts.is_empty(), "{working:?}");
    rig.wait_file("started");
    rig.finish_slow_tool();
    events.told("working waiting working done");
}

fn no_and_escape_are_idle(rig: &Rig) {
    let claude = rig.start();
    let events = rig.events(&claude);
    rig.turn(&claude, "first", [Reply::shell("touch a")]);
    let first = wait_dialog(&claude, "touch a");
    choose(&claude, "No");
    claude.wait_state(State::Idle);

    rig.turn(&claude, "second", [Reply::shell("touch a")]);
    assert_ne!(wait_dialog(&claude, "touch a").id, first.id);
    claude.key("Esc");
    events.told("working waiting idle working waiting idle");
    assert!(!rig.has_file("a"));
}

fn two_prompts_at_once_are_listed_with_the_one_on_screen_first(rig: &Rig) {
    let (claude, hold) = (rig.start(), Hold::new());
    let events = rig.events(&claude);
    let read = |name| json!({"file_path": rig.home.write(name, "text")});
    let both = Reply::tool("Read", read("one.txt")).and_tool("Read", read("two.txt"));
    rig.turn(&claude, "read both", [both, Reply::text("Read").held(&hold)]);

    for open in [2, 1] {
        claude.wait_agent("the prompt on screen to come first", |agent| {
            let screen = claude.screen();
            let dialog = screen.rsplit_once("Read file").map_or("", |(_, dialog)| dialog);
            agent.prompts.len() == open
                && dialog.contains(agent.prompts[0].detail.as_ref().unwrap())
        });
        claude.key("1");
    }
    works_on_and_ends(&claude, &hold, &events);
}

fn a_question_waits_for_its_answer(rig: &Rig) {
    let (claude, hold) = (rig.start(), Hold::new());
    let events = rig.events(&claude);
    rig.turn(&claude, "ask me", [question("Which colour?"), Reply::text("Noted").held(&hold)]);
    assert_eq!(wait_dialog(&claude, "Which colour?").kind, PromptKind::Question);
    choose(&claude, "Blue");
    works_on_and_ends(&claude, &hold, &events);
}

fn a_plan_waits_for_approval_which_text_cannot_give(rig: &Rig) {
    // Claude Code names the plan's file in its request, and shows what is in it.
    let plans = rig.home.path().join(".claude/plans/").to_str().unwrap().to_owned();
    rig.provider.respond(move |request: &Request| {
        let body = request.body.to_string();
        let path = body[body.find(&plans)?..].split_inclusive(".md").next()?;
        std::fs::create_dir_all(&plans).unwrap();
        std::fs::write(path, "Paint the shed").unwrap();
        None
    });
    let claude = rig.start_as(&["claude", "--permission-mode", "plan"]);
    let events = rig.events(&claude);
    let (plan, hold) = (Reply::tool("ExitPlanMode", json!({})), Hold::new());
    rig.turn(&claude, "make a plan", [plan, Reply::text("Painting").held(&hold)]);
    let prompt = wait_dialog(&claude, "Paint the shed");
    assert_eq!(prompt.kind, PromptKind::Plan);

    assert!(rig.home.st(&["send", &claude.id, "no", "--enter"]).fails(1).contains("--key"));
    assert_still_asks(&claude, prompt);
    choose(&claude, "Yes, manually");
    works_on_and_ends(&claude, &hold, &events);
}
