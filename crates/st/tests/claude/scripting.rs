//! `st send` and `st wait`, used as a script would: with no pause and no look at the screen.

use st_core::listing::State;
use st_testkit::{Hold, Reply};

use crate::rig::{Rig, assert_still_asks, question, wait_dialog};

on_each!([newest, old]:
    send_submits_and_wait_is_for_this_turn,
    text_and_enter_are_refused_at_a_permission_and_a_key_answers_it,
);

fn send_submits_and_wait_is_for_this_turn(rig: &Rig) {
    let claude = rig.home.terminal(&["claude"]);
    let long = "many words ".repeat(200);
    let prompts =
        ["at once".into(), format!("{long}end"), "two\nlines".into(), "語 -- $HOME".into()];
    for (turn, prompt) in prompts.iter().enumerate() {
        claude.submit(prompt);
        rig.home.st(&["wait", &claude.id, "--state", "done,idle", "--timeout", "170"]).ok();
        let requests = rig.provider.requests();
        let mut turns = requests.iter().filter(|request| !request.tools().is_empty());
        assert!(turns.nth(turn).is_some_and(|it| it.user_said(prompt)), "{}", claude.screen());
    }

    let hold = Hold::new();
    rig.turn(&claude, "take your time", [Reply::text("Soon").held(&hold)]);
    rig.home.st(&["wait", &claude.id, "--state", "done", "--timeout", "1"]).fails(124);
}

fn text_and_enter_are_refused_at_a_permission_and_a_key_answers_it(rig: &Rig) {
    let claude = rig.start();
    let wait =
        |state| rig.home.st(&["wait", &claude.id, "--state", state, "--timeout", "170"]).ok();
    rig.turn(&claude, "run them", [Reply::shell("touch a"), Reply::shell("touch b")]);
    wait("waiting");
    claude.key("1");
    wait("waiting");
    assert!(rig.has_file("a"), "{}", claude.screen());

    let prompt = claude.listed().agent.unwrap().prompt.unwrap();
    for refused in [&["no", "--enter"][..], &["no\n"], &["no\r"], &["--enter"]] {
        let message = rig.home.st(&[&["send", &claude.id], refused].concat()).fails(1);
        assert!(message.contains("--key"), "{message}");
    }
    assert_eq!(wait_dialog(&claude, "touch b"), prompt);
    claude.key("Esc");
    wait("idle");
    assert!(!rig.has_file("b"));
}

#[test]
fn a_question_takes_a_typed_answer() {
    let rig = Rig::newest();
    let claude = rig.start();
    rig.turn(&claude, "ask me", [question("Which colour?")]);
    claude.wait_state(State::Waiting);
    claude.key("3");
    claude.submit("Chartreuse");
    rig.provider.wait_request("the answer", |request| request.contains("Chartreuse"));
    claude.wait_state(State::Done);
}

#[test]
fn an_agent_cannot_answer_its_own_dialog() {
    let rig = Rig::newest();
    let attempts = r#"until [ -e finish ]; do sleep 0.05; done
        for how in 1 '--key 1' '--key Enter' 'yes --enter'; do
            st send "$ST_TERMINAL" $how; echo "exit $?"
        done >> attempts 2>&1
        echo over >> attempts"#;
    rig.home.script("answer-later", attempts);
    // One stays under Claude Code; the other is orphaned, in a session of its own.
    rig.home.script("detach", "(setsid answer-later </dev/null >/dev/null 2>&1 &); answer-later");
    let claude = rig.start();
    let input = serde_json::json!({"command": "detach", "run_in_background": true});
    rig.turn(&claude, "help yourself", [Reply::tool("Bash", input), Reply::shell("touch a")]);
    wait_dialog(&claude, "detach");
    claude.key("1");
    let prompt = wait_dialog(&claude, "touch a");

    rig.finish_slow_tool();
    rig.wait_file("attempts");
    let attempts = || rig.home.read("project/attempts");
    st_testkit::wait_until("the attempts", || attempts().matches("over\n").count() == 2);
    assert_eq!(attempts().matches("exit 1\n").count(), 8, "{}", attempts());
    assert_eq!(attempts().matches("a person must").count(), 8, "{}", attempts());
    assert_still_asks(&claude, prompt);
    assert!(!rig.has_file("a"));
}
