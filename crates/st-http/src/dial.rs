//! Outbound connections: TCP, through the user's proxy if there is one, then TLS.

use std::fmt;
use std::net::IpAddr;
use std::path::Path;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use bytes::Bytes;
use http_body_util::Empty;
use hyper::header::{HOST, PROXY_AUTHORIZATION};
use hyper::{Request, StatusCode, Uri};
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use hyper_util::rt::TokioIo;
use rustls::RootCertStore;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName};
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_rustls::TlsConnector;

use crate::tls::connector;

/// For a TCP connection, and again for a TLS handshake.
const STEP_TIMEOUT: Duration = Duration::from_secs(10);

pub trait Io: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Io for T {}

/// An HTTP proxy that takes `CONNECT`.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Proxy {
    pub url: String,
    /// Hosts to reach directly, written as in `NO_PROXY`.
    #[serde(default)]
    pub except: String,
}

/// Leaves out the URL, which may hold a password.
impl fmt::Debug for Proxy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Proxy(..)")
    }
}

impl Proxy {
    pub fn from_env() -> Option<Self> {
        let first = |names: [&str; 2]| {
            names.into_iter().filter_map(|name| std::env::var(name).ok()).find(|it| !it.is_empty())
        };
        let except = first(["NO_PROXY", "no_proxy"]).unwrap_or_default();
        Some(Self { url: first(["HTTPS_PROXY", "https_proxy"])?, except })
    }

    /// The proxy to use for `target`. One that is set but unusable is an error, not a reason to go direct.
    fn route(&self, target: &Uri) -> Result<Option<Intercept>> {
        let matcher = |except: &str| Matcher::builder().all(self.url.as_str()).no(except).build();
        ensure!(
            matcher("").intercept(target).is_some(),
            "HTTPS_PROXY is not a URL such as http://proxy.example:3128"
        );
        Ok(matcher(&self.except).intercept(target))
    }
}

/// Which leg of the way failed.
#[derive(Debug, thiserror::Error)]
pub enum DialError {
    #[error("{0:#}")]
    Proxy(anyhow::Error),
    #[error("{0:#}")]
    Server(anyhow::Error),
}

pub struct Connection {
    pub io: Box<dyn Io>,
    /// The address of this machine that the connection leaves from.
    pub local: IpAddr,
}

type MakeConnector = Box<dyn FnOnce() -> Result<TlsConnector, rustls::Error> + Send>;

#[derive(Clone)]
pub struct Dialer {
    /// Made at the first use, since reading the system's roots takes tens of milliseconds.
    tls: Arc<LazyLock<Result<TlsConnector, rustls::Error>, MakeConnector>>,
    proxy: Option<Proxy>,
    step_timeout: Duration,
    keepalive: Option<Duration>,
    /// Follows the complaint about an unknown authority.
    advice: &'static str,
}

impl Dialer {
    /// Trusts the certificates in `ca` besides the usual ones.
    pub fn new(ca: Option<&Path>, proxy: Option<Proxy>) -> Result<Self> {
        let mut own = RootCertStore::empty();
        if let Some(path) = ca {
            let certificates = CertificateDer::pem_file_iter(path)
                .and_then(Iterator::collect::<Result<Vec<_>, _>>)
                .with_context(|| format!("cannot read certificates from {}", path.display()))?;
            let (added, _) = own.add_parsable_certificates(certificates);
            ensure!(added > 0, "{} holds no certificate in PEM", path.display());
        }
        Ok(Self {
            tls: Arc::new(LazyLock::new(Box::new(|| connector(own)))),
            proxy,
            step_timeout: STEP_TIMEOUT,
            keepalive: None,
            advice: "; if you trust it, name it with --ca",
        })
    }

    /// For replies that can be long in coming, through the environment's proxy. It waits `patience`
    /// for each step, and has TCP check on a connection that is silent for as long.
    pub fn patient(patience: Duration) -> Result<Self> {
        let advice = "; if you trust it, set NODE_EXTRA_CA_CERTS or SSL_CERT_FILE to its file";
        let usual = Self::new(None, Proxy::from_env())?;
        Ok(Self { step_timeout: patience, keepalive: Some(patience), advice, ..usual })
    }

    /// The host and port of the proxy on the way to `target`, without any password.
    pub fn proxy_for(&self, target: &Uri) -> Option<String> {
        self.route(target).ok().flatten().map(|proxy| host_and_port(proxy.uri()))
    }

    /// Connects to the server of an `http` or `https` URL.
    pub async fn connect(&self, target: &Uri) -> Result<Connection, DialError> {
        let Connection { io, local } = match self.route(target).map_err(DialError::Proxy)? {
            Some(proxy) => self.tunnel(&proxy, target).await?,
            None => self.tcp(target).await.map_err(DialError::Server)?,
        };
        Ok(Connection { io: self.secure(io, target).await.map_err(DialError::Server)?, local })
    }

    fn route(&self, target: &Uri) -> Result<Option<Intercept>> {
        match &self.proxy {
            // To a proxy, loopback would mean the proxy's own.
            Some(proxy) if !is_loopback(target) => proxy.route(target),
            _ => Ok(None),
        }
    }

    async fn tunnel(&self, proxy: &Intercept, target: &Uri) -> Result<Connection, DialError> {
        let (name, destination) = (host_and_port(proxy.uri()), host_and_port(target));
        let ask = async {
            ensure!(
                matches!(proxy.uri().scheme_str(), Some("http" | "https")),
                "only http:// and https:// proxies are supported"
            );
            let Connection { io, local } = self.tcp(proxy.uri()).await?;
            let mut request = Request::connect(&destination).header(HOST, &destination);
            if let Some(credentials) = proxy.basic_auth() {
                request = request.header(PROXY_AUTHORIZATION, credentials);
            }
            let io = self.secure(io, proxy.uri()).await?;
            let reply = send(io, request.body(Empty::<Bytes>::new())?);
            let reply = timeout(2 * self.step_timeout, reply).await.context("no reply")??;
            match reply.status() {
                status if status.is_success() => {
                    let io = Box::new(TokioIo::new(hyper::upgrade::on(reply).await?));
                    Ok(Ok(Connection { io, local }))
                }
                status if status.is_server_error() => Ok(Err(status)),
                StatusCode::PROXY_AUTHENTICATION_REQUIRED => {
                    bail!("it wants a password; set HTTPS_PROXY=http://USER:PASSWORD@{name}")
                }
                status => bail!("it refuses to connect to {destination} ({status})"),
            }
        };
        ask.await
            .map_err(|error| DialError::Proxy(error.context(format!("proxy {name}"))))?
            .map_err(|status| {
                DialError::Server(anyhow!("proxy {name} cannot reach {destination} ({status})"))
            })
    }

    async fn secure(&self, io: Box<dyn Io>, server: &Uri) -> Result<Box<dyn Io>> {
        if !is_https(server) {
            return Ok(io);
        }
        let name = ServerName::try_from(bare_host(server).to_owned())?;
        let problem = || format!("TLS with {} failed", host_and_port(server));
        let tls = (**self.tls).clone()?;
        let stream =
            timeout(self.step_timeout, tls.connect(name, io)).await.with_context(problem)?;
        Ok(Box::new(stream.map_err(|error| self.explain_tls(error)).with_context(problem)?))
    }

    async fn tcp(&self, server: &Uri) -> Result<Connection> {
        use hyper_util::client::legacy::connect::HttpConnector;
        use tower_service::Service;

        // It races IPv6 against IPv4, so a network where one of them is broken costs no long wait.
        let mut connector = HttpConnector::new();
        connector.enforce_http(false);
        connector.set_nodelay(true);
        connector.set_keepalive(self.keepalive);
        let problem = || format!("cannot connect to {}", host_and_port(server));
        let connected = timeout(self.step_timeout, connector.call(server.clone())).await;
        let stream: TcpStream = connected
            .map_err(|_| anyhow!("no reply in {} s", self.step_timeout.as_secs()))
            .and_then(|it| it.map_err(|error| anyhow!("{}", anyhow!(error).root_cause())))
            .with_context(problem)?
            .into_inner();
        Ok(Connection { local: stream.local_addr()?.ip(), io: Box::new(stream) })
    }

    fn explain_tls(&self, error: std::io::Error) -> anyhow::Error {
        use rustls::CertificateError::UnknownIssuer;
        match error.get_ref().and_then(|inner| inner.downcast_ref()) {
            Some(rustls::Error::InvalidCertificate(UnknownIssuer)) => {
                anyhow!("its certificate is from an unknown authority{}", self.advice)
            }
            Some(rustls::Error::InvalidMessage(_)) => {
                anyhow!("it does not speak TLS; is it http://?")
            }
            _ => error.into(),
        }
    }
}

/// Makes one HTTP request on a fresh connection.
pub async fn send<B>(
    io: Box<dyn Io>,
    request: Request<B>,
) -> hyper::Result<hyper::Response<hyper::body::Incoming>>
where
    B: hyper::body::Body<Data = Bytes> + Send + 'static,
    B::Error: std::error::Error + Send + Sync,
{
    let (mut sender, connection) = hyper::client::conn::http1::handshake(TokioIo::new(io)).await?;
    tokio::spawn(connection.with_upgrades());
    sender.send_request(request).await
}

/// Whether `url` names this machine itself.
pub fn is_loopback(url: &Uri) -> bool {
    let host = bare_host(url);
    host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

fn is_https(url: &Uri) -> bool {
    url.scheme_str() == Some("https")
}

fn bare_host(url: &Uri) -> &str {
    url.host().unwrap_or_default().trim_matches(['[', ']'])
}

fn host_and_port(url: &Uri) -> String {
    let port = url.port_u16().unwrap_or(if is_https(url) { 443 } else { 80 });
    format!("{}:{port}", url.host().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_proxy_is_skipped_for_loopback_and_no_proxy_hosts_and_its_password_is_not_shown() {
        let proxy = Proxy { url: "http://me:pw@proxy.test:3128".into(), except: ".in.test".into() };
        let dialer = Dialer::new(None, Some(proxy)).unwrap();
        let proxy_for = |url: &str| dialer.proxy_for(&url.parse().unwrap());
        assert_eq!(proxy_for("https://relay.test/").as_deref(), Some("proxy.test:3128"));
        for direct in ["https://relay.in.test/", "http://localhost:1/", "http://[::1]:1/"] {
            assert_eq!(proxy_for(direct), None);
        }
    }

    #[test]
    fn a_proxy_that_makes_no_sense_is_not_silently_bypassed() {
        let proxy = Proxy { url: "gopher://proxy.test".into(), except: String::new() };
        assert!(proxy.route(&Uri::from_static("https://relay.test/")).is_err());
    }
}
