//! Reading a conversation wherever Claude Code has put it.

use serde_json::json;
use st_core::agent::AgentKind;
use st_core::listing::State;
use st_testkit::{Reply, wait_until};

use crate::rig::Rig;

#[test]
fn a_second_account_is_read_after_clear_after_its_exit_and_when_resumed_elsewhere() {
    let rig = Rig::newest();
    let (home, chosen) = (&rig.home, rig.home.second_account(AgentKind::Claude));
    let claude = rig.start_as(&["env", &chosen, "claude"]);
    assert!(home.st(&["reply", &claude.id]).fails(1).contains("has not replied yet"));

    let long: String = (1..=60).map(|number| format!("{number}. **Item** {number}\n")).collect();
    rig.turn(&claude, "list them", [Reply::text(&long)]);
    let first = claude.wait_state(State::Done).session_id.unwrap();
    assert_eq!(home.st(&["reply", &claude.id]).ok(), long);

    claude.submit("/clear");
    claude.wait_agent("a new session", |it| it.session_id.as_ref().is_some_and(|id| *id != first));
    rig.turn(&claude, "afresh", [Reply::text("A new start.")]);
    claude.wait_state(State::Done);
    claude.submit("/exit");
    claude.wait_exit();
    let log = home.st(&["log", &claude.id]).ok();
    assert!(
        log.contains("user\n  afresh\n\nassistant\n  A new start.\n") && !log.contains("Item"),
        "{log}"
    );

    let window = home.pty(&["env", &chosen, "claude", "--resume", &first]);
    window.wait_text("Item 60");
    let pid = home.wait_listing("it elsewhere", |it| Some(it.elsewhere.first()?.pid.to_string()));
    rig.provider.on("and then", [Reply::text("No more.")]);
    window.submit("and then");
    wait_until("its reply", || home.st(&["reply", &pid]).stdout == "No more.\n");
    let log = home.st(&["log", &first, "--json"]).json();
    let texts =
        log["items"].as_array().unwrap().iter().map(|item| item["text"].as_str().unwrap().trim());
    assert_eq!(Vec::from_iter(texts), ["list them", long.trim(), "and then", "No more."]);
    assert_eq!(log["notes"], json!([]));
}
