//! Adding sorted entries to their buckets.
//!
//! Each thread takes an equal segment of the entries, whatever buckets they fall in. The thread
//! that meets a bucket's first entry adds to the bucket itself. A thread whose segment begins in
//! the middle of a bucket leaves that part of its sum as a partial, for [`Merge`].

use simt::{Kernel, Slice, SliceMut, Thread};

use crate::curve::{Affine, Coordinate, Xyzz};
use crate::first_above;

const NO_BUCKET: u32 = u32::MAX;

/// The division of entries among threads, one for each partial.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Segments<'a, F> {
    /// Where each bucket's entries end.
    pub ends: Slice<'a, u32>,
    /// The sums so far.
    pub buckets: SliceMut<'a, Xyzz<F>>,
    /// Each thread's partial.
    pub partials: SliceMut<'a, Xyzz<F>>,
    /// The bucket that each partial belongs to.
    pub owners: SliceMut<'a, u32>,
}

impl<F: Coordinate> Segments<'_, F> {
    /// Shorter segments would spend more on merging than they gain in parallelism.
    pub const MIN_LEN: u32 = 8;

    #[inline(always)]
    fn total(self) -> u32 {
        self.ends.load(self.ends.len() - 1)
    }

    #[inline(always)]
    fn segment_len(self) -> u32 {
        self.total()
            .div_ceil(self.partials.len() as u32)
            .max(Self::MIN_LEN)
    }

    #[inline(always)]
    fn start_of(self, bucket: u32) -> u32 {
        if bucket == 0 {
            0
        } else {
            self.ends.load(bucket as usize - 1)
        }
    }

    /// The bucket of `entry`, which is after `bucket`'s and most likely in the very next one.
    #[inline(always)]
    fn bucket_after(self, bucket: u32, entry: u32) -> u32 {
        let last = self.ends.len() as u32 - 1;
        let (mut low, mut high) = (bucket + 1, bucket + 1);
        while self.ends.load(high as usize) <= entry {
            (low, high) = (high + 1, last.min(2 * high - bucket));
        }
        first_above(self.ends, entry, low, high)
    }
}

/// Adds each thread's segment of entries to buckets, or to its partial.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Accumulate<'a, F> {
    /// Who adds what, and where.
    pub segments: Segments<'a, F>,
    /// The sorted entries.
    pub entries: Slice<'a, u32>,
    /// The points that entries refer to.
    pub bases: Slice<'a, Affine<F>>,
}

impl<F: Coordinate> Kernel for Accumulate<'_, F> {
    const THREADS: u32 = 128;
    const RESIDENT_BLOCKS: u32 = if F::DEGREE == 1 { 3 } else { 2 };

    #[inline(always)]
    fn run(self, thread: Thread) {
        let (segments, me) = (self.segments, thread.id());
        let (len, total) = (segments.segment_len(), segments.total());
        let start = me as u32 * len;
        if start >= total {
            return segments.owners.store(me, NO_BUCKET);
        }
        let stop = total.min(start + len);
        let mut bucket = first_above(segments.ends, start, 0, segments.ends.len() as u32);
        let mut end = segments.ends.load(bucket as usize);
        let mut is_partial = segments.start_of(bucket) < start;
        segments
            .owners
            .store(me, if is_partial { bucket } else { NO_BUCKET });

        let mut sum = if is_partial {
            Xyzz::IDENTITY
        } else {
            segments.buckets.load(bucket as usize)
        };
        let (mut index, mut entry) = (start, self.entries.load(start as usize));
        loop {
            let (base, subtract) = (self.bases.load(entry as usize >> 1), entry & 1 == 1);
            index += 1;
            if index < stop {
                entry = self.entries.load(index as usize);
                self.bases.prefetch(entry as usize >> 1);
                if index == end {
                    segments.buckets.prefetch(bucket as usize + 1);
                }
            }
            sum = sum.plus_affine(base, subtract);

            if index == end || index == stop {
                let (home, at) = if is_partial {
                    (segments.partials, me)
                } else {
                    (segments.buckets, bucket as usize)
                };
                home.store(at, sum);
                if index == stop {
                    return;
                }
                (is_partial, bucket) = (false, segments.bucket_after(bucket, index));
                end = segments.ends.load(bucket as usize);
                sum = segments.buckets.load(bucket as usize);
            }
        }
    }
}
export!("msm": g1_accumulate, g2_accumulate = Accumulate);

/// One level of the trees that sum each bucket's partials, which are neighbours.
///
/// Launch it with strides `1, FAN_IN, FAN_IN^2, ...` below the number of partials. The level that
/// finishes a bucket's tree adds the result to the bucket.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Merge<'a, F> {
    /// As given to [`Accumulate`].
    pub segments: Segments<'a, F>,
    /// The distance between partials that are still live.
    pub stride: u32,
}

impl<F> Merge<'_, F> {
    /// How many partials one thread sums.
    pub const FAN_IN: u32 = 4;
}

impl<F: Coordinate> Kernel for Merge<'_, F> {
    const THREADS: u32 = 128;
    const RESIDENT_BLOCKS: u32 = 2;

    #[inline(always)]
    fn run(self, thread: Thread) {
        let (segments, me) = (self.segments, thread.id() as u32);
        let bucket = segments.owners.load(me as usize);
        if bucket == NO_BUCKET {
            return;
        }
        let (len, reach) = (segments.segment_len(), self.stride * Self::FAN_IN);
        let (first, last) = (
            segments.start_of(bucket) / len + 1,
            (segments.ends.load(bucket as usize) - 1) / len,
        );
        let finished_earlier = self.stride > 1 && last - first < self.stride;
        if finished_earlier || (me - first) & (reach - 1) != 0 {
            return;
        }
        let is_root = last - first < reach;
        let (home, at) = if is_root {
            (segments.buckets, bucket as usize)
        } else {
            (segments.partials, me as usize)
        };
        let (mut sum, mut next) = (home.load(at), if is_root { me } else { me + self.stride });
        while next <= last.min(me + reach - 1) {
            sum = sum.plus(segments.partials.load(next as usize));
            next += self.stride;
        }
        home.store(at, sum);
    }
}
export!("msm": g1_merge, g2_merge = Merge);
