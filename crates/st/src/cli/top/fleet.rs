//! The machines that the dashboard shows, each connected on its own so that none delays another.

use std::time::Duration;

use anyhow::Result;
use st_core::listing::Listing;
use st_core::review::{Diff, DiffPage};
use st_core::wire::{Event, Request, TerminalCard};
use st_link::machines::{Machine, Retries};
use st_link::session::{Incoming, Session};
use st_os::dirs::Dirs;
use st_os::mailbox::Mailbox;

use crate::cli::ls::all::as_seen_here;

const BEAT: Duration = Duration::from_secs(5);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);

pub enum Mail {
    /// From the source with this index.
    From(usize, News),
    /// For the preview with this number.
    Diff(u32, Result<(Diff, Vec<DiffPage>)>),
    Unreadable(u32, anyhow::Error),
    /// How the action with this number went.
    Done(u32, Result<Outcome>),
}

pub enum News {
    Connected(Session),
    Away(String),
    Incoming(Incoming),
}

pub enum Outcome {
    Said(String),
    Started(String),
    /// Nothing was started, since this set-up command is not approved.
    NeedsApproval(String),
}

#[derive(Default)]
pub struct Source {
    /// `None` for this one.
    pub machine: Option<Machine>,
    session: Option<Session>,
    /// Counts its connections.
    pub generation: u32,
    /// Why what is known of it may be out of date.
    pub trouble: Option<String>,
    /// `None` until it has first answered.
    pub listing: Option<Listing>,
    pub cards: Vec<TerminalCard>,
}

impl Source {
    pub fn of(machine: Option<Machine>) -> Self {
        Self { machine, ..Self::default() }
    }

    /// `None` unless it answers.
    pub fn session(&self) -> Option<&Session> {
        self.session.as_ref().filter(|_| self.trouble.is_none())
    }

    pub fn name(&self) -> &str {
        self.machine.as_ref().map_or("this machine", |machine| &machine.name)
    }

    /// Gives back an event that is not about the machine as a whole.
    pub fn take(&mut self, news: News) -> Option<(Event, Vec<u8>)> {
        match news {
            News::Connected(session) => {
                (self.session, self.generation) = (Some(session), self.generation + 1);
            }
            News::Away(why) => (self.session, self.trouble, self.cards) = (None, Some(why), vec![]),
            News::Incoming(Incoming::Stale(is_stale)) => {
                self.trouble = is_stale.then(|| "it has stopped answering".into());
            }
            News::Incoming(Incoming::Event(Event::Listing { listing }, _)) => {
                let session = self.session.as_ref()?;
                let listing =
                    as_seen_here(&listing, &session.welcome().machine.home, session.lead());
                (self.listing, self.trouble) = (Some(listing), None);
            }
            News::Incoming(Incoming::Event(Event::Dialogs { cards, .. }, _)) => self.cards = cards,
            News::Incoming(Incoming::Event(event, body)) => return Some((event, body)),
        }
        None
    }

    /// For what must reach a machine that is slow to answer, too.
    pub fn tell(&self, request: Request) {
        self.session.iter().for_each(|session| session.tell(request.clone()));
    }
}

pub async fn follow(dirs: Dirs, index: usize, machine: Option<Machine>, mailbox: Mailbox<Mail>) {
    let mut retries = Retries::up_to(LONGEST_PAUSE);
    loop {
        let connected = match &machine {
            Some(machine) => machine.connect(&dirs, None, BEAT).await,
            None => st_daemon::control::open_session(&dirs).await,
        };
        let why = match connected {
            Ok((session, mut events)) => {
                retries.succeeded();
                session.tell(Request::Glance);
                mailbox
                    .replace(Mail::From(index, News::Connected(session)), |it| is_from(index, it));
                while let Some(incoming) = events.recv().await {
                    let kind = state_kind(&incoming);
                    let is_outdated = |mail: &Mail| match mail {
                        Mail::From(from, News::Incoming(earlier)) => {
                            *from == index && kind.is_some() && state_kind(earlier) == kind
                        }
                        _ => false,
                    };
                    mailbox.replace(Mail::From(index, News::Incoming(incoming)), is_outdated);
                }
                "the connection was lost".into()
            }
            Err(error) => format!("{error:#}"),
        };
        mailbox.replace(Mail::From(index, News::Away(why)), |it| is_from(index, it));
        retries.pause().await;
    }
}

fn is_from(index: usize, mail: &Mail) -> bool {
    matches!(mail, Mail::From(from, _) if *from == index)
}

/// Of the events that tell a whole state, only the latest of each kind matters.
fn state_kind(incoming: &Incoming) -> Option<std::mem::Discriminant<Event>> {
    match incoming {
        Incoming::Event(
            it @ (Event::Listing { .. } | Event::Dialogs { .. } | Event::Hooks { .. }),
            _,
        ) => Some(std::mem::discriminant(it)),
        _ => None,
    }
}
