//! Reduction modulo a prime `p` of `N` limbs, with `R = 2^(32 N)` and `2 p < R`.

use simt::Chain;

use crate::Modulus;
use crate::limbs::{self, Columns, Wide};

/// `x mod p`, for `x < 2 p`.
#[inline(always)]
pub(crate) fn reduce_once<const N: usize, M: Modulus<N>>(x: [u32; N]) -> [u32; N] {
    let mut reduced = x;
    let borrow = limbs::sub(&mut reduced, &M::P);
    for i in 0..N {
        reduced[i] = if borrow == 0 { reduced[i] } else { x[i] };
    }
    reduced
}

/// `a - b mod p R`, for `a, b < p R`.
#[inline(always)]
pub(crate) fn sub_wide<const N: usize, M: Modulus<N>>(mut a: Wide, b: Wide) -> Wide {
    let borrow = limbs::sub(&mut a[..2 * N], &b[..2 * N]);
    limbs::add_masked(&mut a[N..2 * N], &M::P, borrow);
    a
}

/// `t / R mod p`, for `t < p R` (Montgomery).
///
/// Row by row, it adds the multiple `m p` that clears the lowest limb left.
#[inline(always)]
pub(crate) fn reduce<const N: usize, M: Modulus<N>>(t: Wide) -> [u32; N] {
    let mut columns = Columns::ZERO;
    for i in 0..N {
        columns.0[0][i] = t[i];
    }
    for row in 0..N {
        let (here, there) = (row % 2, (row + 1) % 2);
        let (mine, theirs) = (columns.0[here][row], columns.0[there][row]);
        let lowest = mine.wrapping_add(theirs);
        // Moves the whole limb to the integer whose products start at it. The carry belongs to the
        // next limb, where the other integer's products start.
        let gather = || {
            let mut chain = Chain::new();
            if row > 0 {
                chain.add(mine, theirs);
            }
            chain
        };
        if M::P[0] == 1 && M::P[1] == u32::MAX {
            // p = 1 - 2^32 mod 2^64, so m = -lowest and two limbs need no multiplier. The negation
            // goes through the carry flag: ptxas 13.0 folds a plain one into the low halves of the
            // multiply-adds, and then no longer fuses them with the high halves.
            let mut chain = Chain::new();
            let m = chain.sub(0, lowest);
            let m_times_max = [lowest, chain.sub(m, 0)];

            let mut chain = gather();
            for i in 0..2 {
                let limb = &mut columns.0[there][row + 1 + i];
                *limb = chain.add(*limb, m_times_max[i]);
            }
            columns.add_alternate(chain, &M::P, 3, m, row);

            let mut chain = Chain::new();
            chain.add(lowest, m);
            columns.0[here][row + 1] = chain.add(columns.0[here][row + 1], 0);
            columns.add_alternate(chain, &M::P, 2, m, row);
        } else {
            let m = lowest.wrapping_mul(M::NEGATED_INVERSE);
            columns.add_alternate(gather(), &M::P, 1, m, row);
            columns.0[here][row] = lowest;
            columns.add_alternate(Chain::new(), &M::P, 0, m, row);
        }
    }
    let mut quotient = [0; N];
    for i in 0..N {
        quotient[i] = t[N + i];
    }
    limbs::add(&mut quotient, &columns.0[0][N..2 * N]);
    limbs::add(&mut quotient, &columns.0[1][N..2 * N]);
    reduce_once::<N, M>(quotient)
}

/// `x R mod p`, for `x < p`, by repeated doubling: slow, and for constants.
pub(crate) const fn shifted<const N: usize>(mut x: [u32; N], p: [u32; N]) -> [u32; N] {
    let mut doublings = 0;
    while doublings < 32 * N {
        let (mut doubled, mut reduced) = (x, x);
        let (mut i, mut borrow) = (0, 0);
        while i < N {
            doubled[i] = x[i] << 1 | if i > 0 { x[i - 1] >> 31 } else { 0 };
            let difference = doubled[i] as i64 - p[i] as i64 + borrow;
            (reduced[i], borrow) = (difference as u32, difference >> 32);
            i += 1;
        }
        x = if borrow == 0 { reduced } else { doubled };
        doublings += 1;
    }
    x
}
