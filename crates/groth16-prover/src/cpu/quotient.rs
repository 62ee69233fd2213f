//! The quotient h = (a b - c) / Z in six transforms.
//!
//! On the coset gD of the domain D, Z is the constant gⁿ - 1. Interpolating the product a b there
//! gives its remainder modulo Xⁿ - gⁿ, which is c + (gⁿ - 1) h. So c is never evaluated on the
//! coset: its coefficients are subtracted at the end.

use blstrs::Scalar;
use ff::{Field, PrimeField};
use rayon::prelude::*;

use super::ntt::{Transform, scale_reversed};
use crate::domain::{inverse, root_of_unity, vanishing};

/// The coset's shift g, which no domain contains.
const SHIFT: Scalar = Scalar::MULTIPLICATIVE_GENERATOR;

/// The tables for one domain.
pub(super) struct Quotient {
    log_size: u32,
    forward: Transform,
    /// n times the inverse of `forward`.
    backward: Transform,
}

impl Quotient {
    pub fn new(log_size: u32) -> Self {
        let root = root_of_unity(log_size);
        let [forward, backward] = [root, inverse(root)].map(|root| Transform::new(root, log_size));
        Self {
            log_size,
            forward,
            backward,
        }
    }

    /// The coefficients of h in bit-reversed order, from a and b on the whole domain, where c is
    /// their product. The last coefficient is zero.
    pub fn of(&self, mut a: Vec<Scalar>, mut b: Vec<Scalar>) -> Vec<Scalar> {
        let per_point = inverse(Scalar::from(1 << self.log_size));
        let mut c: Vec<_> = a.par_iter().zip(&b).map(|(a, b)| a * b).collect();
        self.backward.natural_to_reversed(&mut c);

        for side in [&mut a, &mut b] {
            self.backward.natural_to_reversed(side);
            scale_reversed(side, per_point, SHIFT);
            self.forward.reversed_to_natural(side);
        }
        let mut h = a;
        h.par_iter_mut().zip(b).for_each(|(a, b)| *a *= b);
        self.backward.natural_to_reversed(&mut h);
        scale_reversed(&mut h, Scalar::ONE, inverse(SHIFT));

        let factor = per_point * inverse(vanishing(SHIFT, self.log_size));
        h.par_iter_mut()
            .zip(c)
            .for_each(|(h, c)| *h = (*h - c) * factor);
        h
    }
}
