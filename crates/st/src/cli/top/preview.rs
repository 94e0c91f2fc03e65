//! What is known of the selected row's screen, conversation or diff, and keeping that current.

use std::time::Duration;

use anyhow::Result;
use st_core::conversation::Item;
use st_core::review::{Diff, DiffPage, SubjectKind};
use st_core::wire::{Event, Reply, Request};
use st_link::session::Session;
use st_os::mailbox::Mailbox;
use st_term::mirror::Mirror;
use tokio::task::JoinHandle;

use super::fleet::{Mail, Source};
use super::rows::{Row, What};
use crate::remote::{out_of_turn, runtime};

/// A diff is not made for a row that the selection only passes over.
const DIFF_PAUSE: Duration = Duration::from_millis(80);
/// The lines of the first files are shown, up to both of these. `st diff` has the rest.
const MAX_FILES: usize = 40;
const MAX_LINES: usize = 3000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tab {
    Prompt,
    #[default]
    Screen,
    Conversation,
    Diff,
}

impl Tab {
    pub const ALL: [Self; 4] = [Self::Prompt, Self::Screen, Self::Conversation, Self::Diff];
}

#[derive(Default)]
pub enum Content {
    #[default]
    Loading,
    Screen(Box<Mirror>),
    Conversation(Vec<Item>),
    Diff(Box<Diff>, Vec<DiffPage>),
    /// Why there is nothing.
    Missing(String),
}

/// When any of this changes, the preview is opened anew.
#[derive(PartialEq)]
struct Subject {
    row: (usize, String),
    tab: Tab,
    generation: u32,
    /// What shows that a diff has changed, or that there is now a conversation.
    version: String,
}

#[derive(Default)]
pub struct Preview {
    subject: Option<Subject>,
    /// Differs for each opening, so that nothing late is taken for the present one's.
    pub number: u32,
    pub content: Content,
    /// Lines from the top; or from the foot, of a screen or a conversation.
    pub scroll: usize,
    loading: Option<JoinHandle<()>>,
}

impl Preview {
    pub fn show(
        &mut self,
        wanted: Option<(&Row, Tab)>,
        sources: &[Source],
        mailbox: &Mailbox<Mail>,
    ) {
        let subject = wanted.map(|(row, tab)| Subject {
            row: row.key(),
            tab,
            generation: sources[row.source].generation,
            version: match tab {
                Tab::Diff => format!("{} {:?}", row.branch, row.agent().map(|it| it.since)),
                Tab::Conversation => format!("{:?}", row.agent().map(|it| &it.session_id)),
                Tab::Prompt => {
                    format!("{:?}", row.agent().map(|it| it.prompt.as_ref().map(|it| &it.id)))
                }
                Tab::Screen => String::new(),
            },
        });
        if subject == self.subject {
            return;
        }
        let before = std::mem::replace(&mut self.subject, subject);
        self.loading.take().inspect(|task| task.abort());
        match before.as_ref().map(|it| (&sources[it.row.0], it.tab)) {
            Some((source, Tab::Screen)) => source.tell(Request::CloseView { view: self.number }),
            Some((source, Tab::Conversation)) => {
                source.tell(Request::CloseConversation { view: self.number });
            }
            _ => {}
        }
        self.number += 1;
        let Some((row, tab)) = wanted else { return self.content = Content::Loading };
        // A diff that is being made again stays meanwhile, and keeps its place.
        if tab != Tab::Diff || !before.is_some_and(|it| (it.row, it.tab) == (row.key(), tab)) {
            (self.content, self.scroll) = (Content::Loading, 0);
        }
        if let Some(session) = sources[row.source].session() {
            self.open(row, tab, session, mailbox.clone());
        }
    }

    fn open(&mut self, row: &Row, tab: Tab, session: &Session, mailbox: Mailbox<Mail>) {
        let view = self.number;
        let request = match (tab, &row.what) {
            (Tab::Prompt, _) => return,
            (Tab::Screen, What::Terminal(it)) => {
                Request::OpenView { view, terminal: it.id.clone(), history_bytes: Some(0) }
            }
            (Tab::Conversation, What::Terminal(it)) => {
                Request::OpenConversation { view, of: it.id.to_string() }
            }
            (Tab::Conversation, What::Elsewhere(it))
                if let Some(of) = it.agent.session_id.clone() =>
            {
                Request::OpenConversation { view, of }
            }
            (Tab::Diff, What::Terminal(it)) => {
                let load = load_diff(session.clone(), it.id.to_string());
                let post = async move { mailbox.post(Mail::Diff(view, load.await)) };
                return self.loading = Some(runtime().spawn(post));
            }
            (_, What::Lost(_)) => {
                return self.content = Content::Missing("A reboot or a crash closed it.".into());
            }
            _ => return self.content = Content::Missing("It runs in no st terminal.".into()),
        };
        let opened = session.ask(request);
        self.loading = Some(runtime().spawn(async move {
            if let Err(error) = opened.await {
                mailbox.post(Mail::Unreadable(view, error));
            }
        }));
    }

    pub fn take(&mut self, source: &Source, event: Event, body: &[u8]) {
        match (event, &mut self.content) {
            (Event::Repaint { view, size, afresh }, content) if view == self.number => {
                if !matches!(content, Content::Screen(_)) {
                    *content = Content::Screen(Box::default());
                }
                if let Content::Screen(mirror) = content {
                    mirror.repaint(size, afresh);
                }
            }
            (Event::Output { view }, Content::Screen(mirror)) if view == self.number => {
                mirror.take(body);
                source.tell(Request::Ack { view, bytes: body.len() as u32 });
            }
            (Event::Conversation { view, ids, mut items, problem, .. }, content)
                if view == self.number =>
            {
                if let Content::Conversation(known) = content {
                    items.append(known);
                }
                let find = |id: &String| items.iter().find(|item| item.id == *id).cloned();
                let items = Content::Conversation(ids.iter().filter_map(find).collect());
                *content = problem.map_or(items, Content::Missing);
            }
            _ => {}
        }
    }
}

async fn load_diff(session: Session, name: String) -> Result<(Diff, Vec<DiffPage>)> {
    tokio::time::sleep(DIFF_PAUSE).await;
    let look = Request::Diff { kind: SubjectKind::Terminal, name, part: None };
    let Reply::Diff { diff } = session.ask(look).await? else { return Err(out_of_turn()) };
    let (mut pages, mut lines) = (Vec::new(), 0);
    let files: Vec<u32> = (0..diff.files.len().min(MAX_FILES) as u32).collect();
    // Several at once, for a slow link.
    for together in files.chunks(4) {
        let ask = |file: &u32| {
            session.ask(Request::DiffPage { diff: diff.id.clone(), file: *file, from: 0 })
        };
        for asked in Vec::from_iter(together.iter().map(ask)) {
            let Reply::DiffPage { page } = asked.await? else { return Err(out_of_turn()) };
            lines += page.lines.len();
            pages.push(page);
        }
        if lines >= MAX_LINES {
            break;
        }
    }
    Ok((*diff, pages))
}
