//! One tap answers the prompt that it was meant for, or nothing.

use st_core::listing::State;
use st_core::wire::{Answer, Card, ControlKind, Effect, FailureCode, Request};
use st_testkit::{Agent, Hold, Provider, Reply, wait_until};

use crate::home;
use crate::phone::{DONE, Outcome, Phone, tap};
use crate::puppet::{self, Puppet};

const STALE: Outcome = Err(FailureCode::Stale);

#[test]
fn a_tap_on_yes_makes_the_real_claude_code_run_the_command_and_no_text_does() {
    let (provider, home) = (Provider::start(), home());
    home.add_agent(Agent::CLAUDE.in_manual_mode(), &provider);
    let mut phone = Phone::pair(&home);
    assert!(phone.ask(Request::InstallHooks { agents: vec![Agent::CLAUDE.kind] }).is_ok());
    let script = [Reply::shell("touch first"), Reply::shell("touch second"), Reply::text("ok")];
    provider.on("touch both", script);
    let claude = home.start_agent(Agent::CLAUDE);
    assert_eq!(phone.submit(&claude, "touch both"), DONE);

    let first = phone.wait_dialog("touch first");
    assert_eq!(phone.submit(&claude, "no"), Err(FailureCode::DialogOpen));
    assert!(!home.project().join("first").exists());
    assert_eq!(phone.ask(tap(&first, "Yes")), DONE);
    wait_until("the command to run", || home.project().join("first").exists());

    let second = phone.wait_dialog("touch second");
    assert_eq!(phone.ask(tap(&first, "Yes")), STALE);
    assert_eq!(phone.ask(tap(&second, "No")), DONE);
    claude.wait_state(State::Idle);
    assert!(!home.project().join("second").exists());
}

#[test]
fn a_draft_in_the_real_claude_codes_box_is_left_as_it_is() {
    let (provider, home, hold) = (Provider::start(), home(), Hold::new());
    home.add_agent(Agent::CLAUDE.in_manual_mode(), &provider);
    home.st(&["hooks", "install", "claude"]).ok();
    provider.on("touch it", [Reply::shell("touch it").delayed(&hold), Reply::text("ok")]);
    let (mut phone, claude) = (Phone::pair(&home), home.start_agent(Agent::CLAUDE));
    assert_eq!(phone.submit(&claude, "touch it"), DONE);
    hold.wait_reached();
    assert_eq!(phone.press(&claude, b"half a thought"), DONE);
    claude.wait_text("half a thought");
    hold.release();
    claude.wait_text("Send or clear your message");

    assert_eq!(phone.submit(&claude, "no"), Err(FailureCode::DialogOpen));
    assert_eq!(phone.dialogs, []);
    assert_eq!(card_with_reason(&mut phone, "in the way").controls, []);
    assert_eq!(phone.press(&claude, b"!"), DONE);
    claude.wait_text("half a thought!");
    assert!(!home.project().join("it").exists());
}

#[test]
fn a_phone_does_not_submit_what_a_script_left_in_the_box() {
    let (provider, home) = (Provider::start(), home());
    home.add_agent(Agent::CLAUDE, &provider);
    home.st(&["hooks", "install", "claude"]).ok();
    let (mut phone, claude) = (Phone::pair(&home), home.start_agent(Agent::CLAUDE));
    claude.send("half a thought");
    claude.wait_text("half a thought");
    assert_eq!(phone.submit(&claude, "go on"), Err(FailureCode::Unrecognised));
    assert!(!claude.screen().contains("go on"));
}

#[test]
fn a_choice_types_the_key_that_the_screen_shows_for_it() {
    let home = home();
    let (mut phone, agent) = (Phone::pair(&home), Puppet::start(&home));
    agent.ask("make");
    let dialog = phone.wait_dialog("make");
    let effects: Vec<_> = dialog.choices.iter().map(|choice| choice.effect).collect();
    assert_eq!(
        effects,
        [Effect::Allow, Effect::AllowMore, Effect::AllowMore, Effect::Deny, Effect::Terminal]
    );
    let beyond = Request::Answer { dialog: dialog.id.clone(), choice: 4 };
    assert_eq!(phone.ask(beyond), Err(FailureCode::Invalid));

    let call = phone.begin(tap(&dialog, "No"), &[]);
    agent.wait_keys("4");
    agent.finish("make");
    assert_eq!(phone.outcome(call), DONE);
}

#[test]
fn a_tap_after_the_desk_has_answered_does_not_answer_the_same_command_again() {
    let home = home();
    let (mut phone, agent) = (Phone::pair(&home), Puppet::start(&home));
    agent.ask("make");
    let shown = phone.wait_dialog("make");
    agent.terminal.key("1");
    agent.finish("make");
    agent.ask("make");
    assert_eq!(phone.ask(tap(&shown, "Yes")), STALE);
    assert_ne!(phone.wait_dialog("make").id, shown.id);
    agent.assert_only_keys("1");
}

#[test]
fn a_desk_answer_that_the_agent_has_yet_to_read_voids_the_tap() {
    let home = home();
    let (mut phone, agent) = (Phone::pair(&home), Puppet::start(&home));
    agent.ask("make");
    let shown = phone.wait_dialog("make");
    agent.terminal.key("4");
    assert_eq!(phone.ask(tap(&shown, "Yes")), STALE);
    agent.assert_only_keys("4");
}

#[test]
fn a_dialog_replaced_without_a_key_or_a_hook_is_not_answered() {
    let home = home();
    let (mut phone, agent) = (Phone::pair(&home), Puppet::start(&home));
    agent.ask("make");
    let shown = phone.wait_dialog("make");
    agent.draw(&puppet::dialog("make distclean"));
    agent.terminal.wait_text("distclean");
    assert_eq!(phone.ask(tap(&shown, "Yes")), STALE);
    agent.assert_only_keys("");
}

#[test]
fn double_taps_on_two_phones_type_one_key() {
    let home = home();
    let (mut phones, agent) = ([Phone::pair(&home), Phone::pair(&home)], Puppet::start(&home));
    agent.ask("make");
    let shown = phones.each_mut().map(|phone| phone.wait_dialog("make"));
    let calls =
        [0, 1, 0, 1].map(|index| (index, phones[index].begin(tap(&shown[index], "Yes"), &[])));
    agent.wait_keys("1");
    agent.finish("make");
    agent.ask("make");
    let outcomes = calls.map(|(index, call)| phones[index].outcome(call));
    assert_eq!(outcomes.iter().filter(|&outcome| *outcome == STALE).count(), 3, "{outcomes:?}");
    agent.assert_only_keys("1");
}

#[test]
fn a_key_that_the_dialog_ignores_is_reported_and_not_offered_again() {
    let home = home();
    let (mut phone, agent) = (Phone::pair(&home), Puppet::start(&home));
    agent.ask("make");
    let shown = phone.wait_dialog("make");
    let call = phone.begin(tap(&shown, "Yes"), &[]);
    agent.wait_keys("1");
    agent.draw(&puppet::dialog("make"));
    assert_eq!(phone.outcome(call), Err(FailureCode::Unconfirmed));
    assert_eq!(card_with_reason(&mut phone, "did not take").controls, []);
    assert_eq!(phone.dialogs, []);
    agent.assert_only_keys("1");
}

#[test]
fn a_dialog_is_offered_anew_after_a_key_that_did_not_answer_it() {
    let home = home();
    let (mut phone, agent) = (Phone::pair(&home), Puppet::start(&home));
    agent.ask("make");
    let before = phone.wait_dialog("make");
    agent.terminal.key("Down");
    phone.wait_until(|phone| phone.dialogs.is_empty());
    agent.draw(&puppet::dialog("make").replace("❯ 1", "  1").replace("  2.", "❯ 2."));
    let after = phone.wait_dialog("make");
    assert_eq!(phone.ask(tap(&before, "Yes")), STALE);
    phone.begin(tap(&after, "Yes"), &[]);
    agent.wait_keys("\x1b[B1");
}

#[test]
fn the_text_box_types_nothing_into_a_dialog_even_one_that_is_not_recognised() {
    let home = home();
    let (mut phone, agent) = (Phone::pair(&home), Puppet::start(&home));
    agent.request("make");
    agent.draw("May I? (y/n)\n");
    agent.terminal.wait_state(State::Waiting);
    assert_eq!(phone.submit(&agent.terminal, "no"), Err(FailureCode::DialogOpen));
    assert_eq!(phone.dialogs, []);
    agent.assert_only_keys("");
}

#[test]
fn the_text_box_types_nothing_into_a_dialog_that_no_hook_told_of() {
    let home = home();
    let (mut phone, agent) = (Phone::pair(&home), Puppet::start(&home));
    agent.draw(&puppet::dialog("make"));
    agent.terminal.wait_text("Esc to cancel");
    assert_eq!(phone.submit(&agent.terminal, "no"), Err(FailureCode::DialogOpen));
    agent.assert_only_keys("");
}

#[track_caller]
fn card_with_reason(phone: &mut Phone, words: &str) -> Card {
    phone.wait(|phone| {
        let card = &phone.cards.first()?.card;
        card.reason.as_ref()?.contains(words).then(|| card.clone())
    })
}

/// The dialog for `make` with its pointer on the last item, which reads `no`.
fn at_no(no: &str, hints: &str) -> String {
    let dialog = puppet::dialog("make").replace("❯ 1", "  1");
    dialog.replace("  4. No", &format!("❯ 4. {no}")).replace("Esc to cancel · Tab to amend", hints)
}

/// Begins to deny `make` in words, and takes the answer as far as the key that opens the field.
fn begin_words(phone: &mut Phone, agent: &Puppet) -> u32 {
    agent.request("make");
    agent.draw(&at_no("No", "Esc to cancel · Tab to amend"));
    phone.wait_dialog("make");
    let card = phone.cards[0].card.clone();
    assert_eq!(card.controls[4].kind, ControlKind::Words);
    let answer = Answer { control: 4, text: Some("1 more test".into()), entries: Vec::new() };
    let call = phone.begin(Request::AnswerCard { card: card.id, answer, stamp: None }, &[]);
    agent.wait_keys("\t");
    call
}

#[test]
fn words_are_not_typed_unless_the_field_is_seen_to_have_the_keyboard() {
    let home = home();
    let (mut phone, agent) = (Phone::pair(&home), Puppet::start(&home));
    let call = begin_words(&mut phone, &agent);
    agent.draw(&at_no("No", "Esc to cancel · Tab to amend"));
    assert_eq!(phone.outcome(call), Err(FailureCode::Unconfirmed));
    agent.assert_only_keys("\t");
}

#[test]
fn a_key_at_the_desk_stops_an_answer_before_it_is_submitted() {
    let home = home();
    let (mut phone, agent) = (Phone::pair(&home), Puppet::start(&home));
    let call = begin_words(&mut phone, &agent);
    agent.draw(&at_no("No, and tell Claude what to do differently", "Esc to cancel"));
    agent.wait_keys("\t1 more test");
    agent.terminal.key("x");
    agent.draw(&at_no("No, 1 more test", "Esc to cancel"));
    assert_eq!(phone.outcome(call), Err(FailureCode::Unconfirmed));
    assert!(phone.last_failure.starts_with("Someone typed"), "{}", phone.last_failure);
    agent.assert_only_keys("\t1 more testx");
}

#[test]
fn a_dialog_that_does_not_show_its_prompt_can_be_denied_and_says_why_it_cannot_be_allowed() {
    let home = home();
    let (mut phone, agent) = (Phone::pair(&home), Puppet::start(&home));
    agent.request("make");
    agent.draw(&puppet::dialog("make distclean"));
    let card = card_with_reason(&mut phone, "only be denied");
    assert!(card.controls.iter().all(|control| control.effect == Effect::Deny));
    assert!(card.prompt.is_none() && card.text.unwrap().contains("make distclean"));
    assert_eq!(phone.dialogs, []);
    phone.begin(Request::AnswerCard { card: card.id, answer: Answer::default(), stamp: None }, &[]);
    agent.wait_keys("4");
}
