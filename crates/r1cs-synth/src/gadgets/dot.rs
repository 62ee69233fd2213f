//! Inner products with one Montgomery reduction for many terms: most of Poseidon's work.
//!
//! A product of reduced operands costs 16 limb multiplications and its reduction another 20, so
//! summing before reducing more than halves the cost of a term.

use blst::blst_fr;
use blstrs::Scalar;

/// The modulus r, which is below 0.46 * 2^256.
const MODULUS: [u64; 4] = [
    0xffff_ffff_0000_0001,
    0x53bd_a402_fffe_5bfe,
    0x3339_d808_09a1_d805,
    0x73ed_a753_299d_7d48,
];

/// -1/r modulo 2^64.
const NEGATED_INVERSE: u64 = 0xffff_fffe_ffff_ffff;

/// A sum of n products reduces to below (0.46 n + 1) r, which for this n is below 8r.
const MOST_TERMS: usize = 15;

/// The sum of `x[i] * y[i]`, over slices of one length.
#[inline]
pub(super) fn dot(x: &[Scalar], y: &[Scalar]) -> Scalar {
    if x.len() <= MOST_TERMS {
        return short_dot(x, y);
    }
    x.chunks(MOST_TERMS)
        .zip(y.chunks(MOST_TERMS))
        .map(|(x, y)| short_dot(x, y))
        .sum()
}

/// A 192-bit sum of limb products.
#[derive(Default)]
struct Column {
    low: u128,
    high: u64,
}

impl Column {
    #[inline(always)]
    fn add_product(&mut self, x: u64, y: u64) {
        let (low, carry) = self.low.overflowing_add(u128::from(x) * u128::from(y));
        (self.low, self.high) = (low, self.high.wrapping_add(carry.into()));
    }

    /// Takes the lowest limb away; the rest is the carry into the next column.
    #[inline(always)]
    fn shift_out(&mut self) -> u64 {
        let limb = self.low as u64;
        *self = Self {
            low: (self.low >> 64) | (u128::from(self.high) << 64),
            high: 0,
        };
        limb
    }

    /// Adds the limb products of weight 2^(64 K) in the inner product and in `m * r`, where limb K
    /// of `m`, if there is one, is chosen to clear this column. Returns the column's limb.
    #[inline(always)]
    fn complete<const K: usize>(&mut self, x: &[Scalar], y: &[Scalar], m: &mut [u64; 4]) -> u64 {
        let limbs = K.saturating_sub(3)..K.min(3) + 1;
        for (&x, &y) in x.iter().zip(y) {
            let (x, y) = (blst_fr::from(x).l, blst_fr::from(y).l);
            for i in limbs.clone() {
                self.add_product(x[i], y[K - i]);
            }
        }
        for i in limbs {
            if i == K {
                m[i] = (self.low as u64).wrapping_mul(NEGATED_INVERSE);
            }
            self.add_product(m[i], MODULUS[K - i]);
        }
        self.shift_out()
    }
}

/// (Σ x y + m r) / 2^256 by columns, where m makes the division exact.
fn short_dot(x: &[Scalar], y: &[Scalar]) -> Scalar {
    let (mut column, mut m) = (Column::default(), [0; 4]);
    column.complete::<0>(x, y, &mut m);
    column.complete::<1>(x, y, &mut m);
    column.complete::<2>(x, y, &mut m);
    let mut limbs = [
        column.complete::<3>(x, y, &mut m),
        column.complete::<4>(x, y, &mut m),
        column.complete::<5>(x, y, &mut m),
        column.complete::<6>(x, y, &mut m),
        column.shift_out(),
        column.shift_out(),
    ];
    let [_, sum @ ..] = &mut limbs;
    subtract_if_not_below(sum, const { modulus_shifted(2) });
    subtract_if_not_below(sum, const { modulus_shifted(1) });
    subtract_if_not_below(sum, const { modulus_shifted(0) });
    Scalar::from(blst_fr {
        l: [sum[0], sum[1], sum[2], sum[3]],
    })
}

const fn modulus_shifted(by: u32) -> [u64; 5] {
    let (mut shifted, mut i) = ([0; 5], 0);
    while i < 4 {
        shifted[i] |= MODULUS[i] << by;
        shifted[i + 1] = MODULUS[i].unbounded_shr(64 - by);
        i += 1;
    }
    shifted
}

#[inline(always)]
fn subtract_if_not_below(x: &mut [u64; 5], y: [u64; 5]) {
    let (mut difference, mut borrow) = ([0; 5], false);
    for i in 0..5 {
        (difference[i], borrow) = x[i].borrowing_sub(y[i], borrow);
    }
    for i in 0..5 {
        x[i] = std::hint::select_unpredictable(borrow, x[i], difference[i]);
    }
}

#[cfg(test)]
mod tests {
    use ff::Field;
    use rand::{Rng, SeedableRng};

    use super::*;

    #[test]
    fn constants_follow_from_the_modulus() {
        assert_eq!(MODULUS.map(u64::to_le_bytes).as_flattened(), Scalar::char());
        assert_eq!(MODULUS[0].wrapping_mul(NEGATED_INVERSE), u64::MAX);
    }

    #[test]
    fn equals_a_sum_of_products() {
        let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        let largest_limbs = [MODULUS[0] - 1, MODULUS[1], MODULUS[2], MODULUS[3]];
        let largest = Scalar::from(blst_fr { l: largest_limbs });
        let full = Scalar::from(blst_fr {
            l: [!0, !0, !0, MODULUS[3] - 1],
        });
        let edges = [largest, full, Scalar::ZERO, Scalar::ONE, -Scalar::ONE];
        for length in 0..40 {
            for round in 0..100 {
                let mut draw = |_| match round {
                    0..5 => edges[round],
                    5..50 if rng.gen_bool(0.8) => edges[rng.gen_range(0..2 + round % 4)],
                    _ => Scalar::random(&mut rng),
                };
                let [x, y] = [(); 2].map(|()| (0..length).map(&mut draw).collect::<Vec<_>>());
                assert_eq!(dot(&x, &y), x.iter().zip(&y).map(|(x, y)| x * y).sum());
            }
        }
    }
}
