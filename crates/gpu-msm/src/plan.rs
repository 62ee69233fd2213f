//! Choosing windows, and sizing what follows from them.

use gpu_device::{Arena, Device, Error, Kernel, Result};
use kernels::curve::{Jacobian, Xyzz};
use kernels::msm::{Accumulate, Record, Segments, Tiles, Windows};

use crate::Point;

/// The fewest and the most windows: 24 bits wide, and 3.
const WINDOW_COUNTS: std::ops::RangeInclusive<u32> = 11..=85;

/// What a bucket costs, in additions of a base: two full additions of 14 multiplications to reduce
/// it, against a little over 9, and its trips through memory.
const BUCKET_COST: f64 = 4.0;

/// The most digits that are sorted at once. Positions among them are counted in 32 bits.
const MAX_ENTRIES: usize = 1 << 30;

/// A thread's segment should be at least this long before a launch takes more than one wave of
/// threads, each of which leaves a partial to merge. More waves even out the multiprocessors.
const SEGMENT_LEN: usize = 256;
const MAX_WAVES: usize = 4;

/// How a sum's buckets are laid out, and so how much memory it takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Plan {
    pub(crate) windows: Windows,
    /// Digits for each scalar.
    pub(crate) rows: usize,
    pub(crate) bank_bits: u32,
    pub(crate) banks: usize,
    /// The logarithm of the most buckets that one row can reach.
    row_bits: u32,
}

impl Plan {
    /// The most bitmaps that one [`BitSums`](crate::BitSums) takes.
    pub const MAX_BITMAPS: usize = 23;

    /// The fastest plan for `len` scalars whose buckets fit in `bucket_budget` bytes, or else the
    /// smallest there is.
    pub fn for_scalars<P: Point>(len: usize, bucket_budget: usize) -> Self {
        let cost = |plan: &Self| (plan.rows * len) as f64 + BUCKET_COST * plan.buckets() as f64;
        let plans = WINDOW_COUNTS.map(Self::with_windows_unchecked);
        let fitting = plans.filter(|plan| plan.bucket_bytes::<P>() <= bucket_budget);
        fitting
            .min_by(|a, b| cost(a).total_cmp(&cost(b)))
            .unwrap_or(Self::with_windows_unchecked(*WINDOW_COUNTS.end()))
    }

    /// The plan that cuts scalars into `count` windows, from 11 to 85.
    pub fn with_windows(count: u32) -> Option<Self> {
        WINDOW_COUNTS
            .contains(&count)
            .then(|| Self::with_windows_unchecked(count))
    }

    fn with_windows_unchecked(count: u32) -> Self {
        let windows = Windows::new(count);
        let (bank_bits, row_bits) = (windows.bank_bits(), windows.bits(0) - 1);
        Self {
            windows,
            rows: count as usize,
            bank_bits,
            banks: (windows.first_bucket(count) >> bank_bits) as usize,
            row_bits,
        }
    }

    /// The plan for [`BitSums`](crate::BitSums) of `count` bitmaps: one row, and `2^count` buckets.
    pub fn for_bitmaps(count: usize) -> Result<Self> {
        Error::check_limit("the number of bitmaps in one sum", Self::MAX_BITMAPS, count)?;
        let bits = count as u32;
        Ok(Self {
            windows: Windows::new(*WINDOW_COUNTS.end()),
            rows: 1,
            bank_bits: bits,
            banks: 1,
            row_bits: bits,
        })
    }

    /// How many additions each full-width scalar takes.
    pub fn windows(&self) -> usize {
        self.rows
    }

    /// The memory that a sum keeps from start to finish.
    pub fn bucket_bytes<P: Point>(&self) -> usize {
        Arena::bytes_for::<Xyzz<P::Field>>(self.buckets())
    }

    /// The scratch memory with which a sum takes `len` scalars in one go. With less, down to that
    /// for one scalar, it takes them in pieces.
    pub fn scratch_bytes<P: Point>(&self, device: &Device, len: usize) -> usize {
        let len = len.clamp(1, self.max_piece());
        let (entries, threads) = (self.rows * len, self.threads::<P>(device, len));
        let words =
            [entries, len, self.groups(), self.buckets(), threads].map(Arena::bytes_for::<u32>);
        let sorting = words.iter().sum::<usize>() + Arena::bytes_for::<Record>(entries);
        let adding = sorting + Arena::bytes_for::<Xyzz<P::Field>>(threads);
        adding.max(Arena::bytes_for::<Jacobian<P::Field>>(self.bit_sums()))
    }

    /// The length of the equal pieces in which `len` scalars fit into `scratch` bytes.
    pub(crate) fn piece_len<P: Point>(
        &self,
        device: &Device,
        len: usize,
        scratch: usize,
    ) -> Result<usize> {
        let needed = self.scratch_bytes::<P>(device, 1);
        if needed > scratch {
            return Err(Error::OutOfMemory {
                needed,
                available: scratch,
            });
        }
        let (mut fits, mut too_long) = (1, len.min(self.max_piece()) + 1);
        while fits + 1 < too_long {
            let middle = fits.midpoint(too_long);
            *if self.scratch_bytes::<P>(device, middle) <= scratch {
                &mut fits
            } else {
                &mut too_long
            } = middle;
        }
        Ok(len.div_ceil(len.div_ceil(fits).max(1)).max(1))
    }

    fn max_piece(&self) -> usize {
        MAX_ENTRIES / self.rows
    }

    pub(crate) fn buckets(&self) -> usize {
        self.banks << self.bank_bits
    }

    /// The points left after folding.
    pub(crate) fn bit_sums(&self) -> usize {
        self.banks * (self.bank_bits as usize + 1)
    }

    /// The sort's two levels share a row's bits evenly.
    pub(crate) fn group_bits(&self) -> u32 {
        self.row_bits / 2
    }

    pub(crate) fn groups(&self) -> usize {
        self.buckets() >> self.group_bits()
    }

    pub(crate) fn row_groups(&self) -> u32 {
        Tiles::BINS.min(1 << (self.row_bits - self.group_bits()))
    }

    /// The threads that add `len` scalars' entries: whole waves, unless they are too few for one.
    pub(crate) fn threads<P: Point>(&self, device: &Device, len: usize) -> usize {
        let (entries, block) = (self.rows * len, Accumulate::<P::Field>::THREADS as usize);
        let wave = device.info().multiprocessors
            * Accumulate::<P::Field>::RESIDENT_BLOCKS as usize
            * block;
        let waves = (entries / (wave * SEGMENT_LEN)).clamp(1, MAX_WAVES);
        (waves * wave).min(
            entries
                .div_ceil(Segments::<P::Field>::MIN_LEN as usize)
                .next_multiple_of(block),
        )
    }
}
