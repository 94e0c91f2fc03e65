//! The door for an agent with no sandbox: a port on loopback, and a secret in the path.
//!
//! A request is for `/SECRET/ROUTE/PATH`. Its credential is the agent's own, and passes unchanged.

use std::sync::Mutex;

use anyhow::{Result, ensure};
use hyper::header::{AUTHORIZATION, UPGRADE};
use hyper::http::request::Parts;
use hyper::{HeaderMap, Method, StatusCode, Uri};
use serde::{Deserialize, Serialize};
use st_core::label;
use st_os::dirs::Dirs;
use subtle::ConstantTimeEq;

use super::door::Target;
use super::locked;
use crate::apis;
use crate::ledger::{Cause, Refusal};
use crate::prices::{Price, Prices};
use crate::quota::{self, Barrier};

/// Where the agent was about to send a request, for [`Route::AsAsked`].
pub const UPSTREAM_HEADER: &str = "x-st-upstream";

/// They are about one connection, or about a body that the gate may change.
const NOT_PASSED: [&str; 13] = [
    "accept-encoding",
    "connection",
    "content-encoding",
    "content-length",
    "expect",
    "host",
    "keep-alive",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "transfer-encoding",
    "upgrade",
    UPSTREAM_HEADER,
];

/// A base URL that the gate stands in for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Route {
    To(String),
    /// Codex has one base URL for a key, and another for a login.
    ByLogin {
        key: String,
        login: String,
    },
    /// The agent says, with each request.
    AsAsked,
}

pub struct Loopback {
    pub secret: String,
    pub routes: Vec<Route>,
    pub dirs: Dirs,
    pub prices: Mutex<Prices>,
    pub last_barrier: Mutex<Option<Barrier>>,
}

#[allow(clippy::large_enum_variant, reason = "it is matched at once")]
pub enum Way {
    Metered(Target),
    /// A list of models, which costs nothing.
    Free {
        upstream: String,
        headers: HeaderMap,
    },
    /// Not a request for a model, or not this agent's, so it is not worth a line of the ledger.
    Declined(StatusCode, String),
}

/// Plain HTTP is taken too: the agent would have used it.
pub fn check_route(upstream: &str) -> Result<()> {
    let uri = upstream.parse::<Uri>().ok().filter(|_| !upstream.contains(['@', '?', '#']));
    // The URL is not repeated, in case it holds a password.
    ensure!(
        uri.is_some_and(
            |uri| uri.host().is_some() && matches!(uri.scheme_str(), Some("http" | "https"))
        ),
        "it is not an http or https URL with no user, query or fragment"
    );
    Ok(())
}

pub fn end_to_end(headers: &HeaderMap) -> HeaderMap {
    let mut passed = headers.clone();
    NOT_PASSED.iter().for_each(|name| drop(passed.remove(*name)));
    passed
}

impl Loopback {
    /// Leaves in `head` only the path below the route.
    pub fn direct(&self, head: &mut Parts) -> Way {
        let Some((route, rest)) = self.route(&head.uri) else {
            return Way::Declined(
                StatusCode::FORBIDDEN,
                "this gate serves only its own terminal's agent".into(),
            );
        };
        head.uri = rest;
        if head.headers.contains_key(UPGRADE) {
            // Codex takes this status as a sign to use HTTP.
            let reason = "a WebSocket's messages cannot be bounded, so use HTTP";
            return Way::Declined(StatusCode::UPGRADE_REQUIRED, reason.into());
        }
        let is_login = apis::ALL.iter().any(|api| api.is_login(&head.headers));
        let asked = head.headers.get(UPSTREAM_HEADER).and_then(|it| it.to_str().ok());
        let upstream = match (route, asked) {
            (Route::ByLogin { login, .. }, _) if is_login => login,
            (Route::To(upstream) | Route::ByLogin { key: upstream, .. }, _) => upstream.as_str(),
            (Route::AsAsked, Some(asked)) if check_route(asked).is_ok() => asked,
            (Route::AsAsked, _) => {
                return Way::Declined(
                    StatusCode::BAD_REQUEST,
                    "the request names no usable upstream".into(),
                );
            }
        };
        let (upstream, headers) =
            (upstream.trim_end_matches('/').to_owned(), end_to_end(&head.headers));
        let known = apis::ALL.into_iter().find_map(|api| Some((api, api.endpoint(head).ok()?)));
        match known {
            Some((api, endpoint)) => {
                Way::Metered(Target { api, endpoint, upstream, headers, is_login, barrier: None })
            }
            None if head.method == Method::GET
                && matches!(head.uri.path(), "/models" | "/v1/models") =>
            {
                Way::Free { upstream, headers }
            }
            None => Way::Declined(
                StatusCode::NOT_FOUND,
                "under a budget, only requests whose cost st can bound are forwarded".into(),
            ),
        }
    }

    fn route(&self, uri: &Uri) -> Option<(&Route, Uri)> {
        let (secret, rest) = uri.path_and_query()?.as_str().strip_prefix('/')?.split_once('/')?;
        let (number, rest) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let route = self.routes.get(number.parse::<usize>().ok()?)?;
        let rest = if rest.is_empty() { "/" } else { rest }.parse().ok()?;
        bool::from(secret.as_bytes().ct_eq(self.secret.as_bytes())).then_some((route, rest))
    }

    /// The barrier of the login that a request carries, under a limit on quota.
    pub fn barrier_for(&self, target: &Target) -> Result<Barrier, Refusal> {
        let token = target.headers.get(AUTHORIZATION).and_then(|it| it.to_str().ok());
        let token = token.filter(|_| target.is_login).ok_or_else(|| {
            quota::unkeepable("the agent is not using a Claude or ChatGPT subscription")
        })?;
        let accounts = self.dirs.state.join("accounts");
        let barrier =
            Barrier::new(&accounts, &target.upstream, token.trim_start_matches("Bearer "))
                .map_err(|error| quota::unreadable(&format!("{error:#}")))?;
        *locked(&self.last_barrier) = Some(barrier.clone());
        Ok(barrier)
    }

    pub fn price(&self, model: &str) -> Result<Option<Price>, Refusal> {
        // It goes into the ledger.
        if model.len() > 200 || !model.split('/').all(|part| label::plain(part).is_some()) {
            return Err(Refusal::new(Cause::Model, "the request's model is not a model's name"));
        }
        let mut prices = locked(&self.prices);
        // The owner may just have added it.
        if prices.get(model).is_none() {
            *prices = Prices::load(&self.dirs)
                .map_err(|error| Refusal::new(Cause::Unpriced, format!("{error:#}")))?;
        }
        Ok(prices.get(model).cloned())
    }
}
