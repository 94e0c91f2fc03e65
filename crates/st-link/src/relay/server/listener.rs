//! From a TCP connection to an HTTP request, with a limit or a deadline at every step.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use axum::Router;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use st_http::dial::Io;
use st_os::{descriptors, network};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{interval, sleep, timeout};
use tokio_rustls::TlsAcceptor;

use super::Relay;
use super::admission::Share;
use super::metrics::Refusal;
use crate::relay::protocol::STEP_TIMEOUT;

/// What the kernel may queue for one connection, each way. Linux doubles it for its own bookkeeping.
const SOCKET_BUFFER: u32 = 128 << 10;
/// Deep enough for the machines that all come back after a restart. The kernel may cap it.
const BACKLOG: u32 = 4096;
/// A request with longer headers is refused.
const MAX_REQUEST_HEAD: usize = 16 << 10;
/// A connection that has not become a WebSocket by then is closed, however slowly it reads.
const MAX_HTTP_LIFETIME: Duration = Duration::from_secs(120);
const MAX_METRICS_CONNECTIONS: usize = 8;
/// Descriptors kept back from clients, for listeners, certificates and metrics.
const SPARE_FILES: u64 = 64;
const SWEEP_PERIOD: Duration = Duration::from_secs(10);

/// A connection's standing with the limits. It goes wherever the socket goes.
#[derive(Clone)]
pub struct Permit {
    pub address: IpAddr,
    /// Behind a proxy the address is known, and its share taken, only once the request is read.
    pub share: Option<Arc<Share>>,
    _slot: Arc<OwnedSemaphorePermit>,
}

pub fn bind(address: SocketAddr) -> Result<TcpListener> {
    let listen = || {
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        if address.is_ipv6() {
            network::accept_ipv4_too(&socket)?;
        }
        st_os::network::allow_rebinding(&socket)?;
        socket.set_send_buffer_size(SOCKET_BUFFER)?;
        socket.set_recv_buffer_size(SOCKET_BUFFER)?;
        socket.bind(address)?;
        socket.listen(BACKLOG)
    };
    listen().map_err(explain_bind).with_context(|| format!("cannot listen on {address}"))
}

fn explain_bind(error: io::Error) -> anyhow::Error {
    match error.kind() {
        io::ErrorKind::AddrInUse => anyhow::anyhow!("it is in use; choose another with --listen"),
        io::ErrorKind::PermissionDenied => {
            anyhow::anyhow!("a port under 1024 needs root or CAP_NET_BIND_SERVICE")
        }
        _ => error.into(),
    }
}

/// Raises this process's limit on open files towards `connections`, and says how many then fit.
pub fn raise_file_limit(connections: u32) -> u32 {
    descriptors::raise_limit(u64::from(connections) + SPARE_FILES);
    descriptors::limit().saturating_sub(SPARE_FILES).clamp(1, connections.max(1).into()) as u32
}

pub async fn accept(
    listener: TcpListener,
    relay: &Arc<Relay>,
    tls: Option<TlsAcceptor>,
    routes: Router,
) {
    let mut sweep = interval(SWEEP_PERIOD);
    loop {
        let (stream, peer) = tokio::select! {
            accepted = next(&listener) => accepted,
            _ = sweep.tick() => {
                relay.admission.sweep(Instant::now());
                continue;
            }
        };
        // A refusal comes before TLS, which is the costly part, so it is only a closed socket.
        let permit = match admit(relay, peer.ip().to_canonical()) {
            Ok(permit) => permit,
            Err(refusal) => {
                relay.metrics.refused(refusal);
                continue;
            }
        };
        let (relay, tls, routes) = (relay.clone(), tls.clone(), routes.clone());
        tokio::spawn(async move {
            let io: Box<dyn Io> = match tls {
                None => Box::new(stream),
                Some(tls) => match timeout(STEP_TIMEOUT, tls.accept(stream)).await {
                    Ok(Ok(stream)) => Box::new(stream),
                    _ => return,
                },
            };
            serve_http(io, routes, Some(permit), relay.stopped()).await;
        });
    }
}

/// Serves the operator's own port, which keeps answering when the public one is full.
pub async fn accept_private(listener: TcpListener, routes: Router) {
    let slots = Arc::new(Semaphore::new(MAX_METRICS_CONNECTIONS));
    while let Ok(slot) = slots.clone().acquire_owned().await {
        let (stream, _) = next(&listener).await;
        let routes = routes.clone();
        tokio::spawn(async move {
            serve_http(Box::new(stream), routes, None, std::future::pending()).await;
            drop(slot);
        });
    }
}

async fn next(listener: &TcpListener) -> (TcpStream, SocketAddr) {
    loop {
        match listener.accept().await {
            Ok((stream, peer)) => {
                let _ = stream.set_nodelay(true);
                return (stream, peer);
            }
            Err(error) if error.kind() == io::ErrorKind::ConnectionAborted => {}
            Err(error) => {
                tracing::warn!("cannot accept a connection: {error}");
                sleep(Duration::from_secs(1)).await;
            }
        }
    }
}

fn admit(relay: &Relay, address: IpAddr) -> Result<Permit, Refusal> {
    let slot = relay.admission.slot()?;
    let share =
        (!relay.behind_proxy).then(|| relay.admission.share(address.into(), Instant::now()));
    Ok(Permit { address, share: share.transpose()?.map(Arc::new), _slot: Arc::new(slot) })
}

async fn serve_http(
    io: Box<dyn Io>,
    routes: Router,
    permit: Option<Permit>,
    stop: impl Future<Output = ()>,
) {
    let routes = TowerToHyperService::new(routes);
    let service = service_fn(move |mut request: hyper::Request<hyper::body::Incoming>| {
        if let Some(permit) = &permit {
            request.extensions_mut().insert(permit.clone());
        }
        routes.call(request)
    });
    let mut connection = pin!(
        http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(STEP_TIMEOUT)
            .max_buf_size(MAX_REQUEST_HEAD)
            .serve_connection(TokioIo::new(io), service)
            .with_upgrades()
    );
    tokio::select! {
        _ = &mut connection => return,
        () = stop => {}
        () = sleep(MAX_HTTP_LIFETIME) => {}
    }
    connection.as_mut().graceful_shutdown();
    let _ = timeout(STEP_TIMEOUT, connection).await;
}
