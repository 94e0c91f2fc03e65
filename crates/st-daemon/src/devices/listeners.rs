//! Keeps exactly those ports open that some device or invitation needs, or has just stopped needing.

use std::collections::{HashMap, HashSet};
use std::io;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use st_link::registry::{Access, Invitation, Paired};
use st_link::route::{Listen, Route};
use st_link::server::{Backend, Server};
use st_os::clock;
use tokio::sync::{Mutex, Notify};

/// How soon a port that could not be opened is tried again: its address may not be up yet.
const RETRY: Duration = Duration::from_secs(2);
/// Timers stand still while the machine sleeps, so expiry is checked against the clock this often.
const EXPIRY_CHECK: Duration = Duration::from_secs(15);

#[derive(Default)]
pub struct Listeners(Mutex<Servers>);

type Servers = HashMap<Listen, Result<Server, String>>;

impl Listeners {
    /// Follows the registry for good, and removes from it what expires. `tried` is told each time
    /// that every port has been tried.
    pub async fn maintain(&self, backend: Arc<dyn Backend>, tried: &Notify) {
        let mut changes = backend.registry().watch();
        loop {
            if let Err(error) = backend.registry().load().await {
                tracing::warn!("{error:#}");
            }
            let next_expiry = changes.borrow_and_update().next_expiry();
            let pause = if self.reconcile(&backend).await {
                next_expiry.map_or(Duration::MAX, |at| at.since(clock::wall()).min(EXPIRY_CHECK))
            } else {
                RETRY
            };
            tried.notify_one();
            tokio::time::timeout(pause, changes.changed()).await.ok();
        }
    }

    /// Says whether every port that is needed is open.
    pub async fn reconcile(&self, backend: &Arc<dyn Backend>) -> bool {
        let mut servers = self.0.lock().await;
        let paired = backend.registry().current();
        close_unused(&mut servers, &paired).await;
        let needed = ports(paired.routes());
        for &listen in &needed {
            let before = match servers.get(listen) {
                Some(Ok(_)) => continue,
                before => before.and_then(|failed| failed.as_ref().err().cloned()),
            };
            let server = Server::start(listen, backend.clone()).await;
            let server = server.map_err(|error| format!("{error:#}"));
            if let Some(problem) = server.as_ref().err().filter(|&now| Some(now) != before.as_ref())
            {
                tracing::warn!("{problem}");
            }
            servers.insert(listen.clone(), server);
        }
        // Nothing depends on these, so one that cannot be opened is nobody's problem.
        for &listen in ports(paired.ended.routes()).difference(&needed) {
            if !matches!(servers.get(listen), Some(Ok(_))) {
                servers.remove(listen);
                let server = Server::start(listen, backend.clone()).await.ok();
                servers.extend(server.map(|server| (listen.clone(), Ok(server))));
            }
        }
        servers.values().all(Result::is_ok)
    }

    /// Why ports that are needed are not open.
    pub async fn problems(&self) -> Vec<String> {
        self.0.lock().await.values().filter_map(|server| server.as_ref().err().cloned()).collect()
    }

    /// Opens the route's port, and only then makes an invitation. Gives it with its secret.
    pub async fn invite(
        &self,
        backend: Arc<dyn Backend>,
        mut route: Route,
        access: Access,
    ) -> Result<(Invitation, String)> {
        let mut servers = self.0.lock().await;
        let registry = backend.registry().clone();
        let paired = registry.load().await?;
        let mut opened = None;
        if let Some(mut listen) = route.listen.clone() {
            share_port(&mut listen, &paired)?;
            let wanted = listen.clone();
            let is_in_the_way = move |ended: &Route| {
                let mut others = ended.listen.iter().filter(|&other| *other != wanted);
                others.any(|other| other.address.port() == wanted.address.port())
            };
            registry.withdraw(move |paired| paired.ended.forget_routes(is_in_the_way)).await?;
            close_unused(&mut servers, &registry.current()).await;
            if !matches!(servers.get(&listen), Some(Ok(_))) {
                let server = Server::start(&listen, backend).await.map_err(suggest_another_port)?;
                listen.address = server.address();
                opened = Some((listen.clone(), Ok(server)));
            }
            for address in [&mut route.base, &mut route.app] {
                if address.url().port() == Some(0) {
                    *address = address.with_port(listen.address.port());
                }
            }
            route.listen = Some(listen);
        }
        let invited = registry.change(move |paired| paired.invite(route, access, clock::wall()));
        let invited = invited.await??;
        servers.extend(opened);
        Ok(invited)
    }
}

fn ports<'a>(routes: impl Iterator<Item = &'a Route>) -> HashSet<&'a Listen> {
    routes.filter_map(|route| route.listen.as_ref()).collect()
}

async fn close_unused(servers: &mut Servers, paired: &Paired) {
    let used = ports(paired.open_routes());
    let unused: Vec<_> = servers.extract_if(|listen, _| !used.contains(listen)).collect();
    for server in unused.into_iter().filter_map(|(_, server)| server.ok()) {
        server.stop().await;
    }
}

/// Port 0 means the port that was picked before, if it is still in use: to a browser another port
/// is another site, with none of its keys.
fn share_port(listen: &mut Listen, paired: &Paired) -> Result<()> {
    for other in paired.open_routes().filter_map(|route| route.listen.as_ref()) {
        let alike = other.certificate == listen.certificate;
        if listen.address.port() == 0 && other.address.ip() == listen.address.ip() && alike {
            listen.address = other.address;
        }
    }
    for other in ports(paired.routes()) {
        ensure!(
            other.certificate == listen.certificate || other.address != listen.address,
            "{} serves earlier pairings with {}; use the same, pick another port with --listen, \
             or revoke them",
            other.address,
            (other.certificate.as_ref())
                .map_or("no certificate".into(), |files| files.chain.display().to_string())
        );
    }
    Ok(())
}

fn suggest_another_port(error: anyhow::Error) -> anyhow::Error {
    match error.downcast_ref::<io::Error>().map(io::Error::kind) {
        Some(io::ErrorKind::AddrInUse | io::ErrorKind::AddrNotAvailable) => {
            anyhow!("{error:#}; pick another address with --listen IP:PORT")
        }
        _ => error,
    }
}
