//! Integers as little-endian 32-bit limbs.
//!
//! The device's multiplier is the scarce unit: a 32 x 32 + 64-bit step takes as long as two
//! additions, which run beside it on another pipe. So these routines count multiplications.
//! Lengths are constants once everything is inlined, and the loops unroll into registers.

use simt::Chain;

/// Room for a product in the largest field. Shorter products leave the top limbs zero.
pub(crate) type Wide = [u32; 24];

/// `a += b`, where `b` may be shorter. Returns the carry.
#[inline(always)]
pub(crate) fn add(a: &mut [u32], b: &[u32]) -> u32 {
    let mut chain = Chain::new();
    for i in 0..a.len() {
        a[i] = chain.add(a[i], if i < b.len() { b[i] } else { 0 });
    }
    chain.add(0, 0)
}

/// `a -= b`, where `b` may be shorter. Returns all ones after a borrow, otherwise zero.
#[inline(always)]
pub(crate) fn sub(a: &mut [u32], b: &[u32]) -> u32 {
    let mut chain = Chain::new();
    for i in 0..a.len() {
        a[i] = chain.sub(a[i], if i < b.len() { b[i] } else { 0 });
    }
    chain.sub(0, 0)
}

/// `a += b` if `mask` is all ones; nothing if it is zero.
#[inline(always)]
pub(crate) fn add_masked(a: &mut [u32], b: &[u32], mask: u32) {
    let mut chain = Chain::new();
    for i in 0..a.len() {
        a[i] = chain.add(a[i], if i < b.len() { b[i] & mask } else { 0 });
    }
}

/// A sum of limb products, kept as two integers: the products that start at even limbs, and those
/// that start at odd ones.
///
/// Within one of them, a row's products lie end to end. Each is then a single multiply-add on an
/// aligned register pair, with the carry flag joining them.
pub(crate) struct Columns(pub(crate) [Wide; 2]);

impl Columns {
    pub(crate) const ZERO: Self = Self([[0; 24]; 2]);

    /// Adds `a[j] * b` at limb `row + j`, for `j = first, first + 2, ...`, continuing `chain`.
    ///
    /// Rows must come in order. A run that ends with `a`'s top limb then lands on limbs that hold
    /// at most a carry, and cannot overflow; any other run finds the next limb still empty.
    #[inline(always)]
    pub(crate) fn add_alternate(
        &mut self,
        mut chain: Chain,
        a: &[u32],
        first: usize,
        b: u32,
        row: usize,
    ) {
        let sum = &mut self.0[(row + first) % 2];
        for step in 0..(a.len() + 1 - first) / 2 {
            let j = first + 2 * step;
            let at = row + j;
            [sum[at], sum[at + 1]] = chain.mul_add(a[j], b, [sum[at], sum[at + 1]]);
            if j + 2 == a.len() {
                sum[at + 2] = chain.add(0, 0);
            }
        }
    }

    /// Adds `a[first..] * b` at limb `row + first`.
    #[inline(always)]
    fn add_row(&mut self, a: &[u32], first: usize, b: u32, row: usize) {
        if row == 0 {
            // Nothing to add to, so nothing to carry.
            for j in first..a.len() {
                let product = u64::from(a[j]) * u64::from(b);
                [self.0[j % 2][j], self.0[j % 2][j + 1]] = [product as u32, (product >> 32) as u32];
            }
        } else {
            self.add_alternate(Chain::new(), a, first, b, row);
            self.add_alternate(Chain::new(), a, first + 1, b, row);
        }
    }

    #[inline(always)]
    fn total(self, len: usize) -> Wide {
        let [mut even, odd] = self.0;
        add(&mut even[1..len], &odd[1..len]);
        even
    }
}

/// `a * b` for `N`-limb factors, in `N^2` multiplications.
#[inline(always)]
fn schoolbook(a: &[u32], b: &[u32]) -> Wide {
    let mut columns = Columns::ZERO;
    for row in 0..b.len() {
        columns.add_row(a, 0, b[row], row);
    }
    columns.total(2 * a.len())
}

/// `a * b` from three products of half the length, each made by `half_product` (Karatsuba):
///
/// `(a0 + a1 X)(b0 + b1 X) = a0 b0 + ((a0 + a1)(b0 + b1) - a0 b0 - a1 b1) X + a1 b1 X^2`
macro_rules! karatsuba {
    ($name:ident, $half_product:ident) => {
        #[inline(always)]
        #[allow(dead_code)]
        fn $name(a: &[u32], b: &[u32]) -> Wide {
            let (n, h) = (a.len(), a.len() / 2);
            let (mut a_sum, mut b_sum) = ([0; 6], [0; 6]);
            for i in 0..h {
                (a_sum[i], b_sum[i]) = (a[i], b[i]);
            }
            let a_carry = add(&mut a_sum[..h], &a[h..]);
            let b_carry = add(&mut b_sum[..h], &b[h..]);
            let mut middle = $half_product(&a_sum[..h], &b_sum[..h]);
            middle[n] = a_carry & b_carry;
            add_masked(&mut middle[h..n + 1], &b_sum[..h], a_carry.wrapping_neg());
            add_masked(&mut middle[h..n + 1], &a_sum[..h], b_carry.wrapping_neg());

            let mut product = $half_product(&a[..h], &b[..h]);
            sub(&mut middle[..n + 1], &product[..n]);
            let high = $half_product(&a[h..], &b[h..]);
            sub(&mut middle[..n + 1], &high[..n]);
            for i in 0..n {
                product[n + i] = high[i];
            }
            add(&mut product[h..2 * n], &middle[..n + 1]);
            product
        }
    };
}
karatsuba!(karatsuba, schoolbook);
karatsuba!(karatsuba_twice, karatsuba);

/// `a * b`.
#[inline(always)]
pub(crate) fn product<const N: usize>(a: &[u32; N], b: &[u32; N]) -> Wide {
    match option_env!("KARA") {
        Some(s) if s.len() == 2 => karatsuba_twice(a, b),
        Some(s) if s.len() == 1 => karatsuba(a, b),
        _ => schoolbook(a, b),
    }
}

/// `a * a`, in `N (N + 1) / 2` multiplications: twice the products above the diagonal, and the
/// diagonal.
#[inline(always)]
pub(crate) fn square<const N: usize>(a: &[u32; N]) -> Wide {
    let mut columns = Columns::ZERO;
    for row in 0..N - 1 {
        columns.add_row(a, row + 1, a[row], row);
    }
    let above = columns.total(2 * N);
    let mut square = above;
    add(&mut square[1..2 * N], &above[1..2 * N]);
    let mut chain = Chain::new();
    for i in 0..N {
        [square[2 * i], square[2 * i + 1]] =
            chain.mul_add(a[i], a[i], [square[2 * i], square[2 * i + 1]]);
    }
    square
}
