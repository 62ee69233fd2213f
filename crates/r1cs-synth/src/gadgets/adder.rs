//! Sums of words modulo 2^32, several to a constraint.

use blstrs::Scalar;
use ff::PrimeField;
use smallvec::SmallVec;

use super::bit::alloc_boolean;
use super::{POWERS_OF_TWO, Word};
use crate::{Builder, Wire};

/// A sum has 33 bits or more, so at most this many share a row.
const SUMS_PER_ROW: usize = 7;
const MOST_OPERANDS: usize = 8;

/// Allocates each sum in full, carries included. The equations "operands = sum" are then laid side
/// by side in one field element, each shifted past the one before, and checked by one row.
pub(super) struct Adder<W> {
    /// The pending operands, each with its sum's shift.
    operands: SmallVec<[(Word<W>, u32); SUMS_PER_ROW * MOST_OPERANDS]>,
    /// The first bit and the width of each pending sum.
    sums: SmallVec<[(W, u32); SUMS_PER_ROW]>,
    shift: u32,
}

impl<W: Wire> Adder<W> {
    #[inline(always)]
    pub fn new() -> Self {
        Self {
            operands: SmallVec::new(),
            sums: SmallVec::new(),
            shift: 0,
        }
    }

    /// The sum, which is not constrained until the next [`flush`](Self::flush).
    #[inline(always)]
    pub fn add<B: Builder<Wire = W>, const N: usize>(
        &mut self,
        cs: &mut B,
        operands: [Word<W>; N],
    ) -> Word<W> {
        const { assert!(2 <= N && N <= MOST_OPERANDS) };
        let sum = operands
            .iter()
            .fold(0u64, |sum, word| sum.wrapping_add(word.value().into()));
        if operands.iter().all(Word::is_constant) {
            return Word::constant(sum as u32);
        }
        let width = const { (N as u64 * u32::MAX as u64).ilog2() + 1 };
        let first = alloc_boolean(cs, sum, width);
        if B::CONSTRAINS {
            if self.shift + width >= Scalar::CAPACITY {
                self.flush(cs);
            }
            self.operands
                .extend(operands.map(|word| (word, self.shift)));
            self.sums.push((first, width));
            self.shift += width;
        }
        Word::consecutive(first, sum as u32)
    }

    /// Constrains the pending sums.
    pub fn flush(&mut self, cs: &mut impl Builder<Wire = W>) {
        if self.sums.is_empty() {
            return;
        }
        cs.enforce(|a, b, c| {
            for (word, shift) in &self.operands {
                for (bit, &weight) in word.bits().zip(&POWERS_OF_TWO[*shift as usize..]) {
                    a.plus_scaled_bit(bit, weight);
                }
            }
            b.plus(W::ONE);
            let wires = |&(first, width): &(W, u32)| (0..width).map(move |i| first.after(i));
            for (wire, &weight) in self.sums.iter().flat_map(wires).zip(POWERS_OF_TWO.iter()) {
                c.plus_scaled(wire, weight);
            }
        });
        self.operands.clear();
        self.sums.clear();
        self.shift = 0;
    }
}
