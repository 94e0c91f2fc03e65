//! Carrying out one connection's requests.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;
use serde::Deserialize;
use st_core::wire::{self, Call, DeviceInfo, Event, FailureCode, Reply, Request};
use st_link::push::Target;
use st_link::registry::Device;
use tokio::sync::Semaphore;

use super::conversations::{self, Bookmark, Following};
use super::failure::{DeviceResult, Failure};
use super::input_sessions::LastInput;
use super::session::Outbox;
use super::typing::{HELD_UP, Input, InputQueue, Keys};
use super::uploads::Uploads;
use super::view::View;
use super::{Devices, directories, notifier, reviews, runs, scripts, tasks, terminals, usage};
use crate::hub::Message;

/// Open views on one connection. One more is refused, so that all of a device's connections
/// together cannot take the places that a terminal has for viewers.
const MAX_VIEWS: usize = 3;
/// Slow requests in progress on one connection. One more is refused.
const MAX_IN_PROGRESS: usize = 16;

pub struct Requests {
    devices: Devices,
    device: String,
    read_only: bool,
    may_read: bool,
    /// What it opens does not count as seen.
    glances: bool,
    hears_alerts: bool,
    outbox: Outbox,
    input_queue: InputQueue,
    views: HashMap<u32, View>,
    conversation: Option<Following>,
    bookmark: Bookmark,
    uploads: Uploads,
    in_progress: Arc<Semaphore>,
}

impl Requests {
    pub fn new(
        devices: Devices,
        device: &DeviceInfo,
        outbox: Outbox,
        last_input: LastInput,
    ) -> Self {
        Self {
            device: device.id.clone(),
            read_only: device.read_only,
            may_read: device.may_read,
            glances: device.read_only,
            hears_alerts: false,
            input_queue: InputQueue::start(devices.clone(), &device.id, outbox.clone(), last_input),
            views: HashMap::new(),
            conversation: None,
            bookmark: Bookmark::default(),
            uploads: Uploads::new(devices.0.hub.dirs()),
            in_progress: Arc::new(Semaphore::new(MAX_IN_PROGRESS)),
            outbox,
            devices,
        }
    }

    /// An error, which ends the connection, means that the message was no request at all.
    pub async fn handle(&mut self, message: &[u8]) -> Result<()> {
        let (json, body) = wire::split(message);
        let (call, outcome) = match serde_json::from_slice(json) {
            Ok(Call { call, request }) if request.reads_work() && !self.may_read => {
                let message = "This device was not paired to see conversations and diffs.";
                (call, Some(Err(Failure::new(FailureCode::ReadOnly, message))))
            }
            Ok(Call { call, request })
                if self.read_only && !request.only_watches() && !request.reads_work() =>
            {
                (
                    call,
                    Some(Err(Failure::new(FailureCode::ReadOnly, "This device may only watch."))),
                )
            }
            Ok(Call { call, request }) => (call, self.carry_out(call, request, body).await),
            Err(error) => {
                let (call, failure) = misunderstood(json, &error)?;
                (call, Some(Err(failure)))
            }
        };
        if let Some(outcome) = outcome {
            self.outbox.report(call, outcome).await;
        }
        Ok(())
    }

    /// `None` when the outcome is reported later.
    async fn carry_out(
        &mut self,
        call: Option<u32>,
        request: Request,
        body: &[u8],
    ) -> Option<DeviceResult> {
        Some(match request {
            Request::Ping => Ok(Reply::Done),
            Request::Glance => {
                self.glances = true;
                Ok(Reply::Done)
            }
            Request::WatchAlerts => self.watch_alerts(),
            Request::OpenView { view, terminal, history_bytes } => {
                self.open_view(view, terminal, history_bytes).await
            }
            Request::CloseView { view } => {
                self.views.remove(&view);
                Ok(Reply::Done)
            }
            Request::Ack { view, bytes } => {
                self.views.get(&view).inspect(|view| view.acknowledge(bytes));
                Ok(Reply::Done)
            }
            Request::OpenConversation { view, of } => self.open_conversation(view, of),
            Request::CloseConversation { view } => {
                if self.conversation.take_if(|open| open.view == view).is_some() {
                    self.bookmark = Bookmark::default();
                }
                Ok(Reply::Done)
            }
            Request::Input { terminal, seq, stamp } => {
                let view =
                    self.views.values().find(|it| it.terminal == terminal && !it.has_ended());
                let view = view.map(|view| (view.keyboard(), view.drawn.clone()));
                let keys = Keys::Raw { bytes: body.into(), view };
                self.input_queue.queue(Input { call, terminal, seq, stamp, keys }).await;
                return None;
            }
            Request::Send { terminal, seq, text, enter, stamp, id, force } => {
                let message =
                    Message { text, enter, force: force == Some(true), ..Message::default() };
                let keys = Keys::Text { message, id };
                self.input_queue.queue(Input { call, terminal, seq, stamp, keys }).await;
                return None;
            }
            Request::Clock => Ok(Reply::Clock { clock: self.devices.0.messages.clock() }),
            Request::Resize { terminal, size } => {
                terminals::resize(&self.devices.0.hub, &terminal, size).await
            }
            Request::UploadStart { name, size } => self.uploads.start(&name, size).await,
            Request::UploadChunk { upload } => self.uploads.append(upload, body).await,
            Request::UploadFinish { upload } => self.uploads.finish(upload).await,
            Request::UploadCancel { upload } => self.uploads.cancel(upload),
            Request::Subscribe { subscription } => self.subscribe(subscription).await,
            Request::SetNotifications { notifications } => {
                let edited = self.edit_device(move |device| device.notifications = notifications);
                edited.await.map(|_| Reply::Done)
            }
            slow => return self.in_background(call, slow).err().map(Err),
        })
    }

    /// The work is finished even if the connection ends, so that nothing is left half done.
    fn in_background(&self, call: Option<u32>, request: Request) -> DeviceResult<()> {
        let place = (self.in_progress.clone().try_acquire_owned())
            .map_err(|_| Failure::busy("Too many requests are in progress."))?;
        let (devices, device, outbox) =
            (self.devices.clone(), self.device.clone(), self.outbox.clone());
        let (bookmark, glances) = (self.bookmark.clone(), self.glances);
        tokio::spawn(async move {
            let outcome = match scripts::carry_out(&devices, &outbox, request).await {
                Ok(outcome) => outcome,
                Err(request) => {
                    carry_out_slowly(&devices, device, bookmark, glances, request).await
                }
            };
            outbox.report(call, outcome).await;
            drop(place);
        });
        Ok(())
    }

    fn watch_alerts(&mut self) -> DeviceResult {
        if !std::mem::replace(&mut self.hears_alerts, true) {
            let (mut alerts, outbox) = (self.devices.alerts().own(), self.outbox.clone());
            tokio::spawn(async move {
                while !outbox.is_closed() {
                    tokio::select! {
                        () = outbox.closed() => {}
                        alert = alerts.recv() => if let Ok(alert) = alert {
                            outbox.send(Event::Alert { alert }, Vec::new()).await;
                        },
                    }
                }
            });
        }
        Ok(Reply::Done)
    }

    async fn open_view(
        &mut self,
        view: u32,
        terminal: st_core::ids::TerminalId,
        history_bytes: Option<u32>,
    ) -> DeviceResult {
        self.views.retain(|&number, open| number != view && !open.has_ended());
        if self.views.len() >= MAX_VIEWS {
            return Err(Failure::busy("Too many terminals are open on this device."));
        }
        let hub = &self.devices.0.hub;
        let opened = View::open(hub, &terminal, view, history_bytes, self.outbox.clone()).await?;
        self.views.insert(view, opened);
        if !self.glances {
            hub.seen(&terminal);
        }
        Ok(Reply::Done)
    }

    fn open_conversation(&mut self, view: u32, of: String) -> DeviceResult {
        let (hub, terminal) = (&self.devices.0.hub, of.parse().ok());
        self.conversation = Some(conversations::follow(hub, of, view, self.outbox.clone())?);
        self.bookmark = Bookmark::default();
        if let Some(terminal) = terminal.filter(|_| !self.glances) {
            hub.seen(&terminal);
        }
        Ok(Reply::Done)
    }

    async fn subscribe(&self, subscription: Option<wire::Subscription>) -> DeviceResult {
        if let Some(Err(error)) = subscription.as_ref().map(Target::new) {
            return Err(Failure::invalid(format!("{error:#}")));
        }
        if self.edit_device(move |device| device.subscribe(subscription)).await? == Some(false) {
            let message = "The push service has ended this subscription.";
            return Err(Failure::new(FailureCode::SubscriptionEnded, message));
        }
        Ok(Reply::Done)
    }

    /// `None` if the device was revoked meanwhile.
    async fn edit_device<T: Send + 'static>(
        &self,
        edit: impl FnOnce(&mut Device) -> T + Send + 'static,
    ) -> DeviceResult<Option<T>> {
        let id = self.device.clone();
        Ok(self.devices.0.registry.change(move |paired| paired.device_mut(&id).map(edit)).await?)
    }
}

async fn carry_out_slowly(
    devices: &Devices,
    device: String,
    bookmark: Bookmark,
    glances: bool,
    request: Request,
) -> DeviceResult {
    let shared = &devices.0;
    let hub = &shared.hub;
    match request {
        Request::Answer { dialog, choice } => shared.dialogs.pick(&dialog, choice).await,
        Request::AnswerCard { stamp: Some(stamp), .. } if shared.messages.is_late(&stamp.at) => {
            Err(Failure::new(FailureCode::Late, HELD_UP))
        }
        Request::AnswerCard { card, answer, .. } => shared.dialogs.answer(&card, answer).await,
        Request::Settle { id, at } => {
            shared.messages.settle(&device, &id, &at).await.map(|()| Reply::Done)
        }
        Request::Start { cwd, agent, name, size } => {
            terminals::start(hub, &cwd, agent, name, size).await
        }
        Request::Rename { terminal, name } => terminals::rename(hub, &terminal, name).await,
        Request::End { terminal } => terminals::end(hub, &terminal).await,
        Request::Directories { prefix } => {
            let (home, listing) = (st_os::dirs::home()?, hub.listing().borrow().clone());
            let suggest = move || directories::suggest(&prefix, &home, &listing);
            Ok(Reply::Directories { directories: tokio::task::spawn_blocking(suggest).await? })
        }
        Request::TestPush => {
            notifier::test(devices, &device).await?;
            Ok(Reply::Done)
        }
        Request::HooksStatus => shared.hooks.status().await,
        Request::InstallHooks { agents } => shared.hooks.install(agents).await,
        Request::SetHooksAuto { on } => shared.hooks.set_auto(on).await,
        Request::LimitRun { run, change } => runs::limit(hub, &device, &run, change).await,
        Request::StopRun { run } => runs::stop(hub, &run).await,
        Request::RunProfiles { cwd } => super::run_plans::profiles(hub, &cwd).await,
        Request::PlanRun { wanted } => shared.run_plans.make(hub, device, wanted).await,
        Request::StartRun { run } => shared.run_plans.start(hub, &device, &run).await,
        Request::DiscardPlan { run } => shared.run_plans.discard(hub, &device, &run).await,
        Request::OlderItems { of, before } => {
            conversations::older(hub, &of, before, bookmark).await
        }
        Request::WholeItem { of, item } => conversations::whole_item(hub, &of, item).await,
        Request::WaitingCall { of, prompt } => conversations::waiting_call(hub, &of, &prompt).await,
        Request::LastReply { of } => conversations::last_reply(hub, &of).await,
        Request::Usage { by, days, time_zone } => usage::report(hub, by, days, time_zone).await,
        Request::Project { cwd } => reviews::project(hub, &cwd).await,
        Request::StartTask { task } => tasks::start(hub, task).await,
        Request::Worktrees => reviews::worktrees(hub).await,
        Request::Diff { kind, name, part } => {
            shared.reviews.open(hub, (kind, name), part, !glances).await
        }
        Request::DiffPage { diff, file, from } => shared.reviews.page(&diff, file, from).await,
        Request::Merge { diff, squash, message } => {
            shared.reviews.merge(hub, &diff, squash, message).await
        }
        Request::Apply { diff } => shared.reviews.apply(hub, &diff).await,
        Request::Losses { worktree } => reviews::losses(hub, &worktree).await,
        Request::Discard { worktree, losses } => reviews::discard(hub, &worktree, losses).await,
        Request::Unpair => {
            shared.registry.withdraw(move |paired| paired.remove(&device)).await?;
            Ok(Reply::Done)
        }
        _ => Err(unsupported()),
    }
}

fn misunderstood(json: &[u8], error: &serde_json::Error) -> Result<(Option<u32>, Failure)> {
    #[derive(Deserialize)]
    struct Envelope {
        call: Option<u32>,
        r#type: String,
    }
    let envelope: Envelope = serde_json::from_slice(json)?;
    let failure =
        if error.to_string().starts_with(&format!("unknown variant `{}`", envelope.r#type)) {
            unsupported()
        } else {
            Failure::invalid(format!("The request is malformed: {error}"))
        };
    Ok((envelope.call, failure))
}

fn unsupported() -> Failure {
    Failure::new(FailureCode::Unsupported, "This machine's st is too old for that; upgrade it.")
}
