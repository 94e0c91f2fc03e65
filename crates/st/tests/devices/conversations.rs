//! Conversations at the desk and on a device, from a transcript that the test writes line by line.

use std::fs::{self, File, OpenOptions};
use std::io::Write;
use std::path::PathBuf;

use serde_json::{Value, json};
use st_core::conversation::Item;
use st_core::wire::{Event, FailureCode, Reply, Request};
use st_testkit::{Home, wait_until};

use crate::phone::{self, DONE, Phone};
use crate::puppet::Puppet;
use crate::{first_device, home};

/// The puppet's.
struct Transcript(PathBuf);

impl Transcript {
    fn new(home: &Home) -> Self {
        Self(home.write(".claude/projects/project/session.jsonl", ""))
    }

    fn append(&self, text: &str) {
        OpenOptions::new().append(true).open(&self.0).unwrap().write_all(text.as_bytes()).unwrap();
    }

    fn say(&self, who: &str, content: impl Into<Value>) {
        self.append(&format!("{}\n", json!({"type": who, "message": {"content": content.into()}})));
    }

    fn call(&self, id: &str, command: &str) {
        let input = json!({"command": command});
        self.say(
            "assistant",
            json!([{"type": "tool_use", "id": id, "name": "Bash", "input": input}]),
        );
    }

    fn result(&self, id: &str, text: &str) {
        self.say("user", json!([{"type": "tool_result", "tool_use_id": id, "content": text}]));
    }
}

fn set(home: &Home, settings: &str) {
    home.write(home.dirs().state.join("config.toml"), settings);
}

/// The next `conversation` event's count of ids, and its items.
fn next_items(phone: &mut Phone) -> (usize, Vec<Item>) {
    phone.wait(|phone| match phone.events.pop()? {
        Event::Conversation { ids, items, .. } => Some((ids.len(), items)),
        _ => None,
    })
}

#[test]
fn scripts_get_the_reply_the_log_and_matches_and_nothing_steers_a_terminal() {
    let home = home();
    let (_agent, transcript) = (Puppet::start(&home), Transcript::new(&home));
    transcript.say("user", "Find the Needle");
    transcript.call("1", "grep -r needle");
    transcript.result("1", "\x1b[31ma.rs\x1b[m: needle");
    transcript.say("assistant", "# Found\x1b[2J");
    transcript.say("assistant", "user\n\tin `a.rs`");
    transcript.append("{\"type\": \"assist");

    let reply = home.st(&["reply", "api"]);
    assert!(reply.stderr.ends_with("session.jsonl: skipped the last line, which is unfinished\n"));
    assert_eq!(reply.ok(), "# Found\\u{1b}[2J\n\nuser\n\tin `a.rs`\n");
    assert_eq!(
        home.st(&["reply", "api", "--json"]).json()["text"],
        "# Found\x1b[2J\n\nuser\n\tin `a.rs`"
    );
    assert_eq!(
        home.st(&["log", "api"]).ok(),
        "user\n  Find the Needle\n\nBash\n  grep -r needle\n  │ a.rs: needle\n\n\
         assistant\n  # Found\\u{1b}[2J\n\nassistant\n  user\n  \tin `a.rs`\n\n"
    );
    let last = home.st(&["log", "api", "--last", "3", "--json"]).json();
    assert_eq!((&last["items"][0]["kind"], &last["more"]), (&json!("tool"), &json!(true)));
    assert_eq!(home.st(&["log", "api", "--last", "4", "--json"]).json()["more"], false);

    let shell = home.terminal_with(&["--name", "sh"], &["sh", "-c", "echo a NEEDLE; seq 99; cat"]);
    shell.wait_text("99");
    assert_eq!(
        home.st(&["search", "needle"]).ok(),
        "api: user: Find the Needle\napi: Bash: grep -r needle\napi: Bash: a.rs: needle\nsh: history: a NEEDLE\n"
    );
    assert_eq!(home.st(&["search", "thread", "--json"]).json()["matches"], json!([]));
    assert!(home.st(&["reply", "sh"]).fails(1).contains("no agent in sh"));
    assert!(home.st(&["log", "nothing"]).fails(1).contains("no terminal is called"));

    fs::remove_file(&transcript.0).unwrap();
    fs::create_dir(&transcript.0).unwrap();
    let fallen = home.st(&["reply", "api"]);
    assert!(
        fallen.stderr.contains("not a regular file; this is the terminal's text"),
        "{fallen:?}"
    );
    assert_eq!(fallen.ok(), "ready\n");
}

#[test]
fn following_prints_what_is_new_and_a_call_again_with_its_result_until_the_terminal_ends() {
    let home = home();
    let (_agent, transcript) = (Puppet::start(&home), Transcript::new(&home));
    transcript.say("user", "earlier");
    transcript.call("1", "make");
    let mut command = home.command("st");
    command.args(["log", "api", "--follow", "--last", "1", "--json"]);
    let mut following =
        command.stdout(File::create(home.path().join("out")).unwrap()).spawn().unwrap();
    wait_until("the call", || home.read("out").contains("make"));
    transcript.result("1", "built");
    transcript.say("assistant", "Made.");
    wait_until("the reply", || home.read("out").contains("Made."));
    home.st(&["kill", "api"]).ok();
    assert!(following.wait().unwrap().success());
    let items =
        Vec::from_iter(home.read("out").lines().map(|it| serde_json::from_str(it).unwrap()));
    assert_eq!(
        Vec::from_iter(items.iter().flat_map(Item::texts)),
        ["make", "make", "built", "Made."]
    );
}

#[test]
fn a_device_gets_the_end_then_only_changes_and_older_pages_when_it_asks() {
    let home = home();
    let (agent, transcript) = (Puppet::start(&home), Transcript::new(&home));
    (0..70).for_each(|number| transcript.say("user", number.to_string()));
    let (mut phone, of) = (Phone::pair(&home), || agent.terminal.id.clone());
    assert_eq!(phone.ask(Request::OpenConversation { view: 1, of: of() }), DONE);
    let (_, mut items) = next_items(&mut phone);
    let older = |phone: &mut Phone, items: &[Item]| match phone
        .ask(Request::OlderItems { of: of(), before: items[0].id.clone() })
    {
        Ok(Reply::Items { items: older, more, .. }) => ([&older, items].concat(), more),
        other => panic!("{other:?}"),
    };
    assert_eq!(older(&mut phone, &items), older(&mut phone, &items));
    for is_last in [false, true] {
        let (longer, more) = older(&mut phone, &items);
        assert_eq!(more, !is_last);
        items = longer;
    }
    assert!(items.into_iter().map(|item| item.text).eq((0..70).map(|number| number.to_string())));

    let command = format!("echo {}; rm -r build", "a".repeat(5000));
    transcript.call("1", &command);
    let (count, changed) = next_items(&mut phone);
    assert_eq!((count, changed.len(), changed[0].cut), (30, 1, true));
    let text_of = |reply| match reply {
        Ok(Reply::Item { item }) => item.map(|item: Box<Item>| item.text),
        other => panic!("{other:?}"),
    };
    let whole = phone.ask(Request::WholeItem { of: of(), item: changed[0].id.clone() });
    assert_eq!(text_of(whole).unwrap(), command);

    agent.request(&command);
    agent.draw(&crate::puppet::dialog("echo aaaa"));
    let prompt = agent.terminal.wait_agent("the prompt", |it| it.prompt.is_some()).prompt.unwrap();
    let waiting = || Request::WaitingCall { of: of(), prompt: prompt.id.clone() };
    assert!(prompt.cut);
    assert_eq!(text_of(phone.ask(waiting())).unwrap(), command);
    transcript.call("2", &command.replace("build", "home"));
    assert_eq!(text_of(phone.ask(waiting())), None);
}

#[test]
fn a_read_only_device_reads_only_if_paired_for_it_and_the_setting_stops_everyone() {
    let home = home();
    let (agent, transcript) = (Puppet::start(&home), Transcript::new(&home));
    transcript.say("assistant", "A secret.");
    let pair = |flags: &[&str]| {
        let flags = [&["--listen", "127.0.0.1:0", "--read-only"], flags].concat();
        Phone::join(&phone::link_with(&home, &flags), "tablet").unwrap()
    };
    let (mut watcher, mut reader) = (pair(&[]), pair(&["--conversations"]));
    assert_eq!(first_device(&home)["conversations"], false);
    assert!(home.st(&["devices"]).ok().contains("read-only with conversations"));
    let of = || agent.terminal.id.clone();
    for request in [
        Request::OpenConversation { view: 1, of: of() },
        Request::OlderItems { of: of(), before: String::new() },
        Request::WholeItem { of: of(), item: String::new() },
        Request::WaitingCall { of: of(), prompt: String::new() },
        Request::LastReply { of: of() },
    ] {
        assert_eq!(watcher.ask(request), Err(FailureCode::ReadOnly));
    }
    let told = Ok(Reply::LastReply { text: Some("A secret.".into()) });
    assert_eq!(reader.ask(Request::LastReply { of: of() }), told);
    assert_eq!(reader.submit(&agent.terminal, "hello"), Err(FailureCode::ReadOnly));

    let offered = |phone: &Phone| phone.welcome.features.iter().any(|it| it == "conversations");
    assert!(offered(&reader));
    for (settings, why) in [
        (
            "[conversations]\nraed = false",
            "config.toml, line 2: conversations.raed is not a setting",
        ),
        ("[conversations]\nread = false", "turned off by conversations.read in"),
    ] {
        set(&home, settings);
        assert!(home.st(&["reply", "api"]).fails(1).contains(why));
        assert_eq!(reader.ask(Request::LastReply { of: of() }), Err(FailureCode::Error));
        assert!(reader.last_failure.contains(why));
        assert!(!home.st(&["search", "secret"]).stdout.contains("secret"));
    }
    assert!(!offered(&reader.reconnect("tab").unwrap()));
    assert!(!home.daemon_log().contains("secret"));
}
