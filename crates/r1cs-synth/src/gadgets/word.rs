//! 32 bits at a time.
//!
//! Constraints come from [`Bit`], one bit after another. A witness gets the same variables from a
//! few operations on whole words: see the branches on `CONSTRAINS`.

use std::array;
use std::ops::Not;

use super::bit::{Bit, alloc_boolean};
use crate::{Builder, Wire};

/// 32 [`Bit`]s, the least significant first. In a witness it is three machine words.
#[derive(Clone, Copy, Debug)]
pub struct Word<W> {
    // The fields of `Bit`, side by side.
    wires: [W; 32],
    live: u32,
    raw: u32,
    negated: u32,
}

impl<W: Wire> Word<W> {
    /// A word that costs no variable.
    #[inline(always)]
    pub fn constant(value: u32) -> Self {
        Self {
            wires: [W::ONE; 32],
            live: 0,
            raw: 0,
            negated: value,
        }
    }

    /// Allocates 32 bits, the least significant first.
    pub fn alloc(cs: &mut impl Builder<Wire = W>, value: u32) -> Self {
        Self::consecutive(alloc_boolean(cs, value.into(), 32), value)
    }

    /// The word made of the 32 variables from `first` on.
    #[inline(always)]
    pub(super) fn consecutive(first: W, value: u32) -> Self {
        Self {
            wires: array::from_fn(|i| first.after(i as u32)),
            live: !0,
            raw: value,
            negated: 0,
        }
    }

    /// The word whose bit `i` is `bit(i)`, called for `i` from 0 up.
    pub fn from_fn(mut bit: impl FnMut(usize) -> Bit<W>) -> Self {
        let mut word = Self::constant(0);
        for i in 0..32 {
            let Bit {
                wire,
                live,
                raw,
                negated,
            } = bit(i);
            word.wires[i] = wire;
            word.live |= u32::from(live) << i;
            word.raw |= u32::from(raw) << i;
            word.negated |= u32::from(negated) << i;
        }
        word
    }

    /// The word's value.
    #[inline(always)]
    pub fn value(&self) -> u32 {
        self.raw ^ self.negated
    }

    /// Whether all 32 bits are constants.
    #[inline(always)]
    pub fn is_constant(&self) -> bool {
        self.live == 0
    }

    /// The bits, the least significant first.
    pub fn bits(&self) -> impl DoubleEndedIterator<Item = Bit<W>> + use<W> {
        let word = *self;
        (0..32).map(move |i| word.bit(i))
    }

    #[inline]
    fn bit(&self, i: usize) -> Bit<W> {
        let [live, raw, negated] = [self.live, self.raw, self.negated].map(|m| (m >> i) & 1 == 1);
        Bit {
            wire: self.wires[i],
            live,
            raw,
            negated,
        }
    }

    /// Moves the bits by `shuffle`, under which bit `i` comes from bit `source(i)` or becomes 0.
    #[inline(always)]
    fn shuffled(&self, shuffle: impl Fn(u32) -> u32, source: impl Fn(usize) -> usize) -> Self {
        Self {
            wires: array::from_fn(|i| self.wires[source(i)]),
            live: shuffle(self.live),
            raw: shuffle(self.raw),
            negated: shuffle(self.negated),
        }
    }

    /// Rotates towards the least significant bit, at no cost.
    #[inline(always)]
    pub fn rotate_right(&self, by: u32) -> Self {
        self.shuffled(|mask| mask.rotate_right(by), |i| (i + by as usize) % 32)
    }

    /// Shifts towards the least significant bit, filling with constant zeros, at no cost.
    #[inline(always)]
    pub fn shift_right(&self, by: u32) -> Self {
        self.shuffled(|mask| mask.unbounded_shr(by), |i| (i + by as usize) % 32)
    }

    /// Reverses the order of the four bytes, at no cost.
    #[inline(always)]
    pub fn swap_bytes(&self) -> Self {
        self.shuffled(u32::swap_bytes, |i| i ^ 24)
    }

    /// Makes constant zeros of the bits outside `keep`, at no cost.
    #[inline(always)]
    pub fn masked(&self, keep: u32) -> Self {
        self.shuffled(|mask| mask & keep, |i| i)
    }

    /// [`Bit::xor`] of each bit.
    #[inline(always)]
    pub fn xor<B: Builder<Wire = W>>(&self, cs: &mut B, other: &Self) -> Self {
        if B::CONSTRAINS {
            return Self::from_fn(|i| self.bit(i).xor(cs, other.bit(i)));
        }
        let (raw, fresh) = (self.raw ^ other.raw, self.live & other.live);
        if fresh == !0 {
            cs.bits(raw.into(), 32);
        } else {
            alloc_selected(cs, raw, fresh);
        }
        Self {
            live: self.live | other.live,
            raw,
            negated: self.negated ^ other.negated,
            ..*self
        }
    }

    /// [`Bit::choose`] of each bit: SHA-256's Ch.
    #[inline(always)]
    pub fn choose<B: Builder<Wire = W>>(cs: &mut B, x: &Self, y: &Self, z: &Self) -> Self {
        if B::CONSTRAINS || x.live & y.live & z.live != !0 {
            return Self::bit_by_bit(cs, [*x, *y, *z], Bit::choose);
        }
        let result = (x.value() & y.value()) | (!x.value() & z.value());
        Self::consecutive(cs.bits(result.into(), 32), result)
    }

    /// [`Bit::majority`] of each bit: SHA-256's Maj.
    #[inline(always)]
    pub fn majority<B: Builder<Wire = W>>(cs: &mut B, x: &Self, y: &Self, z: &Self) -> Self {
        if B::CONSTRAINS || x.live & y.live & z.live != !0 {
            return Self::bit_by_bit(cs, [*x, *y, *z], Bit::majority);
        }
        // Each bit allocates its result, and then y AND z.
        let yz = y.value() & z.value();
        let result = yz | (x.value() & (y.value() | z.value()));
        Self::consecutive(cs.bits(spread(result) | (spread(yz) << 1), 64), result)
    }

    #[inline(never)]
    fn bit_by_bit<B>(
        cs: &mut B,
        [x, y, z]: [Self; 3],
        gate: impl Fn(&mut B, Bit<W>, Bit<W>, Bit<W>) -> Bit<W>,
    ) -> Self {
        Self::from_fn(|i| gate(cs, x.bit(i), y.bit(i), z.bit(i)))
    }
}

impl<W> Not for Word<W> {
    type Output = Self;

    fn not(self) -> Self {
        Self {
            negated: !self.negated,
            ..self
        }
    }
}

/// Allocates the bits of `values` that `mask` selects, a run of neighbours at a time.
#[inline]
fn alloc_selected(cs: &mut impl Builder, values: u32, mask: u32) {
    let (mut values, mut mask) = (u64::from(values), u64::from(mask));
    while mask != 0 {
        let gap = mask.trailing_zeros();
        let run = (mask >> gap).trailing_ones();
        cs.bits(values >> gap, run);
        values >>= gap + run;
        mask >>= gap + run;
    }
}

/// Moves bit `i` to bit `2i`.
#[inline(always)]
fn spread(word: u32) -> u64 {
    let x = u64::from(word);
    let x = (x | (x << 16)) & 0x0000_ffff_0000_ffff;
    let x = (x | (x << 8)) & 0x00ff_00ff_00ff_00ff;
    let x = (x | (x << 4)) & 0x0f0f_0f0f_0f0f_0f0f;
    let x = (x | (x << 2)) & 0x3333_3333_3333_3333;
    (x | (x << 1)) & 0x5555_5555_5555_5555
}
