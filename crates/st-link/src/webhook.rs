//! One plain request to ntfy or to a webhook. The service can read what it is sent.

use std::path::Path;
use std::str::FromStr;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;
use http_body_util::{BodyExt, Full, Limited};
use hyper::header::{AUTHORIZATION, CONTENT_TYPE, HOST, RETRY_AFTER, USER_AGENT};
use hyper::http::request::Builder;
use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};
use st_core::text::{one_line, prefix};
use st_http::dial;
use st_os::dirs::Dirs;
use url::{Position, Url};

use crate::outbound;
use crate::push::parse_retry_after;

const TIMEOUT: Duration = Duration::from_secs(20);
const MAX_URL: usize = 2048;
/// ntfy's own limit.
const MAX_TOPIC: usize = 64;
/// Of a refusal's body, this much is read and this much is shown.
const MAX_ANSWER: usize = 8 << 10;
const MAX_QUOTE: usize = 160;

/// An `http` or `https` URL. Its path and its user are secrets.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Endpoint(Url);

/// Why a notification was not delivered.
#[derive(Debug)]
pub struct Undelivered {
    pub reason: String,
    /// How long to wait at least. `None` if another try would end the same way.
    pub retry: Option<Duration>,
}

impl FromStr for Endpoint {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        ensure!(text.len() <= MAX_URL, "the address is over {MAX_URL} bytes");
        let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        url.map(Self).context("give the whole address, with https:// in front")
    }
}

impl TryFrom<String> for Endpoint {
    type Error = anyhow::Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl From<Endpoint> for String {
    fn from(endpoint: Endpoint) -> Self {
        endpoint.0.into()
    }
}

impl Endpoint {
    pub fn host(&self) -> &str {
        &self.0[Position::BeforeHost..Position::AfterPort]
    }

    pub fn is_https(&self) -> bool {
        self.0.scheme() == "https"
    }

    /// Enough to tell it from another, and too little to use it.
    pub fn without_secrets(&self) -> String {
        let path = self.0.path();
        format!("{}://{}{}…", self.0.scheme(), self.host(), prefix(path, 5.min(path.len() / 2)))
    }

    pub fn names_a_topic(&self) -> bool {
        let topic = self.0.path().rsplit('/').next().unwrap_or_default();
        (1..=MAX_TOPIC).contains(&topic.len())
            && topic.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
    }

    pub fn ntfy(&self, title: &str, text: &str, is_urgent: bool) -> (Builder, Vec<u8>) {
        // ntfy decodes RFC 2047, so any title is safe in its header, and none is decoded twice.
        let request = (self.request().header(CONTENT_TYPE, "text/plain; charset=utf-8"))
            .header("x-title", format!("=?UTF-8?B?{}?=", STANDARD.encode(title)))
            .header("x-priority", if is_urgent { "4" } else { "3" });
        (request, text.into())
    }

    pub fn json(&self, document: Vec<u8>) -> (Builder, Vec<u8>) {
        (self.request().header(CONTENT_TYPE, "application/json"), document)
    }

    fn request(&self) -> Builder {
        let request = hyper::Request::post(&self.0[Position::BeforePath..Position::AfterQuery])
            .header(HOST, self.host())
            .header(USER_AGENT, "st");
        if self.0.username().is_empty() && self.0.password().is_none() {
            return request;
        }
        let user = format!("{}:{}", self.0.username(), self.0.password().unwrap_or_default());
        let user: Vec<u8> = percent_decode_str(&user).collect();
        request.header(AUTHORIZATION, format!("Basic {}", STANDARD.encode(user)))
    }

    /// The file `mark` is made just before the request is written. No redirect is followed.
    pub async fn post(
        &self,
        dirs: &Dirs,
        (request, body): (Builder, Vec<u8>),
        mark: Option<&Path>,
    ) -> Result<(), Undelivered> {
        let exchange = async {
            let request = request.body(Full::<Bytes>::from(body))?;
            let server = format!("{}://{}", self.0.scheme(), self.host()).parse()?;
            let connection = outbound::dialer(dirs)?.connect(&server).await?;
            let _ = mark.map(st_os::files::create_new_private);
            let (head, body) = dial::send(connection.io, request).await?.into_parts();
            if head.status.is_success() {
                return anyhow::Ok(None);
            }
            let body = Limited::new(body, MAX_ANSWER).collect().await.unwrap_or_default();
            Ok(Some((head, body.to_bytes())))
        };
        let answer = tokio::time::timeout(TIMEOUT, exchange).await.context("no answer").flatten();
        let refusal = answer.map_err(|error| Undelivered {
            reason: format!("cannot reach {}: {error:#}", self.host()),
            retry: Some(Duration::ZERO),
        })?;
        let Some((head, body)) = refusal else { return Ok(()) };
        let quote = one_line(prefix(String::from_utf8_lossy(&body).trim(), MAX_QUOTE));
        let after = head.headers.get(RETRY_AFTER).and_then(|value| value.to_str().ok());
        let after = after.and_then(|value| parse_retry_after(value, st_os::clock::wall()));
        Err(Undelivered {
            reason: format!("{} answered {} {quote}", self.host(), head.status).trim_end().into(),
            retry: matches!(head.status.as_u16(), 408 | 429 | 500..)
                .then(|| after.unwrap_or_default()),
        })
    }
}
