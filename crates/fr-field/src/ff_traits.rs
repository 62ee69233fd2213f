//! `ff::Field` for all three fields, and `ff::PrimeField` for the scalars.

use core::iter::{Product, Sum};
use core::ops::{Add, AddAssign, Mul, MulAssign, Sub, SubAssign};

use blstrs::Scalar;
use ff::PrimeField;
use rand_core::RngCore;
use subtle::{Choice, ConditionallySelectable, ConstantTimeEq, CtOption};

use crate::{Arithmetic, Fp, Fp2, Fr, SameBits};

/// What differs between the fields.
trait Particulars: Sized {
    const NON_SQUARE: Self;
    fn sample(rng: &mut impl RngCore) -> Self;
    fn square_root(self) -> Option<Self>;
}

impl Particulars for Fr {
    const NON_SQUARE: Self = Self::ROOT_OF_UNITY;

    fn sample(rng: &mut impl RngCore) -> Self {
        <Scalar as ff::Field>::random(rng).into()
    }

    fn square_root(self) -> Option<Self> {
        ff::Field::sqrt(&Scalar::from(self)).map(Self::from).into()
    }
}

impl Particulars for Fp {
    const NON_SQUARE: Self = Self::small(2);

    fn sample(rng: &mut impl RngCore) -> Self {
        loop {
            let mut integer = [0; 12].map(|_| rng.next_u32());
            integer[11] >>= 3;
            if let Some(element) = Self::from_integer(integer) {
                return element;
            }
        }
    }

    fn square_root(self) -> Option<Self> {
        let mut root = blst::blst_fp::default();
        // SAFETY: both pointers are to live elements.
        unsafe { blst::blst_fp_sqrt(&mut root, &SameBits::from_raw_bits(self)) }
            .then(|| root.raw_bits())
    }
}

impl Particulars for Fp2 {
    const NON_SQUARE: Self = Self {
        c0: Fp::ONE,
        c1: Fp::ONE,
    };

    fn sample(rng: &mut impl RngCore) -> Self {
        Self {
            c0: Fp::sample(rng),
            c1: Fp::sample(rng),
        }
    }

    fn square_root(self) -> Option<Self> {
        let mut root = blst::blst_fp2::default();
        // SAFETY: both pointers are to live elements.
        unsafe { blst::blst_fp2_sqrt(&mut root, &SameBits::from_raw_bits(self)) }
            .then(|| root.raw_bits())
    }
}

/// The by-reference and assigning forms of an operator.
macro_rules! operator {
    ($field:ty, $operator:ident, $method:ident, $assigning:ident, $assign:ident) => {
        impl $operator<&$field> for $field {
            type Output = Self;
            fn $method(self, other: &Self) -> Self {
                self.$method(*other)
            }
        }
        impl $assigning for $field {
            fn $assign(&mut self, other: Self) {
                *self = (*self).$method(other);
            }
        }
        impl $assigning<&$field> for $field {
            fn $assign(&mut self, other: &Self) {
                self.$assign(*other);
            }
        }
    };
}

macro_rules! field {
    ($($field:ty),*) => {$(
        operator!($field, Add, add, AddAssign, add_assign);
        operator!($field, Sub, sub, SubAssign, sub_assign);
        operator!($field, Mul, mul, MulAssign, mul_assign);

        impl<T: core::borrow::Borrow<$field>> Sum<T> for $field {
            fn sum<I: Iterator<Item = T>>(terms: I) -> Self {
                terms.fold(Self::ZERO, |sum, term| sum + term.borrow())
            }
        }

        impl<T: core::borrow::Borrow<$field>> Product<T> for $field {
            fn product<I: Iterator<Item = T>>(factors: I) -> Self {
                factors.fold(Self::ONE, |product, factor| product * factor.borrow())
            }
        }

        impl Default for $field {
            fn default() -> Self {
                Self::ZERO
            }
        }

        impl ConstantTimeEq for $field {
            fn ct_eq(&self, other: &Self) -> Choice {
                bytemuck::bytes_of(self).ct_eq(bytemuck::bytes_of(other))
            }
        }

        impl ConditionallySelectable for $field {
            fn conditional_select(a: &Self, b: &Self, choice: Choice) -> Self {
                *[a, b][usize::from(choice.unwrap_u8())]
            }
        }

        impl ff::Field for $field {
            const ZERO: Self = Arithmetic::ZERO;
            const ONE: Self = Arithmetic::ONE;

            fn random(mut rng: impl RngCore) -> Self {
                Self::sample(&mut rng)
            }

            fn square(&self) -> Self {
                self.squared()
            }

            fn double(&self) -> Self {
                self.doubled()
            }

            fn invert(&self) -> CtOption<Self> {
                CtOption::new(self.inverse(), !self.is_zero())
            }

            fn sqrt_ratio(numerator: &Self, denominator: &Self) -> (Choice, Self) {
                let ratio = *numerator * denominator.inverse();
                match ratio.square_root() {
                    Some(root) => (numerator.is_zero() | !denominator.is_zero(), root),
                    None => {
                        let root = (ratio * Self::NON_SQUARE).square_root();
                        (0.into(), root.expect("a product of two non-squares is a square"))
                    }
                }
            }
        }
    )*};
}

field!(Fr, Fp, Fp2);

impl From<u64> for Fr {
    fn from(value: u64) -> Self {
        Scalar::from(value).into()
    }
}

const fn constant(scalar: Scalar) -> Fr {
    // SAFETY: `Scalar` is `SameBits` with `Fr`.
    unsafe { core::mem::transmute(scalar) }
}

impl PrimeField for Fr {
    type Repr = [u8; 32];

    const MODULUS: &'static str = Scalar::MODULUS;
    const NUM_BITS: u32 = Scalar::NUM_BITS;
    const CAPACITY: u32 = Scalar::CAPACITY;
    const TWO_INV: Self = constant(Scalar::TWO_INV);
    const MULTIPLICATIVE_GENERATOR: Self = constant(Scalar::MULTIPLICATIVE_GENERATOR);
    const S: u32 = Scalar::S;
    const ROOT_OF_UNITY: Self = constant(Scalar::ROOT_OF_UNITY);
    const ROOT_OF_UNITY_INV: Self = constant(Scalar::ROOT_OF_UNITY_INV);
    const DELTA: Self = constant(Scalar::DELTA);

    fn from_repr(repr: Self::Repr) -> CtOption<Self> {
        Scalar::from_repr(repr).map(Self::from)
    }

    fn to_repr(&self) -> Self::Repr {
        bytemuck::cast(self.to_integer())
    }

    fn is_odd(&self) -> Choice {
        (self.to_repr()[0] & 1).into()
    }
}
