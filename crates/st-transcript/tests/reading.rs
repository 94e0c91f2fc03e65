//! The readers, on what the real agents wrote and on damaged files.
//!
//! Each recording is one session, less its instructions to the model: the same turns, a rewind over
//! "regret this", and a compaction.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use rusqlite::Connection;
use ruzstd::encoding::{CompressionLevel, compress_to_vec};
use serde_json::{Value, json};
use st_core::agent::AgentKind::{self, Claude, Codex, Gemini, Opencode, Pi, Qwen};
use st_core::conversation::{Item, ItemKind, Topic};
use st_transcript::{Environment, Reader, Transcript};

fn recordings() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/recordings")
}

fn database(directory: &Path) -> (Connection, Transcript) {
    let path = directory.join("opencode.db");
    let connection = Connection::open(&path).unwrap();
    let rows = fs::read_to_string(recordings().join("opencode.sql")).unwrap();
    connection.execute_batch(&format!("BEGIN; {rows} COMMIT;")).unwrap();
    (connection, Transcript::find(Opencode, &path, "session").unwrap())
}

fn all(mut reader: Reader) -> (Vec<Item>, Vec<String>) {
    (reader.page(usize::MAX, usize::MAX, |_| ()).items, reader.notes())
}

fn texts(items: &[Item], kind: ItemKind) -> Vec<&str> {
    items.iter().filter(|item| item.kind == kind).map(|item| item.text.as_str()).collect()
}

fn read(agent: AgentKind, content: &str) -> (Vec<Item>, Vec<String>) {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, content).unwrap();
    all(Reader::of_file(agent, "file", File::open(&file).unwrap()).unwrap())
}

fn row(id: &str, parent: Option<&str>, kind: &str, content: Value) -> String {
    format!(
        "{}\n",
        json!({"uuid": id, "parentUuid": parent, "type": kind, "message": {"content": content}})
    )
}

#[test]
fn each_agents_recording_reads_as_the_conversation_that_was_had() {
    let scratch = tempfile::tempdir().unwrap();
    for agent in AgentKind::ALL {
        eprintln!("{agent}");
        let transcript = match agent {
            Opencode => database(scratch.path()).1,
            _ => Transcript::find(agent, &recordings().join(agent.name()), "session").unwrap(),
        };
        let (items, notes) = all(transcript.read().unwrap());
        assert_eq!(notes, [""; 0]);
        let mut prompts = texts(&items, ItemKind::User);
        prompts.retain(|prompt| !["/compact", "send a scout"].contains(prompt));
        assert_eq!(
            prompts,
            ["say hello", "run it", "edit it", "break down", "after rewind", "after compact"]
        );
        let mut replies = texts(&items, ItemKind::Assistant);
        replies.retain(|reply| !["Scouted.", "Done."].contains(reply));
        assert_eq!(
            replies,
            ["# Hello\n\nthere", "Running.", "Ran.", "Edited.", "Went on.", "Still here."]
        );
        assert_eq!(transcript.read().unwrap().last_reply().unwrap().text, "Still here.");

        let about = |topic| Vec::from_iter(items.iter().filter(|item| item.topic == Some(topic)));
        let [command] = about(Topic::Command)[..] else { panic!("{items:#?}") };
        assert_eq!(command.text, "touch x; echo out-$((1+1)); exit 3");
        let tool = command.tool.as_ref().unwrap();
        assert!(tool.result.as_ref().unwrap().contains("out-2"));
        // Gemini CLI counts any exit code as a success.
        assert_eq!(tool.failed, agent != Gemini);
        let [write, edit] = about(Topic::Edit)[..] else { panic!("{items:#?}") };
        for (item, lines) in [(write, "\n+hi\n"), (edit, "\n-hi\n+ho\n")] {
            let tool = item.tool.as_ref().unwrap();
            assert!(item.text.ends_with("/n.txt") && tool.result.is_some(), "{item:?}");
            assert!(tool.diff.as_ref().unwrap().ends_with(lines), "{item:?}");
        }
        let [error] = about(Topic::Error)[..] else { panic!("{items:#?}") };
        assert!(error.text.ends_with("Scripted refusal"), "{error:?}");
        assert_eq!(about(Topic::Subagent).is_empty(), agent == Pi);
        assert_eq!(about(Topic::Compaction).len(), 1);
        let ids: std::collections::HashSet<_> = items.iter().map(|item| &item.id).collect();
        assert_eq!(ids.len(), items.len());
        assert!(items.iter().all(|item| item.time.is_some()));
    }
}

#[test]
fn what_cannot_be_read_is_skipped_and_counted() {
    let content = [
        row("a", None, "user", "first".into()),
        "{\"type\": \"hologram\"}\n\nnot JSON\r\n".into(),
        row("b", Some("a"), "assistant", "x".repeat(16 << 20).into()),
        row("c", Some("b"), "user", "second".into()),
        r#"{"type": "assistant", "mess"#.into(),
    ];
    let (items, notes) = read(Claude, &content.concat());
    assert_eq!((texts(&items, ItemKind::User), items.len()), (vec!["first", "second"], 2));
    assert_eq!(
        notes,
        [
            "file: skipped 1 record of a kind that this st does not know",
            "file: skipped 1 record that could not be read as JSON",
            "file: skipped 1 record of more than 8 MiB",
            "file: skipped the last line, which is unfinished",
        ]
    );
}

#[test]
fn a_huge_file_of_nothing_is_given_up() {
    let file = tempfile::tempfile().unwrap();
    file.set_len(1 << 36).unwrap();
    let (items, notes) = all(Reader::of_file(Claude, "file", file).unwrap());
    assert_eq!(items, []);
    assert_eq!(notes, ["file: stopped reading: 64 MiB of it held no conversation"]);
}

#[test]
fn parallel_calls_keep_their_results_and_a_rewind_to_the_start_leaves_nothing_before_it() {
    let call = |id: &str| json!([{"type": "tool_use", "id": id, "name": "Bash", "input": {"command": id}}]);
    let result = |id: &str| json!([{"type": "tool_result", "tool_use_id": id, "content": format!("did {id}")}]);
    let content = [
        row("0", None, "user", "regretted".into()),
        row("1", None, "user", "both".into()),
        row("2", Some("1"), "assistant", call("left")),
        row("3", Some("2"), "assistant", call("right")),
        row("4", Some("3"), "user", result("right")),
        row("5", Some("2"), "user", result("left")),
        row("6", Some("5"), "user", "next".into()),
    ];
    let (items, _) = read(Claude, &content.concat());
    let texts: Vec<_> = items.iter().flat_map(Item::texts).collect();
    assert_eq!(texts, ["both", "left", "did left", "right", "did right", "next"]);
}

#[test]
fn a_list_of_things_to_do_is_a_plan() {
    let todos = json!([{"content": "Read", "status": "completed"}, {"content": "Fix", "status": "pending"}]);
    let call = json!({"functionCall": {"id": "1", "name": "todo_write", "args": {"todos": todos}}});
    let (items, _) =
        read(Qwen, &json!({"type": "assistant", "message": {"parts": [call]}}).to_string());
    assert_eq!(
        (items[0].topic, items[0].text.as_str()),
        (Some(Topic::Plan), "- [x] Read\n- [ ] Fix")
    );
}

#[test]
fn opencodes_undo_hides_a_turn_and_its_locked_database_says_so() {
    let scratch = tempfile::tempdir().unwrap();
    let (connection, transcript) = database(scratch.path());
    let undo = "UPDATE session SET revert = \
                (SELECT json_object('messageID', message_id) FROM part WHERE data LIKE '%edit it%')";
    connection.execute(undo, []).unwrap();
    assert_eq!(transcript.read().unwrap().last_reply().unwrap().text, "Ran.");

    connection.execute_batch("BEGIN EXCLUSIVE").unwrap();
    let message = format!("{:#}", transcript.read().err().unwrap());
    assert!(message.ends_with("opencode.db: database is locked"), "{message}");
}

#[test]
fn a_sessions_id_cannot_name_another_place() {
    let projects = recordings().join("claude");
    assert!(Transcript::find(Claude, &projects, "../project/session").is_none());
}

#[test]
fn codex_sessions_read_the_same_once_compressed() {
    let (home, day) = (tempfile::tempdir().unwrap(), "sessions/2026/12/29");
    fs::create_dir_all(home.path().join(day)).unwrap();
    let read = || all(Transcript::find(Codex, home.path(), "session").unwrap().read().unwrap());
    let copies = fs::read_dir(recordings().join("codex").join(day)).unwrap().map(|file| {
        let file = file.unwrap();
        let copy = home.path().join(day).join(file.file_name());
        fs::copy(file.path(), &copy).unwrap();
        copy
    });
    let copies = Vec::from_iter(copies);
    let plain = read();
    for copy in &copies {
        let packed = compress_to_vec(File::open(copy).unwrap(), CompressionLevel::Fastest);
        fs::write(copy.with_extension("jsonl.zst"), packed).unwrap();
        fs::remove_file(copy).unwrap();
        assert_eq!(read(), plain);
    }
    copies.iter().for_each(|it| fs::write(it.with_extension("jsonl.zst"), "not zstd").unwrap());
    let damaged = Transcript::find(Codex, home.path(), "session").unwrap().read();
    assert!(damaged.err().unwrap().to_string().ends_with(".jsonl.zst"));
}

#[test]
fn a_flag_moves_the_place_and_a_prompt_does_not() {
    let place = |command: &str| {
        let environment = Environment { variables: [].into(), cwd: "/p".into(), home: "/h".into() };
        let command = Vec::from_iter(command.split(' ').map(String::from));
        st_transcript::directory(Pi, &environment.with_command(&command))
    };
    assert_eq!(place("pi --session-dir logs"), Path::new("/p/logs"));
    assert_eq!(place("pi --agent-dir=~/work"), Path::new("/h/work/sessions"));
    assert_eq!(place("pi -- --session-dir logs"), Path::new("/h/.pi/agent/sessions"));
}
