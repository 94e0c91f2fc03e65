//! A device that a test drives one step at a time.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use st_core::ids::TerminalId;
use st_core::listing::Listing;
use st_core::wire::{
    Dialog, Event, FailureCode, Hello, Hooks, Refusal, Reply, Request, TerminalCard, Welcome,
};
use st_link::client::{self, Client};
use st_link::identity::Identity;
use st_link::pairing::Link;
use st_testkit::{Home, Terminal};
use tokio::runtime::{Builder, Runtime};

pub type Outcome = Result<Reply, FailureCode>;
pub const DONE: Outcome = Ok(Reply::Done);

#[track_caller]
pub fn block_on<T>(work: impl Future<Output = T>) -> T {
    static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
        Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap()
    });
    let limited = async { tokio::time::timeout(st_testkit::wait::deadline(), work).await };
    RUNTIME.block_on(limited).expect("the machine said nothing in time")
}

/// `st pair --json` with exactly these flags.
#[track_caller]
pub fn link_with(home: &Home, flags: &[&str]) -> Link {
    let printed = home.st(&[&["pair", "--json"], flags].concat()).json();
    printed["url"].as_str().unwrap().parse().unwrap()
}

#[track_caller]
pub fn link(home: &Home) -> Link {
    link_with(home, &["--listen", "127.0.0.1:0"])
}

pub fn id(terminal: &Terminal) -> TerminalId {
    terminal.id.parse().unwrap()
}

pub struct Phone {
    pub client: Client,
    pub link: Link,
    pub key: Identity,
    pub welcome: Welcome,
    pub listing: Arc<Listing>,
    pub dialogs: Vec<Dialog>,
    pub cards: Vec<TerminalCard>,
    pub hooks: Option<Hooks>,
    /// All the output of all views, and how much of it was acknowledged.
    pub output: Vec<u8>,
    pub acknowledged: usize,
    /// The events that have no field above.
    pub events: Vec<Event>,
    pub last_failure: String,
    pub outcomes: HashMap<u32, Outcome>,
    seq: u32,
}

impl Phone {
    #[track_caller]
    pub fn pair(home: &Home) -> Self {
        Self::join(&link(home), "phone").unwrap()
    }

    #[track_caller]
    pub fn join(link: &Link, name: &str) -> Result<Self, Refusal> {
        Self::connect(link, &Identity::generate().unwrap(), &client::hello(link, name, "page"))
    }

    /// Another connection of this device, which presents no secret.
    #[track_caller]
    pub fn reconnect(&self, session: &str) -> Result<Self, Refusal> {
        let hello = Hello { pair: None, ..client::hello(&self.link, "", session) };
        Ok(Self { seq: self.seq, ..Self::connect(&self.link, &self.key, &hello)? })
    }

    #[track_caller]
    pub fn connect(link: &Link, key: &Identity, hello: &Hello) -> Result<Self, Refusal> {
        let mut client = block_on(Client::connect(link, key, hello)).unwrap();
        let welcome = match block_on(client.event()).unwrap().0 {
            Event::Welcome { welcome } => *welcome,
            Event::Refused { reason } => {
                assert!(block_on(client.event()).is_err(), "something followed the refusal");
                return Err(reason);
            }
            other => panic!("{other:?} came before the welcome"),
        };
        Ok(Self {
            client,
            link: link.clone(),
            key: key.clone(),
            welcome,
            listing: Arc::default(),
            dialogs: Vec::new(),
            cards: Vec::new(),
            hooks: None,
            output: Vec::new(),
            acknowledged: 0,
            events: Vec::new(),
            last_failure: String::new(),
            outcomes: HashMap::new(),
            seq: 0,
        })
    }

    /// Takes in one event. False once the connection has ended.
    #[track_caller]
    fn step(&mut self) -> bool {
        let Ok((event, body)) = block_on(self.client.event()) else { return false };
        match event {
            Event::Listing { listing } => self.listing = listing,
            Event::Dialogs { dialogs, cards } => (self.dialogs, self.cards) = (dialogs, cards),
            Event::Hooks { hooks } => self.hooks = Some(hooks),
            Event::Output { .. } => self.output.extend(body),
            Event::Reply { call, reply } => drop(self.outcomes.insert(call, Ok(reply))),
            Event::Failed { call, code, message } => {
                self.last_failure = message;
                self.outcomes.insert(call, Err(code));
            }
            other => self.events.push(other),
        }
        true
    }

    #[track_caller]
    pub fn wait<T>(&mut self, mut find: impl FnMut(&mut Self) -> Option<T>) -> T {
        loop {
            if let Some(found) = find(self) {
                return found;
            }
            assert!(self.step(), "the connection ended after {:?}", self.events);
        }
    }

    #[track_caller]
    pub fn wait_until(&mut self, mut holds: impl FnMut(&Self) -> bool) {
        self.wait(|phone| holds(phone).then_some(()));
    }

    /// Gives the refusal that it ended with, if any.
    #[track_caller]
    pub fn wait_end(&mut self) -> Option<Refusal> {
        while self.step() {}
        match self.events.last() {
            Some(Event::Refused { reason }) => Some(*reason),
            _ => None,
        }
    }

    #[track_caller]
    pub fn begin(&mut self, request: Request, body: &[u8]) -> u32 {
        block_on(self.client.call(request, body)).unwrap()
    }

    #[track_caller]
    pub fn outcome(&mut self, call: u32) -> Outcome {
        self.wait(|phone| phone.outcomes.remove(&call))
    }

    #[track_caller]
    pub fn ask_with(&mut self, request: Request, body: &[u8]) -> Outcome {
        let call = self.begin(request, body);
        self.outcome(call)
    }

    #[track_caller]
    pub fn ask(&mut self, request: Request) -> Outcome {
        self.ask_with(request, &[])
    }

    pub fn next_seq(&mut self) -> u32 {
        self.seq += 1;
        self.seq
    }

    #[track_caller]
    pub fn press(&mut self, terminal: &Terminal, keys: &[u8]) -> Outcome {
        let seq = self.next_seq();
        self.ask_with(Request::Input { terminal: id(terminal), seq, stamp: None }, keys)
    }

    /// Sends from the text box.
    #[track_caller]
    pub fn submit(&mut self, terminal: &Terminal, text: &str) -> Outcome {
        let seq = self.next_seq();
        self.ask(Request::Send {
            terminal: id(terminal),
            seq,
            text: text.into(),
            enter: true,
            stamp: None,
            id: None,
            force: None,
        })
    }

    /// Opens view 1.
    #[track_caller]
    pub fn view(&mut self, terminal: &Terminal) {
        assert_eq!(
            self.ask(Request::OpenView { view: 1, terminal: id(terminal), history_bytes: None }),
            DONE
        );
    }

    /// Acknowledges view 1's output until it holds `text`.
    #[track_caller]
    pub fn wait_output(&mut self, text: &str) {
        let mut searched = 0usize;
        self.wait(|phone| {
            let bytes = (phone.output.len() - phone.acknowledged) as u32;
            phone.acknowledged = phone.output.len();
            if bytes > 0 {
                block_on(phone.client.tell(Request::Ack { view: 1, bytes }, &[])).unwrap();
            }
            let from =
                std::mem::replace(&mut searched, phone.output.len()).saturating_sub(text.len());
            String::from_utf8_lossy(&phone.output[from..]).contains(text).then_some(())
        });
    }

    /// The dialog that is offered for the prompt with this command.
    #[track_caller]
    pub fn wait_dialog(&mut self, command: &str) -> Dialog {
        self.wait(|phone| {
            let agents = phone.listing.terminals.iter().filter_map(|it| it.agent.as_ref());
            let mut prompts = agents.flat_map(|agent| &agent.prompts);
            let prompt = prompts.find(|prompt| prompt.detail.as_deref() == Some(command))?;
            phone.dialogs.iter().find(|dialog| dialog.prompt == prompt.id).cloned()
        })
    }
}

/// Taps the choice with this label.
#[track_caller]
pub fn tap(dialog: &Dialog, label: &str) -> Request {
    let choice = dialog.choices.iter().position(|choice| choice.label == label);
    let choice = choice.unwrap_or_else(|| panic!("no {label:?} in {dialog:?}"));
    Request::Answer { dialog: dialog.id.clone(), choice: choice as u32 }
}
