//! Free conversions to and from blst's and blstrs's types.

use bytemuck::Pod;

use crate::{Fp, Fp2, Fr};

/// A type of blst or blstrs whose bits are those of this crate's elements.
///
/// Points are arrays of coordinates: affine `[x, y]`, with zeros for the identity, and Jacobian
/// `[x, y, z]`, with a zero `z` for it. No cast checks that a point is on its curve.
///
/// # Safety
///
/// `Self` must have the size and alignment of `Raw` and no padding, and allow any bits.
pub unsafe trait SameBits: Copy {
    /// The same value in this crate's terms.
    type Raw: Pod;

    /// This value in this crate's terms.
    fn raw_bits(self) -> Self::Raw {
        Self::as_raw(&[self])[0]
    }

    /// The value with these bits.
    fn from_raw_bits(raw: Self::Raw) -> Self {
        // SAFETY: the trait's contract.
        unsafe { core::mem::transmute_copy(&raw) }
    }

    /// Views a slice in this crate's terms.
    fn as_raw(values: &[Self]) -> &[Self::Raw] {
        // SAFETY: the trait's contract.
        unsafe { core::slice::from_raw_parts(values.as_ptr().cast(), values.len()) }
    }

    /// Views a mutable slice in this crate's terms.
    fn as_raw_mut(values: &mut [Self]) -> &mut [Self::Raw] {
        // SAFETY: the trait's contract.
        unsafe { core::slice::from_raw_parts_mut(values.as_mut_ptr().cast(), values.len()) }
    }
}

macro_rules! same_bits {
    ($($theirs:ty => $ours:ty),* $(,)?) => {$(
        const _: () = assert!(
            size_of::<$theirs>() == size_of::<$ours>()
                && align_of::<$theirs>() == align_of::<$ours>()
                && cfg!(target_endian = "little")
        );
        // SAFETY: blst's types are C structs of 64-bit limbs, blstrs's are transparent wrappers of
        // them, and the layout is asserted above.
        unsafe impl SameBits for $theirs {
            type Raw = $ours;
        }
    )*};
}

same_bits! {
    blst::blst_fr => Fr,
    blst::blst_fp => Fp,
    blst::blst_fp2 => Fp2,
    blstrs::Scalar => Fr,
    blstrs::G1Affine => [Fp; 2],
    blstrs::G2Affine => [Fp2; 2],
    blstrs::G1Projective => [Fp; 3],
    blstrs::G2Projective => [Fp2; 3],
}

impl From<blstrs::Scalar> for Fr {
    fn from(scalar: blstrs::Scalar) -> Self {
        scalar.raw_bits()
    }
}

impl From<Fr> for blstrs::Scalar {
    fn from(element: Fr) -> Self {
        Self::from_raw_bits(element)
    }
}
