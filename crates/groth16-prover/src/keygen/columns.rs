//! A block's matrix by column, so that threads gather and never share a sum.

use blstrs::Scalar;
use ff::Field;
use r1cs_synth::Matrix;
use rayon::prelude::*;

#[derive(Clone, Copy, Default)]
struct Entry {
    row: u32,
    coefficient: u32,
}

/// The transpose of a [`Matrix`].
pub(super) struct Columns {
    starts: Vec<u32>,
    entries: Vec<Entry>,
}

impl Columns {
    /// Sorts the terms by slot, by counting.
    pub fn of(matrix: &Matrix, slots: usize) -> Self {
        // `starts[slot + 1]` is the slot's cursor, which ends as the start of the next slot.
        let mut starts = vec![0; slots + 2];
        matrix
            .terms()
            .iter()
            .for_each(|term| starts[term.slot as usize + 2] += 1);
        (1..starts.len()).for_each(|slot| starts[slot] += starts[slot - 1]);
        let mut entries = vec![Entry::default(); matrix.terms().len()];
        for row in 0..matrix.starts().len() - 1 {
            for term in matrix.row(row) {
                let cursor = &mut starts[term.slot as usize + 1];
                entries[*cursor as usize] = Entry {
                    row: row as u32,
                    coefficient: term.coefficient,
                };
                *cursor += 1;
            }
        }
        Self { starts, entries }
    }

    /// The sum over the column `slot` of each coefficient times its row's weight.
    pub fn weighted_sum(&self, slot: usize, coefficients: &[Scalar], weights: &[Scalar]) -> Scalar {
        /// Longer columns, such as the constant's, are split between threads.
        const RUN: usize = 1 << 14;
        let sum = |entries: &[Entry]| {
            let mut sum = Scalar::ZERO;
            for entry in entries {
                let weight = &weights[entry.row as usize];
                // A shape's first two coefficients are 1 and -1.
                match entry.coefficient {
                    0 => sum += weight,
                    1 => sum -= weight,
                    other => sum += coefficients[other as usize] * weight,
                }
            }
            sum
        };
        let column = &self.entries[self.starts[slot] as usize..self.starts[slot + 1] as usize];
        if column.len() <= RUN {
            sum(column)
        } else {
            column.par_chunks(RUN).map(sum).sum()
        }
    }
}
