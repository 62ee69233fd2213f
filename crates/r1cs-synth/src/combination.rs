//! Linear combinations that need no allocation per constraint.

use blstrs::Scalar;
use ff::Field;
use smallvec::SmallVec;

use crate::Wire;

/// A sum of multiples of variables, in any order and with repeats.
///
/// Short ones live inline. A builder reuses the same three for every constraint, so a long one
/// costs an allocation only when it is the longest so far.
#[derive(Clone, Debug)]
pub struct Combination<W> {
    terms: SmallVec<[(W, Scalar); 8]>,
}

impl<W> Default for Combination<W> {
    fn default() -> Self {
        Self {
            terms: SmallVec::new(),
        }
    }
}

impl<W: Wire> Combination<W> {
    /// Adds a variable.
    #[inline]
    pub fn plus(&mut self, wire: W) -> &mut Self {
        self.plus_scaled(wire, Scalar::ONE)
    }

    /// Subtracts a variable.
    #[inline]
    pub fn minus(&mut self, wire: W) -> &mut Self {
        self.plus_scaled(wire, -Scalar::ONE)
    }

    /// Adds a constant.
    #[inline]
    pub fn plus_constant(&mut self, constant: Scalar) -> &mut Self {
        self.plus_scaled(W::ONE, constant)
    }

    /// Adds a multiple of a variable.
    #[inline]
    pub fn plus_scaled(&mut self, wire: W, coefficient: Scalar) -> &mut Self {
        self.terms.push((wire, coefficient));
        self
    }
}

impl<W: Wire + Ord> Combination<W> {
    /// Empties the combination into `emit`: each variable once, ascending, with no zero coefficient.
    #[inline]
    pub(crate) fn drain_merged(&mut self, mut emit: impl FnMut(W, Scalar)) {
        self.terms.sort_unstable_by_key(|term| term.0);
        for run in self.terms.chunk_by(|x, y| x.0 == y.0) {
            let (wire, first) = run[0];
            let coefficient = run[1..].iter().fold(first, |sum, term| sum + term.1);
            if coefficient != Scalar::ZERO {
                emit(wire, coefficient);
            }
        }
        self.terms.clear();
    }
}
