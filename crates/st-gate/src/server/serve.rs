//! The socket that the agent sees.

use std::convert::Infallible;
use std::sync::Arc;

use hyper::body::Incoming;
use hyper::http::request::Parts;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, StatusCode};
use hyper_util::rt::TokioIo;
use st_core::run::LimitKind;
use st_http::dial::Io;
use tokio::sync::oneshot;

use super::admission::{self, Asking};
use super::door::{Door, Target};
use super::forward::{self, Reply, error_reply};
use super::loopback::Way;
use super::metered::ABANDONED_SILENCE;
use super::{Shared, count, orders, screen};
use crate::apis::Failure;
use crate::apis::anthropic::Anthropic;
use crate::ledger::{Cause, Endpoint, Refusal};

pub async fn connection(shared: Arc<Shared>, stream: impl Io + 'static) {
    let service = service_fn(|request| answer(shared.clone(), request));
    // When the client hangs up, hyper drops the answer, which takes its request out of the queue.
    let _ = http1::Builder::new().serve_connection(TokioIo::new(stream), service).await;
}

async fn answer(shared: Arc<Shared>, request: Request<Incoming>) -> Result<Reply, Infallible> {
    let (mut head, body) = request.into_parts();
    let (api, target) = match &shared.door {
        Door::Sandbox(door) => (door.api, door.direct(&head)),
        Door::Loopback(door) => match door.direct(&mut head) {
            Way::Metered(target) => (target.api, Ok(target)),
            Way::Free { upstream, headers } => {
                return Ok(
                    forward::fetch(&shared, &upstream, &head.uri.to_string(), &headers).await
                );
            }
            // Every API's clients find the message in this form.
            Way::Declined(status, why) => {
                if status != StatusCode::FORBIDDEN {
                    let _ = screen::receive(&shared, &head, body).await;
                }
                let mut reply = error_reply(&Anthropic, Failure::Refused(Cause::Path), &why);
                *reply.status_mut() = status;
                return Ok(reply);
            }
        },
    };
    let claim = api.claim(&head.headers);
    let refusal = match pass(&shared, head, body, target).await {
        Ok(reply) => return Ok(reply),
        Err(refusal) => refusal,
    };
    let reply = error_reply(api, Failure::Refused(refusal.cause), &words(&shared, &refusal));
    shared.update(|durable| durable.refuse(claim, refusal));
    orders::let_watcher_hear(&shared).await;
    Ok(reply)
}

async fn pass(
    shared: &Arc<Shared>,
    head: Parts,
    body: Incoming,
    target: Result<Target, Refusal>,
) -> Result<Reply, Refusal> {
    let body = screen::receive(shared, &head, body).await?;
    let mut screened = screen::screen(shared, head, body, target?)?;
    count::tighten(shared, &mut screened).await;
    let Target { api, endpoint, ref barrier, .. } = screened.target;
    let asking = Asking {
        model: &screened.bounded.model,
        claim: &screened.claim,
        worst: (endpoint == Endpoint::Messages).then_some(&screened.worst),
        barrier: barrier.as_ref(),
    };
    let reservation = admission::admit(shared, &asking).await.map_err(|it| screened.explain(it))?;
    // In a task of its own: were it dropped half sent, nobody would know if the provider had it.
    let (mut sender, reply) = oneshot::channel();
    let shared = shared.clone();
    tokio::spawn(async move {
        let abandoned = async {
            sender.closed().await;
            tokio::time::sleep(ABANDONED_SILENCE).await;
        };
        let reply = tokio::select! {
            reply = forward::forward(shared.clone(), screened, reservation) => reply,
            () = abandoned => return,
            () = shared.closing() => return,
        };
        let _ = sender.send(reply);
    });
    Ok(reply.await.unwrap_or_else(|_| error_reply(api, Failure::Final, "the gate has closed")))
}

fn words(shared: &Shared, refusal: &Refusal) -> String {
    let command = format!("{} {}", shared.door.limit_command(), shared.id);
    let advice = match (refusal.limit, refusal.needed) {
        (Some(LimitKind::Quota), Some(needed)) if needed > 100.0 => {
            format!(" The owner can remove it: {command} --remove quota")
        }
        (Some(limit), Some(_)) => {
            format!(" The owner can raise it: {command} --max-{} N", limit.name())
        }
        (Some(LimitKind::Quota), None) => {
            format!(" The owner can ask again: {command} --recheck-quota")
        }
        _ => String::new(),
    };
    // opencode and Pi retry any error in whose words they find a status that is worth retrying.
    let looks_like_a_status = |text: &str| {
        ["429", "500", "502", "503", "504", "520", "524", "525"].iter().any(|it| text.contains(it))
    };
    match refusal.limit {
        Some(limit)
            if matches!(shared.door, Door::Loopback(_)) && looks_like_a_status(&refusal.reason) =>
        {
            format!(
                "the limit of --max-{} leaves too little for this request.{advice}",
                limit.name()
            )
        }
        _ => format!("{}.{advice}", refusal.reason),
    }
}
