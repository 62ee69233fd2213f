//! The sorted entries as a list of points, before and after rounds of halving.

use simt::Slice;

use crate::curve::{Affine, Coordinate};
use crate::{first_above, mask};

/// A run of the sorted entries, and where its buckets end in it.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Span<'a> {
    /// Where each bucket ends among all the entries, before its padding.
    pub ends: Slice<'a, u32>,
    /// The run's first entry.
    pub first: u32,
    /// The most entries that it has.
    pub limit: u32,
    /// How often the entries have been halved since. Indices count what is left of the run.
    pub halvings: u32,
}

impl Span<'_> {
    /// Where a bucket ends in the run.
    #[inline(always)]
    pub(crate) fn end_of(self, bucket: u32) -> u32 {
        (self
            .ends
            .load(bucket as usize)
            .saturating_sub(self.first)
            .min(self.limit)
            + mask(self.halvings))
            >> self.halvings
    }

    #[inline(always)]
    pub(crate) fn start_of(self, bucket: u32) -> u32 {
        if bucket == 0 {
            0
        } else {
            self.end_of(bucket - 1)
        }
    }

    #[inline(always)]
    pub(crate) fn len(self) -> u32 {
        self.end_of(self.ends.len() as u32 - 1)
    }

    /// The bucket of `index`, which is not before `from`. The nearer it is, the fewer steps it takes.
    #[inline(always)]
    pub(crate) fn bucket_of(self, index: u32, from: u32) -> u32 {
        let (entry, last) = (
            self.first + (index << self.halvings),
            self.ends.len() as u32 - 1,
        );
        let (mut low, mut high) = (from, from);
        while self.ends.load(high as usize) <= entry {
            (low, high) = (high + 1, last.min(2 * high + 1 - from));
        }
        first_above(self.ends, entry, low, high)
    }
}

/// A list of points: bases that entries pick and sign, or the sums that a round of halving left.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Addends<'a, F: Coordinate> {
    /// Empty for sums, which are taken in order.
    entries: Slice<'a, u32>,
    coordinates: Slice<'a, F>,
    /// From one point's `x` to the next one's, and to its own `y`.
    stride: u32,
    to_y: u32,
}

impl<'a, F: Coordinate> Addends<'a, F> {
    /// The entry that pads a bucket: the identity.
    pub(crate) const NONE: u32 = u32::MAX;

    /// The points that `entries` name.
    pub fn bases(entries: Slice<'a, u32>, bases: Slice<'a, Affine<F>>) -> Self {
        Self {
            entries,
            coordinates: bases.cast(),
            stride: 2,
            to_y: 1,
        }
    }

    /// The points whose `x` are the first half of `coordinates`, and whose `y` are the second.
    pub fn sums(coordinates: Slice<'a, F>) -> Self {
        Self {
            entries: Slice::EMPTY,
            coordinates,
            stride: 1,
            to_y: (coordinates.len() / 2) as u32,
        }
    }

    #[inline(always)]
    pub(crate) fn entry(self, index: u32) -> u32 {
        if self.entries.is_empty() {
            index << 1
        } else {
            self.entries.load(index as usize)
        }
    }

    /// A coordinate of an entry's point, without its sign: 0 for `x`, 1 for `y`.
    ///
    /// Padding reads some other point. A branch around the load would make the thread wait for it
    /// before it starts the next one.
    #[inline(always)]
    pub(crate) fn coordinate(self, entry: u32, which: u32) -> F {
        let point = if entry == Self::NONE { 0 } else { entry >> 1 };
        self.coordinates
            .load((point * self.stride + which * self.to_y) as usize)
    }
}
