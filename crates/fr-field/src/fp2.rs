//! The quadratic extension in which G2's coordinates lie.

use core::ops::{Add, Mul, Neg, Sub};

use bytemuck::{Pod, Zeroable};

use crate::limbs;
use crate::montgomery::sub_wide;
use crate::{Arithmetic, BaseModulus, Fp};

/// `c0 + c1 u`, where `u^2 = -1`.
///
/// Products are function calls: a G2 addition with all of them inlined would fit neither a
/// multiprocessor's instruction cache nor a thread's registers.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
pub struct Fp2 {
    /// The real part.
    pub c0: Fp,
    /// The coefficient of `u`.
    pub c1: Fp,
}

impl Fp2 {
    /// `c0 + c1` as an integer, below `2 p`. A product of two such is below `4 p^2 < p R`.
    #[inline(always)]
    fn sum_of_parts(mut self) -> [u32; 12] {
        limbs::add(&mut self.c0.0, &self.c1.0);
        self.c0.0
    }
}

impl Arithmetic for Fp2 {
    const ZERO: Self = Self {
        c0: Fp::ZERO,
        c1: Fp::ZERO,
    };
    const ONE: Self = Self {
        c0: Fp::ONE,
        c1: Fp::ZERO,
    };

    /// `(c0 + c1)(c0 - c1) + 2 c0 c1 u`.
    #[inline(always)]
    fn squared(self) -> Self {
        Self {
            c0: (self.c0 + self.c1).times(self.c0 - self.c1),
            c1: self.c0.times(self.c1).doubled(),
        }
    }

    /// Two whole products: sharing their reductions would take a second copy of the largest routine.
    #[inline(always)]
    fn mul_sub(a: Self, b: Self, c: Self, d: Self) -> Self {
        a * b - c * d
    }

    /// The conjugate over the norm.
    fn inverse(self) -> Self {
        let scale = (self.c0.times(self.c0) + self.c1.times(self.c1)).inverse();
        Self {
            c0: self.c0.times(scale),
            c1: -self.c1.times(scale),
        }
    }

    /// `a0 b0 - a1 b1 + ((a0 + a1)(b0 + b1) - a0 b0 - a1 b1) u`: three products, two reductions.
    #[inline(never)]
    extern "C" fn times(self, other: Self) -> Self {
        let real = limbs::product(&self.c0.0, &other.c0.0);
        let imaginary = limbs::product(&self.c1.0, &other.c1.0);
        let mut cross = limbs::product(&self.sum_of_parts(), &other.sum_of_parts());
        limbs::sub(&mut cross, &real);
        limbs::sub(&mut cross, &imaginary);
        Self {
            c0: Fp::reduce(sub_wide::<12, BaseModulus>(real, imaginary)),
            c1: Fp::reduce(cross),
        }
    }
}

impl Mul for Fp2 {
    type Output = Self;

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        self.times(other)
    }
}

impl Add for Fp2 {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self {
            c0: self.c0 + other.c0,
            c1: self.c1 + other.c1,
        }
    }
}

impl Sub for Fp2 {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self {
            c0: self.c0 - other.c0,
            c1: self.c1 - other.c1,
        }
    }
}

impl Neg for Fp2 {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        Self {
            c0: -self.c0,
            c1: -self.c1,
        }
    }
}
