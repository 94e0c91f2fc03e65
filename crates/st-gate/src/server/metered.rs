//! A reply on its way back, chunk by chunk, and what its request is settled at.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::Bytes;
use http_body_util::BodyExt;
use hyper::body::{Body, Frame, Incoming, SizeHint};
use st_core::digest::sha256;
use st_core::run::Usage;
use tokio::time::timeout;

use super::admission::Reservation;
use super::{Shared, locked};
use crate::apis::meter::{Meter, Outcome};
use crate::apis::{Api, Bounded};
use crate::budget::Worst;
use crate::ledger::{Entry, Kept, Settlement};
use crate::prices::Billed;

/// How long the gate waits for the next word of a reply that nobody else is waiting for.
pub const ABANDONED_SILENCE: Duration = Duration::from_secs(300);
/// The ledger takes no more names of unknown fields.
const MAX_ECHOES: usize = 64;

/// An open reservation, which is settled by what the meter has seen when this is dropped.
pub struct Bill {
    shared: Arc<Shared>,
    meter: Meter,
    bounded: Bounded,
    worst: Worst,
    reservation: Reservation,
}

impl Bill {
    pub fn new(
        shared: Arc<Shared>,
        api: &dyn Api,
        bounded: Bounded,
        worst: Worst,
        reservation: Reservation,
    ) -> Self {
        Self { shared, meter: Meter::new(api.reader()), bounded, worst, reservation }
    }

    /// Whether more is to come.
    fn takes(&mut self, frame: Option<&hyper::Result<Frame<Bytes>>>) -> bool {
        let chunk = frame.and_then(|frame| frame.as_ref().ok()?.data_ref());
        chunk.inspect(|chunk| self.meter.feed(chunk)).is_some() && !self.meter.reader.is_done()
    }

    fn cost(&self, billed: &Billed) -> Option<u64> {
        self.worst.price.as_ref().map(|price| price.cost(billed, self.worst.extras.hour_cache))
    }

    fn learn(&mut self, usage: Usage) {
        let Bounded { model, facts, .. } = &self.bounded;
        if usage.prompt() > 0 {
            locked(&self.shared.prompts).remember(model, &facts.prompt, usage.prompt());
        }
        let prompt = usage.prompt().min(self.worst.prompt);
        self.reservation.next = Worst { prompt, ..self.worst.clone() }.least();
        for field in self.meter.reader.novel_fields() {
            let mut durable = locked(&self.shared.durable);
            let echoes = &durable.state().echoes;
            if echoes.len() < MAX_ECHOES && !echoes.contains(&field) {
                durable.record_or_remember(Entry::Echo { field });
            }
        }
    }
}

impl Drop for Bill {
    fn drop(&mut self) {
        let (outcome, message) = (self.meter.finish(), self.meter.reader.id().map(sha256));
        self.reservation.settlement = match outcome {
            Outcome::Billed(billed) => {
                self.learn(billed.usage);
                Settlement::Answered { usage: billed.usage, nano_usd: self.cost(&billed), message }
            }
            Outcome::NotRun => Settlement::Rejected { status: 200 },
            Outcome::Partial { why, mut prompt, most_output } => {
                self.learn(prompt.usage);
                let ceiling = self.reservation.ceiling.saturating_add(self.worst.reply.besides);
                prompt.usage.output_tokens = most_output.map_or(ceiling, |most| most.min(ceiling));
                // The region may be named only at the end.
                prompt.surcharge_percent = self.worst.extras.surcharge_percent;
                let kept = Kept { tokens: prompt.usage.total(), nano_usd: self.cost(&prompt) };
                Settlement::Unknown { why: why.into(), message, kept: Some(kept) }
            }
            Outcome::Unknown(why) => Settlement::Unknown { why: why.into(), message, kept: None },
        };
    }
}

pub struct Metered {
    /// `None` only while it is dropped.
    body: Option<Incoming>,
    bill: Option<Bill>,
}

impl Metered {
    pub fn new(body: Incoming, bill: Option<Bill>) -> Self {
        Self { body: Some(body), bill }
    }
}

/// The client has left, as at Esc. Hanging up would leave the cost unknown and the whole
/// reservation spent, so the reply is read to its figures.
impl Drop for Metered {
    fn drop(&mut self) {
        let (Some(mut body), Some(mut bill)) = (self.body.take(), self.bill.take()) else { return };
        let Ok(runtime) = tokio::runtime::Handle::try_current() else { return };
        runtime.spawn(async move {
            let shared = bill.shared.clone();
            let read = async {
                while let Ok(frame) = timeout(ABANDONED_SILENCE, body.frame()).await
                    && bill.takes(frame.as_ref())
                {}
            };
            tokio::select! {
                () = read => {}
                () = shared.closing() => {}
            }
        });
    }
}

impl Body for Metered {
    type Data = Bytes;
    type Error = hyper::Error;

    fn poll_frame(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<hyper::Result<Frame<Bytes>>>> {
        let Self { body: Some(body), bill } = self.get_mut() else { return Poll::Ready(None) };
        let frame = ready!(Pin::new(&mut *body).poll_frame(context));
        // Before the last chunk goes on, so that the client's next request finds the budget free.
        bill.take_if(|bill| !bill.takes(frame.as_ref()) || body.is_end_stream());
        Poll::Ready(frame)
    }

    fn size_hint(&self) -> SizeHint {
        self.body.as_ref().map(Body::size_hint).unwrap_or_default()
    }
}
