//! Multiplying by a scalar that is known in advance (Shoup).
//!
//! With `w' = floor(w R / r)` at hand, `q = floor(x w' / R)` is within one of `floor(x w / r)`, so
//! `x w - q r` is below `2 r` and its low limbs are all of it. That takes the top half of one
//! product and the bottom halves of two: 93 multiplications' time against Montgomery's 112.

use core::ops::Mul;

use bytemuck::{Pod, Zeroable};
use simt::Chain;

use crate::limbs::{self, Columns};
use crate::{Fr, Modulus, ScalarModulus, montgomery};

const N: usize = 8;

/// A scalar in the form that multiplies others fastest.
#[repr(C, align(8))]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct Factor {
    integer: [u32; N],
    quotient: [u32; N],
}

impl From<Fr> for Factor {
    /// The residue is `w R - w' r`, so modulo `R` it is `-w' r`.
    #[inline(always)]
    fn from(scalar: Fr) -> Self {
        let (integer, over_modulus) = montgomery::reduce::<N, ScalarModulus>(scalar.0);
        Self {
            integer,
            quotient: limbs::sub([0; N], over_modulus).0,
        }
    }
}

/// The top half of `a b`, less the products below limb `N - 2`.
///
/// Those are under `2^-29 R` in all. As `x < 0.46 R`, the quotient has that much slack.
#[inline(always)]
fn high_half(a: [u32; N], b: [u32; N]) -> [u32; N] {
    let mut columns = Columns::first_row(&a, N - 2, b[0]);
    for row in 1..N {
        columns.add_row(&a, (N - 2).saturating_sub(row), b[row], row);
    }
    columns.total(N, 1)
}

/// Adds `a[first..] * b` to the low `N` limbs of `columns`, from limb `first + row`.
#[inline(always)]
fn add_low_row(columns: &mut Columns, a: [u32; N], first: usize, b: u32, row: usize) {
    for parity in 0..2 {
        let (sum, mut chain) = (&mut columns.0[parity], Chain::new());
        for at in row + first..N {
            if at % 2 == parity && at + 1 < N {
                [sum[at], sum[at + 1]] = chain.mul_add(a[at - row], b, [sum[at], sum[at + 1]]);
            } else if at % 2 == parity {
                sum[at] = chain.mul_add_low(a[at - row], b, sum[at]);
            }
        }
    }
}

impl Mul<Factor> for Fr {
    type Output = Self;

    #[inline(always)]
    fn mul(self, factor: Factor) -> Self {
        let quotient = high_half(self.0, factor.quotient);
        let mut columns = Columns::first_row(&self.0, 0, factor.integer[0]);
        for row in 1..N {
            add_low_row(&mut columns, self.0, 0, factor.integer[row], row);
        }
        // Modulo R, -r is its complement, whose two low limbs make 2^32 - 1.
        let mut shifted = [0; N];
        for row in 0..N {
            add_low_row(
                &mut columns,
                ScalarModulus::COMPLEMENT,
                2,
                quotient[row],
                row,
            );
            shifted[row] = if row > 0 { quotient[row - 1] } else { 0 };
        }
        let remainder = limbs::sub(limbs::add(columns.total(0, 0), shifted), quotient).0;
        Self::from_limbs(limbs::reduce_once(remainder, ScalarModulus::P))
    }
}
