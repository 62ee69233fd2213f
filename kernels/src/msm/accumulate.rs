//! Adding sorted entries to their buckets.
//!
//! Each thread takes an equal segment of the entries, whatever buckets they fall in. The thread
//! that meets a bucket's first entry adds to the bucket itself. A thread whose segment begins in
//! the middle of a bucket leaves that part of its sum as a partial, for [`Merge`].

use simt::{Kernel, SliceMut, Thread};

use super::{Addends, Span};
use crate::curve::{Coordinate, Xyzz};

const NO_BUCKET: u32 = u32::MAX;

/// The division of entries among threads, one for each partial.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Segments<'a, F: Coordinate> {
    /// The entries.
    pub span: Span<'a>,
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
    fn segment_len(self) -> u32 {
        self.span
            .len()
            .div_ceil(self.partials.len() as u32)
            .max(Self::MIN_LEN)
    }
}

/// Adds each thread's segment of entries to buckets, or to its partial.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Accumulate<'a, F: Coordinate> {
    /// Who adds what, and where.
    pub segments: Segments<'a, F>,
    /// The entries' points, with no padding among them.
    pub addends: Addends<'a, F>,
}

impl<F: Coordinate> Kernel for Accumulate<'_, F> {
    const THREADS: u32 = 128;
    const RESIDENT_BLOCKS: u32 = if F::DEGREE == 1 { 3 } else { 2 };
    const SHARED_BYTES: u32 = 4;

    #[inline(always)]
    fn run(self, thread: Thread) {
        let (segments, me) = (self.segments, thread.id());
        let (len, total) = (segments.segment_len(), segments.span.len());
        let (mut index, stop) = (total.min(me as u32 * len), total.min((me as u32 + 1) * len));
        let (mut bucket, mut end, mut entry, mut is_partial, mut sum) =
            (0, 0, 0, false, Xyzz::IDENTITY);
        if index < stop {
            bucket = segments.span.bucket_of(index, 0);
            (end, entry) = (segments.span.end_of(bucket), self.addends.entry(index));
            is_partial = segments.span.start_of(bucket) < index;
            if !is_partial {
                sum = segments.buckets.load(bucket as usize);
            }
        }
        segments
            .owners
            .store(me, if is_partial { bucket } else { NO_BUCKET });

        let steps = len.min(total.saturating_sub(thread.block() * Self::THREADS * len));
        for _ in 0..steps {
            // Without this barrier an H100 takes 40% longer: threads and warps drift apart, and
            // wait for instructions that they could have fetched together.
            thread.sync();
            if index == stop {
                continue;
            }
            let (base, subtract) = (
                [
                    self.addends.coordinate(entry, 0),
                    self.addends.coordinate(entry, 1),
                ],
                entry & 1 == 1,
            );
            index += 1;
            if index < stop {
                entry = self.addends.entry(index);
            }
            sum = sum.plus_affine(base, subtract);

            if index == end || index == stop {
                let (home, at) = if is_partial {
                    (segments.partials, me)
                } else {
                    (segments.buckets, bucket as usize)
                };
                home.store(at, sum);
                if index < stop {
                    (is_partial, bucket) = (false, segments.span.bucket_of(index, bucket + 1));
                    end = segments.span.end_of(bucket);
                    sum = segments.buckets.load(bucket as usize);
                }
            }
        }
    }
}
export!("msm": g1_accumulate, "msm_g2": g2_accumulate = Accumulate);

/// One level of the trees that sum each bucket's partials, which are neighbours.
///
/// Launch it with strides `1, FAN_IN, FAN_IN^2, ...` below the number of partials. The level that
/// finishes a bucket's tree adds the result to the bucket.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Merge<'a, F: Coordinate> {
    /// As given to [`Accumulate`].
    pub segments: Segments<'a, F>,
    /// The distance between partials that are still live.
    pub stride: u32,
}

impl<F: Coordinate> Merge<'_, F> {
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
            segments.span.start_of(bucket) / len + 1,
            (segments.span.end_of(bucket) - 1) / len,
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
export!("msm": g1_merge, "msm_g2": g2_merge = Merge);
