//! Reading a trace one item at a time.
//!
//! Events borrow the trace's buffers, which the next step may reuse. `Iterator` cannot express that, so these have a
//! `next` of their own, for use with `while let`.

use crate::{Error, Event, Handlers, Item, RunError, Trace};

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
        let mut items = self.items();
        while let Some(item) = items.next() {
            if handlers.dispatch(state, item)?.is_break() {
                break;
            }
        }
        Ok(())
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
        self.peek()?;
        self.trace.position += 1;
        self.trace.batch.get(self.trace.position - 1)
    }

    #[inline(always)]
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
        while self.lossy && !matches!(self.items.peek(), None | Some(Item::Event(_))) {
            self.items.next();
        }
        match self.items.next() {
            Some(Item::Event(event)) => Ok(Some(event)),
            Some(Item::Loss(loss)) => Err(Error::Loss(loss.clone().into())),
            Some(Item::Damage(damage)) => Err(Error::Damage(damage.clone().into())),
            _ => Ok(None),
        }
    }
}
