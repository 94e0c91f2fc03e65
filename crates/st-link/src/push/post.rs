//! One request to a push service (RFC 8030), and what its answer means.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use bytes::Bytes;
use http_body_util::{BodyExt, Full, Limited};
use hyper::header::{AUTHORIZATION, CONTENT_ENCODING, CONTENT_TYPE, HOST, RETRY_AFTER};
use hyper::{Request, StatusCode};
use st_core::text;
use st_core::time::Timestamp;
use st_core::wire::PushPayload;
use st_http::dial;
use st_os::clock;
use st_os::dirs::Dirs;
use url::Position;

use super::encrypt::encrypt;
use super::vapid::Tokens;
use super::{LIFETIME, Target};
use crate::outbound;

const TIMEOUT: Duration = Duration::from_secs(30);
/// Of a refusal's body, this much is read and this much is shown.
const MAX_ANSWER: usize = 8 << 10;
const MAX_QUOTE: usize = 120;

#[derive(Debug, PartialEq)]
pub enum PushStatus {
    Delivered,
    /// The subscription has ended and must not be used again.
    Gone,
    TooLarge,
    /// Worth another try, but not within `after`.
    Later {
        reason: String,
        after: Option<Duration>,
    },
    Rejected(String),
}

impl PushStatus {
    pub fn problem(&self) -> Option<&str> {
        match self {
            Self::Delivered => None,
            Self::Gone => Some("the subscription has ended; open the app to renew it"),
            Self::TooLarge => Some("the push service finds even the shortest push too large"),
            Self::Later { reason, .. } | Self::Rejected(reason) => Some(reason),
        }
    }
}

pub struct Poster {
    dirs: Dirs,
    tokens: Tokens,
}

impl Poster {
    pub fn new(dirs: Dirs) -> Self {
        Self { dirs, tokens: Tokens::default() }
    }

    /// The file `mark` is made just before the request is written, and removed if it was not taken.
    pub async fn post(
        &self,
        target: &Target,
        payload: &PushPayload,
        mark: Option<&Path>,
    ) -> PushStatus {
        let request = match self.request(target, payload) {
            Ok(request) => request,
            Err(error) => return PushStatus::Rejected(format!("{error:#}")),
        };
        let answer =
            tokio::time::timeout(TIMEOUT, exchange(&self.dirs, target, request, mark)).await;
        let outcome =
            answer.context("no answer").flatten().unwrap_or_else(|error| PushStatus::Later {
                reason: format!("cannot reach the push service: {error:#}"),
                after: None,
            });
        if let Some(mark) = mark.filter(|_| outcome != PushStatus::Delivered) {
            let _ = std::fs::remove_file(mark);
        }
        if let PushStatus::Rejected(_) = outcome {
            self.tokens.discard(target);
        }
        outcome
    }

    fn request(&self, target: &Target, payload: &PushPayload) -> Result<Request<Full<Bytes>>> {
        let body = encrypt(&serde_json::to_vec(payload)?, &target.key, &target.auth)?;
        // Every push has the same headers, so that the service cannot tell one kind from another.
        Ok(Request::post(&target.endpoint[Position::BeforePath..Position::AfterQuery])
            .header(HOST, &target.endpoint[Position::BeforeHost..Position::AfterPort])
            .header(AUTHORIZATION, self.tokens.authorization(target, clock::wall())?)
            .header(CONTENT_ENCODING, "aes128gcm")
            .header(CONTENT_TYPE, "application/octet-stream")
            .header("ttl", LIFETIME.as_secs())
            .header("urgency", "high")
            .body(body.into())?)
    }
}

async fn exchange(
    dirs: &Dirs,
    target: &Target,
    request: Request<Full<Bytes>>,
    mark: Option<&Path>,
) -> Result<PushStatus> {
    let server = target.endpoint[..Position::AfterPort].parse()?;
    let connection = outbound::dialer(dirs)?.connect(&server).await?;
    let _ = mark.map(st_os::files::create_new_private);
    let (head, body) = dial::send(connection.io, request).await?.into_parts();
    if head.status.is_success() {
        return Ok(PushStatus::Delivered);
    }
    let body = Limited::new(body, MAX_ANSWER).collect().await.unwrap_or_default().to_bytes();
    let retry_after = head.headers.get(RETRY_AFTER).and_then(|value| value.to_str().ok());
    let after = retry_after.and_then(|value| parse_retry_after(value, clock::wall()));
    Ok(failure(head.status, after, &String::from_utf8_lossy(&body)))
}

fn failure(status: StatusCode, after: Option<Duration>, body: &str) -> PushStatus {
    let quote = text::one_line(text::prefix(body.trim(), MAX_QUOTE));
    let reason = format!("the push service answered {status} {quote}").trim_end().to_owned();
    match status.as_u16() {
        404 | 410 => PushStatus::Gone,
        413 => PushStatus::TooLarge,
        // Microsoft's service throttles with 406.
        406 | 408 | 429 | 500.. => PushStatus::Later { reason, after },
        _ => PushStatus::Rejected(reason),
    }
}

pub fn parse_retry_after(value: &str, now: Timestamp) -> Option<Duration> {
    value.trim().parse().ok().map(Duration::from_secs).or_else(|| {
        let date = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(value).ok()?;
        Some(Timestamp(date.as_millisecond()).since(now))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        let seconds = |value| parse_retry_after(value, Timestamp(20_000)).map(|it| it.as_secs());
        assert_eq!(seconds("120"), Some(120));
        assert_eq!(seconds("Thu, 01 Jan 1970 00:01:00 GMT"), Some(40));
        assert_eq!(seconds("soon"), None);
    }
}
