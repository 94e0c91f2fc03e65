//! Reservations, waiting and refusals.

use std::io::Write;
use std::sync::atomic::{AtomicUsize, Ordering};

use st_core::run::{LimitChange, LimitKind, Limits};
use st_gate::budget::{ChangeError, ChangeErrorKind};
use st_testkit::{Hold, Provider, Reply};

use crate::rig::{Rig, message};

fn held(hold: &Hold) -> Provider {
    let (provider, reply) = (Provider::start(), Reply::text("words").held(hold));
    provider.respond(move |_| Some(reply.clone()));
    provider
}

#[test]
fn a_budget_of_three_requests_lets_three_of_six_through() {
    let hold = Hold::new();
    let provider = held(&hold);
    let rig = Rig::new(&provider, |choices| choices.limits.max_requests = Some(3));
    let children = (1..=5).map(|child| {
        rig.gate.admit_child(&format!("a{child}"));
        format!("x-claude-code-agent-id: a{child}\r\n")
    });
    let claims: Vec<_> = children.chain([String::new()]).collect();
    let pending: Vec<_> = claims.iter().map(|claim| rig.client.send(&message(9), claim)).collect();
    rig.wait_budget("three refusals", |budget| budget.refused == 3);
    hold.release();
    for answer in pending.into_iter().map(|one| one.answer()).filter(|answer| answer.status != 200)
    {
        answer.assert_refused("the limit of 3 requests is reached");
    }
    assert_eq!((provider.requests().len(), rig.budget().forwarded), (3, 3));
}

#[test]
fn a_request_that_lacks_room_only_because_of_others_waits_unless_its_client_gives_up() {
    let tokens = Limits { max_tokens: Some(20_000), ..Limits::default() };
    for limits in [tokens, Limits { max_usd: Some(0.2), ..Limits::default() }] {
        let hold = Hold::new();
        let provider = held(&hold);
        let rig = Rig::new(&provider, |choices| choices.limits = limits);
        let first = rig.client.send(&message(10_001), "");
        hold.wait_reached();
        let [impatient, patient] = [10_002, 10_003].map(|most| rig.client.send(&message(most), ""));
        // Answered only once the gate has got round to connections made after those two.
        rig.client.send(&serde_json::json!({}), "").answer().assert_refused("model is missing");
        impatient.give_up();
        assert_eq!((provider.requests().len(), rig.budget().in_flight), (1, 1));

        hold.release();
        first.answer().assert_ok();
        patient.answer().assert_ok();
        let sent: Vec<_> =
            provider.requests().iter().map(|one| one.body["max_tokens"].clone()).collect();
        assert_eq!(sent, [10_001, 10_003]);
        assert_eq!((rig.budget().forwarded, rig.budget().limit_reached), (2, None));
    }
}

#[test]
fn a_reply_without_final_figures_keeps_its_reservation() {
    let (provider, next) = (Provider::start(), AtomicUsize::new(0));
    let replies = [
        Reply::text("words").cut(),
        Reply::text("words").unfinished(),
        Reply::raw(200, "application/json", b"{\"id\":", b"\"m\"}"),
        Reply::error(500, "fault"),
        Reply::error(529, "overloaded"),
        Reply::error(429, "slow down"),
    ];
    provider.respond(move |_| replies.get(next.fetch_add(1, Ordering::Relaxed)).cloned());
    let rig = Rig::new(&provider, |_| ());
    // The first two have said what the prompt counts as, which also bounds the later ones.
    let (begun, counted, mut kept) = (10 + 100, 10 + 2048 + 100, 0);
    for (unknown, keeps) in [(1, begun), (2, begun), (3, counted), (4, counted), (4, 0), (4, 0)] {
        rig.ask();
        kept += keeps;
        let budget = rig.wait_budget("it to settle", |budget| budget.in_flight == 0);
        assert_eq!((budget.unknown, budget.reserved.tokens), (unknown, kept));
    }
    assert_eq!((rig.budget().forwarded, rig.budget().settled.tokens), (6, 0));
    rig.set(Limits { max_tokens: Some(kept + counted - 1), ..Limits::default() });
    rig.ask().assert_refused("this request could use");
}

#[test]
fn a_reply_that_its_client_leaves_is_read_to_its_figures() {
    let hold = Hold::new();
    let provider = held(&hold);
    let rig = Rig::new(&provider, |_| ());
    let mut pending = rig.client.send(&message(100), "");
    pending.read_until("words");
    pending.give_up();
    assert_eq!(rig.budget().in_flight, 1);
    hold.release();
    let budget = rig.wait_budget("it to settle", |budget| budget.in_flight == 0);
    assert_eq!((budget.unknown, budget.settled.tokens, budget.reserved.tokens), (0, 15, 0));
}

#[test]
fn a_reply_is_shortened_only_as_far_as_the_budget_needs() {
    let provider = Provider::start();
    let rig = Rig::new(&provider, |_| ());
    for max_usd in [None, Some(50.0), Some(11.0), Some(1.0), Some(0.2)] {
        rig.set(Limits { max_usd, ..Limits::default() });
        rig.client.send(&message(128_000), "").answer().assert_ok();
    }
    let sent: Vec<_> =
        provider.requests().iter().map(|it| it.body["max_tokens"].as_u64().unwrap()).collect();
    assert!(
        matches!(sent[..], [128_000, 128_000, 62_000..62_500, 32_000, 17_000..18_000]),
        "{sent:?}"
    );
}

#[test]
fn a_pdf_that_would_not_fit_by_its_bytes_is_counted_once() {
    let provider = Provider::start();
    let rig = Rig::new(&provider, |choices| choices.limits.max_usd = Some(1.0));
    let mut body = message(100);
    let pdf = serde_json::json!({"type": "document", "source": {"type": "base64", "data": "AAAA"}});
    body["messages"][0]["content"] = [pdf].into();
    for _ in 0..2 {
        rig.client.send(&body, "").answer().assert_ok();
    }
    let paths: Vec<_> = provider.requests().iter().map(|it| it.route().to_owned()).collect();
    assert_eq!(paths, ["/v1/messages/count_tokens", "/v1/messages", "/v1/messages"]);

    let rig = Rig::new(&provider, |choices| {
        (choices.subscription, choices.limits.max_usd) = (true, Some(1.0))
    });
    rig.client.send(&body, "").answer().assert_refused("this request could use $2.75");
    assert_eq!(provider.requests().len(), 3, "st made a request with a subscription's token");
}

#[test]
fn a_limit_warns_once_at_four_fifths_and_again_after_it_is_changed() {
    let provider = Provider::start();
    let rig = Rig::new(&provider, |choices| choices.limits.max_requests = Some(5));
    let ask = || {
        rig.ask().assert_ok();
        rig.budget().warning.map(|warning| warning.number)
    };
    assert_eq!([(); 5].map(|()| ask()), [None, None, None, Some(1), Some(1)]);
    assert_eq!(rig.budget().warning.unwrap().reason, "4 of the limit of 5 requests is used");
    rig.set(Limits { max_requests: Some(8), ..Limits::default() });
    assert_eq!([(); 2].map(|()| ask()), [None, Some(2)]);
}

#[test]
fn each_limit_holds_the_run_until_the_owner_raises_it_to_what_the_hold_names() {
    for kind in [LimitKind::Requests, LimitKind::Tokens, LimitKind::Usd, LimitKind::Minutes] {
        let limit = |value: f64| -> Limits {
            serde_json::from_str(&format!(r#"{{"max_{}": {value}}}"#, kind.name())).unwrap()
        };
        let provider = Provider::start();
        let rig = Rig::new(&provider, |choices| choices.limits = limit(0.0));
        rig.ask().assert_refused(&format!("st run limit r1 --max-{} N", kind.name()));
        let reached = rig.budget().limit_reached.unwrap();
        assert_eq!((reached.limit, provider.requests().len()), (kind, 0));

        let raise = LimitChange { set: limit(reached.needed.unwrap()), ..LimitChange::default() };
        for change in [raise.clone(), LimitChange { remove: vec![kind], ..LimitChange::default() }]
        {
            let refusal: ChangeError = rig.change(change, false).unwrap_err().downcast().unwrap();
            assert_eq!(refusal.kind, ChangeErrorKind::MayNotRaise);
            assert!(refusal.message.contains("under an agent"));
        }
        assert_eq!(rig.change(raise, true).unwrap().limit_reached, None);
        assert_eq!(rig.ledger().matches(r#""kind":"limits","by":"test""#).count(), 1);
        rig.ask().assert_ok();

        rig.change(LimitChange { set: limit(0.0), ..LimitChange::default() }, false).unwrap();
        rig.ask().assert_refused("the limit of");
    }
}

#[test]
fn a_dollar_limit_cannot_be_added_once_something_unpriced_was_sent() {
    let provider = Provider::start();
    let rig = Rig::new(&provider, |_| ());
    let mut fast = message(100);
    fast["speed"] = "fast".into();
    rig.client.send(&fast, "").answer().assert_ok();
    assert_eq!(rig.budget().settled.usd, None);
    let set = Limits { max_usd: Some(5.0), ..Limits::default() };
    let error = rig.change(LimitChange { set, ..LimitChange::default() }, true).unwrap_err();
    assert!(error.to_string().contains("no known price"));
}

#[test]
fn an_st_that_knows_no_typed_refusal_gets_the_text_alone() {
    let provider = Provider::start();
    let rig = Rig::new(&provider, |_| ());
    let change = LimitChange { recheck_quota: true, ..LimitChange::default() };
    let order = serde_json::json!({"change": change, "by": "test", "may_raise": true});
    let mut control = st_os::socket::connect(&rig.dir().join("control.sock")).unwrap();
    writeln!(control, r#"{{"version":1,"order":{order}}}"#).unwrap();
    let answer = std::io::read_to_string(control).unwrap();
    assert_eq!(answer, "{\"error\":\"quota is not applicable to a run on an API key\"}\n");
}
