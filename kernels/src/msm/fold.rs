//! Reducing banks of buckets.
//!
//! `sum of j B[j] = sum over bits k of 2^k S[k]`, where `S[k]` is the sum of the buckets whose
//! index has bit `k` set. The upper half of a bank is just those buckets for the top bit; adding it
//! to the lower half leaves the same problem at half the size. So each step halves, in place, the
//! bank and every upper half set aside before. At the end `B[2^k] = S[k]`, and `B[0]` is the sum of
//! all. That is two additions a bucket, as for running sums, but each step is wholly parallel.

use simt::{Kernel, Slice, SliceMut, Thread};

use crate::curve::{Coordinate, Jacobian, Xyzz};
use crate::mask;

/// One halving step of every bank, an addition for each thread.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Fold<'a, F: Coordinate> {
    /// The banks, end to end.
    pub buckets: SliceMut<'a, Xyzz<F>>,
    /// The logarithm of a bank's length.
    pub bank_bits: u32,
    /// From 0 up to `bank_bits - 1`.
    pub step: u32,
}

impl<F: Coordinate> Fold<'_, F> {
    #[inline(always)]
    fn half_bits(&self) -> u32 {
        self.bank_bits - self.step - 1
    }

    /// The threads that this step takes.
    #[inline(always)]
    pub fn threads(&self) -> usize {
        ((self.buckets.len() >> self.bank_bits) * (self.step as usize + 1)) << self.half_bits()
    }
}

impl<F: Coordinate> Kernel for Fold<'_, F> {
    const THREADS: u32 = 128;
    const RESIDENT_BLOCKS: u32 = if F::DEGREE == 1 { 3 } else { 2 };

    #[inline(always)]
    fn run(self, thread: Thread) {
        if thread.id() >= self.threads() {
            return;
        }
        let (me, half_bits) = (thread.id() as u32, self.half_bits());
        let (bank, part) = (
            (me >> half_bits) / (self.step + 1),
            (me >> half_bits) % (self.step + 1),
        );
        let start = bank << self.bank_bits | (1 << (self.bank_bits - part)) & mask(self.bank_bits);
        let low = (start | me & mask(half_bits)) as usize;
        let high = self.buckets.load(low + (1 << half_bits));
        if !high.is_identity() {
            self.buckets.store(low, self.buckets.load(low).plus(high));
        }
    }
}
export!("msm": g1_fold, "msm_g2": g2_fold = Fold);

/// Collects each folded bank's sums, a thread for each: `S[0], S[1], ...`, and then the total.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Gather<'a, F: Coordinate> {
    /// The folded banks.
    pub buckets: Slice<'a, Xyzz<F>>,
    /// Receives `bank_bits + 1` points for each bank.
    pub sums: SliceMut<'a, Jacobian<F>>,
    /// The logarithm of a bank's length.
    pub bank_bits: u32,
}

impl<F: Coordinate> Kernel for Gather<'_, F> {
    const THREADS: u32 = 32;

    #[inline(always)]
    fn run(self, thread: Thread) {
        if thread.id() < self.sums.len() {
            let (bank, bit) = (
                thread.id() as u32 / (self.bank_bits + 1),
                thread.id() as u32 % (self.bank_bits + 1),
            );
            let bucket = bank << self.bank_bits | (1 << bit) & mask(self.bank_bits);
            self.sums.store(
                thread.id(),
                self.buckets.load(bucket as usize).to_jacobian(),
            );
        }
    }
}
export!("msm": g1_gather, "msm_g2": g2_gather = Gather);
