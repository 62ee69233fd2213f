//! The streams and pinned slots with which one device is fed.

use std::ops::Range;

use bytemuck::Pod;
use gpu_device::{Device, Relay, SliceMut, Stream};
use pinned_mem::Ring;

use crate::Result;

pub(super) struct Transport {
    /// Where all arithmetic runs.
    pub stream: Stream,
    pub relay: Relay,
    pub ring: Ring,
}

impl Transport {
    pub fn new(device: &Device, slot_bytes: usize) -> Result<Self> {
        Ok(Self {
            stream: device.stream()?,
            relay: Relay::new(device)?,
            ring: Ring::new(device, slot_bytes),
        })
    }

    /// Passes `range` through the two halves of `slots` in equal chunks, so that each is loaded
    /// while `work` runs on the one before. Loading starts once the work queued so far is done.
    pub fn stream_chunks<'a, T: Pod>(
        &mut self,
        range: Range<usize>,
        slots: SliceMut<'a, T>,
        mut load: impl FnMut(&Stream, &mut Ring, usize, SliceMut<'a, T>) -> Result<()>,
        mut work: impl FnMut(usize, SliceMut<'a, T>) -> Result<()>,
    ) -> Result<()> {
        if range.is_empty() {
            return Ok(());
        }
        let Self {
            stream,
            relay,
            ring,
        } = self;
        let step = range.len().div_ceil(range.len().div_ceil(slots.len() / 2));
        relay.follow(stream)?;
        range.clone().step_by(step).try_for_each(|first| {
            let slot =
                |slot: usize| slots.slice(slot * step..slot * step + step.min(range.end - first));
            relay.pass(
                stream,
                |loader, at| load(loader, ring, first, slot(at)),
                |at| work(first, slot(at)),
            )
        })
    }
}
