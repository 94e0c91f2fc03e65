//! The stand-in provider. It answers by the agent's script, and keeps what it is sent.

use std::convert::Infallible;
use std::net::Ipv4Addr;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Result;
use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use serde_json::{Map, Value};
use tokio::net::TcpListener;
use tokio::runtime::Runtime;

use crate::guests::script::Script;
use crate::guests::{READER, WORKER};

/// Further requests are answered and not kept.
const MAX_REQUESTS: usize = 64;

pub struct Provider {
    pub port: u16,
    requests: Arc<Mutex<Vec<Value>>>,
    _tasks: Runtime,
}

impl Provider {
    pub fn start(script: &'static dyn Script, has_workers: bool) -> Result<Self> {
        let tasks =
            tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        let listener = tasks.block_on(TcpListener::bind((Ipv4Addr::LOCALHOST, 0)))?;
        let (port, requests) = (listener.local_addr()?.port(), Arc::default());
        let kept = Arc::clone(&requests);
        let kind = if has_workers { WORKER } else { READER };
        tasks.spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                let kept = Arc::clone(&kept);
                let service =
                    service_fn(move |request| answer(script, request, Arc::clone(&kept), kind));
                tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
            }
        });
        Ok(Self { port, requests, _tasks: tasks })
    }

    pub fn requests(&self) -> Vec<Value> {
        self.requests.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

async fn answer(
    script: &dyn Script,
    request: Request<Incoming>,
    kept: Arc<Mutex<Vec<Value>>>,
    kind: &str,
) -> Result<Response<Full<Bytes>>, Infallible> {
    let path = request.uri().path().to_owned();
    let body = request.into_body().collect().await.map(|body| body.to_bytes()).unwrap_or_default();
    let mut fields: Map<_, _> = serde_json::from_slice(&body).unwrap_or_default();
    // Gemini's API has the model in the path.
    if let Some((model, _)) = path.split_once("/models/").and_then(|it| it.1.split_once(':')) {
        fields.insert("model".into(), model.into());
    }
    let request = Value::Object(fields);
    let (content_type, reply) = script.answer(&path, &request, kind);
    let mut kept = kept.lock().unwrap_or_else(PoisonError::into_inner);
    if kept.len() < MAX_REQUESTS {
        kept.push(request);
    }
    let mut response = Response::new(Full::from(reply));
    let content_type = hyper::header::HeaderValue::from_static(content_type);
    response.headers_mut().insert(hyper::header::CONTENT_TYPE, content_type);
    Ok(response)
}
