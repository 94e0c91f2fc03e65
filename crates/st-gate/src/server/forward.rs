//! Sends an admitted request upstream.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use anyhow::Result;
use bytes::Bytes;
use http_body_util::{BodyExt, Either, Full, Limited};
use hyper::header::{ACCEPT_ENCODING, CONTENT_TYPE, HeaderValue};
use hyper::http::response::Parts;
use hyper::{HeaderMap, Method, Request, Response, StatusCode};
use st_core::run::{Quota, Usage};
use st_core::time::Timestamp;
use st_http::dial::Dialer;
use st_http::pool::{self, Client};
use st_os::clock;

use super::admission::Reservation;
use super::door::Target;
use super::metered::{Bill, Metered};
use super::screen::Screened;
use super::{Shared, blocking, locked};
use crate::apis::chat::Chat;
use crate::apis::{Api, Exchange, Failure};
use crate::ledger::{Endpoint, Entry, Settlement};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
/// An idle connection is closed before the provider would, or a request could be lost on it.
const IDLE_TIMEOUT: Duration = Duration::from_secs(30);
/// An error's body is read whole, to keep the credential out of it. A larger one is replaced.
const MAX_ERROR_BODY: usize = 64 << 10;
/// Agents try up to thirty times, which in an outage would use a whole budget within a minute.
const MAX_COSTLY_ERRORS: u32 = 3;

/// How a count of tokens ends, whatever becomes of it.
pub const FREE: Settlement = Settlement::Answered {
    usage: Usage {
        input_tokens: 0,
        output_tokens: 0,
        cache_read_input_tokens: 0,
        cache_creation_input_tokens: 0,
    },
    nano_usd: Some(0),
    message: None,
};

pub type Reply = Response<Either<Full<Bytes>, Metered>>;

pub fn client() -> Result<Client> {
    Ok(pool::client(Dialer::patient(CONNECT_TIMEOUT)?, IDLE_TIMEOUT))
}

/// `None` if `url` is not one.
pub fn request(
    method: Method,
    url: &str,
    headers: &HeaderMap,
    body: Bytes,
) -> Option<Request<Full<Bytes>>> {
    let mut request = Request::new(Full::new(body));
    *request.headers_mut() = headers.clone();
    if method == Method::POST {
        request.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    }
    request.headers_mut().insert(ACCEPT_ENCODING, HeaderValue::from_static("identity"));
    (*request.method_mut(), *request.uri_mut()) = (method, url.parse().ok()?);
    Some(request)
}

pub async fn forward(
    shared: Arc<Shared>,
    screened: Screened,
    mut reservation: Reservation,
) -> Reply {
    let Screened { head, body: upload, target, bounded, worst, has_ceiling, .. } = screened;
    let (api, is_metered) = (target.api, target.endpoint == Endpoint::Messages);
    let ceiling = Some(reservation.ceiling).filter(|it| !has_ceiling || *it < worst.reply.most);
    let rewritten = is_metered.then(|| api.rewrite(&bounded, &upload.bytes, ceiling)).flatten();
    let body = rewritten.map_or_else(|| upload.bytes.clone(), Bytes::from);
    let url =
        format!("{}{}", target.upstream, head.uri.path_and_query().map_or("", |it| it.as_str()));
    let Some(request) = request(Method::POST, &url, &target.headers, body) else {
        return error_reply(api, Failure::Final, "the upstream's URL is not valid");
    };

    let unknown = |why: &str| if is_metered { Settlement::unknown(why) } else { FREE };
    reservation.settlement = unknown("no reply came");
    let sent = clock::wall();
    let (head, body) = match shared.client.request(request).await {
        Ok(response) => response.into_parts(),
        Err(error) => {
            if error.is_connect() {
                reservation.settlement = Settlement::Unsent;
            } else if is_metered && let Some(last_word) = costly_error(&shared, api) {
                return last_word;
            }
            return no_reply(api, &target.upstream, error);
        }
    };
    drop(upload);
    if is_metered && target.is_login {
        learn_quota(&shared, &target, &bounded.model, &head, sent).await;
    }
    reservation.fetching = None;

    let status = head.status.as_u16();
    let body = if head.status.is_success() {
        if is_metered {
            shared.costly_errors.store(0, Relaxed);
        }
        let bill = is_metered.then(|| Bill::new(shared.clone(), api, bounded, worst, reservation));
        Either::Right(Metered::new(body, bill))
    } else {
        reservation.settlement = match api.is_rejection(head.status) {
            true => Settlement::Rejected { status },
            false => unknown(&format!("the provider answered {status}")),
        };
        if matches!(reservation.settlement, Settlement::Unknown { .. })
            && let Some(last_word) = costly_error(&shared, api)
        {
            return last_word;
        }
        if head.status.is_redirection() {
            return not_followed(api, head.status);
        }
        let Ok(error) = Limited::new(body, MAX_ERROR_BODY).collect().await else {
            let message = "the provider's error could not be read";
            return error_reply(api, Failure::Transient(head.status), message);
        };
        Either::Left(Full::from(shared.door.redact(&String::from_utf8_lossy(&error.to_bytes()))))
    };
    passed_back(&shared, &head, body)
}

/// Counts one. Gives an error that the agent does not retry, once there have been too many.
fn costly_error(shared: &Shared, api: &dyn Api) -> Option<Reply> {
    let count = shared.costly_errors.fetch_add(1, Relaxed).saturating_add(1);
    // It names no status, or opencode and Pi would retry.
    let message = "the provider keeps failing, and each attempt counts against the budget as it \
                   may have been billed. Go on when the provider has recovered.";
    (count >= MAX_COSTLY_ERRORS && locked(&shared.durable).state().weighs())
        .then(|| error_reply(api, Failure::Final, message))
}

/// Passes on a GET that costs nothing.
pub async fn fetch(shared: &Shared, upstream: &str, path: &str, headers: &HeaderMap) -> Reply {
    let Some(request) = request(Method::GET, &format!("{upstream}{path}"), headers, Bytes::new())
    else {
        return error_reply(&Chat, Failure::Final, "the upstream's URL is not valid");
    };
    match shared.client.request(request).await.map(Response::into_parts) {
        Ok((head, _)) if head.headers.contains_key("location") => not_followed(&Chat, head.status),
        Ok((head, body)) => passed_back(shared, &head, Either::Right(Metered::new(body, None))),
        Err(error) => no_reply(&Chat, upstream, error),
    }
}

fn passed_back(shared: &Shared, head: &Parts, body: Either<Full<Bytes>, Metered>) -> Reply {
    let mut reply = Response::new(body);
    (*reply.status_mut(), *reply.headers_mut()) =
        (head.status, shared.door.reply_headers(&head.headers));
    reply
}

fn no_reply(api: &dyn Api, upstream: &str, error: hyper_util::client::legacy::Error) -> Reply {
    let cause = anyhow::Error::from(error).root_cause().to_string();
    let message = format!("no reply from {upstream}: {cause}");
    error_reply(api, Failure::Transient(StatusCode::BAD_GATEWAY), &message)
}

fn not_followed(api: &dyn Api, status: StatusCode) -> Reply {
    let message =
        format!("the upstream answered {}, and redirects are not followed", status.as_u16());
    error_reply(api, Failure::Final, &message)
}

pub fn error_reply(api: &dyn Api, failure: Failure, message: &str) -> Reply {
    api.error(failure, &format!("st: {message}")).map(|body| Either::Left(Full::from(body)))
}

async fn learn_quota(shared: &Shared, target: &Target, model: &str, head: &Parts, sent: Timestamp) {
    let exchange =
        Exchange { asked: &target.headers, status: head.status, answered: &head.headers };
    let now = clock::wall();
    let Some(read) = target.api.quota(&exchange, now) else { return };
    let quota = match (target.barrier.clone(), read) {
        (Some(barrier), read) => {
            let model = model.to_owned();
            let learnt = blocking(move || barrier.learn(&model, read, sent, now)).await;
            learnt.unwrap_or_else(|error| Quota::Unknown { reason: format!("{error:#}") })
        }
        // No limit depends on it, so it is only shown.
        (None, Ok(reading)) => Quota::Read(reading.quota),
        (None, Err(_)) => return,
    };
    shared.update(|durable| {
        // Only the owner reopens a gate that a bad reading closed.
        if target.barrier.is_none() || !matches!(durable.state().quota, Some(Quota::Unknown { .. }))
        {
            durable.record_or_remember(Entry::Quota { quota });
        }
    });
}
