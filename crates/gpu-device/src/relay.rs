//! Double buffering: loading the next chunk while the device works on this one.

use crate::{Device, Error, Event, Result, Stream};

/// Hides transfers behind kernels, with a stream of its own and two slots that the caller owns.
#[derive(Debug)]
pub struct Relay {
    loader: Stream,
    /// When each slot's last chunk has been used.
    used: [Option<Event>; 2],
    next: usize,
}

impl Relay {
    /// A relay for `device`.
    pub fn new(device: &Device) -> Result<Self> {
        Ok(Self {
            loader: device.stream()?,
            used: [None, None],
            next: 0,
        })
    }

    /// The stream on which chunks are loaded.
    pub fn loader(&self) -> &Stream {
        &self.loader
    }

    /// Holds back later loads until `worker` has done what it has queued. Call it when the slots
    /// are memory that `worker` has been using for something else.
    pub fn follow(&mut self, worker: &Stream) -> Result<()> {
        self.loader.wait(&worker.record()?)
    }

    /// Passes one chunk through slot 0 or 1, in turn.
    ///
    /// `load` queues the slot's filling on the stream that it is given, and `work` queues kernels
    /// on `worker`. Those wait for the load, and the slot's next load waits for them.
    pub fn pass<E: From<Error>>(
        &mut self,
        worker: &Stream,
        load: impl FnOnce(&Stream, usize) -> Result<(), E>,
        work: impl FnOnce(usize) -> Result<(), E>,
    ) -> Result<(), E> {
        let slot = self.next;
        self.next ^= 1;
        if let Some(used) = self.used[slot].take() {
            self.loader.wait(&used)?;
        }
        // Even after a failure, part of either side may be queued, and the other must wait for it.
        let loaded = load(&self.loader, slot);
        worker.wait(&self.loader.record()?)?;
        let worked = loaded.and_then(|()| work(slot));
        self.used[slot] = Some(worker.record()?);
        worked
    }
}
