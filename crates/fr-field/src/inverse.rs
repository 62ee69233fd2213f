//! Inversion by division steps (Bernstein and Yang, "Fast constant-time gcd computation and modular
//! inversion"), for about the time of twenty-five multiplications.
//!
//! Start with `f = p` and `g = x`. A step halves `g`, after adding `f` if `g` is odd, and sometimes
//! swaps the two first. It ends with `g = 0` and `f = 1` or `-1`. Thirty steps depend only on the
//! low thirty bits, so they are worked out in one word and then applied to the whole numbers as a
//! matrix. The same matrices, applied modulo `p` to `d = 0` and `e = c`, keep `d x = c f`.

use crate::{Modulus, Residue};

const BITS: usize = 30;
const MASK: i32 = (1 << BITS) - 1;

/// An integer in 30-bit digits, of which only the top one may be negative. There is room for 256
/// times either modulus; `d` and `e` grow by at most half of it in each of some thirty rounds.
type Digits = [i32; 13];

#[inline(always)]
fn to_digits<const N: usize>(limbs: [u32; N]) -> Digits {
    let limb = |i: usize| if i < N { u64::from(limbs[i]) } else { 0 };
    let mut digits = [0; 13];
    for i in 0..digits.len() {
        let (at, shift) = (BITS * i / 32, BITS * i % 32);
        digits[i] = ((limb(at + 1) << 32 | limb(at)) >> shift) as i32 & MASK;
    }
    digits
}

#[inline(always)]
fn to_limbs<const N: usize>(digits: Digits) -> [u32; N] {
    let mut limbs = [0; N];
    for i in 0..N {
        let (at, shift) = (32 * i / BITS, 32 * i % BITS);
        limbs[i] = (((digits[at + 1] as u64) << BITS | digits[at] as u64) >> shift) as u32;
    }
    limbs
}

/// The sum of each `factor * integer`, divided by `2^30` if `DROPPED` is one.
#[inline(always)]
fn combine<const TERMS: usize, const DROPPED: usize>(terms: [(i32, Digits); TERMS]) -> Digits {
    let (mut result, mut carry) = ([0; 13], 0);
    for i in 0..13 + DROPPED {
        for term in 0..TERMS {
            carry += if i < 13 {
                i64::from(terms[term].0) * i64::from(terms[term].1[i])
            } else {
                0
            };
        }
        result[i.saturating_sub(DROPPED)] = if i == 12 + DROPPED {
            carry as i32
        } else {
            carry as i32 & MASK
        };
        carry >>= BITS;
    }
    result
}

/// Thirty steps on the low words. Returns the rows that give `2^30 f` and `2^30 g` after them.
#[inline(always)]
fn steps(twice_delta: &mut i32, f: i32, g: i32) -> [[i32; 2]; 2] {
    let (mut top, mut bottom) = ([1i32, 0, f], [0i32, 1, g]);
    for _ in 0..BITS {
        let odd = bottom[2] & 1 == 1;
        let swap = odd && *twice_delta > 0;
        *twice_delta = 2 + if swap { -*twice_delta } else { *twice_delta };
        let sign = if swap { -1 } else { i32::from(odd) };
        for i in 0..3 {
            (top[i], bottom[i]) = (
                if swap { bottom[i] } else { top[i] },
                bottom[i].wrapping_add(top[i].wrapping_mul(sign)),
            );
        }
        (top[0], top[1], bottom[2]) = (top[0] << 1, top[1] << 1, bottom[2] >> 1);
    }
    [[top[0], top[1]], [bottom[0], bottom[1]]]
}

/// `c / x mod p`, or zero if `x` is. Both are below `p`.
#[inline(never)]
pub(crate) extern "C" fn quotient<const N: usize, M: Modulus<N>>(
    c: Residue<N, M>,
    x: Residue<N, M>,
) -> Residue<N, M> {
    let p = to_digits(M::P);
    let (mut f, mut g, mut d, mut e, mut twice_delta) =
        (p, to_digits(x.0), [0; 13], to_digits(c.0), 1);
    while g.iter().fold(0, |any, digit| any | digit) != 0 {
        let [top, bottom] = steps(&mut twice_delta, f[0], g[0]);
        (f, g) = (
            combine::<2, 1>([(top[0], f), (top[1], g)]),
            combine::<2, 1>([(bottom[0], f), (bottom[1], g)]),
        );
        // With the multiple of p, of either sign, that makes the division exact.
        let modular = |[u, v]: [i32; 2]| {
            let low = u.wrapping_mul(d[0]).wrapping_add(v.wrapping_mul(e[0]));
            [
                (u, d),
                (v, e),
                (low.wrapping_mul(M::NEGATED_INVERSE as i32) << 2 >> 2, p),
            ]
        };
        (d, e) = (
            combine::<3, 1>(modular(top)),
            combine::<3, 1>(modular(bottom)),
        );
    }
    d = combine::<1, 0>([(if f[12] < 0 { -1 } else { 1 }, d)]);
    while d[12] >= 0 {
        d = combine::<2, 0>([(1, d), (-1, p)]);
    }
    while d[12] < 0 {
        d = combine::<2, 0>([(1, d), (1, p)]);
    }
    Residue::from_limbs(to_limbs(d))
}
