//! BLAKE3 digests of shapes and witnesses, which do not depend on how either is stored.

use std::ops::Range;

use blstrs::Scalar;
use rayon::prelude::*;

use crate::{Shape, Witness};

impl Shape {
    /// The BLAKE3 hash of every constraint in order: for its A, then B, then C, the number of terms
    /// and then each term by ascending variable.
    ///
    /// A term is a kind (one byte: 0 for an input, 1 for aux), the index within that kind, and the
    /// coefficient's canonical 32 bytes. Numbers have 32 bits, and everything is little-endian.
    pub fn digest(&self) -> [u8; 32] {
        let coefficients: Vec<[u8; 32]> = self
            .coefficients()
            .iter()
            .map(Scalar::to_bytes_le)
            .collect();
        let inputs = self.inputs() as u32;
        hash_in_chunks(self.constraints(), 1 << 13, |rows, bytes| {
            for (instance, block, row) in self.locate(rows) {
                for matrix in block.matrices() {
                    let terms = matrix.row(row);
                    bytes.extend_from_slice(&(terms.len() as u32).to_le_bytes());
                    for term in terms {
                        let variable = instance.variable(term.slot);
                        let aux = variable.checked_sub(inputs);
                        bytes.push(aux.is_some().into());
                        bytes.extend_from_slice(&aux.unwrap_or(variable).to_le_bytes());
                        bytes.extend_from_slice(&coefficients[term.coefficient as usize]);
                    }
                }
            }
        })
    }
}

impl Witness {
    /// The BLAKE3 hash of every variable's value in order, each as 32 canonical little-endian bytes.
    pub fn digest(&self) -> [u8; 32] {
        let (bits, positions) = (self.bits(), self.wide_positions());
        hash_in_chunks(self.variables(), 1 << 16, |variables, bytes| {
            bytes.resize(32 * variables.len(), 0);
            let (values, _) = bytes.as_chunks_mut::<32>();
            for (value, variable) in values.iter_mut().zip(variables.clone()) {
                value[0] = (bits[variable / 32] >> (variable % 32)) as u8 & 1;
            }
            let before = |end: usize| positions.partition_point(|&at| (at as usize) < end);
            for index in before(variables.start)..before(variables.end) {
                values[positions[index] as usize - variables.start] =
                    self.wide_values()[index].to_bytes_le();
            }
        })
    }
}

/// Hashes the encodings of `0..count`, which `encode` writes in parallel, a chunk to an empty buffer.
fn hash_in_chunks(
    count: usize,
    chunk: usize,
    encode: impl Fn(Range<usize>, &mut Vec<u8>) + Sync,
) -> [u8; 32] {
    let mut hasher = blake3::Hasher::new();
    let mut buffers = vec![Vec::new(); rayon::current_num_threads()];
    // Inside the pool, each of the many short parallel steps is spared a hand-over between threads.
    rayon::scope(|_| {
        for first in (0..count).step_by(chunk * buffers.len()) {
            buffers
                .par_iter_mut()
                .enumerate()
                .for_each(|(index, bytes)| {
                    let start = count.min(first + index * chunk);
                    bytes.clear();
                    encode(start..count.min(start + chunk), bytes);
                });
            for bytes in &buffers {
                hasher.update_rayon(bytes);
            }
        }
    });
    hasher.finalize().into()
}
