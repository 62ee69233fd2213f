//! One trip of a transform through memory.
//!
//! Write an element's index as `(high, digit, low)`. A pass transforms along `digit`, a tile at a
//! time in shared memory. Going from natural to bit-reversed order, passes take the digits from the
//! top down, and each first multiplies by `(g w^k)^(digit 2^low_bits)`: `w` is the root of unity,
//! `g` the coset's shift, and `k` the reversal of `high`, which is the part of the frequency known
//! so far. The transform's matrix is symmetric, so the way from bit-reversed to natural order is the
//! transpose: the same steps with the same tables, backwards.

use fr_field::{Factor, Fr};
use simt::{Kernel, Shared, Slice, SliceMut, Thread};

use crate::mask;

/// The logarithm of the number of elements in a tile, and so the widest digit.
pub const TILE_BITS: u32 = 10;

/// A thread holds four elements, and does two levels of butterflies between barriers.
const RADIX_BITS: u32 = 2;
const RADIX: usize = 1 << RADIX_BITS;
const THREADS: u32 = 1 << (TILE_BITS - RADIX_BITS);

/// Memory moves in halves of elements, so that neighbouring threads touch neighbouring bytes.
type Half = [u64; 2];

/// The multipliers of a pass. Each table's length is a power of two; an empty one is left out.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct PassTables<'a> {
    /// The first half of the powers of a root of order `2^TILE_BITS`, in bit-reversed order.
    pub twiddles: Slice<'a, Factor>,
    /// A factor on the digit's natural side, by the digit and the low bits of `high`.
    pub near: Slice<'a, Fr>,
    /// Another, by the digit and the rest of `high`. One table for both would be as big as the data.
    pub far: Slice<'a, Fr>,
    /// A factor on the digit's bit-reversed side, by the digit alone.
    pub reversed: Slice<'a, Fr>,
}

/// Transforms along one digit, a block for each tile: to bit-reversed order, or from it.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Pass<'a, const TO_REVERSED: bool> {
    /// The input, which may be `target` itself unless it is spread.
    pub source: Slice<'a, Fr>,
    /// The output: any number of vectors.
    pub target: SliceMut<'a, Fr>,
    /// The multipliers.
    pub tables: PassTables<'a>,
    /// The width of the digit.
    pub digit_bits: u32,
    /// The bits below it.
    pub low_bits: u32,
    /// Each element of `source` is followed by `2^spread_bits - 1` zeros.
    pub spread_bits: u32,
}

/// A tile in shared memory: a plane for each half of its elements.
#[derive(Clone, Copy)]
struct Tile(Shared<Half>);

/// Where the first half of a tile's element is.
///
/// Sixteen-byte accesses are served eight threads at a time. Whichever three of an index's low bits
/// those threads differ in, this sends them to eight different banks. It is linear, so the place of
/// `a | b` is the exclusive-or of the places of `a` and `b`.
#[inline(always)]
fn place(index: u32) -> u32 {
    (index ^ (index >> 3 ^ index >> 3 << 1) & 7) & mask(TILE_BITS)
}

/// From an element's first half to its second, displaced so that four whole ones do not collide.
const SECOND_HALF: u32 = 1 << TILE_BITS | 4;

impl Tile {
    #[inline(always)]
    fn load(self, place: u32) -> Fr {
        bytemuck::cast([self.0.load(place), self.0.load(place ^ SECOND_HALF)])
    }

    #[inline(always)]
    fn store(self, place: u32, value: Fr) {
        let [first, second]: [Half; 2] = bytemuck::cast(value);
        self.0.store(place, first);
        self.0.store(place ^ SECOND_HALF, second);
    }
}

impl<const TO_REVERSED: bool> Pass<'_, TO_REVERSED> {
    /// The threads that the pass takes.
    pub fn threads(&self) -> usize {
        self.target.len().div_ceil(1 << TILE_BITS) * THREADS as usize
    }

    /// A tile holds every digit for `2^column_bits` neighbouring values of `low`, which are the low
    /// bits of an index within it. If there is room left, it holds several values of `high`.
    #[inline(always)]
    fn column_bits(&self) -> u32 {
        self.low_bits.min(TILE_BITS - self.digit_bits)
    }

    /// `(high, digit)` for an index within a block's tile.
    #[inline(always)]
    fn row(&self, block: u32, index: u32) -> u32 {
        let columns = self.column_bits();
        block >> (self.low_bits - columns) << (TILE_BITS - columns) | index >> columns
    }

    /// Where in `target` a tile's element belongs.
    #[inline(always)]
    fn element(&self, block: u32, index: u32) -> u32 {
        let columns = self.column_bits();
        self.row(block, index) << self.low_bits
            | (block << columns | index & mask(columns)) & mask(self.low_bits)
    }

    /// The `step`-th half that a thread moves: its element in `target`, and its place in the tile.
    /// The thread's part and the step's are separate bits, so each is worked out once.
    #[inline(always)]
    fn half(&self, thread: Thread, step: usize) -> (u32, u32) {
        let (mine, ahead) = (thread.index() >> 1, step as u32 * THREADS / 2);
        let element = self.element(thread.block(), mine) | self.element(0, ahead);
        (
            element,
            place(mine) ^ ((thread.index() & 1) * SECOND_HALF) ^ place(ahead),
        )
    }

    #[inline(always)]
    fn read(&self, thread: Thread, tile: Tile) {
        let source = self.source.cast::<Half>();
        // All the loads come first, so that they are in flight together.
        let mut halves = [[0; 2]; 2 * RADIX];
        for step in 0..2 * RADIX {
            let element = self.half(thread, step).0;
            let from = (element >> self.spread_bits << 1 | thread.index() & 1) as usize;
            if element & mask(self.spread_bits) == 0 && from < source.len() {
                halves[step] = source.load(from);
            }
        }
        for step in 0..2 * RADIX {
            tile.0.store(self.half(thread, step).1, halves[step]);
        }
    }

    #[inline(always)]
    fn write(&self, thread: Thread, tile: Tile) {
        let target = self.target.cast::<Half>();
        for step in 0..2 * RADIX {
            let (element, place) = self.half(thread, step);
            let to = (element << 1 | thread.index() & 1) as usize;
            if to < target.len() {
                target.store(to, tile.0.load(place));
            }
        }
    }

    /// Multiplies each element by `table`'s entry for its digit and for `high` less `skip` bits.
    #[inline(always)]
    fn scale(&self, thread: Thread, tile: Tile, table: Slice<'_, Fr>, skip: u32) {
        let factor = |index: u32| {
            let row = self.row(thread.block(), index);
            let entry =
                row >> (self.digit_bits + skip) << self.digit_bits | row & mask(self.digit_bits);
            table.load(entry as usize & (table.len() - 1))
        };
        let (mut index, mut next) = (thread.index(), factor(thread.index()));
        while index < 1 << TILE_BITS {
            let current = next;
            next = factor(index + THREADS);
            tile.store(place(index), tile.load(place(index)) * current);
            index += THREADS;
        }
    }

    /// Applies the tables of the digit's natural side, or of its other side.
    #[inline(always)]
    fn scale_side(&self, thread: Thread, tile: Tile, natural: bool) {
        let PassTables {
            near,
            far,
            reversed,
            ..
        } = self.tables;
        let (mut table, mut then, mut skip) = if natural {
            (near, far, 0)
        } else {
            (reversed, Slice::EMPTY, 0)
        };
        if table.is_empty() {
            return;
        }
        while !table.is_empty() {
            self.scale(thread, tile, table, skip);
            (skip, table, then) = (table.len().ilog2() - self.digit_bits, then, Slice::EMPTY);
        }
        thread.sync();
    }

    /// The butterflies on bits `from..to` of the index within the tile, at most `RADIX_BITS`.
    ///
    /// A butterfly's twiddle depends only on the digit's bits above its own, and is one when those
    /// are all zero.
    #[inline(always)]
    fn round(&self, thread: Thread, tile: Tile, from: u32, to: u32) {
        let (top, lowest) = (
            self.column_bits() + self.digit_bits,
            from.min(TILE_BITS - RADIX_BITS),
        );
        let first =
            thread.index() >> lowest << (lowest + RADIX_BITS) | thread.index() & mask(lowest);
        let index = |i: usize| first | (i as u32) << lowest;
        let place = |i: usize| place(first) ^ place((i as u32) << lowest);
        let mut values = [bytemuck::Zeroable::zeroed(); RADIX];
        for i in 0..RADIX {
            values[i] = tile.load(place(i));
        }
        for step in 0..RADIX_BITS {
            let level = if TO_REVERSED {
                RADIX_BITS - 1 - step
            } else {
                step
            };
            if !(from..to).contains(&(lowest + level)) {
                continue;
            }
            let gap = 1 << level;
            for group in 0..RADIX / (2 * gap) {
                let start = 2 * gap * group;
                let which = (index(start) & mask(top)) >> (lowest + level + 1);
                let twiddle = self.tables.twiddles.load(which as usize);
                if !TO_REVERSED {
                    add_and_subtract(&mut values, start, gap);
                }
                if which != 0 {
                    for i in start + gap..start + 2 * gap {
                        values[i] = values[i] * twiddle;
                    }
                }
                if TO_REVERSED {
                    add_and_subtract(&mut values, start, gap);
                }
            }
        }
        for i in 0..RADIX {
            tile.store(place(i), values[i]);
        }
    }
}

#[inline(always)]
fn add_and_subtract(values: &mut [Fr; RADIX], start: usize, gap: usize) {
    for i in start..start + gap {
        (values[i], values[i + gap]) = (values[i] + values[i + gap], values[i] - values[i + gap]);
    }
}

impl<const TO_REVERSED: bool> Kernel for Pass<'_, TO_REVERSED> {
    const THREADS: u32 = THREADS;
    const RESIDENT_BLOCKS: u32 = 3;
    const SHARED_BYTES: u32 = (size_of::<Fr>() as u32) << TILE_BITS;

    #[inline(always)]
    fn run(self, thread: Thread) {
        let tile = Tile(thread.shared());
        self.read(thread, tile);
        thread.sync();
        self.scale_side(thread, tile, TO_REVERSED);
        let rounds = self.digit_bits.div_ceil(RADIX_BITS);
        for round in 0..rounds {
            let from_top = if TO_REVERSED {
                round
            } else {
                rounds - 1 - round
            };
            let to = self.digit_bits - RADIX_BITS * from_top;
            self.round(
                thread,
                tile,
                self.column_bits() + to.saturating_sub(RADIX_BITS),
                self.column_bits() + to,
            );
            thread.sync();
        }
        self.scale_side(thread, tile, !TO_REVERSED);
        self.write(thread, tile);
    }
}
export!("ntt": pass_to_reversed = Pass<'_, true>);
export!("ntt": pass_to_natural = Pass<'_, false>);
