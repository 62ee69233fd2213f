//! A batch's packed witnesses on the device.

use blstrs::Scalar;
use gpu_device::{Arena, SliceMut};
use gpu_msm::{Fr, SameBits};
use r1cs_synth::Witness;

use super::transport::Transport;
use crate::{Job, Result};

/// The most device memory that a witness of this many bitmap words and wide values takes.
pub(super) fn bytes_for(words: usize, wide: usize) -> usize {
    Arena::bytes_for::<u32>(words) + Arena::bytes_for::<u32>(wide) + Arena::bytes_for::<Fr>(wide)
}

/// How many wide values surely fit in `bytes`, beside a bitmap of this many words.
pub(super) fn wide_values_within(words: usize, bytes: usize) -> usize {
    bytes.saturating_sub(bytes_for(words, 1)) / (size_of::<u32>() + size_of::<Fr>())
}

pub(super) fn bytes_of(witness: &Witness) -> usize {
    bytes_for(witness.bits().len(), witness.wide_values().len())
}

/// One witness, and its place on the device.
#[derive(Clone, Copy)]
pub(super) struct Placed<'a> {
    pub job: Job<'a>,
    pub bits: SliceMut<'a, u32>,
    pub positions: SliceMut<'a, u32>,
    pub values: SliceMut<'a, Fr>,
}

/// Witnesses whose bitmaps lie end to end, as the sums of their bits need.
pub(super) struct Batch<'a> {
    pub bitmaps: SliceMut<'a, u32>,
    pub witnesses: Vec<Placed<'a>>,
}

impl<'a> Batch<'a> {
    /// Takes room for `jobs`, which all have one circuit, and uploads nothing yet.
    pub fn place(jobs: &[Job<'a>], arena: &mut Arena<'a>) -> Result<Self> {
        let words = jobs[0].witness.bits().len();
        let bitmaps = arena.take(jobs.len() * words)?;
        let place = |(index, &job): (usize, &Job<'a>)| {
            let (bits, wide) = (
                bitmaps.slice(index * words..(index + 1) * words),
                job.witness.wide_values().len(),
            );
            Ok(Placed {
                job,
                bits,
                positions: arena.take(wide)?,
                values: arena.take(wide)?,
            })
        };
        Ok(Self {
            bitmaps,
            witnesses: jobs.iter().enumerate().map(place).collect::<Result<_>>()?,
        })
    }
}

impl Placed<'_> {
    /// Copies the witness beside the work already queued. Work queued later waits for it.
    pub fn upload(
        &self,
        Transport {
            stream,
            relay,
            ring,
        }: &mut Transport,
    ) -> Result<()> {
        let (loader, witness) = (relay.loader(), self.job.witness);
        ring.upload(loader, witness.bits(), self.bits)?;
        ring.upload(loader, witness.wide_positions(), self.positions)?;
        ring.upload(loader, Scalar::as_raw(witness.wide_values()), self.values)?;
        Ok(stream.wait(&loader.record()?)?)
    }
}
