//! The two prime fields.

use core::marker::PhantomData;
use core::ops::{Add, Mul, Neg, Sub};

use crate::limbs::{self, Wide};
use crate::{Arithmetic, montgomery};

mod sealed {
    pub trait Limbs<const N: usize> {}
    impl Limbs<8> for super::ScalarModulus {}
    impl Limbs<12> for super::BaseModulus {}
}

/// One of the curve's two primes, in `N` 32-bit limbs.
pub trait Modulus<const N: usize>:
    sealed::Limbs<N> + Copy + Eq + Send + Sync + core::fmt::Debug + 'static
{
    /// The prime, lowest limb first.
    const P: [u32; N];

    /// `-1 / P mod 2^32`. The odd residues have exponent `2^30`, so the inverse is a power.
    const NEGATED_INVERSE: u32 = Self::P[0].wrapping_pow((1 << 30) - 1).wrapping_neg();
}

/// The order `r` of BLS12-381's groups.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ScalarModulus;

impl Modulus<8> for ScalarModulus {
    const P: [u32; 8] = [
        0x00000001, 0xffffffff, 0xfffe5bfe, 0x53bda402, 0x09a1d805, 0x3339d808, 0x299d7d48,
        0x73eda753,
    ];
}

/// The prime `p` over which BLS12-381 is defined.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BaseModulus;

impl Modulus<12> for BaseModulus {
    const P: [u32; 12] = [
        0xffffaaab, 0xb9feffff, 0xb153ffff, 0x1eabfffe, 0xf6b0f624, 0x6730d2a0, 0xf38512bf,
        0x64774b84, 0x434bacd7, 0x4b1ba7b6, 0x397fe69a, 0x1a0111ea,
    ];
}

/// The scalar field, of 255 bits.
pub type Fr = Residue<8, ScalarModulus>;

/// The base field, of 381 bits.
pub type Fp = Residue<12, BaseModulus>;

/// An element `x` of a prime field, held as `x * 2^(32 N) mod P`, fully reduced.
#[repr(C, align(8))]
#[derive(Clone, Copy, Debug, Eq)]
pub struct Residue<const N: usize, M>(pub(crate) [u32; N], PhantomData<M>);

// SAFETY: only integers.
unsafe impl<const N: usize, M: Modulus<N>> bytemuck::Zeroable for Residue<N, M> {}
// SAFETY: only integers, and no padding, since both moduli have an even number of limbs.
// Unreduced bits give wrong answers, never undefined behaviour.
unsafe impl<const N: usize, M: Modulus<N>> bytemuck::Pod for Residue<N, M> {}

impl<const N: usize, M: Modulus<N>> Residue<N, M> {
    const R_SQUARED: Self = Self::from_limbs(montgomery::shifted(Self::ONE.0, M::P));

    #[inline(always)]
    const fn from_limbs(limbs: [u32; N]) -> Self {
        Self(limbs, PhantomData)
    }

    /// The element for an integer below the modulus, at compile time.
    pub(crate) const fn constant(integer: [u32; N]) -> Self {
        Self::from_limbs(montgomery::shifted(integer, M::P))
    }

    /// The element for a small integer. It is slow unless the compiler evaluates it.
    pub const fn small(value: u32) -> Self {
        let mut integer = [0; N];
        integer[0] = value;
        Self::constant(integer)
    }

    /// The element for an integer, lowest limb first, if that is below the modulus.
    #[inline(always)]
    pub fn from_integer(integer: [u32; N]) -> Option<Self> {
        let below = limbs::sub(&mut { integer }, &M::P) != 0;
        below.then(|| Self::from_limbs(integer).times(Self::R_SQUARED))
    }

    /// The integer below the modulus that this element stands for, lowest limb first.
    #[inline(always)]
    pub fn to_integer(self) -> [u32; N] {
        let mut wide = [0; 24];
        for i in 0..N {
            wide[i] = self.0[i];
        }
        Self::reduce(wide).0
    }

    /// The integer of least magnitude that this element stands for: that magnitude, which is below
    /// half the modulus, and whether the integer is negative.
    #[inline(always)]
    pub fn to_signed_integer(self) -> ([u32; N], bool) {
        let integer = self.to_integer();
        let mut negated = M::P;
        limbs::sub(&mut negated, &integer);
        let negative = limbs::sub(&mut { negated }, &integer) != 0;
        (if negative { negated } else { integer }, negative)
    }

    /// This element to the power of an integer, given lowest limb first.
    pub fn power(self, exponent: &[u32]) -> Self {
        let mut result = Self::ONE;
        // The length is hidden, or the PTX build would unroll hundreds of steps.
        for bit in (0..32 * core::hint::black_box(exponent.len())).rev() {
            result = result.times(result);
            if exponent[bit / 32] >> (bit % 32) & 1 == 1 {
                result = result.times(self);
            }
        }
        result
    }

    /// The element for a product of residues, or any integer below `P * 2^(32 N)`.
    #[inline(always)]
    pub(crate) fn reduce(wide: Wide) -> Self {
        Self::from_limbs(montgomery::reduce::<N, M>(wide))
    }
}

impl<const N: usize, M: Modulus<N>> Arithmetic for Residue<N, M> {
    const ZERO: Self = Self::from_limbs([0; N]);
    const ONE: Self = Self::small(1);

    #[inline(always)]
    fn squared(self) -> Self {
        Self::reduce(limbs::square(&self.0))
    }

    #[inline(always)]
    fn mul_sub(a: Self, b: Self, c: Self, d: Self) -> Self {
        Self::reduce(montgomery::sub_wide::<N, M>(
            limbs::product(&a.0, &b.0),
            limbs::product(&c.0, &d.0),
        ))
    }

    /// `self^(P - 2)`.
    fn inverse(self) -> Self {
        let mut exponent = M::P;
        limbs::sub(&mut exponent, &[2]);
        self.power(&exponent)
    }
}

/// Written out, because the derived comparison calls `memcmp` and spills the limbs to memory.
impl<const N: usize, M> PartialEq for Residue<N, M> {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        let mut difference = 0;
        for i in 0..N {
            difference |= self.0[i] ^ other.0[i];
        }
        difference == 0
    }
}

impl<const N: usize, M: Modulus<N>> Add for Residue<N, M> {
    type Output = Self;

    #[inline(always)]
    fn add(mut self, other: Self) -> Self {
        limbs::add(&mut self.0, &other.0);
        Self::from_limbs(montgomery::reduce_once::<N, M>(self.0))
    }
}

impl<const N: usize, M: Modulus<N>> Sub for Residue<N, M> {
    type Output = Self;

    #[inline(always)]
    fn sub(mut self, other: Self) -> Self {
        let borrow = limbs::sub(&mut self.0, &other.0);
        limbs::add_masked(&mut self.0, &M::P, borrow);
        self
    }
}

impl<const N: usize, M: Modulus<N>> Neg for Residue<N, M> {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        Self::ZERO - self
    }
}

impl<const N: usize, M: Modulus<N>> Mul for Residue<N, M> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        Self::reduce(limbs::product(&self.0, &other.0))
    }
}
