//! Proofs, their bytes, and their assembly from an engine's sums.

use std::sync::Arc;

use blstrs::{G1Affine, G2Affine, Scalar};
use group::Curve;
use rand_core::{OsRng, RngCore};

use crate::engine::Sums;
use crate::error::expect_count;
use crate::point::Point;
use crate::{Error, Result, VerifyingKey};

/// A Groth16 proof. Its three elements are always finite points of the prime-order groups.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Proof {
    a: G1Affine,
    b: G2Affine,
    c: G1Affine,
}

impl Proof {
    /// The size of a proof: A, B and C, compressed.
    pub const BYTES: usize = 192;

    /// A proof of these elements, which are checked.
    pub fn new(a: G1Affine, b: G2Affine, c: G1Affine) -> Result<Self> {
        Self::of_valid(Some(a), Some(b), Some(c))
    }

    /// Reads exactly [`Self::BYTES`] bytes, as bellperson writes them.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        expect_count("bytes in a proof", Self::BYTES, bytes.len())?;
        let g1 = |bytes: &[u8]| G1Affine::from_compressed_unchecked(bytes.try_into().ok()?).into();
        let g2 = |bytes: &[u8]| G2Affine::from_compressed_unchecked(bytes.try_into().ok()?).into();
        Self::of_valid(g1(&bytes[..48]), g2(&bytes[48..144]), g1(&bytes[144..]))
    }

    fn of_valid(a: Option<G1Affine>, b: Option<G2Affine>, c: Option<G1Affine>) -> Result<Self> {
        Ok(Self {
            a: a.filter(Point::is_valid).ok_or(Error::ProofElement('A'))?,
            b: b.filter(Point::is_valid).ok_or(Error::ProofElement('B'))?,
            c: c.filter(Point::is_valid).ok_or(Error::ProofElement('C'))?,
        })
    }

    /// The bytes that bellperson writes.
    pub fn to_bytes(&self) -> [u8; Self::BYTES] {
        let mut bytes = [0; Self::BYTES];
        bytes[..48].copy_from_slice(&self.a.to_compressed());
        bytes[48..144].copy_from_slice(&self.b.to_compressed());
        bytes[144..].copy_from_slice(&self.c.to_compressed());
        bytes
    }

    /// The element A.
    pub fn a(&self) -> G1Affine {
        self.a
    }

    /// The element B.
    pub fn b(&self) -> G2Affine {
        self.b
    }

    /// The element C.
    pub fn c(&self) -> G1Affine {
        self.c
    }

    /// Blinds the sums (Groth 2016, section 3.2):
    ///
    /// ```text
    /// A = α + a + r δ        B = β + b + s δ        C = h + l + s A + r (β + b)
    /// ```
    ///
    /// The paper's r B - r s δ in C is r (β + b), taken in G1.
    pub(crate) fn assemble(key: &VerifyingKey, sums: &Sums, blinding: &Blinding) -> Result<Self> {
        let (key, Blinding { r, s }) = (key.points(), blinding);
        let a = sums.a + key.alpha_g1 + key.delta_g1 * r;
        let b = sums.b_g2 + key.beta_g2 + key.delta_g2 * s;
        let c = sums.h + sums.l + a * s + (sums.b_g1 + key.beta_g1) * r;
        Self::new(a.to_affine(), b.to_affine(), c.to_affine())
    }
}

/// The two scalars that make a proof zero-knowledge. They must be secret and used once.
#[derive(Clone, Copy)]
pub struct Blinding {
    /// Blinds A.
    pub r: Scalar,
    /// Blinds B.
    pub s: Scalar,
}

impl Blinding {
    /// Draws both from the operating system.
    pub(crate) fn fresh() -> Result<Self> {
        Ok(Self {
            r: os_scalar()?,
            s: os_scalar()?,
        })
    }
}

/// A uniform scalar, by rejection. `Scalar::random` would panic if the operating system failed.
fn os_scalar() -> Result<Scalar> {
    loop {
        let mut bytes = [0; 32];
        OsRng
            .try_fill_bytes(&mut bytes)
            .map_err(|cause| Error::Randomness(Arc::new(cause)))?;
        bytes[31] >>= 1;
        if let Some(scalar) = Scalar::from_bytes_le(&bytes).into() {
            return Ok(scalar);
        }
    }
}
