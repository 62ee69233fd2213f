//! Whole sums, from wherever their bases and scalars are.

use blstrs::Scalar;
use fr_field::{Fr, SameBits};
use gpu_device::{Arena, Buffer, Error, Relay, Result, Slice, SliceMut, Stream};
use pinned_mem::Ring;

use crate::plan::even_share;
use crate::sum::MAX_LEN;
use crate::{BitReversed, Chunk, Natural, Plan, Point, Points, Raw, Sum, Tuning};

/// Host data goes in about this many chunks, so that little time passes before the first arrives.
const HOST_CHUNKS: usize = 8;
const MIN_HOST_CHUNK: usize = 1 << 18;

/// More scalars at once than this gain almost nothing, and each takes some 150 bytes of scratch.
const MAX_PIECE: usize = 1 << 26;

/// A sum's bases.
#[derive(Clone, Copy, Debug)]
pub enum Bases<'a, P: Point> {
    /// Streamed to the device in chunks, behind the arithmetic.
    Host(&'a [P]),
    /// Already there.
    Device(Slice<'a, Raw<P>>),
}

/// A sum's scalars.
#[derive(Clone, Copy, Debug)]
pub enum Scalars<'a> {
    /// Streamed to the device in chunks, behind the arithmetic.
    Host(&'a [Scalar]),
    /// Already there.
    Device(Slice<'a, Fr>),
    /// Already there, as a transform left them.
    DeviceBitReversed(Slice<'a, Fr>),
}

macro_rules! conversions {
    ($([$($generics:tt)*] $value:ident: $from:ty => $to:ty = $body:expr;)*) => {$(
        impl<'a, $($generics)*> From<$from> for $to {
            fn from($value: $from) -> Self {
                $body
            }
        }
    )*};
}

conversions! {
    [P: Point] points: &'a [P] => Bases<'a, P> = Self::Host(points);
    [P: Point] points: &'a Vec<P> => Bases<'a, P> = Self::Host(points);
    [P: Point] points: &'a Points<P> => Bases<'a, P> = Self::Device(points.0.view());
    [] scalars: &'a [Scalar] => Scalars<'a> = Self::Host(scalars);
    [] scalars: &'a Vec<Scalar> => Scalars<'a> = Self::Host(scalars);
    [] scalars: &'a Buffer<Fr> => Scalars<'a> = Self::Device(scalars.view());
    [] scalars: Natural<SliceMut<'a, Fr>> => Scalars<'a> = Self::Device(*scalars.0);
    [] scalars: BitReversed<SliceMut<'a, Fr>> => Scalars<'a> = Self::DeviceBitReversed(*scalars.0);
}

/// Runs sums on one stream, and keeps its device memory and pinned memory for the next.
///
/// It takes what the sum at hand can use, within the device's budget: with less, it is slower.
#[derive(Debug)]
pub struct Msm {
    stream: Stream,
    memory: Option<Buffer<u8>>,
    /// The way for host data, once there has been some.
    transport: Option<(Relay, Ring)>,
    plan: Option<Plan>,
    tuning: Tuning,
}

impl Msm {
    /// Sums that run on `stream`, in order with its other work.
    pub fn new(stream: &Stream) -> Self {
        Self {
            stream: stream.clone(),
            memory: None,
            transport: None,
            plan: None,
            tuning: Tuning::default(),
        }
    }

    /// Uses `plan` for every sum, or with `None` goes back to choosing one for each.
    pub fn set_plan(&mut self, plan: Option<Plan>) {
        self.plan = plan;
    }

    /// Prefers measured plans to the cost model's, where they fit in memory.
    pub fn set_tuning(&mut self, tuning: Tuning) {
        self.tuning = tuning;
    }

    /// The sum of `scalars[i] * bases[i]`. The two must be equally long.
    pub fn run<'a, P: Point>(
        &mut self,
        bases: impl Into<Bases<'a, P>>,
        scalars: impl Into<Scalars<'a>>,
    ) -> Result<P::Curve> {
        let (bases, scalars, stream) = (bases.into(), scalars.into(), &self.stream);
        let (len, host_base_bytes) = match bases {
            Bases::Host(points) => (points.len(), size_of::<P>()),
            Bases::Device(points) => (points.len(), 0),
        };
        let (scalar_count, host_scalar_bytes) = match scalars {
            Scalars::Host(scalars) => (scalars.len(), size_of::<Scalar>()),
            Scalars::Device(scalars) | Scalars::DeviceBitReversed(scalars) => (scalars.len(), 0),
        };
        Error::check_len("the scalars, one for each base", len, scalar_count)?;
        Error::check_limit("the number of bases", MAX_LEN, len)?;

        let (device, streamed_bytes) = (stream.device(), host_base_bytes + host_scalar_bytes);
        let budget = device.available_bytes()? + self.memory.as_ref().map_or(0, Buffer::len);
        let wanted = if streamed_bytes == 0 {
            len
        } else {
            len.div_ceil(HOST_CHUNKS).max(MIN_HOST_CHUNK)
        };
        let mut chunk_len = wanted.min(len).clamp(1, MAX_PIECE);
        let tuned = self.tuning.get::<P>(len).filter(|plan| {
            plan.bucket_bytes::<P>() + plan.scratch_bytes::<P>(device, chunk_len) <= budget
        });
        let plan = self
            .plan
            .or(tuned)
            .unwrap_or_else(|| Plan::fastest::<P>(device, len, chunk_len, budget));
        let bytes_for = |chunk: usize| {
            let slots = [host_base_bytes, host_scalar_bytes]
                .map(|each| Arena::bytes_for::<u8>(2 * chunk * each));
            plan.bucket_bytes::<P>() + plan.scratch_bytes::<P>(device, chunk) + slots[0] + slots[1]
        };
        while chunk_len > 1 && bytes_for(chunk_len) > budget {
            chunk_len = chunk_len.div_ceil(2);
        }
        let memory = match self
            .memory
            .take()
            .filter(|memory| memory.len() >= bytes_for(chunk_len))
        {
            Some(memory) => memory,
            None => device.buffer(bytes_for(chunk_len))?,
        };
        let mut arena = Arena::new(self.memory.insert(memory));

        let mut sum = Sum::new(stream, plan, &mut arena)?;
        let base_slots = arena.take::<Raw<P>>(if host_base_bytes > 0 {
            2 * chunk_len
        } else {
            0
        })?;
        let scalar_slots = arena.take::<Fr>(if host_scalar_bytes > 0 {
            2 * chunk_len
        } else {
            0
        })?;
        let slot_bytes = (chunk_len * streamed_bytes).min(Ring::SLOT_BYTES);
        let transport = match self
            .transport
            .take()
            .filter(|(_, ring)| ring.slot_bytes() >= slot_bytes)
        {
            Some(transport) => transport,
            None => (Relay::new(device)?, Ring::new(device, slot_bytes)),
        };
        let (relay, ring) = self.transport.insert(transport);

        let chunk_len = even_share(len, chunk_len);
        for first in (0..len).step_by(chunk_len) {
            let range = first..len.min(first + chunk_len);
            let slot = |slot: usize| slot * chunk_len..slot * chunk_len + range.len();
            let load = |loader: &Stream, at| {
                if let Bases::Host(points) = bases {
                    ring.upload(
                        loader,
                        P::as_raw(&points[range.clone()]),
                        base_slots.slice(slot(at)),
                    )?;
                }
                if let Scalars::Host(scalars) = scalars {
                    ring.upload(
                        loader,
                        Scalar::as_raw(&scalars[range.clone()]),
                        scalar_slots.slice(slot(at)),
                    )?;
                }
                Ok(())
            };
            relay.pass(stream, load, |at| {
                let points = match bases {
                    Bases::Host(_) => *base_slots.slice(slot(at)),
                    Bases::Device(points) => points.slice(range.clone()),
                };
                match scalars {
                    Scalars::Host(_) => sum.add(
                        Chunk::<P> { points, first: 0 },
                        Natural(*scalar_slots.slice(slot(at))),
                        arena,
                    ),
                    Scalars::Device(scalars) => {
                        sum.add(Chunk { points, first }, Natural(scalars), arena)
                    }
                    Scalars::DeviceBitReversed(scalars) => {
                        sum.add(Chunk { points, first }, BitReversed(scalars), arena)
                    }
                }
            })?;
        }
        sum.finish(arena)
    }
}
