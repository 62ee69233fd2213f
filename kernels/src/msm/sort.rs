//! A counting sort of digits by bucket, in two levels.
//!
//! Scattering straight to millions of buckets would write single words all over memory. So the
//! coarse level sorts rows of digits into [`Record`]s by the high bits of their buckets, and the
//! fine level sorts those into entries. Either way a block's tile meets at most [`BINS`] counters,
//! which it tallies in shared memory, and the places being written at any moment fit in the cache.
//!
//! An entry is a word: its base's index shifted left once, plus the digit's sign.

use bytemuck::{Pod, Zeroable};
use simt::{Kernel, Shared, Slice, SliceMut, Thread};

use super::Windows;
use super::digits::NO_DIGIT;
use crate::mask;

const THREADS: u32 = 512;
const PER_THREAD: usize = 12;
const BINS: u32 = 4096;
const BINS_PER_THREAD: usize = (BINS / THREADS) as usize;

/// A digit and its base, between the two levels.
#[repr(C, align(8))]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct Record {
    digit: u32,
    base: u32,
}

const NO_RECORD: Record = Record {
    digit: NO_DIGIT,
    base: 0,
};

/// What both levels read and write, a tile for each block.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Tiles<'a> {
    /// Rows of `row_len` digits, one a window. The fine level writes its entries over them, and
    /// with padding beyond them.
    pub digits: SliceMut<'a, u32>,
    /// The base of each column of digits. If this is empty, a column's base is its own index.
    pub targets: Slice<'a, u32>,
    /// The coarse level's output.
    pub records: SliceMut<'a, Record>,
    /// A counter for each group of `2^group_bits` buckets.
    pub groups: SliceMut<'a, u32>,
    /// A counter for each bucket. After the sort, where the bucket's entries end.
    pub buckets: SliceMut<'a, u32>,
    /// Gives each row's first bucket.
    pub windows: Windows,
    /// Digits in a row.
    pub row_len: u32,
    /// The bits of a bucket's index that the coarse level leaves to the fine one.
    pub group_bits: u32,
    /// How many groups a row can reach, at most [`Tiles::BINS`].
    pub row_groups: u32,
}

/// One block's share of a level.
struct Tile<'a> {
    records: [Record; PER_THREAD],
    counters: SliceMut<'a, u32>,
    /// From a digit to its counter.
    shift: u32,
    /// The counters that have a bin in shared memory.
    first_counter: u32,
    bins: u32,
}

impl<'a> Tiles<'a> {
    /// The most counters that a tile can tally in shared memory.
    pub const BINS: u32 = BINS;
    const LEN: u32 = THREADS * PER_THREAD as u32;

    /// The threads that the coarse level takes for `rows` rows.
    pub fn coarse_threads(&self, rows: usize) -> usize {
        rows * (self.row_len.div_ceil(Self::LEN) * THREADS) as usize
    }

    /// The threads that the fine level may take for `rows` rows.
    pub fn fine_threads(&self, rows: usize) -> usize {
        (rows * self.row_len as usize).div_ceil(Self::LEN as usize) * THREADS as usize
    }

    #[inline(always)]
    fn coarse_tile(self, thread: Thread) -> Tile<'a> {
        let tiles = self.row_len.div_ceil(Self::LEN);
        let (row, start) = (thread.block() / tiles, thread.block() % tiles * Self::LEN);
        let mut records = [NO_RECORD; PER_THREAD];
        for i in 0..PER_THREAD {
            let column = start + i as u32 * THREADS + thread.index();
            if column < self.row_len {
                let base = if self.targets.is_empty() {
                    column
                } else {
                    self.targets.load(column as usize)
                };
                records[i] = Record {
                    digit: self.digits.load((row * self.row_len + column) as usize),
                    base,
                };
            }
        }
        let first_counter = self.windows.first_bucket(row) >> self.group_bits;
        Tile {
            records,
            counters: self.groups,
            shift: self.group_bits + 1,
            first_counter,
            bins: self.row_groups,
        }
    }

    /// Nothing, for the whole block, if zero digits have left no records for it.
    #[inline(always)]
    fn fine_tile(self, thread: Thread) -> Option<Tile<'a>> {
        let (start, total) = (
            thread.block() * Self::LEN,
            self.groups.load(self.groups.len() - 1),
        );
        if start >= total {
            return None;
        }
        let mut records = [NO_RECORD; PER_THREAD];
        for i in 0..PER_THREAD {
            let index = start + i as u32 * THREADS + thread.index();
            if index < total {
                records[i] = self.records.load(index as usize);
            }
        }
        let group_of =
            |index: u32| self.records.load(index as usize).digit >> (self.group_bits + 1);
        let (first, last) = (group_of(start), group_of(total.min(start + Self::LEN) - 1));
        let bins = BINS.min((last - first + 1) << self.group_bits);
        Some(Tile {
            records,
            counters: self.buckets,
            shift: 1,
            first_counter: first << self.group_bits,
            bins,
        })
    }

    #[inline(always)]
    fn tile<const FINE: bool>(self, thread: Thread) -> Option<Tile<'a>> {
        if FINE {
            self.fine_tile(thread)
        } else {
            Some(self.coarse_tile(thread))
        }
    }
}

impl Tile<'_> {
    /// A record's bin. It is out of range for a record that has none.
    #[inline(always)]
    fn bin_of(&self, record: Record) -> u32 {
        (record.digit >> self.shift) - self.first_counter
    }

    /// Counts the records into `bins`, and gives each its rank in its bin.
    ///
    /// A record with no bin goes straight to its counter, and gets what that held.
    #[inline(always)]
    fn tally(&self, thread: Thread, bins: Shared<u32>) -> [u32; PER_THREAD] {
        for bin in (thread.index()..self.bins).step_by(THREADS as usize) {
            bins.store(bin, 0);
        }
        thread.sync();
        let mut ranks = [0; PER_THREAD];
        for i in 0..PER_THREAD {
            let bin = self.bin_of(self.records[i]);
            if bin < self.bins {
                ranks[i] = bins.fetch_add(bin, 1);
            } else if self.records[i].digit != NO_DIGIT {
                ranks[i] = self
                    .counters
                    .fetch_add((self.first_counter + bin) as usize, 1);
            }
        }
        thread.sync();
        ranks
    }

    /// Adds the `i`-th of this thread's bins to its counter. Gives its count, and what that held.
    #[inline(always)]
    fn flush(&self, thread: Thread, bins: Shared<u32>, i: usize) -> (u32, u32) {
        let bin = i as u32 * THREADS + thread.index();
        match if bin < self.bins { bins.load(bin) } else { 0 } {
            0 => (0, 0),
            count => (
                count,
                self.counters
                    .fetch_add((self.first_counter + bin) as usize, count),
            ),
        }
    }
}

/// Counts one level's records into its counters, which start at zero.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Count<'a, const FINE: bool>(pub Tiles<'a>);

impl<const FINE: bool> Kernel for Count<'_, FINE> {
    const THREADS: u32 = THREADS;
    const RESIDENT_BLOCKS: u32 = 2;
    const SHARED_BYTES: u32 = 4 * BINS;

    #[inline(always)]
    fn run(self, thread: Thread) {
        let Some(tile) = self.0.tile::<FINE>(thread) else {
            return;
        };
        tile.tally(thread, thread.shared());
        for i in 0..BINS_PER_THREAD {
            tile.flush(thread, thread.shared(), i);
        }
    }
}
export!("msm": count_coarse = Count<'_, false>);
export!("msm": count_fine = Count<'_, true>);

/// Moves one level's records to their places, which advances each counter from start to end.
///
/// The cache takes a fixed number of writes a second, however small. So the tile is first grouped
/// by bin in shared memory, and neighbouring threads then write neighbouring places together.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Scatter<'a, const FINE: bool>(pub Tiles<'a>);

impl<const FINE: bool> Scatter<'_, FINE> {
    #[inline(always)]
    fn emit(self, place: u32, record: Record) {
        match FINE {
            false => self.0.records.store(place as usize, record),
            true => self
                .0
                .digits
                .store(place as usize, record.base << 1 | record.digit & 1),
        }
    }
}

impl<const FINE: bool> Kernel for Scatter<'_, FINE> {
    const THREADS: u32 = THREADS;
    const RESIDENT_BLOCKS: u32 = 2;
    const SHARED_BYTES: u32 = 4 * BINS + Tiles::LEN * size_of::<Record>() as u32;

    #[inline(always)]
    fn run(self, thread: Thread) {
        let Some(tile) = self.0.tile::<FINE>(thread) else {
            return;
        };
        // The count of grouped records borrows the first word of their space, until they arrive.
        let (bins, grouped_len) = thread.shared::<u32>().split_at(BINS);
        let grouped = thread.shared::<Record>().split_at(BINS / 2).1;
        let my_bin = |i: usize| i as u32 * THREADS + thread.index();
        if thread.index() == 0 {
            grouped_len.store(0, 0);
        }
        let ranks = tile.tally(thread, bins);

        // Each bin's run in the output, and in the grouped tile, where bins may be in any order.
        let (mut runs, mut mine) = ([(0, 0); BINS_PER_THREAD], 0);
        for i in 0..BINS_PER_THREAD {
            runs[i] = tile.flush(thread, bins, i);
            mine += runs[i].0;
        }
        let (mut start, mut displacements) = (grouped_len.fetch_add(0, mine), [0; BINS_PER_THREAD]);
        for i in 0..BINS_PER_THREAD {
            bins.store(my_bin(i), start);
            displacements[i] = runs[i].1.wrapping_sub(start);
            start += runs[i].0;
        }
        thread.sync();
        let len = grouped_len.load(0);
        thread.sync();

        for i in 0..PER_THREAD {
            let (record, bin) = (tile.records[i], tile.bin_of(tile.records[i]));
            if bin < tile.bins {
                grouped.store(bins.load(bin) + ranks[i], record);
            } else if record.digit != NO_DIGIT {
                self.emit(ranks[i], record);
            }
        }
        thread.sync();
        for i in 0..BINS_PER_THREAD {
            bins.store(my_bin(i), displacements[i]);
        }
        thread.sync();

        for i in 0..PER_THREAD as u32 {
            let index = i * THREADS + thread.index();
            if index < len {
                let record = grouped.load(index);
                self.emit(index.wrapping_add(bins.load(tile.bin_of(record))), record);
            }
        }
    }
}
export!("msm": scatter_coarse = Scatter<'_, false>);
export!("msm": scatter_fine = Scatter<'_, true>);

/// Replaces counts by the sum of those before them, a block for each run of `span` counters.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Scan<'a> {
    /// The counters: a whole number of runs.
    pub counters: SliceMut<'a, u32>,
    /// The sum before each run but the first, or nothing if there is only one.
    pub run_starts: Slice<'a, u32>,
    /// If this is not empty, it receives each run's sum, and the counters are left alone.
    pub totals: SliceMut<'a, u32>,
    /// Each count is first rounded up to a multiple of `2^padding_bits`.
    pub padding_bits: u32,
    /// Counters in a run.
    pub span: u32,
}

impl Scan<'_> {
    /// The threads that the scan takes.
    pub fn threads(&self) -> usize {
        self.counters.len() / self.span as usize * Self::THREADS as usize
    }
}

impl Kernel for Scan<'_> {
    const THREADS: u32 = 256;
    const SHARED_BYTES: u32 = 2 * 4 * Self::THREADS;

    #[inline(always)]
    fn run(self, thread: Thread) {
        let (me, run) = (thread.index(), thread.block() as usize);
        let share = self.span.div_ceil(Self::THREADS);
        let offset = |index: u32| run * self.span as usize + self.span.min(index * share) as usize;
        let mine = offset(me)..offset(me + 1);
        let count =
            |i: usize| (self.counters.load(i) + mask(self.padding_bits)) & !mask(self.padding_bits);
        let own: u32 = mine.clone().map(count).sum();

        let (mut here, mut there) = thread.shared().split_at(Self::THREADS);
        let mut through_mine = own;
        for step in 0..Self::THREADS.ilog2() {
            here.store(me, through_mine);
            thread.sync();
            if me >= 1 << step {
                through_mine += here.load(me - (1 << step));
            }
            (here, there) = (there, here);
        }

        if !self.totals.is_empty() {
            if me == Self::THREADS - 1 {
                self.totals.store(run, through_mine);
            }
            return;
        }
        let mut sum = through_mine - own
            + if run > 0 {
                self.run_starts.load(run - 1)
            } else {
                0
            };
        for i in mine {
            let count = count(i);
            self.counters.store(i, sum);
            sum += count;
        }
    }
}
export!("msm": scan = Scan<'_>);
