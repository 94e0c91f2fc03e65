use hyper::header::HeaderName;
use hyper::{HeaderMap, StatusCode};

use super::*;
use crate::apis::anthropic::Anthropic;
use crate::apis::{Api, Exchange};

/// Times are seconds after this.
const EPOCH: i64 = 1_800_000_000;
const STRICT: Terms = Terms { max_quota: None, allow_overage: false };

fn at(seconds: i64) -> Timestamp {
    Timestamp((EPOCH + seconds) * 1000)
}

/// What is read from a healthy reply's headers, with `changes`. An empty value removes one.
fn read(changes: &[(&str, &str)], now: i64) -> Result<Reading, String> {
    let healthy = [
        ("organization", "org-a"),
        ("status", "allowed"),
        ("5h-utilization", "0.57"),
        ("5h-reset", "1800001000"),
        ("7d-utilization", "0.1"),
        ("7d-reset", "1800050000"),
    ];
    let mut headers = HeaderMap::new();
    for &(suffix, value) in healthy.iter().chain(changes) {
        let name: HeaderName = match suffix {
            "organization" => "anthropic-organization-id".parse().unwrap(),
            _ => format!("anthropic-ratelimit-unified-{suffix}").parse().unwrap(),
        };
        match value {
            "" => headers.remove(name),
            _ => headers.insert(name, value.parse().unwrap()),
        };
    }
    let exchange =
        Exchange { asked: &HeaderMap::new(), status: StatusCode::OK, answered: &headers };
    Anthropic.quota(&exchange, at(now)).unwrap()
}

struct Accounts(tempfile::TempDir);

impl Accounts {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn barrier(&self, token: &str) -> Barrier {
        Barrier::new(self.0.path(), "https://provider.example", token).unwrap()
    }

    fn learn(&self, token: &str, changes: &[(&str, &str)], now: i64) -> Quota {
        self.barrier(token).learn("m", read(changes, now), at(now), at(now)).unwrap()
    }

    fn verdict(&self, token: &str, terms: Terms, now: i64) -> String {
        match self.barrier(token).pass("m", terms, || at(now)).unwrap() {
            Pass::Open => "open".into(),
            Pass::Fetch(_) => "fetch".into(),
            Pass::Wait => "wait".into(),
            Pass::Closed(refusal) => refusal.reason,
        }
    }
}

#[test]
fn without_a_fresh_reading_one_request_fetches_and_the_rest_wait() {
    let accounts = Accounts::new();
    for now in [0, 60] {
        let fetching = accounts.barrier("t").pass("m", STRICT, || at(now)).unwrap();
        assert!(matches!(fetching, Pass::Fetch(_)));
        assert_eq!(accounts.verdict("t", STRICT, now), "wait");
        accounts.learn("t", &[], now);
        drop(fetching);
        assert_eq!(accounts.verdict("t", STRICT, now + 59), "open");
    }
    assert_eq!(accounts.verdict("t", STRICT, 30), "fetch", "the clock went back");
}

#[test]
fn the_rest_wait_until_a_credentials_first_reading_is_stored() {
    let accounts = Accounts::new();
    accounts.learn("another token", &[], 0);
    let account = accounts.barrier("another token").account_file().unwrap();
    let _fetching = accounts.barrier("t").pass("m", STRICT, || at(100)).unwrap();

    // A failure stops `learn` where a slow disk would hold it.
    std::fs::write(&account, "damaged").unwrap();
    accounts.barrier("t").learn("m", read(&[], 100), at(100), at(100)).unwrap_err();
    std::fs::remove_file(account).unwrap();
    assert_eq!(accounts.verdict("t", STRICT, 100), "wait");
}

#[test]
fn a_window_at_the_limit_closes_the_gate_until_its_reset() {
    let accounts = Accounts::new();
    accounts.learn("t", &[], 0);
    let up_to = |percent| Terms { max_quota: Some(percent), ..STRICT };
    assert_eq!(accounts.verdict("t", up_to(58.0), 1), "open");
    assert!(accounts.verdict("t", up_to(57.0), 999).contains("five-hour window is at 57%"));
    assert_eq!(accounts.verdict("t", up_to(57.0), 1000), "fetch");
    assert!(accounts.verdict("t", up_to(10.0), 1000).contains("seven-day window is at 10%"));
}

#[test]
fn overage_closes_the_gate_unless_the_plan_allows_it() {
    for overage in [
        &[("status", "rejected"), ("overage-status", "allowed"), ("reset", "1800001000")][..],
        &[("overage-in-use", "true")],
        &[("representative-claim", "overage")],
    ] {
        let accounts = Accounts::new();
        accounts.learn("t", overage, 0);
        assert!(accounts.verdict("t", STRICT, 1).contains("paid overage"));
        assert_eq!(accounts.verdict("t", Terms { allow_overage: true, ..STRICT }, 1), "open");
        assert_eq!(accounts.verdict("t", STRICT, 1000), "fetch");
    }
}

#[test]
fn a_full_window_or_a_rejection_closes_the_gate_with_no_limit_set() {
    let accounts = Accounts::new();
    accounts.learn("t", &[("5h-utilization", "1.0")], 0);
    assert!(accounts.verdict("t", STRICT, 500).contains("at 100%"));
    accounts.learn("t", &[("status", "rejected"), ("reset", "1800001000")], 1);
    let terms = Terms { allow_overage: true, ..STRICT };
    assert!(accounts.verdict("t", terms, 500).contains("no more usage until 2027-01-15T08:16:40Z"));
}

#[test]
fn a_missing_or_malformed_header_is_named_and_closes_the_gate() {
    for (suffix, value) in [
        ("organization", ""),
        ("status", ""),
        ("status", "fine"),
        ("5h-utilization", ""),
        ("5h-utilization", "57"),
        ("5h-utilization", "NaN"),
        ("7d-utilization", "-0.1"),
        ("7d-reset", ""),
        ("7d-reset", "1800050000000"),
        ("overage-in-use", "perhaps"),
    ] {
        let accounts = Accounts::new();
        assert!(matches!(accounts.learn("t", &[(suffix, value)], 0), Quota::Unknown { .. }));
        assert!(accounts.verdict("t", STRICT, 1).contains(suffix), "{suffix}: {value}");
    }
}

#[test]
fn tokens_of_one_organisation_share_a_reading_and_never_change_owner() {
    let accounts = Accounts::new();
    accounts.learn("token-one", &[], 0);
    accounts.learn("token-apart", &[("organization", "org-b")], 0);
    accounts.learn("token-two", &[("5h-utilization", "1")], 1);
    assert!(accounts.verdict("token-one", STRICT, 2).contains("at 100%"));
    assert_eq!(accounts.verdict("token-apart", STRICT, 2), "open");

    accounts.learn("token-apart", &[], 3);
    assert!(accounts.verdict("token-apart", STRICT, 4).contains("belongs to org-b"));
    for file in std::fs::read_dir(accounts.0.path()).unwrap() {
        let path = file.unwrap().path();
        assert!(!format!("{path:?}{}", std::fs::read_to_string(&path).unwrap()).contains("token-"));
    }
}

#[test]
fn a_slow_reply_does_not_undo_a_worse_reading() {
    let accounts = Accounts::new();
    accounts.learn("t", &[("5h-utilization", "1")], 5);
    accounts.barrier("t").learn("m", read(&[], 9), at(0), at(9)).unwrap();
    assert!(accounts.verdict("t", STRICT, 10).contains("at 100%"));
}

#[test]
fn a_reply_that_is_stored_after_a_later_one_does_not_undo_it() {
    let accounts = Accounts::new();
    accounts.learn("t", &[("5h-utilization", "1")], 5);
    accounts.barrier("t").learn("m", read(&[], 4), at(0), at(4)).unwrap();
    assert!(accounts.verdict("t", STRICT, 6).contains("at 100%"));
}

#[test]
fn files_of_the_first_format_are_read() {
    let samples = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/quota/samples");
    let binding = Binding::load(&samples.join("credential.json")).unwrap().unwrap();
    let account = Account::load(&samples.join("account.json")).unwrap().unwrap();
    assert_eq!(account.reading.unwrap().organization, binding.organization);
}

#[test]
fn overage_until_the_months_end_is_asked_about_again_within_five_hours() {
    let (accounts, month) = (Accounts::new(), (EPOCH + 20 * 86_400).to_string());
    let absent = ["5h-utilization", "5h-reset", "7d-utilization", "7d-reset"].map(|it| (it, ""));
    accounts.learn(
        "t",
        &[&absent[..], &[("overage-in-use", "true"), ("reset", &month)]].concat(),
        0,
    );
    assert!(accounts.verdict("t", STRICT, 5 * 3600 - 1).contains("paid overage"));
    assert_eq!(accounts.verdict("t", STRICT, 5 * 3600), "fetch");
}

#[test]
fn either_window_may_be_absent_and_the_other_still_counts() {
    let up_to = |percent| Terms { max_quota: Some(percent), ..STRICT };
    let without = |span| [format!("{span}-utilization"), format!("{span}-reset")];
    for (span, other) in [("5h", "seven-day"), ("7d", "five-hour")] {
        let accounts = Accounts::new();
        accounts.learn("t", &without(span).each_ref().map(|name| (name.as_str(), "")), 0);
        assert_eq!(accounts.verdict("t", up_to(90.0), 1), "open");
        assert!(accounts.verdict("t", up_to(5.0), 1).contains(other));
    }
}

#[test]
fn one_models_weekly_limit_closes_only_that_model() {
    let accounts = Accounts::new();
    let full = [("7d_oi-utilization", "1"), ("7d_oi-reset", "1800050000"), ("reset", "1800050000")];
    accounts.learn("t", &[&full[..], &[("status", "rejected")]].concat(), 0);
    let other = accounts.barrier("t").pass("other", STRICT, || at(1)).unwrap();
    assert!(matches!(other, Pass::Open));
    accounts.barrier("t").learn("other", read(&[], 100), at(100), at(100)).unwrap();
    assert!(
        accounts.verdict("t", STRICT, 101).starts_with("for the model m, the provider permits")
    );
}
