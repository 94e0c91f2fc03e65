//! Reports on transcripts that no pinned agent writes: those of earlier versions, and damaged ones.

use std::fs;
use std::path::PathBuf;

use jiff::tz::TimeZone;
use ruzstd::encoding::{CompressionLevel, compress_to_vec};
use serde_json::{Value, json};
use st_core::agent::AgentKind::{self, Claude, Codex, Gemini};
use st_core::usage::{Grouping, UsageReport};
use st_os::dirs::Dirs;
use st_usage::{Account, Query};

const TIME: &str = "2026-12-25T09:00:00Z";

struct Site(AgentKind, tempfile::TempDir);

impl Site {
    fn of(agent: AgentKind) -> Self {
        Self(agent, tempfile::tempdir().unwrap())
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        let path = self.1.path().join("account").join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, bytes).unwrap();
        path
    }

    fn report(&self) -> UsageReport {
        let account = Account { agent: self.0, directory: self.1.path().join("account") };
        let query = Query { by: Grouping::Session, since: None, until: None, zone: TimeZone::UTC };
        st_usage::report(&Dirs::under(self.1.path().join("st")), &[account], &[], &query).unwrap()
    }

    /// Each session's output tokens.
    fn outputs(&self) -> Value {
        self.report().rows.into_iter().map(|row| (row.key, row.sum.usage.output_tokens)).collect()
    }

    fn unknown(&self) -> String {
        self.report().total.unknown.join("\n")
    }
}

fn lines(rows: &[Value]) -> String {
    rows.iter().map(|row| format!("{row}\n")).collect()
}

fn reply(id: &str, output: u64) -> Value {
    let usage = json!({"input_tokens": 100, "output_tokens": output,
        "cache_read_input_tokens": 0, "cache_creation_input_tokens": 0});
    let message = json!({"id": id, "model": "claude-sonnet-5", "usage": usage});
    json!({"type": "assistant", "timestamp": TIME, "message": message})
}

fn changed(mut row: Value, change: impl FnOnce(&mut Value)) -> Value {
    change(&mut row);
    row
}

#[test]
fn a_reply_counts_once_at_its_last_figure_and_for_the_session_that_made_it() {
    let site = Site::of(Claude);
    let parent = site.write("p/parent.jsonl", lines(&[1, 3, 427].map(|output| reply("a", output))));
    let copy = changed(reply("a", 427), |row| row["forkedFrom"] = json!({"sessionId": "parent"}));
    site.write("p/left.jsonl", lines(&[copy.clone(), reply("b", 10)]));
    site.write("p/right.jsonl", lines(&[copy, reply("c", 20)]));
    assert_eq!(site.outputs(), json!({"parent": 427, "left": 10, "right": 20}));
    fs::remove_file(parent).unwrap();
    assert_eq!((site.report().total.usage.output_tokens, site.unknown()), (457, String::new()));
}

#[test]
fn whatever_cannot_be_counted_is_named_and_the_rest_is_still_counted() {
    let good = lines(&[reply("a", 5)]);
    let with = |change: fn(&mut Value)| {
        lines(&[changed(reply("b", 0), |row| change(&mut row["message"]))])
    };
    for (more, reason) in [
        ("{\"type\":\"assistant\",\"message\":{\"id\n".into(), "s.jsonl:2: malformed record"),
        ("\0\0\0\n".into(), "s.jsonl:2: malformed record"),
        (format!("{{\"a\":\"{}\"}}\n", "x".repeat(16 << 20)), "s.jsonl:2: malformed record"),
        ("{\"type\":\"assist".into(), "s.jsonl:2: unfinished record"),
        (with(|it| it["usage"] = Value::Null), "1 request with no usage figures"),
        (with(|it| it["usage"]["output_tokens"] = (-1).into()), "incomplete usage"),
        (with(|it| it["stop_reason"] = Value::Null), "incomplete usage"),
        (with(|it| it["model"] = "local".into()), "no price for model local (100 tokens)"),
        (
            with(|it| it["usage"]["speed"] = "fast".into()),
            "no price for model claude-sonnet-5-fast",
        ),
        (
            lines(&[changed(reply("a", 5), |it| {
                it["message"]["usage"]["input_tokens"] = 7.into()
            })]),
            "conflicting",
        ),
        (lines(&[json!({"type": "system", "subtype": "compact_boundary"})]), "1 compaction"),
    ] {
        let site = Site::of(Claude);
        site.write("p/s.jsonl", good.clone() + &more);
        assert!(site.unknown().contains(reason), "no {reason:?} in {:?}", site.unknown());
        assert_eq!(site.outputs(), json!({"s": 5}));
    }
}

#[test]
fn the_cache_follows_a_file_that_grows_is_replaced_or_goes_and_holds_no_words() {
    let site = Site::of(Claude);
    let long =
        changed(reply("a", 1), |row| row["message"]["content"] = "secret ".repeat(1 << 20).into());
    let (long, next) = (lines(&[long]), lines(&[reply("b", 20)]));
    site.write("p/s.jsonl", long.clone() + &next[..40]);
    assert_eq!(site.outputs(), json!({"s": 1}));
    let cache = site.1.path().join("st/usage.cache");
    let mut stored = fs::read(&cache).unwrap();
    assert!(!String::from_utf8_lossy(&stored).contains("secret"));

    site.write("p/s.jsonl", long.clone() + &next);
    assert_eq!((site.outputs(), site.unknown()), (json!({"s": 21}), String::new()));
    assert_eq!(fs::read(&cache).unwrap(), stored, "it read the whole file again");
    let output = stored.len() - 24;
    stored[output] += 1;
    fs::write(&cache, stored).unwrap();
    assert_eq!(site.outputs(), json!({"s": 21}));
    let path = site.write("p/s.jsonl", lines(&[reply("c", 300)]) + &long + &next);
    assert_eq!(site.outputs(), json!({"s": 321}));
    fs::remove_file(path).unwrap();
    assert_eq!(site.outputs(), json!({}));
}

#[test]
fn an_earlier_codex_is_counted_from_its_totals_without_repeats_even_when_packed() {
    let row = |time: &str, kind: &str, payload: Value| {
        format!(r#"{{"timestamp":"2026-12-25T{time}Z","type":"{kind}","payload":{payload}}}"#)
            + "\n"
    };
    let count = |time, total: u64, last: u64| {
        let usage =
            |n| json!({"input_tokens": 10 * n, "cached_input_tokens": 4 * n, "output_tokens": n});
        let info = json!({"total_token_usage": usage(total), "last_token_usage": usage(last)});
        row(time, "event_msg", json!({"type": "token_count", "info": info}))
    };
    let history = |time| {
        let start = row(time, "session_meta", json!({"id": "parent"}));
        let model = row(time, "turn_context", json!({"model": "gpt-5"}));
        [start, model, count(time, 1, 1), count(time, 1, 1), count(time, 21, 20)].concat()
    };
    let site = Site::of(Codex);
    let packed = compress_to_vec(history("09:00:00").as_bytes(), CompressionLevel::Fastest);
    site.write("archived_sessions/parent.jsonl.zst", &packed);
    let start = row("10:00:00", "session_meta", json!({"id": "fork", "forked_from_id": "parent"}));
    site.write(
        "sessions/2026/12/25/fork.jsonl",
        start + &history("10:00:00") + &count("10:01:00", 321, 300),
    );
    assert_eq!(
        (site.outputs(), site.unknown()),
        (json!({"parent": 21, "fork": 300}), String::new())
    );
    let usage = site.report().total.usage;
    assert_eq!((usage.input_tokens, usage.cache_read_input_tokens), (6 * 321, 4 * 321));

    site.write("archived_sessions/parent.jsonl.zst", &packed[..packed.len() / 2]);
    assert!(site.unknown().contains("cannot read"), "{}", site.unknown());
}

#[test]
fn an_earlier_gemini_cli_has_one_document_which_a_resumed_session_repeats() {
    let tokens = json!({"input": 100, "cached": 40, "output": 7, "thoughts": 3, "tool": 0});
    let message =
        json!({"id": "m", "timestamp": TIME, "model": "gemini-2.5-pro", "tokens": tokens});
    let site = Site::of(Gemini);
    site.write(
        "p/chats/session-1.json",
        format!("{:#}", json!({"sessionId": "s", "messages": [message]})),
    );
    assert_eq!(site.outputs(), json!({"s": 10}));
    site.write("p/chats/session-1.jsonl", lines(&[json!({"sessionId": "s"}), message]));
    assert_eq!((site.outputs(), site.report().total.usage.input_tokens), (json!({"s": 10}), 60));
}
