//! A scripted model provider on loopback, which speaks Anthropic's, OpenAI's and Gemini's APIs.

mod anthropic;
mod calls;
mod gemini;
mod http;
mod openai;
mod reply;
mod request;

use std::net::{Ipv4Addr, TcpListener};
use std::sync::{Arc, Mutex, Weak};

pub use reply::{Hold, Reply, Usage};
pub use request::{Api, Request};

#[cfg(unix)]
use crate::sys::Network;

type Responder = Arc<dyn Fn(&Request) -> Option<Reply> + Send + Sync>;

pub struct Provider {
    port: u16,
    shared: Arc<Shared>,
    #[cfg(unix)]
    network: std::sync::OnceLock<Network>,
}

#[derive(Default)]
struct Shared {
    scripts: Mutex<Vec<Script>>,
    responders: Mutex<Vec<Responder>>,
    requests: Mutex<Vec<Request>>,
    /// `None` until `vary_usage`.
    served: Mutex<Option<Vec<(Request, Usage)>>>,
}

struct Script {
    trigger: String,
    replies: Vec<Reply>,
}

impl Provider {
    pub fn start() -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let port = listener.local_addr().unwrap().port();
        let provider = Self {
            port,
            shared: Arc::default(),
            #[cfg(unix)]
            network: Default::default(),
        };
        provider.serve(listener);
        provider
    }

    /// The same outside the agents' network namespace and inside it.
    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    /// Scripts a turn: once the user says something that contains `trigger`, the model's
    /// successive messages are `replies`, and "Done." after those.
    ///
    /// The step is read from the conversation in each request, and the trigger said last wins, so
    /// retries, subagents and several agents at once need no care. Requests outside a turn,
    /// such as those for a title, are left out.
    pub fn on(&self, trigger: &str, replies: impl IntoIterator<Item = Reply>) -> &Self {
        let script = Script { trigger: trigger.into(), replies: replies.into_iter().collect() };
        self.shared.scripts.lock().unwrap().push(script);
        self
    }

    /// Lets `choose` answer any request, ahead of the scripts and of earlier calls to this.
    pub fn respond(&self, choose: impl Fn(&Request) -> Option<Reply> + Send + Sync + 'static) {
        self.shared.responders.lock().unwrap().push(Arc::new(choose));
    }

    /// From now on each message has usage figures of its own, with cached and reasoning tokens.
    pub fn vary_usage(&self) {
        self.shared.served.lock().unwrap().get_or_insert_default();
    }

    /// The provider's own count: each request that got a message since `vary_usage`, with its figures.
    pub fn served(&self) -> Vec<(Request, Usage)> {
        self.shared.served.lock().unwrap().clone().unwrap_or_default()
    }

    /// Every request so far, in order of arrival.
    pub fn requests(&self) -> Vec<Request> {
        self.shared.requests.lock().unwrap().clone()
    }

    #[track_caller]
    pub fn wait_request(&self, what: &str, mut holds: impl FnMut(&Request) -> bool) -> Request {
        crate::wait_for(what, || {
            let requests = self.shared.requests.lock().unwrap();
            let found = requests.iter().find(|request| holds(request)).cloned();
            found.ok_or_else(|| format!("{requests:#?}"))
        })
    }

    /// Shell lines that become `command`, in a network that holds only this provider.
    #[cfg(unix)]
    pub fn shell_exec(&self, command: &str) -> String {
        let network = self.network.get_or_init(|| {
            let (network, listener) = Network::listening_on(self.port).unwrap_or_else(|error| {
                crate::needs::cannot_run(format_args!("it needs a network namespace ({error})"))
            });
            listener.into_iter().for_each(|listener| self.serve(listener));
            network
        });
        network.shell_exec(command)
    }

    fn serve(&self, listener: TcpListener) {
        let shared = Arc::downgrade(&self.shared);
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let Some(shared) = Weak::upgrade(&shared) else { return };
                std::thread::spawn(move || {
                    http::converse(&stream, |request| shared.answer(request))
                });
            }
        });
    }
}

impl Drop for Provider {
    fn drop(&mut self) {
        if std::thread::panicking()
            && let Ok(requests) = self.shared.requests.lock()
        {
            requests.iter().for_each(|request| eprintln!("provider got {request:?}"));
        }
    }
}

impl Shared {
    fn answer(&self, request: &Request) -> Reply {
        self.requests.lock().unwrap().push(request.clone());
        let responders = self.responders.lock().unwrap().clone();
        let chosen = responders.iter().rev().find_map(|choose| choose(request));
        let mut reply =
            chosen.or_else(|| self.scripted(request)).unwrap_or_else(|| Reply::unscripted(request));
        if let (Some(served), Some(api)) = (&mut *self.served.lock().unwrap(), request.api())
            && reply.failure.is_none()
        {
            let number = served.len() as u64 + 1;
            let writes = matches!(api, Api::Anthropic | Api::OpenAiResponses);
            reply.reasoning = 40 + number;
            reply.usage = Usage {
                input: 1000 + 101 * number,
                output: 200 + 13 * number,
                cache_read: 9000 + 1009 * number,
                cache_creation: u64::from(writes) * (500 + 7 * number),
            };
            served.push((request.clone(), reply.usage));
        }
        reply
    }

    fn scripted(&self, request: &Request) -> Option<Reply> {
        if request.api().is_none() || !request.is_in_a_turn() {
            return None;
        }
        let mut scripts = self.scripts.lock().unwrap();
        let (script, step) = request.said().iter().rev().find_map(|said| {
            let place = |(index, script): (usize, &Script)| {
                Some((said.text.rfind(&script.trigger)?, script.trigger.len(), index))
            };
            let (_, _, script) = scripts.iter().enumerate().filter_map(place).max()?;
            Some((script, said.replies_since))
        })?;
        Some(scripts[script].replies.get_mut(step)?.take_attempt())
    }
}
