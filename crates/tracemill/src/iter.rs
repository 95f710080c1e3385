//! Reading a trace one item at a time.
//!
//! Events borrow the trace's buffers, which the next step may reuse. `Iterator` cannot express that, so these have a
//! `next` of their own, for use with `while let`.

use crate::{Error, Event, Handlers, Item, RunError, Trace};
use std::ops::ControlFlow;

impl Trace {
    /// Events, loss and damage, in time order.
    pub fn items(&mut self) -> Items<'_> {
        Items { trace: self }
    }

    /// Events in time order. Loss and damage come as errors, after which reading can go on.
    pub fn events(&mut self) -> Events<'_> {
        Events { items: self.items(), lossy: false }
    }

    /// Passes the rest of the trace to `handlers`, each of which gets `state`, until it ends or one of them stops it.
    ///
    /// Names and typed fields are [checked](Handlers::check) first. After a stop or an error, call it again to go on.
    pub fn run<S>(&mut self, handlers: &mut Handlers<'_, S>, state: &mut S) -> Result<(), RunError> {
        handlers.check(self.event_descs())?;
        loop {
            let (batch, mut position) = (&self.batch, self.position);
            while batch.event(position).is_some_and(|event| handlers.is_known_to_skip(event.desc())) {
                position += 1;
            }
            self.position = position;
            if self.dispatch_any(handlers, state)?.is_break() {
                return Ok(());
            }
        }
    }

    /// Kept apart, so that the loop over unwanted events puts none of them together.
    #[inline(never)]
    fn dispatch_any<S>(&mut self, handlers: &mut Handlers<'_, S>, state: &mut S) -> Result<ControlFlow<()>, RunError> {
        self.items().next().map_or(Ok(ControlFlow::Break(())), |item| handlers.dispatch(state, item))
    }
}

/// The items of a trace. See [`Trace::items`].
#[derive(Debug)]
pub struct Items<'t> {
    trace: &'t mut Trace,
}

impl Items<'_> {
    /// The next item, or `None` at the end.
    #[inline(always)]
    #[expect(clippy::should_implement_trait, reason = "the item borrows the iterator")]
    pub fn next(&mut self) -> Option<Item<'_>> {
        if self.trace.position >= self.trace.batch.len() && !self.trace.refill() {
            return None;
        }
        self.trace.position += 1;
        self.trace.batch.get(self.trace.position - 1)
    }

    fn peek(&mut self) -> Option<Item<'_>> {
        if self.trace.position >= self.trace.batch.len() {
            self.trace.refill();
        }
        self.trace.batch.get(self.trace.position)
    }
}

/// The events of a trace. See [`Trace::events`].
#[derive(Debug)]
pub struct Events<'t> {
    items: Items<'t>,
    lossy: bool,
}

impl Events<'_> {
    /// Skips loss and damage. [`Trace::damage`] still tells of the latter.
    #[must_use]
    pub fn lossy(self) -> Self {
        Self { lossy: true, ..self }
    }

    /// The next event, or `None` at the end. After [`Error::Loss`] or [`Error::Damage`], call it again to go on.
    #[inline(always)]
    #[expect(clippy::should_implement_trait, reason = "the event borrows the iterator")]
    pub fn next(&mut self) -> Result<Option<Event<'_>>, Error> {
        if self.items.trace.batch.event(self.items.trace.position).is_none() && !self.reach_event()? {
            return Ok(None);
        }
        let trace = &mut *self.items.trace;
        trace.position += 1;
        Ok(trace.batch.event(trace.position - 1))
    }

    /// Moves on until the next item is an event. Returns false at the end of the trace.
    #[inline(never)]
    fn reach_event(&mut self) -> Result<bool, Error> {
        loop {
            let gap = match self.items.peek() {
                None => return Ok(false),
                Some(Item::Event(_)) => return Ok(true),
                Some(Item::Loss(loss)) => Some(Error::Loss(loss.clone().into())),
                Some(Item::Damage(damage)) => Some(Error::Damage(damage.clone().into())),
                Some(_) => None,
            };
            self.items.trace.position += 1;
            gap.filter(|_| !self.lossy).map_or(Ok(()), Err)?;
        }
    }
}
