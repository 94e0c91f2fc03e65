//! Conversations for a device: the latest items as they change, and older ones a page at a time.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use st_core::conversation::{self, Item, ItemKind};
use st_core::listing::Agent;
use st_core::text::prefix;
use st_core::wire::{Event, FailureCode, Reply};
use st_transcript::{Page, Reader};
use tokio::task::{JoinHandle, spawn_blocking};

use super::failure::{DeviceResult, Failure};
use super::session::Outbox;
use crate::conversations::{Changes, Conversation, POLL, check_allowed};
use crate::hub::Hub;

/// A page ends at either of these, so that it never holds up a keystroke or a prompt for long.
const PAGE_ITEMS: usize = 30;
const PAGE_BYTES: usize = 48 << 10;
/// In a page, each text of a tool call and any other text are cut to these.
const TOOL_BYTES: usize = 2 << 10;
const TEXT_BYTES: usize = 32 << 10;
/// An item that is asked for by itself is cut to this.
const WHOLE_BYTES: usize = 256 << 10;
const WHOLE_REPLY_BYTES: usize = 1 << 20;
const REPLY_START_BYTES: usize = 600;
/// An item is looked for among this many, and a waiting call among this many.
const MAX_DISTANCE: usize = 100_000;
const MAX_CALL_DISTANCE: usize = 200;
/// An agent may ask before it has written the call, or the end of the last one like it.
const WRITING_PAUSE: Duration = Duration::from_millis(300);
const CALL_ATTEMPTS: usize = 4;

/// One connection's open conversation. Dropping it ends the events.
pub struct Following {
    pub view: u32,
    task: JoinHandle<()>,
}

impl Drop for Following {
    fn drop(&mut self) {
        self.task.abort();
    }
}

/// The reader that gave the last older page, and that page's first item. The next page goes on from it.
#[derive(Clone, Default)]
pub struct Bookmark(Arc<Mutex<Option<(Reader, String)>>>);

#[derive(Default)]
struct Window {
    changes: Changes,
    sent: HashSet<Item>,
    last: Option<Event>,
}

pub fn follow(hub: &Hub, of: String, view: u32, outbox: Outbox) -> DeviceResult<Following> {
    find(hub, &of)?;
    let hub = hub.clone();
    let task = tokio::spawn(async move {
        let mut window = Window::default();
        loop {
            let (started, hub, of) = (Instant::now(), hub.clone(), of.clone());
            let looked = spawn_blocking(move || (window.look(&hub, &of, view), window)).await;
            let Ok((event, same)) = looked else { return };
            // A transcript that is slow to read gets no more than half of a core.
            let pause = POLL.max(started.elapsed());
            window = same;
            if let Some(event) = event {
                outbox.send(event, Vec::new()).await;
            }
            tokio::time::sleep(pause).await;
        }
    });
    Ok(Following { view, task })
}

impl Window {
    /// An agent elsewhere that has ended leaves what was sent of it.
    fn look(&mut self, hub: &Hub, of: &str, view: u32) -> Option<Event> {
        let conversation = find(hub, of).ok()?;
        if !self.changes.happened(hub.dirs(), &conversation) {
            return None;
        }
        let (Page { items, more }, notes, problem) = match conversation.open(hub.dirs()) {
            Ok(Some(mut reader)) => (page(&mut reader), reader.notes(), None),
            Ok(None) => Default::default(),
            Err(error) => (Page::default(), Vec::new(), Some(format!("{error:#}"))),
        };
        let ids: Vec<_> = items.iter().map(|item| item.id.clone()).collect();
        let changed: Vec<_> = items.iter().filter(|it| !self.sent.contains(it)).cloned().collect();
        let event = |items| {
            let (ids, notes, problem) = (ids.clone(), notes.clone(), problem.clone());
            Event::Conversation { view, ids, items, more, notes, problem }
        };
        self.sent = items.into_iter().collect();
        let is_same = self.last.replace(event(Vec::new())) == self.last && changed.is_empty();
        (!is_same).then(|| event(changed))
    }
}

pub async fn older(hub: &Hub, of: &str, before: String, bookmark: Bookmark) -> DeviceResult {
    read(hub, of, move |hub, conversation| {
        let mut kept = bookmark.0.lock().unwrap_or_else(PoisonError::into_inner);
        let mut reader = match kept.take() {
            Some((reader, first)) if first == before => check_allowed().map(|()| reader)?,
            _ => reach(hub, conversation, &before)?.0,
        };
        let Page { items, more } = page(&mut reader);
        let notes = reader.notes();
        *kept = items.first().filter(|_| more).map(|first| (reader, first.id.clone()));
        Ok(Reply::Items { items, more, notes })
    })
    .await
}

pub async fn whole_item(hub: &Hub, of: &str, id: String) -> DeviceResult {
    read(hub, of, move |hub, conversation| Ok(whole(Some(reach(hub, conversation, &id)?.1)))).await
}

pub async fn last_reply(hub: &Hub, of: &str) -> DeviceResult {
    read(hub, of, |hub, conversation| {
        let reply = conversation.last_reply(hub.dirs())?.0.filter(|reply| !reply.is_followed);
        Ok(Reply::LastReply { text: reply.map(|it| prefix(&it.text, REPLY_START_BYTES).into()) })
    })
    .await
}

pub async fn whole_reply(hub: &Hub, of: &str) -> DeviceResult {
    hub.fresh_listing().await;
    read(hub, of, |hub, conversation| {
        let (reply, mut notes) = conversation.last_reply(hub.dirs())?;
        if reply.as_ref().is_some_and(|it| it.text.len() > WHOLE_REPLY_BYTES) {
            notes.push("this is only the first MiB of the reply".into());
        }
        Ok(Reply::WholeReply {
            text: reply.as_ref().map(|it| prefix(&it.text, WHOLE_REPLY_BYTES).into()),
            latest: reply.as_ref().is_some_and(|it| !it.is_followed),
            time: reply.and_then(|it| it.time),
            notes,
        })
    })
    .await
}

pub async fn waiting_call(hub: &Hub, of: &str, prompt: &str) -> DeviceResult {
    let is_open = |agent: &Agent| agent.prompts.iter().any(|open| open.id == prompt);
    for _ in 0..CALL_ATTEMPTS {
        tokio::time::sleep(WRITING_PAUSE).await;
        let Some(agent) = listed(hub, of).filter(is_open) else { break };
        let id = prompt.to_owned();
        let found = read(hub, of, move |hub, conversation| {
            let items = conversation.open(hub.dirs())?.into_iter().flatten();
            Ok(conversation::waiting_call(&agent, &id, items.take(MAX_CALL_DISTANCE)))
        });
        // Once the prompt has been answered, an open call is a later one.
        if let Some(item) = found.await?.filter(|_| listed(hub, of).as_ref().is_some_and(is_open)) {
            return Ok(whole(Some(item)));
        }
    }
    Ok(whole(None))
}

fn listed(hub: &Hub, of: &str) -> Option<Agent> {
    of.parse().ok().and_then(|terminal| hub.agent(&terminal)).or_else(|| {
        let listing = hub.listing().borrow().clone();
        let mut others = listing.elsewhere.iter().map(|other| &other.agent);
        others.find(|agent| agent.session_id.as_deref() == Some(of)).cloned()
    })
}

fn find(hub: &Hub, of: &str) -> DeviceResult<Conversation> {
    let missing =
        || Failure::new(FailureCode::NotFound, "No agent that st can read has run there.");
    hub.conversations(Some(of)).pop().ok_or_else(missing)
}

async fn read<T: Send + 'static>(
    hub: &Hub,
    of: &str,
    work: impl FnOnce(&Hub, &Conversation) -> DeviceResult<T> + Send + 'static,
) -> DeviceResult<T> {
    let (conversation, hub) = (find(hub, of)?, hub.clone());
    spawn_blocking(move || work(&hub, &conversation)).await?
}

/// The item with this id, and a reader of those before it.
fn reach(hub: &Hub, conversation: &Conversation, id: &str) -> DeviceResult<(Reader, Item)> {
    let found = conversation.open(hub.dirs())?.and_then(|mut reader| {
        let item = reader.by_ref().take(MAX_DISTANCE).find(|item| item.id == id)?;
        Some((reader, item))
    });
    found.ok_or_else(|| {
        Failure::new(FailureCode::NotFound, "That is no longer in the conversation.")
    })
}

fn page(reader: &mut Reader) -> Page {
    reader.page(PAGE_ITEMS, PAGE_BYTES, |item| {
        let is_folded =
            item.kind == ItemKind::Tool && item.topic != Some(conversation::Topic::Plan);
        item.cut_to(if is_folded { TOOL_BYTES } else { TEXT_BYTES });
    })
}

fn whole(mut item: Option<Item>) -> Reply {
    item.iter_mut().for_each(|item| item.cut_to(WHOLE_BYTES));
    Reply::Item { item: item.map(Box::new) }
}
