//! The gate of an agent with no sandbox, on each API.

use serde_json::{Value, json};
use st_core::run::{Limits, Quota};
use st_gate::Route;
use st_testkit::{Provider, Reply, Usage};

use crate::rig::{LoopbackRig, message, post, request};

const KEY: &str = "authorization: Bearer the-agents-own\r\n";
const LOGIN: &str = "authorization: Bearer a-token\r\nchatgpt-account-id: acct\r\n";

fn dollars(most: f64) -> Limits {
    Limits { max_usd: Some(most), ..Limits::default() }
}

fn response() -> Value {
    json!({"model": "gpt-6.2-sol", "stream": true, "store": false, "input": "hello"})
}

#[test]
fn each_api_is_given_a_ceiling_billed_at_its_prices_and_refused_in_its_own_form() {
    let chat = json!({"model": "kimi-k3", "stream": true, "messages": []});
    let gemini = "/v1beta/models/gemini-3.1-pro-preview:streamGenerateContent?alt=sse";
    for (path, body, ceiling, usd, status) in [
        ("/v1/messages", message(64_000), "/max_tokens", 0.0032, 402),
        ("/responses", response(), "/max_output_tokens", 0.0032, 400),
        ("/chat/completions", chat, "/max_tokens", 0.0051, 402),
        (gemini, json!({"contents": []}), "/generationConfig/maxOutputTokens", 0.0036, 400),
    ] {
        let provider = Provider::start();
        let usage = Usage { input: 1000, output: 100, cache_read: 2000, cache_creation: 0 };
        provider.respond(move |_| Some(Reply::text("words").usage(usage)));
        let [rich, poor] = [20.0, 0.01]
            .map(|most| LoopbackRig::new(Route::To(provider.url() + "/corp"), dollars(most)));
        post(&format!("{}{path}", rich.base), KEY, &body).assert_ok();
        let (sent, settled) = (&provider.requests()[0], rich.budget().settled);
        assert_eq!(
            (&sent.path, sent.body.pointer(ceiling)),
            (&format!("/corp{path}"), Some(&json!(64_000)))
        );
        assert_eq!(sent.header("authorization"), Some("Bearer the-agents-own"));
        assert_eq!((settled.tokens, settled.usd), (3100, Some(usd)), "{path}");
        assert!(!rich.ledger().contains("the-agents-own"));

        let refusal = post(&format!("{}{path}", poor.base), KEY, &body);
        assert!(
            refusal.status == status && refusal.text.contains("st limit b1 --max-usd N"),
            "{refusal:?}"
        );
        assert_eq!(provider.requests().len(), 1);
    }
}

#[test]
fn only_a_request_with_the_secret_and_a_known_cost_leaves() {
    let provider = Provider::start();
    let rig = LoopbackRig::new(Route::To(provider.url()), dollars(20.0));
    let status = |url: &str| post(url, KEY, &response()).status;
    assert_eq!(status(&format!("{}/responses", rig.base.replace("secret", "guess"))), 403);
    assert_eq!(status(&format!("{}7/responses", rig.base)), 403);
    assert_eq!(status(&format!("{}/images/generations", rig.base)), 404);
    let socket = request("GET", &format!("{}/responses", rig.base), "upgrade: websocket\r\n", b"");
    assert_eq!(socket.answer().status, 426);
    let unpriced = post(&format!("{}/responses", rig.base), KEY, &json!({"model": "gpt-next"}));
    assert!(
        unpriced.text.contains("gpt-next has no known price")
            && unpriced.text.contains("prices.json")
    );
    assert!(provider.requests().is_empty());

    // Only a route that says so lets the agent name the upstream.
    let other = Provider::start();
    let named = format!("{KEY}x-st-upstream: {}\r\n", other.url());
    for rig in [rig, LoopbackRig::new(Route::AsAsked, dollars(20.0))] {
        post(&format!("{}/responses", rig.base), &named, &response()).assert_ok();
    }
    assert_eq!([&provider, &other].map(|it| it.requests().len()), [1, 1]);
    assert_eq!(other.requests()[0].header("x-st-upstream"), None);
}

#[test]
fn a_chatgpt_login_goes_to_its_own_backend_and_stops_at_a_full_window() {
    let (platform, backend) = (Provider::start(), Provider::start());
    let reset = (st_os::clock::wall().0 / 1000 + 3600).to_string();
    // On this plan the primary window is the weekly one.
    let windows = [("used-percent", "85.5"), ("window-minutes", "10080"), ("reset-at", &reset)];
    let reply = (windows.iter()).fold(Reply::text("words"), |reply, (name, value)| {
        reply.header(&format!("x-codex-primary-{name}"), value)
    });
    backend.respond(move |_| Some(reply.clone()));
    let route = Route::ByLogin { key: platform.url(), login: backend.url() };
    let rig = LoopbackRig::new(route, Limits { max_quota: Some(80.0), ..dollars(20.0) });
    let (url, body) = (format!("{}/responses", rig.base), response().to_string());

    // A zstd frame of one raw block.
    let size = ((body.len() as u32) << 3 | 1).to_le_bytes();
    let packed =
        [&[0x28, 0xb5, 0x2f, 0xfd, 0x20, body.len() as u8], &size[..3], body.as_bytes()].concat();
    request("POST", &url, &format!("{LOGIN}content-encoding: zstd\r\n"), &packed)
        .answer()
        .assert_ok();
    assert_eq!(backend.requests()[0].bytes, body.as_bytes());
    assert!(rig.ledger().contains(r#""tokens":132"#), "the model's maximum is reserved");
    assert!(
        matches!(rig.budget().quota, Quota::Read(it) if it.five_hour.is_none() && it.seven_day.is_some())
    );

    assert!(post(&url, LOGIN, &body).text.contains("seven-day window is at 85.5% (limit 80%)"));
    assert!(post(&url, KEY, &body).text.contains("--max-quota cannot be kept"));
    assert_eq!([&platform, &backend].map(|it| it.requests().len()), [0, 1]);
}

#[test]
fn an_outage_ends_the_turn_before_retries_use_up_the_budget() {
    let provider = Provider::start();
    provider.respond(|it| it.body["input"].eq("fail").then(|| Reply::error(500, "fault")));
    for (limits, third) in [(dollars(20.0), 400), (Limits::default(), 500)] {
        let rig = LoopbackRig::new(Route::To(provider.url()), limits);
        let statuses = ["fail", "fail", "fail", "fail", "hello", "fail"].map(|input| {
            let body = json!({"model": "gpt-6.2-sol", "stream": true, "input": input});
            post(&format!("{}/responses", rig.base), KEY, &body).status
        });
        assert_eq!(statuses, [500, 500, third, third, 200, 500]);
    }
}

#[test]
fn a_refusal_says_why_a_short_request_needs_so_much_room() {
    let provider = Provider::start();
    let rig = LoopbackRig::new(Route::To(provider.url()), dollars(1.0));
    let (url, mut body) = (format!("{}/responses", rig.base), response());
    assert!(post(&url, LOGIN, &body).text.contains("as a ChatGPT login takes no limit"));
    body["input"] = json!([{"role": "user", "content": [{"type": "input_file"}]}]);
    assert!(post(&url, LOGIN, &body).text.contains("as it has a PDF"));
    assert!(provider.requests().is_empty());
}

#[cfg(target_os = "linux")]
#[test]
fn another_user_is_not_served_even_with_the_secret() {
    use std::os::unix::process::CommandExt;

    st_testkit::needs::root("act as another user");
    let rig = LoopbackRig::new(Route::To(Provider::start().url()), dollars(20.0));
    let port = rig.base.split([':', '/']).nth(4).unwrap();
    let script = format!(
        "exec 3<>/dev/tcp/127.0.0.1/{port}; printf 'GET /secret/0/x HTTP/1.0\\r\\n\\r\\n' >&3; cat <&3"
    );
    let [own, others] = [0, 65_534].map(|user| {
        let mut shell = std::process::Command::new("bash");
        st_testkit::Ran::from(shell.args(["-c", &script]).current_dir("/").uid(user), b"").stdout
    });
    assert!(
        own.contains("only requests whose cost st can bound") && others.is_empty(),
        "{own}{others}"
    );
}
