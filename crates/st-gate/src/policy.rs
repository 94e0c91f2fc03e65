//! The gate's part of a plan: where requests go, for which models, and within what limits.

use std::collections::BTreeMap;

use anyhow::{Context, Result, anyhow, ensure};
use hyper::Uri;
use serde::{Deserialize, Serialize};
use st_core::run::Limits;
use st_os::dirs::Dirs;

use crate::apis::Api;
use crate::prices::{self, Price, Prices};

/// The default ceiling is the agent's own. The gate lowers it when the budget cannot pay for it.
const DEFAULT_CEILING: u64 = 128_000;

/// What the owner chose on the command line.
#[derive(Clone, Debug, Default)]
pub struct Choices {
    pub upstream: Option<String>,
    pub model: String,
    pub worker_model: String,
    pub subscription: bool,
    pub allow_overage: bool,
    pub workspace: Option<String>,
    pub max_output_tokens: Option<u64>,
    pub limits: Limits,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Policy {
    pub upstream: String,
    pub model: String,
    pub worker_model: String,
    /// Stands for the API key in the sandbox. It is worth nothing anywhere but at this run's gate.
    pub placeholder: String,
    pub subscription: bool,
    pub allow_overage: bool,
    /// Sent as `anthropic-workspace-id`, which a key for several workspaces needs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub workspace: Option<String>,
    pub max_output_tokens: u64,
    /// As planned; the ledger has later changes.
    pub limits: Limits,
    /// The planned models by their name in requests. Null for one with no known price.
    pub prices: BTreeMap<String, Option<Price>>,
}

impl Policy {
    /// `in_requests` gives the name by which the agent asks the provider for a chosen model.
    pub fn new(
        dirs: &Dirs,
        api: &dyn Api,
        choices: Choices,
        in_requests: impl Fn(&str) -> &str,
    ) -> Result<Self> {
        let Choices { model, worker_model, subscription, allow_overage, limits, .. } = choices;
        let provider = api.provider();
        limits.check().map_err(|problem| anyhow!(problem))?;
        ensure!(
            subscription || (limits.max_quota.is_none() && !allow_overage),
            "--max-quota and --allow-overage need --subscription: an API key has no quota"
        );
        let upstream = choices.upstream.as_deref().unwrap_or(provider.url).trim_end_matches('/');
        check_upstream(upstream)?;
        let (known, mut prices) = (Prices::load(dirs)?, BTreeMap::new());
        for name in [&model, &worker_model].map(|model| in_requests(model)) {
            let price = known.get(name).cloned();
            ensure!(
                price.is_some() || limits.max_usd.is_none(),
                "--max-usd needs a price for {name}; add one to {}",
                prices::override_file(dirs).display()
            );
            prices.insert(name.to_owned(), price);
        }
        ensure!(
            choices.workspace.as_deref().is_none_or(|id| st_core::label::plain(id).is_some()),
            "--workspace must be a workspace's id, such as wrkspc_01AbC"
        );
        Ok(Self {
            upstream: upstream.into(),
            model,
            worker_model,
            placeholder: format!(
                "{}placeholder-{}",
                provider.key.prefix,
                st_os::random::name::<32>()?
            ),
            subscription,
            allow_overage,
            workspace: choices.workspace,
            max_output_tokens: choices.max_output_tokens.unwrap_or(DEFAULT_CEILING),
            limits,
            prices,
        })
    }

    pub fn upstream_host(&self) -> String {
        self.upstream
            .parse::<Uri>()
            .ok()
            .and_then(|uri| uri.host().map(str::to_lowercase))
            .unwrap_or_default()
    }
}

pub(crate) fn check_upstream(upstream: &str) -> Result<()> {
    // The URL is not repeated, in case it holds a password.
    let expected =
        "--upstream must be an https URL (or http on loopback) with no user, query or fragment";
    let uri: Uri =
        upstream.parse().ok().filter(|_| !upstream.contains(['@', '?', '#'])).context(expected)?;
    ensure!(uri.host().is_some(), expected);
    let loopback = st_http::dial::is_loopback(&uri);
    ensure!(
        uri.scheme_str() == Some("https") || (uri.scheme_str() == Some("http") && loopback),
        expected
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::apis::anthropic::Anthropic;

    fn plan(change: impl FnOnce(&mut Choices)) -> Result<Policy> {
        let mut choices = Choices {
            model: "claude-opus-5-6".into(),
            worker_model: "claude-haiku-5-5".into(),
            ..Choices::default()
        };
        change(&mut choices);
        Policy::new(
            &Dirs::under(tempfile::tempdir()?.path().into()),
            &Anthropic,
            choices,
            |model| model,
        )
    }

    #[test]
    fn a_plan_records_its_prices_and_does_not_shorten_replies() {
        let policy = plan(|choices| choices.limits.max_usd = Some(1.0)).unwrap();
        assert_eq!(policy.max_output_tokens, 128_000);
        assert!(policy.prices["claude-opus-5-6"].is_some());
    }

    #[test]
    fn a_credential_never_travels_in_the_clear_or_in_a_url() {
        for bad in [
            "http://example.com",
            "http://127.0.0.1.example.com",
            "https://me:secret@example.com",
            "example.com",
            "https://example.com/?a",
        ] {
            assert!(!check_upstream(bad).unwrap_err().to_string().contains("secret"));
        }
        for good in ["https://example.com/base", "http://127.0.0.1:9", "http://[::1]:9"] {
            check_upstream(good).unwrap();
        }
    }

    #[test]
    fn a_dollar_limit_needs_a_price_and_a_quota_limit_a_subscription() {
        let unpriced = plan(|choices| {
            (choices.model, choices.limits.max_usd) = ("claude-next-9".into(), Some(1.0))
        });
        assert!(unpriced.unwrap_err().to_string().contains("needs a price for claude-next-9"));
        assert!(plan(|choices| choices.limits.max_quota = Some(80.0)).is_err());
    }
}
