//! Answering clients.

use std::time::Instant;

use super::attached_tty::{Link, TtyOptions};
use super::client::{Client, Role};
use super::view::{View, ViewOptions};
use super::{ClientId, Core, Effect, catch_fault};
use crate::protocol::{Event, Frame, Info, Refusal, Request, VERSION};

const MAX_VIEWERS: usize = 64;

impl Core {
    pub(super) fn receive(&mut self, id: ClientId, bytes: &[u8], now: Instant) {
        if let Some(index) = self.index(id) {
            self.clients[index].channel.receive(bytes);
            self.answer_requests(index, now);
        }
    }

    pub(super) fn answer_requests(&mut self, index: usize, now: Instant) {
        while !matches!(self.clients[index].role, Role::Lending(_))
            && let Some(frame) = self.clients[index].channel.next_frame()
        {
            let answer = match frame {
                Frame::Message(request) => catch_fault(|| self.answer(index, request, now))
                    .unwrap_or_else(|| {
                        self.terminal.replace_screen();
                        Err(Refusal::Fault)
                    }),
                Frame::Bytes(input) => {
                    match &mut self.clients[index].role {
                        Role::Viewing(view) => view.take_input(&input, &mut self.terminal, now),
                        Role::Attached(tty) if !tty.is_lent() => self.take_keys(index, &input, now),
                        _ => {}
                    }
                    Ok(None)
                }
                Frame::Unknown => Err(Refusal::Unsupported),
            };
            if let Some(event) = answer.unwrap_or_else(|reason| Some(Event::Refused { reason })) {
                self.clients[index].channel.send(&event);
            }
        }
    }

    fn answer(
        &mut self,
        index: usize,
        request: Request,
        now: Instant,
    ) -> Result<Option<Event>, Refusal> {
        let client = &mut self.clients[index];
        match request {
            Request::Info => return Ok(Some(self.info())),
            Request::Read { history } => {
                return Ok(Some(Event::Screen(self.terminal.snapshot(history))));
            }
            Request::Type(typing) => self.terminal.type_in(&typing)?,
            Request::Resize { size } => self.resize(size, None),
            Request::Rename { name } => {
                self.record.name = name;
                self.effects.push_back(Effect::SaveRecord);
                self.tell_watchers(&self.info());
            }
            Request::Showing { terminal } if matches!(client.role, Role::Asking) => {
                client.role = Role::Showing { terminal, in_background: false };
            }
            unanswered => return self.follow(index, unanswered, now).map(|()| None),
        }
        Ok(Some(Event::Done))
    }

    /// The requests that have no answer of their own.
    fn follow(&mut self, index: usize, request: Request, now: Instant) -> Result<(), Refusal> {
        let crowded =
            self.clients.iter().filter(|client| client.is_viewer()).count() >= MAX_VIEWERS;
        let Client { id, channel, role } = &mut self.clients[index];
        match (request, &mut *role) {
            (Request::Attach { .. } | Request::AttachStreamed { .. } | Request::View { .. }, _)
                if crowded =>
            {
                return Err(Refusal::Crowded);
            }
            (Request::Attach { read_only, detach_key, after_enter }, Role::Asking) => {
                *role = Role::Lending(TtyOptions {
                    read_only,
                    detach_key,
                    after_enter,
                    under_shell: false,
                });
                self.effects.push_back(Effect::OpenTty(*id));
            }
            (
                Request::AttachStreamed {
                    read_only,
                    detach_key,
                    after_enter,
                    under_shell,
                    size,
                    window,
                },
                Role::Asking,
            ) => {
                let options = TtyOptions { read_only, detach_key, after_enter, under_shell };
                self.attach(index, Link::streamed(window), options, size, now);
                self.clients[index].channel.send(&Event::Done);
            }
            (Request::View { window, history_bytes, afresh }, Role::Asking) => {
                let options = ViewOptions { window, history_bytes, afresh };
                let view = View::open(options, &self.terminal.screen, channel, now);
                *role = Role::Viewing(Box::new(view));
            }
            (Request::Watch { after }, Role::Asking) => self.start_watch(index, after),
            (Request::Ack { bytes }, Role::Viewing(view)) => view.acknowledge(bytes),
            (Request::Ack { bytes }, Role::Attached(tty)) => tty.acknowledge(bytes),
            (Request::Alert { text }, Role::Attached(tty)) => tty.feed.interject(text.as_bytes()),
            (Request::Detach, Role::Attached(tty)) => tty.leaving = true,
            (Request::WindowChanged, _) => self.effects.push_back(Effect::MeasureTty(*id)),
            (Request::WindowResized { size }, _) => self.window_resized(index, size),
            (Request::Kill, _) => self.begin_ending(now),
            // These can cross with the viewer's farewell.
            (Request::Ack { .. } | Request::Alert { .. } | Request::Detach, _) => {}
            _ => return Err(Refusal::Unsupported),
        }
        Ok(())
    }

    fn start_watch(&mut self, index: usize, after: u64) {
        let (info, signals) = (self.info(), &self.terminal.signals);
        let Client { channel, role, .. } = &mut self.clients[index];
        channel.send(&info);
        signals.after(after).for_each(|signal| channel.send(&signal));
        channel.send(&Event::CaughtUp { lost: signals.lost_after(after) });
        *role = Role::Watching(signals.last());
    }

    pub(super) fn serve_watchers(&mut self, now: Instant) {
        if self.terminal.signals.take_activity(now) {
            self.tell_watchers(&Event::Activity);
        }
        let signals = &self.terminal.signals;
        for Client { channel, role, .. } in &mut self.clients {
            if let Role::Watching(sent) = role
                && *sent < signals.last()
                && channel.has_room()
            {
                if signals.lost_after(*sent) {
                    channel.send(&Event::CaughtUp { lost: true });
                }
                signals.after(*sent).for_each(|signal| channel.send(&signal));
                *sent = signals.last();
            }
        }
    }

    pub(super) fn tell_watchers(&mut self, event: &Event) {
        for Client { channel, role, .. } in &mut self.clients {
            // Only activity repeats without end, and the first report of it says all there is to say.
            if matches!(role, Role::Watching(_))
                && (channel.has_room() || *event != Event::Activity)
            {
                channel.send(event);
            }
        }
    }

    pub(super) fn info(&self) -> Event {
        let showing = self.clients.iter().filter_map(|client| match &client.role {
            Role::Showing { terminal, .. } => Some(terminal.clone()),
            _ => None,
        });
        Event::Info(Info {
            protocol: VERSION,
            record: self.record.clone(),
            size: self.terminal.screen.size(),
            exit_code: self.terminal.exit_code,
            showing: showing.collect(),
        })
    }
}
