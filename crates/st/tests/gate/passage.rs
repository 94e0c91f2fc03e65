//! What the gate lets through, in each direction, and what it writes down.

use std::fs;
use std::io::Read;
use std::net::TcpListener;

use serde_json::json;
use st_testkit::{Hold, Provider, Reply, Usage};

use crate::rig::{Client, PROMPT, Rig, SECRET, message};

#[test]
fn the_key_is_swapped_in_and_the_request_is_on_record_before_it_arrives() {
    let provider = Provider::start();
    let rig = Rig::new(&provider, |_| ());
    let ledger = rig.ledger_file();
    provider.respond(move |_| {
        let recorded = fs::read_to_string(&ledger).unwrap().contains(r#""kind":"reserved""#);
        let usage = Usage { input: 1000, output: 100, cache_read: 2000, cache_creation: 400 };
        Some(Reply::text(if recorded { "a private reply" } else { "too early" }).usage(usage))
    });
    let headers = "anthropic-beta: one\r\ncookie: c\r\nhost: elsewhere.example\r\n";
    let answer = rig.client.send(&message(100), headers).answer();
    assert!(answer.text.contains("a private reply"), "{answer:?}");

    let request = &provider.requests()[0];
    assert_eq!(request.bytes, message(100).to_string().as_bytes());
    assert_eq!(
        ["x-api-key", "anthropic-beta", "cookie", "host"].map(|name| request.header(name)),
        [Some(SECRET), Some("one"), None, provider.url().strip_prefix("http://")]
    );
    let budget = rig.budget();
    assert_eq!((budget.forwarded, budget.settled.tokens, budget.reserved.tokens), (1, 3500, 0));
    assert_eq!(budget.settled.usd, Some(0.0042));
    for private in [PROMPT, "a private reply", SECRET, &rig.policy.placeholder, "msg_"] {
        assert!(!rig.ledger().contains(private), "{private}");
    }
}

#[test]
fn a_chunk_is_passed_on_before_the_next_one_exists() {
    let (provider, hold) = (Provider::start(), Hold::new());
    let reply = Reply::text("first words").held(&hold);
    provider.respond(move |_| Some(reply.clone()));
    let rig = Rig::new(&provider, |_| ());
    let mut pending = rig.client.send(&message(100), "");
    pending.read_until("first words");
    assert_eq!(rig.budget().in_flight, 1);
    hold.release();
    assert!(pending.answer().text.contains("message_stop"));
}

#[test]
fn a_reply_that_is_not_streamed_is_settled_too() {
    let provider = Provider::start();
    let (rig, mut body) = (Rig::new(&provider, |_| ()), message(100));
    body["stream"] = false.into();
    rig.client.send(&body, "").answer().assert_ok();
    assert_eq!((rig.budget().settled.tokens, rig.budget().reserved.tokens), (15, 0));
}

#[test]
fn an_upstream_that_fails_its_tls_handshake_gets_no_key_and_costs_nothing() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let upstream = format!("https://{}", listener.local_addr().unwrap());
    let rig = Rig::new(&Provider::start(), |choices| choices.upstream = Some(upstream));
    let (pending, mut record) = (rig.client.send(&message(100), ""), [0; 2]);
    listener.accept().unwrap().0.read_exact(&mut record).unwrap();
    assert_eq!(record, [22, 3], "not a TLS handshake");
    assert_eq!(pending.answer().status, 502);
    assert_eq!((rig.budget().forwarded, rig.budget().reserved.tokens), (0, 0));
}

#[test]
fn only_this_runs_credential_is_accepted() {
    for subscription in [false, true] {
        let provider = Provider::start();
        let rig = Rig::new(&provider, |choices| choices.subscription = subscription);
        let own = &rig.client.credential;
        for credential in [
            String::new(),
            "x-api-key: sk-ant-another\r\n".into(),
            "authorization: Bearer another\r\n".into(),
            format!("{own}x-api-key: sk-ant-another\r\n"),
            format!("{own}authorization: Bearer another\r\n"),
        ] {
            let client = Client { credential, ..rig.client.clone() };
            assert_eq!(client.send(&message(1), "").answer().status, 401);
        }
        assert_eq!((provider.requests().len(), rig.budget().refused), (0, 5));
    }
}

#[test]
fn only_known_paths_lead_anywhere_and_only_to_the_upstream() {
    let (provider, other) = (Provider::start(), Provider::start());
    let rig = Rig::new(&provider, |_| ());
    let status = |line: &str| rig.client.try_send(line, &message(1), "").unwrap().answer().status;
    for line in [
        "GET /v1/messages",
        "POST /v1/messages/batches",
        "POST /v1/messages/../files",
        "POST /v1/messages?beta=true&x=1",
        "POST //v1/messages",
        "GET /api/oauth/usage",
    ] {
        assert_eq!(status(line), 404, "{line}");
    }
    assert_eq!(status("POST /v1/messages/count_tokens?beta=true"), 200);
    assert_eq!(status(&format!("POST {}/v1/messages", other.url())), 200);

    let elsewhere = format!("{}/v1/messages", other.url());
    provider.respond(move |_| Some(Reply::error(307, "moved").header("location", &elsewhere)));
    let answer = rig.ask();
    answer.assert_refused("redirects are not followed");
    assert!(!answer.text.contains(&other.url()));
    assert_eq!((provider.requests().len(), other.requests().len()), (3, 0));
    assert_eq!(rig.budget().forwarded, 3);
}

#[test]
fn a_refusal_names_the_field_the_model_or_the_child() {
    let provider = Provider::start();
    let rig = Rig::new(&provider, |choices| choices.limits.max_usd = Some(9.0));
    let image = json!({"type": "image", "source": {"type": "url", "url": provider.url()}});
    for (field, value, reason) in [
        ("tools", json!([{"type": "web_search_20250305"}]), "tools[0].type may not be web_search"),
        ("mcp_servers", json!([]), "mcp_servers is not allowed"),
        ("messages", json!([{"content": [image]}]), "messages[0].content[0].source.type"),
        ("model", json!("claude-opus-5-6"), "claude-opus-5-6 is not in the plan"),
        ("speed", json!("fast"), "speed has no known price"),
        ("max_tokens", json!(null), "max_tokens is missing"),
    ] {
        let mut body = message(100);
        body[field] = value;
        rig.client.send(&body, "").answer().assert_refused(reason);
    }
    let large = rig.client.send(&" ".repeat((32 << 20) + 1), "").answer();
    assert!(large.status == 413 && large.text.contains("request_too_large"), "{large:?}");
    let as_child = || rig.client.send(&message(100), "x-claude-code-agent-id: a1\r\n").answer();
    as_child().assert_refused("subagent a1 was not admitted");
    assert!(provider.requests().is_empty() && rig.budget().limit_reached.is_none());

    rig.gate.admit_child("a1");
    as_child().assert_ok();
    rig.gate.dismiss_child("a1");
    as_child().assert_refused("subagent a1 was not admitted");
    assert_eq!(rig.budget().subagents[0].tokens, Some(15));
}

#[test]
fn a_provider_that_quotes_the_key_does_not_pass_it_to_the_sandbox() {
    let provider = Provider::start();
    provider.respond(|_| {
        Some(Reply::error(401, &format!("bad key {SECRET}")).header("request-id", SECRET))
    });
    let answer = Rig::new(&provider, |_| ()).ask();
    assert!(answer.text.contains("bad key [credential]") && !answer.text.contains(SECRET));
}

#[test]
fn nothing_is_sent_when_the_ledger_cannot_be_written() {
    let provider = Provider::start();
    let rig = Rig::new(&provider, |_| ());
    fs::remove_file(rig.ledger_file()).unwrap();
    rig.ask().assert_refused("the ledger cannot be written");
    assert!(provider.requests().is_empty());
}

#[test]
fn a_closed_gate_cuts_off_what_is_in_flight_and_takes_nothing_more() {
    let (provider, hold) = (Provider::start(), Hold::new());
    let reply = Reply::text("first words").held(&hold);
    provider.respond(move |_| Some(reply.clone()));
    let rig = Rig::new(&provider, |_| ());
    let mut pending = rig.client.send(&message(100), "");
    pending.read_until("first words");
    rig.close();
    assert!(!pending.answer().text.contains("message_stop"));
    assert!(rig.client.try_send("POST /v1/messages", &message(1), "").is_err());
    assert_eq!((rig.budget().unknown, provider.requests().len()), (1, 1));
    hold.release();
}

#[test]
fn a_key_for_several_workspaces_is_sent_with_the_planned_one() {
    let provider = Provider::start();
    let rig = Rig::new(&provider, |choices| choices.workspace = Some("wrkspc_01".into()));
    rig.client.send(&message(100), "anthropic-workspace-id: wrkspc_02\r\n").answer().assert_ok();
    assert_eq!(provider.requests()[0].header("anthropic-workspace-id"), Some("wrkspc_01"));
}

#[test]
fn an_unknown_field_passes_only_where_the_provider_itself_has_sent_it() {
    let provider = Provider::start();
    let block = json!({"type": "text", "text": "words", "mood": "calm"});
    let reply =
        json!({"id": "m", "content": [block], "usage": {"input_tokens": 9, "output_tokens": 1}});
    let reply = Reply::raw(200, "application/json", reply.to_string().as_bytes(), b"");
    provider.respond(move |_| Some(reply.clone()));
    let rig = Rig::new(&provider, |_| ());
    let echo = |role: &str| {
        let mut body = message(100);
        body["messages"] = json!([{"role": role, "content": [block]}]);
        rig.client.send(&body, "").answer()
    };
    echo("assistant").assert_refused("messages[0].content[0].mood is not allowed");
    rig.ask().assert_ok();
    echo("assistant").assert_ok();
    echo("user").assert_refused("messages[0].content[0].mood is not allowed");
}
